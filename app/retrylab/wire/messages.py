"""Requests and bodies in a form that is the same for HTTP/1 and HTTP/2."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from retrylab.network.failures import NetworkFailure
from retrylab.wire.limits import READ_AHEAD_BYTES
from retrylab.wire.response_head import Header as Header
from retrylab.wire.response_head import ResponseHead
from retrylab.wire.response_head import head_bytes as head_bytes

HOP_BY_HOP = frozenset(
    [b"connection", b"keep-alive", b"proxy-connection", b"transfer-encoding", b"upgrade"]
)
_MAX_JOINED_BYTES = 64 * 1024


class BadRequestError(Exception):
    """What a client sent cannot be passed on. The message says why."""


class UpstreamError(Exception):
    """The server could not be reached, or broke off."""

    def __init__(self, failure: NetworkFailure, stream_error: int | None = None) -> None:
        super().__init__(failure.cause)
        self.failure = failure
        self.stream_error = stream_error  # the code with which it reset one HTTP/2 stream


class RequestHead(NamedTuple):
    """For HTTP/2, `:authority` is among the headers as Host."""

    method: bytes
    target: bytes
    headers: list[Header]
    version: bytes  # b"1.0", b"1.1" or b"2"
    body_bytes: int | None  # None if the length is not known in advance

    def header(self, name: bytes) -> bytes:
        """`name` is in lower case. Repeats are joined with commas."""
        return b",".join([value for found, value in self.headers if found.lower() == name])

    @property
    def size_bytes(self) -> int:
        return head_bytes(len(self.method) + len(self.target) + len("  HTTP/1.1"), self.headers)

    @property
    def expects_continue(self) -> bool:
        return self.body_bytes != 0 and self.header(b"expect").lower() == b"100-continue"

    def has_bodiless_answer(self, status: int) -> bool:
        return self.method == b"HEAD" or status < 200 or status in (204, 304)


class BodyPiece(NamedTuple):
    data: bytes
    last: bool = False
    trailers: Sequence[Header] = ()


END_OF_BODY = BodyPiece(b"", True)


class BodyQueue:
    """The part of a body that has been read from its sender, and not yet passed on."""

    def __init__(self) -> None:
        self.on_put: Callable[[BodyPiece], None] | None = None
        self.on_taken: Callable[[int], None] | None = None
        self.size = 0
        self.wanted_bytes = 0  # `gather` waits for this many, however slow the link is
        self.complete = False
        self.error: Exception | None = None
        self._pieces: deque[BodyPiece] = deque()
        self._waiter: asyncio.Future[None] | None = None

    def put(self, piece: BodyPiece) -> None:
        self._pieces.append(piece)
        self.size += len(piece.data)
        self.complete = piece.last
        if self.on_put:
            self.on_put(piece)
        self.wake()

    def fail(self, error: Exception) -> None:
        """`get` raises it once what came before has been taken."""
        self.error = self.error or error
        self.wake()

    def content(self) -> bytes:
        return b"".join([piece.data for piece in self._pieces])

    def poll(self) -> BodyPiece | None:
        if not self._pieces:
            return None
        parts = [piece := self._pieces.popleft()]
        size = len(piece.data)
        while self._pieces and size < _MAX_JOINED_BYTES:
            parts.append(piece := self._pieces.popleft())
            size += len(piece.data)
        self.size -= size
        if self.on_taken and size:
            self.on_taken(size)
        if len(parts) == 1:
            return piece
        return piece._replace(data=b"".join([part.data for part in parts]))

    async def get(self) -> BodyPiece:
        while (piece := self.poll()) is None:
            if self.error:
                raise self.error
            await self.next_change()
        return piece

    async def gather(self, patience_s: float, size: int = READ_AHEAD_BYTES) -> None:
        """Returns once it is complete or has this size, or when nothing came for `patience_s`."""
        self.wanted_bytes = size
        if self.on_taken:
            self.on_taken(0)  # its reader may have stopped
        with suppress(TimeoutError):
            while not self.complete and self.size < size:
                async with asyncio.timeout(patience_s):
                    await self.next_change()
        self.wanted_bytes = 0

    async def next_change(self) -> None:
        self._waiter = asyncio.get_running_loop().create_future()
        await self._waiter

    def wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


class MessageSender(Protocol):
    """A head is held back until `flush` or `send`, so that it can leave with the body."""

    def flush(self) -> None: ...
    async def send(self, piece: BodyPiece) -> None:
        """Waits for a slow reader first, and returns as soon as the piece is written."""


class AppSide(MessageSender, Protocol):
    """Where one request came from."""

    body: BodyQueue

    def start_response(self, head: ResponseHead, *, empty: bool = False) -> None:
        """`empty` says that neither a body nor trailers will follow."""

    def reset(self, stream_error: int | None = None) -> None: ...


class ServerSide(MessageSender, Protocol):
    """Where one request goes. Reading raises UpstreamError."""

    written: bool  # the whole request has been

    @property
    def accepts_more(self) -> bool: ...
    def start_request(self, head: RequestHead) -> None: ...
    async def read_head(self) -> ResponseHead: ...
    def poll_body(self) -> BodyPiece | None: ...
    async def read_body(self) -> BodyPiece: ...
    def half_close(self) -> bool:
        """Tells the server that the app has closed its side, if the protocol can say that."""

    def finish(self) -> None:
        """Gives up what is left of the exchange, and keeps the connection if it can be reused."""
