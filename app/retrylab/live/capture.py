"""Keeping a bounded, masked part of what was sent and received."""

from __future__ import annotations

import sys
import zlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from retrylab.formats.storage import MIB
from retrylab.formats.units import rough_size
from retrylab.record.model.entries import Headers, RecordedBody, Response, SentRequest
from retrylab.request.masking import Masker

if TYPE_CHECKING:
    import httpx

KEPT_BODY_BYTES = 64_000
KEPT_PER_RUN_BYTES = 24 * MIB
KEPT_BODY_BYTES_WHEN_FULL = 256
KEPT_HEADERS = 200
KEPT_HEADERS_WHEN_FULL = 20
_LONGEST_NAME = 200
_HEADER_OVERHEAD_BYTES = 160  # a tuple and two strings
_REMEMBERED = 64
Kept = TypeVar("Kept")


@dataclass(slots=True)
class PartialResponse:
    """A response as far as it has come."""

    head: httpx.Response
    start: bytearray = field(default_factory=bytearray)
    size: int = 0

    def add(self, chunk: bytes) -> None:
        self.start += chunk[: KEPT_BODY_BYTES - len(self.start)]
        self.size += len(chunk)


class MessageRecorder:
    """Shares what repeats from call to call, and keeps less once a run has grown large."""

    def __init__(self) -> None:
        self._left_bytes = KEPT_PER_RUN_BYTES
        self._bodies: dict[tuple[object, ...], RecordedBody] = {}
        self._headers: dict[tuple[object, ...], tuple[str, str]] = {}

    def request(self, request: httpx.Request, masker: Masker) -> SentRequest:
        content = request.content
        body = self._body(content[:KEPT_BODY_BYTES], len(content), "", "utf-8", masker)
        headers = self._masked_headers(request.headers, masker)
        return SentRequest(request.method, masker.url(str(request.url)), headers, body)

    def response(self, response_so_far: PartialResponse, masker: Masker) -> Response:
        head = response_so_far.head
        coding = head.headers.get("content-encoding", "").strip().lower()
        charset = head.encoding or "utf-8"
        body = self._body(
            bytes(response_so_far.start), response_so_far.size, coding, charset, masker
        )
        phrase = masker.text(head.reason_phrase[:200])
        return Response(head.status_code, phrase, self._masked_headers(head.headers, masker), body)

    def _masked_headers(self, headers: httpx.Headers, masker: Masker) -> Headers:
        kept: list[tuple[str, str]] = []
        every = headers.raw
        for raw in every[: KEPT_HEADERS if self._left_bytes > 0 else KEPT_HEADERS_WHEN_FULL]:
            if (header := self._headers.get((masker, raw))) is None:
                name, value = (part.decode(errors="replace") for part in raw)
                value = masker.header(name, value)[: self._most_bytes()]
                header = masker.text(name)[:_LONGEST_NAME], value
                self._left_bytes -= len(name) + len(value) + _HEADER_OVERHEAD_BYTES
                _remember(self._headers, (masker, raw), header)
            kept.append(header)
        if left_out := len(every) - len(kept):
            kept.append(("…", f"{left_out:,} more were not kept"))
        return tuple(kept)

    def _body(
        self, start: bytes, size: int, coding: str, charset: str, masker: Masker
    ) -> RecordedBody:
        key = (masker, start, size, coding, charset)
        if (body := self._bodies.get(key)) is None:
            body = _readable(start, size, coding, charset, self._most_bytes(), masker)
            self._left_bytes -= sys.getsizeof(body.text)
            _remember(self._bodies, key, body)
        return body

    def _most_bytes(self) -> int:
        return KEPT_BODY_BYTES if self._left_bytes > 0 else KEPT_BODY_BYTES_WHEN_FULL


def _remember(cache: dict[tuple[object, ...], Kept], key: tuple[object, ...], kept: Kept) -> None:
    if len(cache) >= _REMEMBERED:
        cache.clear()
    cache[key] = kept


def _readable(
    start: bytes, size: int, coding: str, charset: str, most_bytes: int, masker: Masker
) -> RecordedBody:
    cut = size > len(start)
    if start and coding in ("gzip", "x-gzip", "deflate"):
        try:
            # Only as much is inflated as is kept, which makes a compression bomb harmless.
            start = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(start, most_bytes + 1)
        except zlib.error:
            return RecordedBody(
                "", size, f"The body is marked as {coding}, but cannot be unpacked."
            )
    elif start and coding not in ("", "identity"):
        return RecordedBody("", size, "The body is packed in a way that cannot be shown.")
    cut = cut or len(start) > most_bytes
    try:
        text = (
            start[:most_bytes].decode(charset, errors="replace").encode(errors="replace").decode()
        )
    except (LookupError, ValueError):
        return RecordedBody("", size, "The body's charset is not one for text, so it is not shown.")
    if "\0" in text:
        return RecordedBody("", size, "The body is binary, and is not shown.")
    note = f"Only the first {rough_size(most_bytes)} were kept." if cut else ""
    return RecordedBody(masker.text(text), size, note)
