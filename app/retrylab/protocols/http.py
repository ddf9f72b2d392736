"""Plain HTTP, which is also the base of every other protocol."""

import re
from functools import lru_cache

from retrylab.protocols.messages import AnswerResult, HttpAnswer, HttpRequest, Operation

_READING_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "QUERY"})
_LONGEST_PATH = 300
_ID = re.compile(
    r"""\d[\d.,:_-]*                                # 41, 2026-01-31
    | (?!(?:api|step|utf|sha)[-_])[A-Za-z]+[-_]\d+  # ord_41
    | (?![vV]\d|s3$|h[23]$|ec2$)[A-Za-z]{1,2}\d+    # o41
    | (?=.*\d)(?:[\da-fA-F-]{8,}|[A-Z\d-]{6,})      # a UUID, a hash, SKU-12A
    | (?!(?:sha|aes|rsa)\d{3}$).*\d{3}.*            # three digits in a row
    | (?![vV]\d)(?=.{6})(?:\D*+\d++(?=\D)){2}.*     # a1b2c3
    | (?=.*\d)(?=.*[A-Z].*[A-Z].*[A-Z]).{12,}       # cus_NffrFeUfNV2Hib
    | (?=[A-Za-z]{16,}$)(?=.+[A-Z])(?>[A-Z]*+[a-z]{1,3}+){5,}+[A-Z]*  # letters in random case
    | .+(?:@|%40).+ | .*\*\*\*masked.*""",
    re.VERBOSE | re.ASCII,
)
_SUFFIX = re.compile(r"(?:\.(?:json|xml|html?|csv|pdf|txt|png|jpe?g|webp|gif|mp4|ts)|:[A-Za-z]+)$")
_ASSET = re.compile(r"\.(?:m?js|css|map|woff2?|ttf)$")
_VERSION = re.compile(r"\d(?:\.\d+)?|20\d\d-\d\d-\d\d")


class HttpProtocol:
    """A subclass overrides `operation`, and whatever else its protocol does differently."""

    name = "http"

    def operation(self, request: HttpRequest) -> Operation | None:
        """None if the request is not in this protocol."""
        return http_operation(request.method, request.path)

    def result(self, answer: HttpAnswer) -> AnswerResult:
        """The result of an answer with a good status."""
        return AnswerResult(answer.status, refused=answer.status in (307, 308))

    def error_result(self, answer: HttpAnswer) -> AnswerResult:
        """Any 5xx but 503 may come after the work was done."""
        return AnswerResult(answer.status, True, answer.status < 500 or answer.status == 503)

    def request_content(self, request: HttpRequest) -> object:
        """The body without the protocol's own counters, as JSON data or as bytes."""
        return request.body if request.json is None else request.json

    def answer_content(self, answer: HttpAnswer) -> object:
        """What the answer says, without the protocol's envelope, as JSON data or as bytes."""
        return answer.body if answer.json is None else answer.json

    def trailers(self, answer: HttpAnswer) -> dict[str, str]:
        """Trailers that this protocol carries inside the body."""
        return {}

    def injected(self, request: HttpRequest, answer: HttpAnswer) -> HttpAnswer:
        """An injected error status, as a server of this protocol would send it."""
        return answer

    def replayed(self, request: HttpRequest, answer: HttpAnswer) -> bytes | None:
        """The body of an earlier answer, made to fit this request. None if it fits as it is."""
        return None

    def failure(self, request: HttpRequest, grpc_code: str) -> HttpAnswer | None:
        """An answer that reports a failure in this protocol's own way."""
        return None


def http_operation(method: str, path: str) -> Operation:
    return Operation(f"{method} {path_template(path)}", "http", method not in _READING_METHODS)


def path_template(path: str) -> str:
    """`/orders/41/refund` becomes `/orders/{id}/refund`."""
    if len(path) > _LONGEST_PATH:
        return _template(path[:_LONGEST_PATH].rpartition("/")[0]) + "/…"
    return _template(path)


@lru_cache(1024)
def _template(path: str) -> str:
    segments = path.split("/")
    named = [_segment_template(segment) for segment in segments]
    for index, segment in enumerate(segments[:-1][:3]):
        if _VERSION.fullmatch(segment) and segments[index - 1] in ("", "api", "rest"):
            named[index] = segment
    return "/".join(named)


@lru_cache(1024)
def _segment_template(segment: str) -> str:
    segment = segment.partition(";")[0]
    suffix = found[0] if (found := _SUFFIX.search(segment)) else ""
    is_id = _ID.fullmatch(segment.removesuffix(suffix)) and not _ASSET.search(segment)
    return f"{{id}}{suffix}" if is_id else segment
