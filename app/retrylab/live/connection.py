"""A connection of the modelled device, and the real socket under it."""

import ssl

from retrylab.live.route import Route
from retrylab.network.failures import is_out_of_sockets
from retrylab.wire.errors import connect_failure
from retrylab.wire.handshakes import ask_for_tunnel, start_http2, start_tls
from retrylab.wire.messages import ServerSide, UpstreamError
from retrylab.wire.resolver import Addresses
from retrylab.wire.server_sides import Http1ServerSide, Http2Server, Http2ServerSide
from retrylab.wire.sockets import connected_socket
from retrylab.wire.stream import SocketStream


class InjectedError(UpstreamError):
    """A condition ends the attempt, and not the real network or server."""


class Connection:
    """It has no socket while RetryLab answers in the server's place."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self.hung = False
        self.stream: SocketStream | None = None
        self.http2: Http2Server | None = None
        self.answers = 0
        self.idle_since_s = 0.0
        self.users = 1  # attempts that hold it, which only HTTP/2 lets be several

    @property
    def reusable(self) -> bool:
        # The server's close never gets to a connection that died silently.
        if self.hung or self.stream is None:
            return True
        return self.http2.accepts_requests if self.http2 else self.stream.quiet

    def server_side(self) -> ServerSide:
        """For one request."""
        assert self.stream
        if self.http2:
            return Http2ServerSide(self.http2)
        return Http1ServerSide(self.stream, self.route.via_proxy)

    def close(self) -> None:
        if self.stream:
            self.stream.end_now()

    async def connect(self, addresses: Addresses) -> None:
        """Raises UpstreamError, or OSError if this computer is out of sockets."""
        try:
            self.stream = await SocketStream.around(await connected_socket(addresses))
        except OSError as error:
            if is_out_of_sockets(error):
                raise
            who = "the proxy" if self.route.proxy else "the server"
            raise UpstreamError(connect_failure(who, error)) from None
        self.stream.on_input = self._close_if_ended

    async def start_secure(self, context: ssl.SSLContext) -> None:
        route, stream = self.route, self.stream
        assert stream
        if route.proxy:
            await ask_for_tunnel(stream, route.host, route.port, list(route.proxy_login))
        if await start_tls(stream, context, route.host) and route.offers_http2:
            self.http2 = await start_http2(stream)

    def _close_if_ended(self) -> None:
        if self.stream and self.stream.ended:
            self.close()
