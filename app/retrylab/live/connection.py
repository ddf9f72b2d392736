"""A connection of the modelled device, and the real socket under it."""

from __future__ import annotations

import errno
import ssl
from typing import TYPE_CHECKING

from retrylab.live.http1 import Http1RoundTrip
from retrylab.live.route import Route
from retrylab.live.wire import Pace, RoundTrip
from retrylab.network.failures import NetworkFailure, error_kind, is_out_of_sockets
from retrylab.shaping.socket_stream import SocketStream
from retrylab.wire.resolver import Addresses
from retrylab.wire.response_head import BadAnswerError

if TYPE_CHECKING:
    from retrylab.live.http2 import Http2Connection


_CONNECT_REASONS = {
    errno.ECONNREFUSED: "connection refused",
    errno.ECONNRESET: "connection reset by peer",
    errno.ECONNABORTED: "the connection was aborted",
    errno.ENETUNREACH: "network is unreachable",
    errno.EHOSTUNREACH: "no route to host",
    errno.ETIMEDOUT: "connection timed out",
    errno.EADDRNOTAVAIL: "that address cannot be used from this computer",
    errno.EACCES: "permission denied",
}
_WINDOWS_ERRNOS = {
    64: errno.ECONNRESET,
    121: errno.ETIMEDOUT,
    1214: errno.EADDRNOTAVAIL,
    1225: errno.ECONNREFUSED,
    1231: errno.ENETUNREACH,
    1232: errno.EHOSTUNREACH,
    1236: errno.ECONNABORTED,
}


class AttemptError(Exception):
    def __init__(self, failure: NetworkFailure, *, injected: bool = False) -> None:
        self.failure = failure
        self.injected = injected


class Connection:
    """It has no socket while RetryLab answers in the server's place."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self.hung = False
        self.stream: SocketStream | None = None
        self.http2: Http2Connection | None = None
        self.answers = 0
        self.idle_since_s = 0.0
        self.users = 1  # attempts that hold it, which only HTTP/2 lets be several

    @property
    def reusable(self) -> bool:
        # The server's close never gets to a connection that died silently.
        if self.hung or self.stream is None:
            return True
        return self.http2.accepts_requests if self.http2 else self.stream.quiet

    def round_trip(self, pace: Pace) -> RoundTrip:
        assert self.stream
        return self.http2.round_trip(pace) if self.http2 else Http1RoundTrip(self.stream, pace)

    def close(self) -> None:
        if self.http2:
            self.http2.close()
        elif self.stream:
            self.stream.close()

    async def connect(self, addresses: Addresses) -> None:
        try:
            self.stream = await SocketStream.connect(addresses)
        except OSError as error:
            if is_out_of_sockets(error):
                raise
            who = "the proxy" if self.route.proxy else "the server"
            raise AttemptError(connect_failure(who, error)) from None

    async def start_secure(self, context: ssl.SSLContext) -> None:
        assert self.stream
        if self.route.proxy:
            await self._open_tunnel(self.stream)
        try:
            await self.stream.start_tls(context, self.route.host)
        except OSError as error:
            raise AttemptError(failure_of(error, setting_up="TLS")) from None
        except ValueError:  # a redirect's host, which only the proxy has looked up
            raise AttemptError(
                NetworkFailure("tls", "TLS failed: the host's name is not valid")
            ) from None
        if self.route.offers_http2 and self.stream.negotiated_protocol == "h2":
            await self._start_http2(self.stream)

    async def _start_http2(self, stream: SocketStream) -> None:
        from retrylab.live.http2 import Http2Connection

        self.http2 = Http2Connection(stream)
        try:
            await self.http2.start()
        except (OSError, BadAnswerError) as error:
            raise AttemptError(failure_of(error, setting_up="HTTP/2")) from None

    async def _open_tunnel(self, stream: SocketStream) -> None:
        try:
            status = (await Http1RoundTrip(stream, None).send(self.route.tunnel_request())).status
        except (OSError, BadAnswerError) as error:
            raise AttemptError(failure_of(error, setting_up="the proxy's tunnel")) from None
        if not 200 <= status < 300:
            raise AttemptError(
                NetworkFailure("connect", f"the proxy refused the tunnel with {status}")
            )


def lookup_failure(host: str, error: Exception) -> NetworkFailure:
    why = str(getattr(error, "strerror", None) or error).lower()
    return NetworkFailure("dns", f"{host} was not found: {why}")


def connect_failure(who: str, error: OSError) -> NetworkFailure:
    cause = f"could not connect to {who}: {_reason(error)}"
    return NetworkFailure(error_kind(error, connected=False), cause)


def failure_of(error: Exception, *, setting_up: str = "") -> NetworkFailure:
    """What an exception means to the policy. `setting_up` names an unfinished handshake."""
    kind = error_kind(error, connected=not setting_up)
    if kind == "tls":
        return NetworkFailure(kind, _tls_cause(error))
    if setting_up:
        return NetworkFailure(kind, f"the connection broke while {setting_up} was being set up")
    if isinstance(error, BadAnswerError):
        return NetworkFailure(kind, str(error))
    return NetworkFailure(kind, "the connection broke before the response was complete")


def _tls_cause(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        why = getattr(error, "verify_message", None) or error
        return f"the server's certificate is not trusted: {why}"
    why = getattr(error, "reason", None) or str(error)
    return f"TLS failed: {why.replace('_', ' ').lower()}"


def _reason(error: OSError) -> str:
    # Windows has numbers of its own, with a misleading errno and a text in the user's language.
    number = _WINDOWS_ERRNOS.get(getattr(error, "winerror", None) or 0, error.errno)
    return _CONNECT_REASONS.get(number or 0) or (error.strerror or str(error)).lower()
