"""One HTTP/1.1 request and its response, at the pace of the modelled link."""

import re
from collections.abc import Callable

from retrylab.live.wire import MAX_BYTES_AT_ONCE, Pace, WireRequest, slice_bytes
from retrylab.record.messages import header_value
from retrylab.shaping.socket_stream import SocketStream
from retrylab.wire.response_head import BadAnswerError, ResponseHead, not_http, take_head

_CHUNK_SIZE = re.compile(rb"[ \t]*+0{0,20}([0-9A-Fa-f]{1,16})(?![0-9A-Za-z])")
_LONGEST_LINE = 100_000
# Parsing costs by the chunk, and one read of tiny chunks must not hold up the other calls.
_CHUNKS_PER_READ = 256
_FIRST_READ = 4096
# A server that has accepted an upload and then reads nothing for this long has no use for the rest.
_PATIENCE_AFTER_SUCCESS_S = 1


class Http1RoundTrip:
    def __init__(self, stream: SocketStream, pace: Pace | None) -> None:
        self.answered_early = False
        self.refused = False
        self._stream = stream
        self._pace = pace
        self._received = bytearray()
        self._unpaced_bytes = 0
        self._read_bytes = _FIRST_READ
        self._head: ResponseHead | None = None
        self._method = ""
        self._writing = False
        self._asked_to_close = False
        self._reusable = False

    async def send(self, request: WireRequest) -> ResponseHead:
        self._method, self._writing = request.method, True
        self._asked_to_close = "close" in header_value(request.headers, "connection").lower()
        try:
            whole = await self._upload(request)
        except OSError:
            whole = False  # the server may have answered before it closed
        self._writing = not whole
        if not whole:
            await self._read_head(paced=False)
            self.answered_early = True
        if self._pace:
            self._pace.request_written()
            while part := min(self._unpaced_bytes, slice_bytes(self._pace, up=False)):
                await self._pace.carry_down(part)
                self._unpaced_bytes -= part
        return await self._read_head(paced=True)

    async def read_body(self, on_data: Callable[[bytes], None]) -> None:
        head = self._head
        assert head
        if self._method == "HEAD" or head.status in (204, 304):
            pass
        elif head.is_chunked:
            await self._read_chunks(on_data)
        elif (length := head.content_length) is not None:
            self._read_bytes = MAX_BYTES_AT_ONCE
            await self._read_exactly(length, on_data)
        else:
            self._read_bytes = MAX_BYTES_AT_ONCE
            while self._received or await self._receive():
                on_data(self._take(len(self._received)))
        # Bytes left after this answer would be taken for the next one.
        self._reusable = head.keeps_alive and not (self._received or self._asked_to_close)

    def finish(self, *, silently: bool) -> None:
        if self._writing or not self._reusable:
            self._stream.close(discard_unsent=self._writing)

    async def _upload(self, request: WireRequest) -> bool:
        """Returns whether all of it was written, which an early answer can prevent."""
        for index, data in enumerate(_framed(request)):
            done = 0
            while done < len(data):
                part = data[done : done + slice_bytes(self._pace, up=True)]
                if self._pace:
                    await self._pace.carry_up(len(part))
                if (index or done) and not await self._server_wants_more(len(data)):
                    return False
                await self._stream.write(part)
                done += len(part)
        return True

    async def _server_wants_more(self, upload_bytes: int) -> bool:
        """Waits until the socket has room. As in curl, a status of 300 or more ends an upload."""
        stream = self._stream
        while True:
            # A server that echoes the upload goes on reading only while it is read from.
            if stream.readable and self._unpaced_bytes < upload_bytes + 64 * MAX_BYTES_AT_ONCE:
                if not await self._receive(paced=False):
                    return False
                self._find_head()
            elif self._head and self._head.status >= 300:
                return False
            elif stream.writable:
                return True
            elif not await stream.changes_within(_PATIENCE_AFTER_SUCCESS_S) and self._head:
                return False

    async def _read_head(self, *, paced: bool) -> ResponseHead:
        while not (head := self._find_head()):
            if not await self._receive(paced=paced):
                raise BadAnswerError("the server closed the connection before it had answered")
        return head

    def _find_head(self) -> ResponseHead | None:
        while not self._head and self._received and (head := take_head(self._received)):
            if head.status == 101:
                raise BadAnswerError("the server switched to a protocol other than HTTP")
            self._head = None if head.is_interim else head
        return self._head

    async def _read_chunks(self, on_data: Callable[[bytes], None]) -> None:
        while True:
            match = _CHUNK_SIZE.match(await self._read_line())
            if not match:
                raise not_http("a chunk of its body has no size")
            if not (size := int(match[1], 16)):
                break
            self._read_bytes = max(_FIRST_READ, _CHUNKS_PER_READ * size)
            await self._read_exactly(size, on_data)
            if await self._read_line():
                raise not_http("a chunk of its body is longer than its size says")
        while await self._read_line():
            pass  # a trailer

    async def _read_exactly(self, left: int, on_data: Callable[[bytes], None]) -> None:
        while left:
            if not self._received:
                await self._receive_more()
            data = self._take(left)
            left -= len(data)
            on_data(data)

    async def _read_line(self) -> bytes:
        while (end := self._received.find(b"\n")) < 0:
            if len(self._received) > _LONGEST_LINE:
                raise not_http("a chunk of its body has no size")
            await self._receive_more()
        return self._take(end + 1).rstrip(b"\r\n")

    def _take(self, most_bytes: int) -> bytes:
        data = bytes(self._received[:most_bytes])
        del self._received[:most_bytes]
        return data

    async def _receive_more(self) -> None:
        if not await self._receive():
            raise BadAnswerError("the response was cut short")

    async def _receive(self, *, paced: bool = True) -> bool:
        """Returns False once the server has closed."""
        data = await self._stream.read(min(slice_bytes(self._pace, up=False), self._read_bytes))
        if not paced:
            self._unpaced_bytes += len(data)
        elif self._pace:
            await self._pace.carry_down(len(data))
        self._received += data
        return bool(data)


def _framed(request: WireRequest) -> list[bytes]:
    """The request's headers were checked when it was prepared."""
    lines = [b"%s %s HTTP/1.1" % (request.method.encode(), request.target)]
    lines += map(b": ".join, request.headers)
    head, body = b"\r\n".join(lines) + b"\r\n\r\n", request.content
    if header_value(request.headers, "transfer-encoding"):
        body = (b"%x\r\n%s\r\n" % (len(body), body) if body else b"") + b"0\r\n\r\n"
    return [head + body] if len(body) < MAX_BYTES_AT_ONCE else [head, body]
