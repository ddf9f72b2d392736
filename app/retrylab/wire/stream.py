"""An open socket, with or without TLS, which can be half closed and reset on purpose."""

import asyncio
import socket
import ssl
import struct
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Self, cast

from retrylab.wire.sockets import discard_unsent_on_close
from retrylab.wire.tls import TlsSession

_MAX_UNREAD_BYTES = 256 * 1024
_SMALL_BUFFER_BYTES = 8 * 1024
_LINGER_S = 5
_POLL_S = 0.02
_MAX_POLLS = 1500


class SocketStream(asyncio.Protocol):
    """Writing to one that has closed does nothing, so only reading can raise."""

    def __init__(self, sock: socket.socket, registry: set["SocketStream"]) -> None:
        self.on_input: Callable[[], None] | None = None  # bytes came, or the peer's side ended
        self.ended = False  # nothing more will come
        self.closed = False  # nothing more can be written
        self.error: OSError | None = None
        self._sock = sock
        self._registry = registry
        self._transport: asyncio.Transport
        self._tls: TlsSession | None = None
        self._chunks: deque[bytes] = deque()
        self._unread_bytes = 0
        self._max_unread_bytes = _MAX_UNREAD_BYTES
        self._paused = False
        self._reader: asyncio.Future[None] | None = None
        self._room = asyncio.Event()
        self._room.set()
        self._closer: asyncio.TimerHandle | None = None
        self._discarding = False
        self._lingering = False
        self._loop = asyncio.get_running_loop()

    @classmethod
    async def around(cls, sock: socket.socket, registry: set["SocketStream"] | None = None) -> Self:
        """It is in `registry` for as long as it is open."""
        registry = set() if registry is None else registry
        try:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            loop = asyncio.get_running_loop()
            _, made = await loop.create_connection(lambda: cls(sock, registry), sock=sock)
        except OSError:
            sock.close()
            raise
        return made

    @property
    def has_input(self) -> bool:
        return bool(self._chunks)

    @property
    def quiet(self) -> bool:
        """An idle connection that was closed, or spoken on, cannot carry a request."""
        return not (self.ended or self.closed or self._chunks)

    @property
    def unsent_bytes(self) -> int:
        return 0 if self.closed else self._transport.get_write_buffer_size()

    def limit_buffers(self, *, small: bool) -> None:
        """With small ones, the peer can send little more than is being taken."""
        size = _SMALL_BUFFER_BYTES if small else _MAX_UNREAD_BYTES
        if size != self._max_unread_bytes:
            self._max_unread_bytes = size
            with suppress(OSError):
                self._sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, size)

    def take(self) -> bytes:
        """The next bytes that have come, if any."""
        if not self._chunks:
            return b""
        data = self._chunks.popleft()
        self._unread_bytes -= len(data)
        if self._paused and self._unread_bytes <= self._max_unread_bytes // 2:
            self._paused = False
            self._transport.resume_reading()
        return data

    def put_back(self, data: bytes | bytearray) -> None:
        if data:
            self._chunks.appendleft(bytes(data))
            self._unread_bytes += len(data)

    async def wait_for_input(self) -> None:
        while not self._chunks and not self.ended:
            self._reader = self._loop.create_future()
            await self._reader

    async def peek(self) -> bytes:
        await self.wait_for_input()
        return self._chunks[0] if self._chunks else b""

    async def read(self) -> bytes:
        """Empty once the peer has closed its side. Raises OSError if the connection broke."""
        await self.wait_for_input()
        if not self._chunks and self.error:
            raise self.error
        return self.take()

    async def wait_for_room(self) -> None:
        while not self._room.is_set():
            await self._room.wait()

    def write(self, data: bytes) -> None:
        if data and not self.closed and not self._transport.is_closing():
            try:
                self._transport.write(self._tls.encrypt(data) if self._tls else data)
            except ssl.SSLError:
                self.reset()

    def write_eof(self) -> None:
        """Closes this side only. The peer may go on sending."""
        if not self.closed:
            self._stop_writing()
            with suppress(OSError):
                self._transport.write_eof()

    def start_tls(self, session: TlsSession) -> None:
        """From now on, bytes pass through this session, whose handshake is complete."""
        early = b"".join(iter(self.take, b""))
        self._tls = session
        self.data_received(early)

    def close(self) -> None:
        """Sends what is left, and lets the peer finish.

        Closing a socket that has unread input resets it, which could destroy an early answer.
        """
        if self._closer or self._transport.is_closing():
            return
        if self._tls and not self.closed:
            self._transport.write(self._tls.close_notify())
        self.write_eof()
        if self.ended:
            self._transport.close()
        else:
            self._closer = self._loop.call_later(_LINGER_S, self._transport.close)
        self._lingering = True
        self._stop_reading()

    def abandon(self) -> None:
        """Sends what is left and reads no more, like a client that has lost interest."""
        self._stop_writing()
        self._stop_reading()
        self._transport.close()

    def end_now(self) -> None:
        """One that was already closing gracefully is not reset. What has come can be read."""
        self._stop_writing()
        self._transport.abort()

    def reset(self) -> None:
        """What has not yet left this machine is lost."""
        self._stop_writing()
        self._stop_reading()
        discard_unsent_on_close(self._sock)
        self._transport.abort()
        if sys.platform == "win32":  # asyncio would first shut it down, which is a clean close
            self._sock.close()

    def reset_once_sent(self, polls: int = 0) -> None:
        """Resets it when the peer has all that was written."""
        self._stop_writing()
        self._stop_reading()
        if self._transport.is_closing() or polls > _MAX_POLLS:
            self.reset()
        elif self._transport.get_write_buffer_size() or _still_in_transit(self._sock, polls):
            self._closer = self._loop.call_later(_POLL_S, self.reset_once_sent, polls + 1)
        else:
            self.reset()

    def _stop_writing(self) -> None:
        self.closed = True
        self._room.set()

    def _stop_reading(self) -> None:
        self.on_input, self.ended, self._discarding = None, True, True
        while self.take():
            pass
        self._wake()

    def _wake(self) -> None:
        if self._reader and not self._reader.done():
            self._reader.set_result(None)
        if self.on_input:
            self.on_input()

    def _keep(self, data: bytes) -> None:
        if self._tls:
            try:
                data = self._tls.decrypt(data)
            except ssl.SSLError as error:
                data, self.error, self.ended = b"", error, True
            self.ended |= self._tls.peer_closed
        if data:
            self._chunks.append(data)
            self._unread_bytes += len(data)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._registry.add(self)

    def data_received(self, data: bytes) -> None:
        if not self._discarding:
            self._keep(data)
            self._wake()
        if self._unread_bytes > self._max_unread_bytes and not self._paused:
            self._paused = True
            self._transport.pause_reading()

    def eof_received(self) -> bool:
        self.ended = True
        self._wake()
        return not self._lingering

    def connection_lost(self, exc: Exception | None) -> None:
        self._registry.discard(self)
        if self._closer:
            self._closer.cancel()
        if not self.ended:
            # A write that fails closes the transport, though an early answer may lie unread.
            with suppress(OSError):
                while data := self._sock.recv(_MAX_UNREAD_BYTES):
                    self._keep(data)
            self.error = exc if isinstance(exc, OSError) else ConnectionResetError()
        self.ended = True
        self._stop_writing()
        self._wake()
        self.on_input = None

    def pause_writing(self) -> None:
        if not self.closed:
            self._room.clear()

    def resume_writing(self) -> None:
        self._room.set()


def _still_in_transit(sock: socket.socket, polls: int) -> bool:
    """Only Linux says how much is unacknowledged. Elsewhere, a short wait must do."""
    if sys.platform != "linux":
        return polls < 3
    import fcntl
    import termios

    with suppress(OSError):
        return bool(struct.unpack("i", fcntl.ioctl(sock, termios.TIOCOUTQ, bytes(4)))[0])
    return False
