"""A connection of the modelled device, and the real socket under it."""

import os
import re
import ssl
from typing import Protocol

import httpcore

from retrylab.live.route import Route
from retrylab.network.failures import NetworkFailure, error_kind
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
    """It has no socket while RetryLab answers in the server's place."""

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
            raise AttemptError(NetworkFailure(error_kind(error, connected=False), cause)) from None

    async def start_secure(self, context: ssl.SSLContext) -> None:
        assert self.stream
        if self.route.proxy:
            await self._open_tunnel()
        try:
            await self.stream.start_tls(context, self.route.host)
        except OSError as error:
            raise AttemptError(failure_of(error, setting_up="TLS")) from None
        except ValueError:  # a redirect's host, which only the proxy has looked up
            raise AttemptError(
                NetworkFailure("tls", "TLS failed: the host's name is not valid")
            ) from None

    async def _open_tunnel(self) -> None:
        proxy = httpcore.AsyncHTTP11Connection(self.route.origin, self)
        try:
            status = (await proxy.handle_async_request(self.route.tunnel_request())).status
        except (OSError, httpcore.ProtocolError) as error:
            raise AttemptError(failure_of(error, setting_up="the proxy's tunnel")) from None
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


def failure_of(error: Exception, *, setting_up: str = "") -> NetworkFailure:
    """What an exception means to the policy. `setting_up` names an unfinished handshake."""
    kind = error_kind(error, connected=not setting_up)
    if kind == "tls":
        return NetworkFailure(kind, _tls_cause(error))
    if setting_up:
        return NetworkFailure(kind, f"the connection broke while {setting_up} was being set up")
    return NetworkFailure(kind, _broken_answer_cause(error))


def _tls_cause(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        why = getattr(error, "verify_message", None) or error
        return f"the server's certificate is not trusted: {why}"
    why = getattr(error, "reason", None) or str(error)
    return f"TLS failed: {why.replace('_', ' ').lower()}"


def _broken_answer_cause(error: Exception) -> str:
    if isinstance(error, OSError):
        return "the connection broke before the response was complete"
    if str(error).startswith("Server disconnected"):
        return "the server closed the connection before it had answered"
    if str(error).startswith("peer closed"):
        return "the response was cut short"
    if str(error).startswith("Receive buffer too long"):
        return "the answer's headers were too large, or it was not HTTP"
    why = re.sub(r"bytearray\(b(.*)\)$", r"\1", str(error))
    return f"the answer was not valid HTTP: {why}"


def _reason(error: OSError) -> str:
    if isinstance(error, ConnectionRefusedError):  # Windows gives it a misleading errno
        return "connection refused"
    return (os.strerror(error.errno) if error.errno else str(error)).lower()
