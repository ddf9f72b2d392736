"""What makes two requests the same, though a client changes parts of it at each attempt."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from retrylab.protocols import protocol_named
from retrylab.protocols.graphql import GraphQlProtocol
from retrylab.protocols.keys import CallMark, call_mark_of, key_of
from retrylab.protocols.messages import HttpRequest, Operation

COMPARED_START_BYTES = 1024
_UUID = re.compile(
    r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
    r"|(?<![0-9a-f])[0-9a-f]{12}[47][0-9a-f]{3}[89ab][0-9a-f]{15}(?![0-9a-f])"  # with no dashes
)
_TIME = r"(?:[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?|20\d\d-?\d\d-?\d\d[T ][\d:.]+(?:Z|[+-][\d:]+)?)"
# These change at each attempt whatever their value.
_PER_ATTEMPT = (
    r"_|(?:oauth_|client_?)?(?:nonce|signature)|sig|sign|hmac|cache_?bust(?:er)?|no_?cache"
    r"|(?:access|auth|id|csrf|xsrf)_?token|_xsrf|_csrf|jwt|attempt|retry_?(?:count|attempt)"
    r"|x-amz-(?:date|signature|credential|security-token)|x-goog-(?:date|signature)"
)
# These do if their value is a time. Any other time, such as `since`, says what is asked for.
_STAMP = (
    r"t|ts|now|(?:oauth_|client_?|request_?|local_?)?time_?(?:stamp|ms)?"
    r"|(?:sent|created|placed|submitted|requested|updated|modified)(?:_?(?:at|on|time|date))?"
)
_CACHE_BUSTER = r"cb|r|rnd|rand(?:om)?|_t|_ts|_dc"
_PARAMETER = re.compile(
    rf"(?:{_PER_ATTEMPT}|token|retry)=.*|(?:{_STAMP}|v|)=?{_TIME}=?"
    rf"|(?:{_CACHE_BUSTER})=(?:0\.\d+|\w*\d\w*(?<=\w{{6}}))",
    re.IGNORECASE | re.DOTALL,
)
_FIELD = re.compile(
    rf'"(?:{_PER_ATTEMPT})": (?:"[^"]*+"|[\d.]++)|"(?:{_STAMP})": "?{_TIME}"?', re.IGNORECASE
)
_PART = re.compile(
    rf'name="?(?:(?:{_PER_ATTEMPT})"?\r\n\r\n[^\r]*+|(?:{_STAMP})"?\r\n\r\n{_TIME})', re.IGNORECASE
)
_ASKING_HEADERS = ("x-amz-target", "soapaction", "upload-offset", "content-range", "range")


class BodyState(NamedTuple):
    """What is known of a body beyond its start."""

    complete: bool = True
    length: int | None = None  # None if it was neither declared nor seen
    digest: bytes = b""  # of all of it, without any boundary, if it is longer than its start


WHOLE = BodyState()


class BodyDigest:
    """Hashes a body as it passes. A multipart boundary is left out, even one split in two."""

    def __init__(self, boundary: bytes) -> None:
        self._boundary = boundary
        self._hash = hashlib.sha256()
        self._tail = b""

    def add(self, data: bytes) -> None:
        if self._boundary:
            data = (self._tail + data).replace(self._boundary, b"")
            data, self._tail = data[: -len(self._boundary)], data[-len(self._boundary) :]
        self._hash.update(data)

    def value(self) -> bytes:
        whole = self._hash.copy()
        whole.update(self._tail)
        return whole.digest()


@dataclass(frozen=True, slots=True)
class RequestFacts:
    client: str
    host: str
    method: str
    path: str
    operation: Operation
    key: str  # the value of its idempotency key, if it writes
    mark: CallMark
    line: tuple[object, ...]  # what it asks for, apart from its body
    content: int | None  # a hash of its body. None if that was cut short
    uuids: tuple[str, ...]  # these are left out of `line` and `content`
    start: bytes
    length: int | None
    asks_for_offset: bool  # of a resumable upload
    head_values: bytes  # of a write: the parts of its head that an answer may echo

    @classmethod
    def of(
        cls,
        request: HttpRequest,
        operation: Operation,
        client: str = "",
        host: str = "",
        body: BodyState = WHOLE,
        key_name: str = "",
    ) -> "RequestFacts":
        if asks_for_offset := request.headers.get("content-range", "").startswith("bytes */"):
            operation = operation._replace(writes=False)
        found = key_of(request, key_name) if operation.writes else None
        key = found.value if found else ""
        line, text, uuids = _line_of(request, operation, key), "", list[str]()
        if body.complete and not body.digest:
            text = _content_of(request, operation, key)
        if operation.writes:
            text, uuids = _without_uuids(text)
            if request.method == "PUT":
                path, in_path = _without_uuids(request.path)
                line, uuids = (path, *line[1:]), uuids + in_path
        boundary, start = request.boundary, request.body[: 2 * COMPARED_START_BYTES]
        return cls(
            client,
            host,
            request.method,
            request.path,
            operation,
            key,
            call_mark_of(request),
            (client, host, *line),
            hash((text, body.digest)) if body.complete else None,
            tuple(uuids),
            (start.replace(boundary, b"") if boundary else start)[:COMPARED_START_BYTES],
            None if boundary else body.length,
            asks_for_offset,
            _head_values(request) if operation.writes else b"",
        )

    @property
    def likeness(self) -> tuple[object, ...]:
        """Equal for the attempts of one call, if both bodies are whole."""
        return self.line, self.content

    def could_be(self, other: "RequestFacts") -> bool:
        """A body that was cut short matches whatever it could have been the start of."""
        if None not in (self.length, other.length) and self.length != other.length:
            return False
        return self.start.startswith(other.start) or other.start.startswith(self.start)


def _head_values(request: HttpRequest) -> bytes:
    own = (v for name, v in request.headers.items() if name[:2] == "x-" or name[-2:] == "id")
    return " ".join([request.path, request.query, *own, ""]).encode(errors="replace")


def _line_of(request: HttpRequest, operation: Operation, key: str) -> tuple[object, ...]:
    # A reconnect carries a new session or cursor, and a persisted query may come again as a POST.
    if operation.is_stream or operation.protocol == GraphQlProtocol.name:
        return request.path, operation.protocol
    values = map(request.headers.get, _ASKING_HEADERS)
    # A range with no end asks for the rest of a download that broke.
    asked = tuple(value for value in values if value and not value.endswith("-"))
    query = _lasting(request.parameters, key) if request.query else ()
    return request.path, request.method, query, asked


def _lasting(pairs: list[tuple[str, str]], key: str) -> tuple[tuple[str, str], ...]:
    kept = (pair for pair in pairs if not (_is_per_attempt(*pair) or (key and pair[1] == key)))
    return tuple(sorted(kept))


@lru_cache(1024)
def _is_per_attempt(name: str, value: str) -> bool:
    return bool(_PARAMETER.fullmatch(f"{name}={value[:100]}"))


def _content_of(request: HttpRequest, operation: Operation, key: str) -> str:
    if operation.is_stream or (not request.body and operation.protocol != GraphQlProtocol.name):
        return ""
    content = protocol_named(operation.protocol).request_content(request)
    if not isinstance(content, bytes):
        text = _FIELD.sub("", json.dumps(content, sort_keys=True))
    elif boundary := request.boundary:
        text = _PART.sub("", content.replace(boundary, b"").decode("latin-1"))
    elif request.form:
        # In a body, a `token` is more often what is saved or paid with than a login.
        tokens = [pair for pair in request.form if pair[0] == "token"]
        text = repr((_lasting(request.form, key), tokens))
    else:
        text = content.decode("latin-1")
    return text.replace(f'"{key}"', "").replace(f"\n{key}\r", "") if key else text


def _without_uuids(text: str) -> tuple[str, list[str]]:
    uuids = _UUID.findall(text)
    return (_UUID.sub("", text) if uuids else text), uuids
