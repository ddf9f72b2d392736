"""One request and its answer on an open connection, at the pace of the modelled link."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

import httpx
from h2.errors import ErrorCodes

from retrylab.live.connection import Connection
from retrylab.network.failures import NetworkFailure
from retrylab.shaping.transfer import Transfer
from retrylab.wire.limits import READ_AHEAD_BYTES
from retrylab.wire.messages import BodyPiece, BodyQueue, Header, RequestHead, UpstreamError
from retrylab.wire.response_head import ResponseHead
from retrylab.wire.server_sides import Http2ServerSide

_MAX_SLICE_BYTES = 16 * 1024
# A server that has accepted an upload and then reads nothing for this long has no use for the rest.
_PATIENCE_AFTER_SUCCESS_S = 1
_SWITCHED = NetworkFailure("reset", "the server switched to a protocol other than HTTP")


class RoundTrip:
    """Its methods raise UpstreamError."""

    def __init__(self, connection: Connection, transfer: Transfer) -> None:
        self.answered_early = False  # the server answered before it had the whole request
        self._server = connection.server_side()
        self._transfer = transfer
        self._head: ResponseHead | None = None
        self._early_body = BodyQueue()  # with any error that came during the upload
        self._patience: asyncio.Timeout | None = None
        self._waits_for_room = False

    async def send(self, request: httpx.Request) -> ResponseHead:
        transfer, content = self._transfer, request.content
        head = head_of(request, http2=isinstance(self._server, Http2ServerSide))
        if len(content) <= self._slice_bytes(up=True):
            await transfer.carry_up(head.size_bytes + len(content))
            self._server.start_request(head)
            await self._server.send(BodyPiece(content, True))
        else:
            await transfer.carry_up(head.size_bytes)
            self._server.start_request(head)
            await self._upload_while_listening(content)
        if not self._server.written:
            await self._read_head()
            self.answered_early = True
        transfer.request_written()
        try:
            answer = await self._read_head()
        except UpstreamError as error:
            transfer.reached &= error.stream_error != ErrorCodes.REFUSED_STREAM
            transfer.withheld = False
            await transfer.carry_down(0)  # bad news has to cross the link too
            raise
        await transfer.carry_down(answer.size_bytes)
        return answer

    async def read_body(self, on_data: Callable[[bytes], None]) -> Sequence[Header]:
        """Returns the trailers."""
        while True:
            piece, done = self._early_body.poll() or await self._server.read_body(), 0
            while part := piece.data[done : done + self._slice_bytes(up=False)]:
                await self._transfer.carry_down(len(part))
                done += len(part)
                on_data(part)
            if piece.last:
                await self._transfer.spend()
                return piece.trailers

    def finish(self) -> None:
        """Gives up what is left of it, and closes a connection that cannot be used again."""
        if self._transfer.hung and isinstance(self._server, Http2ServerSide):
            self._server.open = False  # not even a cancel can reach the server
        self._server.finish()

    async def _read_head(self) -> ResponseHead:
        while self._head is None:
            if self._early_body.error:
                raise self._early_body.error
            head = await self._server.read_head()
            if head.status == 101:
                raise UpstreamError(_SWITCHED)
            if head.is_interim:
                await asyncio.sleep(0)  # they may never end
            else:
                self._head = head
        return self._head

    async def _upload_while_listening(self, content: bytes) -> None:
        """The upload stays in this task, so that it writes nothing more once that is cancelled."""
        listening = asyncio.create_task(self._listen(len(content)))
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self._patience:
                    await self._upload(content)
        finally:
            self._patience = None
            listening.cancel()
        await asyncio.wait([listening])

    async def _upload(self, content: bytes) -> None:
        done = 0
        while done < len(content) and self._server.accepts_more:
            part = content[done : done + self._slice_bytes(up=True)]
            await self._transfer.carry_up(len(part))
            done += len(part)
            self._set_patience(waits_for_room=True)
            await self._server.send(BodyPiece(part, done == len(content)))
            self._set_patience(waits_for_room=False)

    async def _listen(self, upload_bytes: int) -> None:
        body = self._early_body
        try:
            await self._read_head()
            self._set_patience(waits_for_room=self._waits_for_room)
            # A server that echoes the upload goes on reading only while it is read from.
            while not body.complete and body.size < upload_bytes + READ_AHEAD_BYTES:
                body.put(await self._server.read_body())
        except UpstreamError as error:
            body.fail(error)
            self._set_patience(waits_for_room=self._waits_for_room)

    def _set_patience(self, *, waits_for_room: bool) -> None:
        """As in curl, a status of 300 or more ends an upload at once."""
        self._waits_for_room = waits_for_room
        if self._patience is None or self._patience.expired():
            return
        now_s = asyncio.get_running_loop().time()
        if self._early_body.error or (self._head and self._head.status >= 300):
            self._patience.reschedule(now_s)
        elif self._head:
            self._patience.reschedule(now_s + _PATIENCE_AFTER_SUCCESS_S if waits_for_room else None)

    def _slice_bytes(self, *, up: bool) -> int:
        return min(self._transfer.slice_bytes(up=up), _MAX_SLICE_BYTES)


def head_of(request: httpx.Request, *, http2: bool = False) -> RequestHead:
    headers = request.headers.raw
    if http2:  # h2 itself drops the other headers that only HTTP/1 has
        headers = [each for each in headers if each[0].lower() != b"te" or each[1] == b"trailers"]
    length = None if "transfer-encoding" in request.headers else len(request.content)
    return RequestHead(request.method.encode(), request.url.raw_path, headers, b"1.1", length)
