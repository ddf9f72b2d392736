"""The presets that stand for a library's defaults, and where each differs from the real thing."""

from typing import NamedTuple

from retrylab.policy.model import PRESETS, Policy


class Library(NamedTuple):
    title: str
    differences: tuple[str, ...]


LIBRARIES = {  # by preset key
    "ktor": Library(
        "Ktor 3, HttpRequestRetry",
        (
            "Ktor leaves timeouts to its engine or to HttpTimeout. The preset assumes 10 s for "
            "an attempt.",
            "HttpTimeout bounds one attempt only if it is installed after the retry plugin.",
            "Ktor waits out a Retry-After of any length. The preset stops at 24 h.",
        ),
    ),
    "alamofire": Library(
        "Alamofire, RetryPolicy",
        (
            "Alamofire never retries a POST or PATCH. The preset does when nothing was sent.",
            "URLSession's 60 s count from the last byte received. The preset's bound the "
            "whole attempt.",
            "Alamofire retries some TLS errors, and the preset all of them.",
            "Alamofire retries nothing unless RetryPolicy is installed, and sees a status only "
            "through validate().",
        ),
    ),
    "okhttp": Library(
        "OkHttp, retryOnConnectionFailure",
        (
            "OkHttp resends while it has another address or a fresh connection to try, which may "
            "be never or several times. The preset resends once.",
            "OkHttp also resends once on a 503 with Retry-After: 0. The preset does not.",
            "OkHttp's 10 s apply to each connect, read and write. The preset's bound the "
            "whole attempt.",
        ),
    ),
    "resilience4j": Library(
        "resilience4j, Retry",
        (
            "resilience4j has no timeout of its own here. The preset assumes 10 s for an attempt.",
            "It retries any exception, so a client that throws on a 4xx or 5xx has those retried "
            "too. The preset retries no status.",
        ),
    ),
    "botocore": Library(
        "botocore, standard mode",
        (
            "botocore's quota is 500, less 5 for a retry or 10 after a timeout, and a retry that "
            "succeeds is paid back. The preset's budget also allows about 100 retries, but "
            "charges and refunds evenly.",
            "botocore also retries AWS's throttling errors, by their code. The preset cannot.",
            "botocore's 60 s apply to each connect and read. The preset's bound the whole attempt.",
        ),
    ),
}


def library_of(policy: Policy) -> Library | None:
    """The library that `policy` stands for, whatever it is named, unless it has been changed."""
    for key, library in LIBRARIES.items():
        preset = PRESETS.by_key[key]
        if policy.model_copy(update={"name": preset.name}) == preset:
            return library
    return None
