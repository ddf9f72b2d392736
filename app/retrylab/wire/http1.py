"""Reading and writing HTTP/1 messages, with their headers exactly as they came.

h11 reads the heads of requests. It never writes here, because it would reorder headers.
"""

import asyncio
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import h11

from retrylab.wire.chunks import BrokenBodyError as BrokenBodyError
from retrylab.wire.chunks import ChunkDecoder
from retrylab.wire.limits import MAX_HEAD_BYTES
from retrylab.wire.messages import END_OF_BODY, BadRequestError, BodyPiece, Header, RequestHead
from retrylab.wire.response_head import BadAnswerError, ResponseHead, parse_headers, take_head
from retrylab.wire.stream import SocketStream

HTTP2_PREFACE = b"PRI * HTTP/2.0\r\n"
_HEAD_END = re.compile(rb"\n\r?\n")
_CAN_BEGIN_A_REQUEST = re.compile(rb"\r?\Z|[A-Za-z][^\n]*+\Z|[A-Za-z][^\n]* HTTP/1\.\d\r?\n")
_FRAMING = (b"content-length", b"transfer-encoding")
_FRAMING_AND_CONNECTION = frozenset([*_FRAMING, b"connection"])
_TARGET = re.compile(rb"[^\x00-\x20\x7f]+")

_ParsedRequest = tuple[list[Header], bytes, int | None]  # its headers, version and body's length


class ResponseFraming(NamedTuple):
    length: int | None  # None if the body is chunked, or ends with the connection
    chunked: bool
    keeps_alive: bool


async def read_request_head(socket: SocketStream) -> RequestHead | None:
    """None if the client went away first. Raises BadRequestError."""
    received = b""
    while not (end := _HEAD_END.search(received, 0, MAX_HEAD_BYTES)):
        if len(received) >= MAX_HEAD_BYTES:
            raise BadRequestError(f"its headers were larger than {MAX_HEAD_BYTES // 1024} KiB")
        if received and not _CAN_BEGIN_A_REQUEST.match(received):
            raise BadRequestError("it was not HTTP")
        await socket.wait_for_input()
        if not (data := socket.take()):
            return None
        received = (received + data).lstrip(b"\r\n")
    socket.put_back(received[end.end() :])
    method, _, rest = received[: end.end()].partition(b" ")
    target, _, rest = rest.partition(b" ")
    # h11 would refuse UTF-8 in a target, which curl sends and servers take.
    if not _TARGET.fullmatch(target):
        raise BadRequestError("it was not valid HTTP")
    headers, version, length = _parse_request(method + b" / " + rest)
    return RequestHead(method, target, list(headers), version, length)


@lru_cache(maxsize=64)  # an app's requests often differ in their target alone
def _parse_request(head: bytes) -> _ParsedRequest:
    try:
        return _parse_with_h11(head)
    except h11.RemoteProtocolError:
        return _parse_unusual_request(head)


def _parse_with_h11(head: bytes) -> _ParsedRequest:
    parser = h11.Connection(h11.SERVER)
    parser.receive_data(head)
    request = parser.next_event()
    if not isinstance(request, h11.Request) or not request.http_version.startswith(b"1."):
        raise BadRequestError("it was not HTTP")
    headers = request.headers.raw_items()
    framing = {name.lower(): value for name, value in headers if name.lower() in _FRAMING}
    length = None if b"transfer-encoding" in framing else int(framing.get(b"content-length", 0))
    return headers, request.http_version, length


def _parse_unusual_request(head: bytes) -> _ParsedRequest:
    """Servers take some heads that h11 refuses, such as one with `X-Id : 7`, or with no Host.

    h11 still judges all that decides where the request ends.
    """
    line, _, rest = head.partition(b"\n")
    headers = parse_headers(rest)
    framing = [header for header in headers if header[0].lower() in _FRAMING]
    try:
        _, version, length = _parse_with_h11(_head(line.rstrip(), [(b"Host", b"-"), *framing]))
    except h11.RemoteProtocolError:
        raise BadRequestError("it was not valid HTTP") from None
    return headers, version, length


