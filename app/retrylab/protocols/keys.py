"""Idempotency keys, and the IDs and counters with which a client marks its own attempts."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from retrylab.protocols.messages import HttpRequest

_KEY = re.compile(
    r"(?!.*(?:replay|cached|expir|ttl|timeout|window|seconds|time$|scope|mode|version|enabled))"
    r".*idempoten.*|paypalrequestid|repeatabilityrequestid|xamznclienttoken"
    r"|clientrequesttoken|messagededuplicationid"
)
_MAY_HOLD_KEY = re.compile(rb"dempoten|DEMPOTEN|lientToken|lientRequestToken|DeduplicationId")
# Its SDK makes one for each call and repeats it in every attempt.
_CALL_ID = "amz-sdk-invocation-id"
_GOOGLE_CALL_ID = re.compile(r"gccl-invocation-id/(\S+)")
# Some apps keep one of these for a call, some for an attempt, and some for a whole session.
_REQUEST_IDS = ("x-request-id", "x-ms-client-request-id", "x-client-request-id", "request-id")
# Each counter's header, how to find its number, and its number in a call's first attempt.
_NUMBER = re.compile(r"^([0-9]{1,6})$")
_COUNTERS = {
    "amz-sdk-request": (re.compile(r"attempt=([0-9]{1,6})"), 1),
    "x-goog-api-client": (re.compile(r"gccl-attempt-count/([0-9]{1,6})"), 1),
    "grpc-previous-rpc-attempts": (_NUMBER, 0),
    "x-stainless-retry-count": (_NUMBER, 0),
    "x-retry-count": (_NUMBER, 0),
    "retry-attempt": (_NUMBER, 0),
}
_MARKING_HEADERS = frozenset({_CALL_ID, *_REQUEST_IDS, *_COUNTERS})


class RequestKey(NamedTuple):
    name: str
    value: str


class CallMark(NamedTuple):
    """What a client says about its own attempts. It is no key, since servers do not act on it."""

    call_id: str = ""
    request_id: str = ""  # less certain than `call_id`
    retries: int | None = None  # how many attempts came before this one


_NO_MARK = CallMark()


@lru_cache(1024)
def is_key_header(name: str) -> bool:
    """Whether a header, parameter or field of this name holds an idempotency key."""
    return bool(_KEY.fullmatch(re.sub(r"[^a-z]", "", name[-100:].lower())))


def key_of(request: HttpRequest, named: str = "") -> RequestKey | None:
    """`named` is a header or a JSONPath that the user says holds the key. It is tried first."""
    found = (each for each in _candidates(request, named) if _is_key_value(each[1]))
    return next((RequestKey(name, str(value)) for name, value in found), None)


def call_mark_of(request: HttpRequest) -> CallMark:
    headers = request.headers
    if _MARKING_HEADERS.isdisjoint(headers):
        return _NO_MARK
    google = _GOOGLE_CALL_ID.search(headers.get("x-goog-api-client", ""))
    counts = (
        max(0, int(found[1]) - first)
        for name, (pattern, first) in _COUNTERS.items()
        if (found := pattern.search(headers.get(name, "")))
    )
    return CallMark(
        headers.get(_CALL_ID) or (google[1] if google else ""),
        next((headers[name] for name in _REQUEST_IDS if name in headers), ""),
        next(counts, None),
    )


@lru_cache(64)
def compiled_path(path: str) -> Any:
    """Raises ValueError if it is no JSONPath."""
    import jsonpath

    try:
        return jsonpath.compile(path)
    except (jsonpath.JSONPathError, RecursionError, re.error):
        raise ValueError("is not a JSONPath such as $.reference") from None


def _candidates(request: HttpRequest, named: str) -> Iterator[tuple[str, object]]:
    if named.startswith("$"):
        data = dict(request.parameters + request.form) if request.json is None else request.json
        for match in compiled_path(named).finditer(data):
            yield str(match.parts[-1]) if match.parts else named, match.obj
    elif named:
        yield named.lower(), request.headers.get(named.lower())
        yield from (pair for pair in request.parameters + request.form if pair[0] == named)
    for name in filter(is_key_header, request.headers):
        yield name, request.headers[name]
    if _MAY_HOLD_KEY.search(request.body) or "dempoten" in request.query:
        # Elsewhere, a `clientToken` is a credential that never changes.
        is_aws = "x-amz-date" in request.headers
        for name, value in (*request.parameters, *request.form, *_fields_in(request.json)):
            if is_key_header(name) or (is_aws and name.lower() == "clienttoken"):
                yield name, value


def _fields_in(data: object) -> Iterator[tuple[str, object]]:
    """The outermost come first."""
    level = [data]
    while level:
        objects = [each for each in level if isinstance(each, dict)]
        yield from (pair for each in objects for pair in each.items())
        lists = (each for each in level if isinstance(each, list))
        level = [value for each in objects for value in each.values()]
        level += [value for each in lists for value in each]


def _is_key_value(value: object) -> bool:
    """`"idempotent": true` is a flag, and `undefined` is a key that the app failed to make."""
    no_keys = ("", "true", "false", "null", "none", "undefined")
    return isinstance(value, str | int) and str(value).lower() not in no_keys
