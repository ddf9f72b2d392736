"""A real socket, which can be closed at once and knows if its peer has written or closed."""

import asyncio
import socket
import ssl
import struct
import sys
from contextlib import suppress
from typing import Self, cast

import aiohappyeyeballs

from retrylab.formats.model import DAY_MS
from retrylab.wire.resolver import Addresses

_MAX_BUFFERED = 64 * 1024
_NEXT_ADDRESS_AFTER_S = 0.25  # RFC 8305
_NO_LINGER = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)


async def connected_socket(addresses: Addresses) -> socket.socket:
    stagger_s = _NEXT_ADDRESS_AFTER_S if len(addresses) > 1 else None
    return await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=stagger_s)


def discard_unsent_on_close(sock: socket.socket) -> None:
    """The peer then sees a reset."""
    with suppress(OSError):
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)


class SocketStream(asyncio.Protocol):
    def __init__(self) -> None:
        self._transport: asyncio.Transport
        self._tcp: asyncio.Transport  # the same, or the one beneath TLS
        self._received = bytearray()
        self._ended = False
        self._error: Exception | None = None
        self._write_blocked = False
        self._changed = asyncio.Event()

    @classmethod
    async def connect(cls, addresses: Addresses) -> Self:
        sock = await connected_socket(addresses)
        _, stream = await asyncio.get_running_loop().create_connection(cls, sock=sock)
        return stream

    @property
    def quiet(self) -> bool:
        """An idle connection that was closed, or spoken on, cannot carry a request."""
        return not self._ended and not self._received

    @property
    def readable(self) -> bool:
        """Whether `read` would return, or raise, without waiting."""
        return not self.quiet

    @property
    def writable(self) -> bool:
        """Whether `write` would return, or raise, without waiting."""
        return self._ended or not self._write_blocked

    @property
    def negotiated_protocol(self) -> str | None:
        secured = self._transport.get_extra_info("ssl_object")
        return secured.selected_alpn_protocol() if secured else None

    async def changes_within(self, seconds: float) -> bool:
        """Waits for data, for room to write, or for the end of the connection."""
        try:
            async with asyncio.timeout(seconds):
                await self._next_change()
        except TimeoutError:
            return False
        return True

    async def start_tls(self, context: ssl.SSLContext, host: str) -> None:
        secured = await asyncio.get_running_loop().start_tls(
            self._transport,
            self,
            context,
            server_hostname=host,
            ssl_handshake_timeout=DAY_MS / 1000,  # timeouts are the policy's business
        )
        if secured is None:
            raise self._error or ConnectionResetError()
        self._transport = secured

    async def read(self, most_bytes: int) -> bytes:
        while not self._received and not self._ended:
            await self._next_change()
        if not self._received and self._error:
            raise self._error
        data = bytes(self._received[:most_bytes])
        del self._received[:most_bytes]
        if not self._received and not self._ended:
            self._transport.resume_reading()
        return data

    async def write(self, data: bytes) -> None:
        while self._write_blocked and not self._ended:
            await self._next_change()
        if self._ended or self._transport.is_closing():
            raise BrokenPipeError
        self._write(data)

    def write_now(self, data: bytes) -> None:
        """Neither waits for room nor raises. The reader learns if the connection has ended."""
        if not self._ended and not self._transport.is_closing():
            self._write(data)

    def close(self, *, discard_unsent: bool = False) -> None:
        """Unless told to discard it, the system goes on sending what it has queued."""
        if not self._ended:
            self._ended = True
            if discard_unsent and (sock := self._transport.get_extra_info("socket")):
                discard_unsent_on_close(sock)
            self._transport.abort()

    async def _next_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _write(self, data: bytes) -> None:
        self._transport.write(data)
        if not self._tcp.is_closing():
            return
        # The write failed, and asyncio will read no more. But a server that hangs up on an upload
        # has often said why, so what it sent is passed on here, through TLS if there is any.
        protocol = self._tcp.get_protocol()
        with suppress(OSError), self._tcp.get_extra_info("socket").dup() as sock:
            sock.setblocking(False)
            if isinstance(protocol, asyncio.BufferedProtocol):
                protocol.buffer_updated(sock.recv_into(protocol.get_buffer(-1)))
            else:
                self.data_received(sock.recv(_MAX_BUFFERED))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = self._tcp = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._received += data
        if len(self._received) > _MAX_BUFFERED:
            self._transport.pause_reading()
        self._changed.set()

    def eof_received(self) -> None:
        self.close()
        self._changed.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._ended, self._error = True, exc
        self._changed.set()

    def pause_writing(self) -> None:
        self._write_blocked = True

    def resume_writing(self) -> None:
        self._write_blocked = False
        self._changed.set()
