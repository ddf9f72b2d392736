"""The presets that stand for a library's defaults, and where each differs from the real thing."""

from typing import NamedTuple

from retrylab.policy.model import PRESETS, Policy


class Library(NamedTuple):
    title: str
    differences: tuple[str, ...]


LIBRARIES = {  # by preset key
    "ktor": Library(
        "Ktor 3.6.1, HttpRequestRetry",
        (
            "Ktor leaves timeouts to its engine or to HttpTimeout. The preset assumes 10 s for "
            "an attempt.",
            "On the OkHttp engine, OkHttp's own resends come on top. The preset has none of them.",
            "HttpTimeout bounds one attempt only if it is installed after the retry plugin.",
            "Ktor waits out a Retry-After of any length, but ignores one that is a date. The "
            "preset reads both, and stops at 24 h.",
        ),
    ),
    "alamofire": Library(
        "Alamofire 5 (commit 4322253), RetryPolicy",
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
        "OkHttp 5.5.1, retryOnConnectionFailure",
        (
            "OkHttp resends while it has another address or a fresh connection to try, which may "
            "be never or several times. The preset resends once.",
            "OkHttp also resends once on a 503 with Retry-After: 0. The preset does not.",
            "OkHttp does not resend after a 408 whose Retry-After is above 0. The preset does.",
            "OkHttp's 10 s apply to each connect, read and write. The preset's bound the "
            "whole attempt.",
        ),
    ),
    "resilience4j": Library(
        "resilience4j 2.4.0, Retry",
        (
            "resilience4j has no timeout of its own here. The preset assumes 10 s for an attempt.",
            "It retries any exception, so a client that throws on a 4xx or 5xx has those retried "
            "too. The preset retries no status.",
        ),
    ),
    "botocore": Library(
        "botocore 1.45.8, standard mode",
        (
            "botocore's quota is 500. A retry costs 14, or 5 after throttling, a success returns "
            "1, and a retry that succeeds is paid back. The preset's budget also holds 35 retries, "
            "but it charges for a call's last failure too, and never pays a retry back.",
            "After a 429 or one of AWS's throttling codes, botocore starts from 1 s. The preset "
            "always starts from 50 ms, and does not know those codes.",
            "botocore waits up to 5 s longer if x-amz-retry-after asks. The preset does not.",
            "botocore's 60 s apply to each connect and read. The preset's bound the whole attempt.",
        ),
    ),
    "urllib3": Library(
        "urllib3 2.8.1, Retry.DEFAULT",
        (
            "urllib3 also retries a 413, 429 or 503, but only if it has a Retry-After. The preset "
            "retries no status.",
            "urllib3 has no timeout of its own. The preset assumes 10 s for an attempt.",
            "The requests library turns these retries off unless you mount an adapter with them.",
        ),
    ),
    "axios-retry": Library(
        "axios-retry 4.5.0",
        (
            "axios-retry resends a POST or PATCH after a broken connection, but not after a "
            "status, a failed look-up or a refused certificate. The preset resends after all.",
            "axios has no timeout of its own, and one that you set covers all of a call's "
            "attempts. The preset assumes 10 s for each.",
        ),
    ),
    "grpc": Library(
        "grpcio 1.86.1, with 4 attempts on UNAVAILABLE, from 0.1 s up to 1 s",
        (
            "gRPC has no retry policy until a service config gives it one. The preset is a "
            "common one, and 502 and 503 stand for UNAVAILABLE.",
            "gRPC waits exactly as long as grpc-retry-pushback-ms asks. The preset waits for the "
            "longer of that and its backoff.",
            "gRPC has no timeout of its own. The preset assumes 10 s for an attempt.",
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
