"""Keeping a bounded, masked and readable part of what was sent and received."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self, TypeVar

from retrylab.formats.content_coding import (
    LARGEST_BLOCK_BYTES,
    UndecodableError,
    as_text,
    decompress,
)
from retrylab.formats.storage import MIB
from retrylab.formats.units import rough_size
from retrylab.masking import Masker
from retrylab.record.model.entries import Headers, RecordedBody, Response, SentRequest

KEPT_BODY_BYTES = 64_000
KEPT_PER_RUN_BYTES = 24 * MIB
KEPT_BODY_BYTES_WHEN_FULL = 256
KEPT_HEADERS = 200
KEPT_HEADERS_WHEN_FULL = 20
PREFIX_BYTES = 64 * 1024 + LARGEST_BLOCK_BYTES  # enough to decode the first 64 KiB of any coding
_LONGEST_NAME = 200
_HEADER_OVERHEAD_BYTES = 160  # a tuple and two strings
_REMEMBERED = 64
# Masking cannot find a field's name in these, so a credential in them would stay readable.
_BINARY_TYPE = re.compile(r"protobuf|grpc|[/+]proto\b|msgpack|cbor|bson|thrift|avro", re.IGNORECASE)
_TEXT_TYPE = re.compile(r"text/|json|xml|urlencoded", re.IGNORECASE)
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\t\n\f\r\x1b\x1e"))

RawHeaders = Sequence[tuple[bytes, bytes]]
Kept = TypeVar("Kept")


@dataclass(slots=True)
class BodyPrefix:
    """The start of a body as it was on the wire, and the size of all that has passed."""

    limit_bytes: int = PREFIX_BYTES
    start: bytearray = field(default_factory=bytearray)
    size: int = 0

    @classmethod
    def of(cls, content: bytes) -> Self:
        prefix = cls()
        prefix.add(content)
        return prefix

    def add(self, chunk: bytes) -> None:
        self.start += chunk[: self.limit_bytes - len(self.start)]
        self.size += len(chunk)

    def decoded(self, headers: RawHeaders, limit_bytes: int) -> bytes:
        """With its Content-Encoding undone. Raises UndecodableError."""
        return decompress(bytes(self.start), codings_of(headers), limit_bytes)


def prefix_for(headers: RawHeaders) -> BodyPrefix:
    """Only a compressed body needs more bytes than are shown."""
    compressed = any(name.lower() == b"content-encoding" for name, _ in headers)
    return BodyPrefix(PREFIX_BYTES if compressed else KEPT_BODY_BYTES + 1)


def header_value(headers: RawHeaders, name: str) -> str:
    """Repeats are joined with commas, and a missing header is empty."""
    wanted = name.lower().encode()
    values = [value for found, value in headers if found.lower() == wanted]
    return b", ".join(values).decode(errors="replace")


def codings_of(headers: RawHeaders) -> str:
    """In the order in which they were applied. `Transfer-Encoding` can name gzip too."""
    content = header_value(headers, "content-encoding")
    return f"{content},{header_value(headers, 'transfer-encoding')}"


class MessageRecorder:
    """Shares what repeats from call to call, and keeps less once a run has grown large."""

    def __init__(self) -> None:
        self._left_bytes = KEPT_PER_RUN_BYTES
        self._bodies: dict[tuple[object, ...], RecordedBody] = {}
        self._headers: dict[tuple[object, ...], tuple[str, str]] = {}

    def request(
        self, method: str, url: str, headers: RawHeaders, body: BodyPrefix, masker: Masker
    ) -> SentRequest:
        shown = self._masked_headers(headers, masker)  # first, since they may name the call's key
        return SentRequest(method, masker.url(url), shown, self._body(headers, body, masker))

    def response(
        self,
        status: int,
        phrase: str,
        headers: RawHeaders,
        body: BodyPrefix,
        trailers: RawHeaders,
        masker: Masker,
    ) -> Response:
        shown = self._body(headers, body, masker)
        phrase = masker.text(phrase[:200])
        after = self._masked_headers(trailers, masker) if trailers else ()
        return Response(status, phrase, self._masked_headers(headers, masker), shown, after)

    def _masked_headers(self, headers: RawHeaders, masker: Masker) -> Headers:
        kept: list[tuple[str, str]] = []
        for raw in headers[: KEPT_HEADERS if self._left_bytes > 0 else KEPT_HEADERS_WHEN_FULL]:
            if (header := self._headers.get((masker, raw))) is None:
                name, value = (part.decode(errors="replace") for part in raw)
                value = masker.header(name, value)[: self._most_bytes()]
                header = masker.text(name)[:_LONGEST_NAME], value
                self._left_bytes -= len(name) + len(value) + _HEADER_OVERHEAD_BYTES
                _remember(self._headers, (masker, raw), header)
            kept.append(header)
        if left_out := len(headers) - len(kept):
            kept.append(("…", f"{left_out:,} more were not kept"))
        return tuple(kept)

    def _body(self, headers: RawHeaders, prefix: BodyPrefix, masker: Masker) -> RecordedBody:
        if not prefix.size:
            return _NO_BODY
        coding, content_type = codings_of(headers), header_value(headers, "content-type")
        start = bytes(prefix.start[:PREFIX_BYTES])
        key = (masker, start, prefix.size, coding, content_type)
        if (body := self._bodies.get(key)) is None:
            body = _readable(start, prefix.size, coding, content_type, self._most_bytes(), masker)
            self._left_bytes -= sys.getsizeof(body.text)
            _remember(self._bodies, key, body)
        return body

    def _most_bytes(self) -> int:
        return KEPT_BODY_BYTES if self._left_bytes > 0 else KEPT_BODY_BYTES_WHEN_FULL


_NO_BODY = RecordedBody()


def _remember(cache: dict[tuple[object, ...], Kept], key: tuple[object, ...], kept: Kept) -> None:
    if len(cache) >= _REMEMBERED:
        cache.clear()
    cache[key] = kept


def _is_binary(text: str, content_type: str) -> bool:
    if _BINARY_TYPE.search(content_type) and "+json" not in content_type:
        return True
    encoded = text.encode()
    if len(encoded.translate(None, _CONTROL_BYTES)) < len(encoded):
        return True
    # The last character may have been cut in two.
    return "\N{REPLACEMENT CHARACTER}" in text[:-1] and not _TEXT_TYPE.search(content_type)


def _readable(
    start: bytes, size: int, coding: str, content_type: str, most_bytes: int, masker: Masker
) -> RecordedBody:
    try:
        content = decompress(start, coding, most_bytes + 1)
        text = as_text(content[:most_bytes], content_type)
    except UndecodableError as error:
        return RecordedBody("", size, str(error))
    if _is_binary(text, content_type):
        return RecordedBody("", size, "The body is binary, and is not shown.")
    cut = size > len(start) or len(content) > most_bytes
    note = f"Only the first {rough_size(most_bytes)} were kept." if cut else ""
    return RecordedBody(masker.text(text), size, note)
