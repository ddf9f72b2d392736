"""Requests, answers and operations, in the form that every protocol reads."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl

from pydantic_core import from_json

from retrylab.formats.content_coding import UndecodableError, decompress

MAX_READ_BYTES = 64 * 1024  # of a body; the rest is never parsed
INJECTED_MESSAGE = "Injected by RetryLab"
STREAM_PROTOCOLS = ("webSocket", "events")
_LONGEST_TEXT = 160
_MAX_FIELDS = 1000
_BOUNDARY = re.compile(r'boundary="?([^";,]{1,200})', re.IGNORECASE)
_PART = re.compile(rb'; ?name="([^"\r\n]{1,100})"\r\n(?:[^\r\n]{1,200}\r\n){0,5}\r\n([^\r]*)\r\n--')

HeaderPairs = Iterable[tuple[bytes, bytes] | tuple[str, str]]


class Operation(NamedTuple):
    """What a call asks for, without what varies from call to call."""

    name: str
    protocol: str
    writes: bool

    @property
    def is_stream(self) -> bool:
        return self.protocol in STREAM_PROTOCOLS


class AnswerResult(NamedTuple):
    status: int  # the HTTP status that says the same, such as 503 for gRPC's UNAVAILABLE
    failed: bool = False
    refused: bool = False  # the server turned the request down before it did any work
    failure: str = ""  # in words, if it failed inside a good status
    note: str = ""  # on a success with some errors


@dataclass
class HttpMessage:
    headers: Mapping[str, str]  # by names in lower case
    body: bytes  # its start, without its Content-Encoding

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "").lower()

    @cached_property
    def json(self) -> Any:
        """The body as JSON, whatever type it claims to have, or None. Do not change it."""
        return parse_json(self.body)


@dataclass
class HttpRequest(HttpMessage):
    method: str
    path: str
    query: str

    @classmethod
    def of(cls, method: str, url: str, headers: HeaderPairs, body: bytes = b"") -> Self:
        """`url` may be only a path and query."""
        named = _by_name(headers)
        return cls(named, _unpacked(body, named), method, *split_url(url)[1:])

    @cached_property
    def parameters(self) -> list[tuple[str, str]]:
        return _pairs_in(self.query)

    @cached_property
    def form(self) -> list[tuple[str, str]]:
        """The fields of a form, and the one-line text fields of a multipart body."""
        if self.boundary:
            parts = _PART.findall(self.body)
            return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in parts]
        if "x-www-form-urlencoded" in self.content_type and self.json is None:
            return _pairs_in(self.body.decode("latin-1"))
        return []

    @property
    def boundary(self) -> bytes:
        return boundary_in(self.headers.get("content-type", ""))


@dataclass
class HttpAnswer(HttpMessage):
    status: int
    trailers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, status: int, headers: HeaderPairs = (), body: bytes = b"", trailers: HeaderPairs = ()
    ) -> Self:
        named = _by_name(headers)
        return cls(named, _unpacked(body, named), status, _by_name(trailers))

    @classmethod
    def with_json(cls, status: int, data: object, content_type: str = "application/json") -> Self:
        return cls({"content-type": content_type}, json.dumps(data).encode(), status)


def split_url(url: str) -> tuple[str, str, str]:
    """The host, path and query. `urlsplit` raises for some URLs that a file or an app may hold."""
    rest, _, query = url.partition("?")
    if rest.startswith("/"):
        return "", rest, query
    host, _, path = rest.partition("://")[2].partition("/")
    return host.rpartition("@")[2], f"/{path}", query


def boundary_in(content_type: str) -> bytes:
    found = content_type[:10].lower() == "multipart/" and _BOUNDARY.search(content_type)
    return found[1].strip().encode("latin-1", "replace") if found else b""


def parse_json(data: bytes, *, partial: bool = False) -> Any:
    """A JSON object or list, or else None. With `partial`, the data may be cut short."""
    data = data.removeprefix(b"\xef\xbb\xbf")
    if data.lstrip()[:1] not in (b"{", b"["):
        return None
    try:
        return from_json(data, allow_partial=partial)
    except ValueError:
        return None


def objects_in(data: object) -> list[dict[str, Any]]:
    """One JSON object or a batch of them, as a list. It is empty for anything else."""
    batch: list[Any] = data if isinstance(data, list) else [data]
    return batch if all(isinstance(each, dict) for each in batch) else []


def one_line(text: object) -> str:
    """Text from a server, made fit to stand in a sentence."""
    words = str(text)[: 10 * _LONGEST_TEXT].split()
    line = " ".join(words)
    # A word is never cut, because half of a secret could no longer be recognised and masked.
    return line if len(line) <= _LONGEST_TEXT else line[:_LONGEST_TEXT].rpartition(" ")[0] + "…"


def batch_name(names: Iterable[str]) -> str:
    distinct = sorted(set(names))
    return ", ".join(distinct[:3]) + ", …" * (len(distinct) > 3)


def _by_name(headers: HeaderPairs) -> dict[str, str]:
    return dict(map(_as_text, headers))


@lru_cache(1024)
def _as_text(header: tuple[bytes, bytes] | tuple[str, str]) -> tuple[str, str]:
    name, value = (part if isinstance(part, str) else part.decode("latin-1") for part in header)
    return name.lower(), value.strip()


def _unpacked(body: bytes, headers: Mapping[str, str]) -> bytes:
    if not (coding := headers.get("content-encoding")):
        return body[:MAX_READ_BYTES]
    try:
        return decompress(body, coding, MAX_READ_BYTES)
    except UndecodableError:
        return body[:MAX_READ_BYTES]


def _pairs_in(text: str) -> list[tuple[str, str]]:
    if text.count("&") >= _MAX_FIELDS:
        return [("", text)]
    return parse_qsl(text, keep_blank_values=True, errors="backslashreplace") if text else []
