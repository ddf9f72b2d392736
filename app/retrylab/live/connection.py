"""A connection of the modelled device, and the real socket under it."""

import os
import re
import ssl
from typing import Protocol

import httpcore

from retrylab.live.route import Route
from retrylab.network.link import NetworkFailure
from retrylab.shaping.resolver import Addresses
from retrylab.shaping.socket_stream import SocketStream

_MAX_AT_ONCE = 16 * 1024
# Parsing costs by the chunk, and one read of tiny chunks must not hold up the other calls.
_CHUNKS_PER_READ = 64
_MIN_READ = 1024
_FIRST_READ = 4096


class AttemptError(Exception):
    def __init__(self, failure: NetworkFailure, *, injected: bool = False) -> None:
        self.failure = failure
        self.injected = injected


class Pace(Protocol):
    """Holds bytes up for as long as the modelled link takes to carry them."""

    def slice_bytes(self, *, up: bool) -> int: ...
    async def carry_up(self, size: int) -> None: ...
    def request_written(self) -> None: ...
    async def carry_down(self, size: int) -> None: ...


class Connection(httpcore.AsyncNetworkStream):
    """It has no socket while a stand-in answers in the endpoint's place."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self.hung = False
        self.pace: Pace | None = None
        self.stream: SocketStream | None = None
        self._writing = False
        self._read_bytes = _FIRST_READ

    @property
    def reusable(self) -> bool:
        # The server's close never gets to a connection that died silently.
        return self.hung or self.stream is None or self.stream.quiet

    async def exchange(self, request: httpcore.Request) -> httpcore.Response:
        self._writing, self._read_bytes = True, _FIRST_READ
        # A parser that was kept would take bytes left after the last answer for this one.
        http = httpcore.AsyncHTTP11Connection(self.route.origin, self)
        return await http.handle_async_request(request)

    def expect_chunks_of(self, size: int) -> None:
        self._read_bytes = max(_MIN_READ, _CHUNKS_PER_READ * size)

    def close(self) -> None:
        if self.stream:
            self.stream.close(discard_unsent=self._writing)

    async def connect(self, addresses: Addresses) -> None:
        try:
            self.stream = await SocketStream.connect(addresses)
        except OSError as error:
            who = "the proxy" if self.route.proxy else "the server"
            cause = f"could not connect to {who}: {_reason(error)}"
            raise AttemptError(NetworkFailure("connect", cause)) from None

    async def start_secure(self, context: ssl.SSLContext) -> None:
        assert self.stream
        if self.route.proxy:
            await self._open_tunnel()
        try:
            await self.stream.start_tls(context, self.route.host)
        except OSError as error:
            raise AttemptError(failure_of(error, "during the TLS handshake")) from None
        except ValueError:  # a redirect's host, which only the proxy has looked up
            raise AttemptError(
                NetworkFailure("tls", "TLS failed: the host's name is not valid")
            ) from None

    async def _open_tunnel(self) -> None:
        proxy = httpcore.AsyncHTTP11Connection(self.route.origin, self)
        status = (await proxy.handle_async_request(self.route.tunnel_request())).status
        if not 200 <= status < 300:
            raise AttemptError(
                NetworkFailure("connect", f"the proxy refused the tunnel with {status}")
            )

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:  # noqa: ASYNC109
        assert self.stream
        done = 0
        while done < len(buffer):
            part = buffer[done : done + self._slice_bytes(up=True)]
            done += len(part)
            if self.pace:
                await self.pace.carry_up(len(part))
            try:
                await self.stream.write(part)
            except OSError as error:
                self._writing = False
                # httpcore then reads on: the server may have answered before it closed.
                raise httpcore.WriteError from error

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:  # noqa: ASYNC109
        assert self.stream
        if self._writing and self.pace:
            self._writing = False
            self.pace.request_written()
        data = await self.stream.read(min(self._slice_bytes(up=False), self._read_bytes))
        if self.pace:
            await self.pace.carry_down(len(data))
        return data

    async def aclose(self) -> None:
        self.close()

    def _slice_bytes(self, *, up: bool) -> int:
        return min(self.pace.slice_bytes(up=up), _MAX_AT_ONCE) if self.pace else _MAX_AT_ONCE


def failure_of(error: Exception, when: str = "before the response was complete") -> NetworkFailure:
    """What a real socket's or httpcore's exception means to the policy."""
    if isinstance(error, ssl.SSLCertVerificationError):
        why = getattr(error, "verify_message", None) or error
        return NetworkFailure("tls", f"the server's certificate is not trusted: {why}")
    if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError):
        why = getattr(error, "reason", None) or str(error)
        return NetworkFailure("tls", f"TLS failed: {why.replace('_', ' ').lower()}")
    if isinstance(error, OSError):
        return NetworkFailure("reset", f"the connection broke {when}")
    if str(error).startswith("Server disconnected"):
        return NetworkFailure("reset", "the server closed the connection before it had answered")
    if str(error).startswith("peer closed"):
        return NetworkFailure("reset", "the response was cut short")
    if str(error).startswith("Receive buffer too long"):
        return NetworkFailure("reset", "the answer's headers were too large, or it was not HTTP")
    why = re.sub(r"bytearray\(b(.*)\)$", r"\1", str(error))
    return NetworkFailure("reset", f"the answer was not valid HTTP: {why}")


def _reason(error: OSError) -> str:
    if isinstance(error, ConnectionRefusedError):  # Windows gives it a misleading errno
        return "connection refused"
    return (os.strerror(error.errno) if error.errno else str(error)).lower()