async def read_response_head(socket: SocketStream) -> ResponseHead:
    """Raises OSError or BadAnswerError. If it is cancelled, no byte is lost."""
    received = bytearray()
    try:
        while data := await socket.read():
            received += data
            if head := take_head(received):
                return head
    finally:
        socket.put_back(received)
    raise BadAnswerError("the server closed the connection before it had answered")


def framing_of(request: RequestHead, response: ResponseHead) -> ResponseFraming:
    """Raises BadAnswerError."""
    deciding = [each for each in response.headers if each[0].lower() in _FRAMING_AND_CONNECTION]
    return _framing(
        response.version,
        tuple(deciding),
        request.has_bodiless_answer(response.status),
        _asks_to_keep_alive(request.version, request.headers),
    )


@lru_cache(maxsize=256)
def _framing(
    version: bytes, headers: tuple[Header, ...], bodiless: bool, asked_to_keep: bool
) -> ResponseFraming:
    head = ResponseHead(0, b"", list(headers), version)
    chunked = not bodiless and head.is_chunked
    length = 0 if bodiless else None if chunked else head.content_length
    has_an_end = chunked or length is not None
    keeps_alive = has_an_end and asked_to_keep and _asks_to_keep_alive(version, headers)
    return ResponseFraming(length, chunked, keeps_alive)


def _asks_to_keep_alive(version: bytes, headers: Sequence[Header]) -> bool:
    words = b",".join([value for name, value in headers if name.lower() == b"connection"]).lower()
    return b"keep-alive" in words if version == b"1.0" else b"close" not in words


class Http1BodyReader:
    """A body of `length` bytes, or a chunked one, or else one that ends with the connection."""

    def __init__(self, socket: SocketStream, length: int | None, *, chunked: bool) -> None:
        self.done = False
        self._socket = socket
        self._left = length
        self._chunks = ChunkDecoder(socket) if chunked else None

    def poll(self) -> BodyPiece | None:
        """What has come, if anything. Raises BrokenBodyError."""
        piece = self._chunks.poll() if self._chunks else self._poll_bytes()
        if piece is None and self._socket.ended:
            if self._chunks or self._left is not None or self._socket.error:
                raise BrokenBodyError("was cut short")
            piece = END_OF_BODY
        self.done = piece is not None and piece.last
        return piece

    async def read(self) -> BodyPiece:
        if self._chunks:
            await asyncio.sleep(0)
        while (piece := self.poll()) is None:
            await self._socket.wait_for_input()
        return piece

    def _poll_bytes(self) -> BodyPiece | None:
        if self._left == 0:
            return END_OF_BODY
        if not (data := self._socket.take()):
            return None
        if self._left is None:
            return BodyPiece(data)
        self._socket.put_back(data[self._left :])
        data = data[: self._left]
        self._left -= len(data)
        return BodyPiece(data, self._left == 0)


class Http1Writer:
    def __init__(self, socket: SocketStream) -> None:
        self.socket = socket
        self.written = False  # the whole message has been
        self._head = b""
        self._chunked = False

    def start(self, first_line: bytes, headers: Sequence[Header], *, chunked: bool) -> None:
        self._head, self._chunked = _head(first_line, headers), chunked

    def flush(self) -> None:
        head, self._head = self._head, b""
        self.socket.write(head)

    async def send(self, piece: BodyPiece) -> None:
        data = piece.data
        if self._chunked:
            data = b"%x\r\n%s\r\n" % (len(data), data) if data else b""
            data += _head(b"0", piece.trailers) if piece.last else b""
        await self.socket.wait_for_room()
        head, self._head = self._head, b""
        self.written = piece.last and not self.socket.closed
        self.socket.write(head + data)


def status_line(head: ResponseHead) -> bytes:
    return b"HTTP/%s %d %s" % (head.version, head.status, head.phrase)


def _head(first_line: bytes, headers: Sequence[Header]) -> bytes:
    return b"\r\n".join([first_line, *map(b": ".join, headers), b"\r\n"])
