"""The connections to servers that stand behind one connection from an app, and end with it."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from retrylab.proxy.hosts import Origin
from retrylab.proxy.routing.dialer import Enter, ServerConnection, ServerDialer
from retrylab.wire.handshakes import start_http2
from retrylab.wire.messages import ServerSide, UpstreamError
from retrylab.wire.server_sides import Http1ServerSide, Http2Server, Http2ServerSide

_MAX_IDLE = 16
_FAILURE_STANDS_S = 1


class ServerPool:
    """A request goes on in the app's own version of HTTP, unless the server lacks HTTP/2."""

    def __init__(
        self, dialer: ServerDialer, on_broken: Callable[[], None], *, remote: bool
    ) -> None:
        """`on_broken` is called if an idle HTTP/2 connection breaks."""
        self.host_to_dial = ""  # of the CONNECT, if the app's handshake then named another
        self._on_broken = on_broken
        self._dialer = dialer
        self._remote = remote
        self._idle: list[ServerConnection] = []
        self._multiplexed: dict[Http2Server, Origin] = {}
        self._lacks_http2: set[Origin] = set()
        self._dialing = asyncio.Lock()
        self._failure: tuple[float, UpstreamError] | None = None
        self._closed = False

    async def take(self, origin: Origin, enter: Enter, *, http2: bool) -> ServerSide:
        """Raises UpstreamError."""
        if self._failure:
            (failed_s, error), self._failure = self._failure, None
            if time.monotonic() - failed_s < _FAILURE_STANDS_S:
                raise error  # or the server would see two tries where the app made one
        if http2 and (server := await self._http2_server(origin, enter)):
            return Http2ServerSide(server)
        connection = self._take_idle(origin) or await self._connect(origin, enter, http2=False)
        keep = partial(self._keep_idle, connection)
        return Http1ServerSide(connection.socket, connection.via_proxy, keep)

    async def finds_http2(self, origin: Origin, enter: Enter) -> bool:
        """Connects ahead of the first request, which gets the connection, or else the failure."""
        try:
            return await self._http2_server(origin, enter) is not None
        except UpstreamError as error:
            self._failure = time.monotonic(), error
            return False

    def close(self) -> None:
        self._closed = True
        for connection in self._idle:
            connection.socket.close()
        for server in self._multiplexed:
            server.socket.close()
        self._idle, self._multiplexed = [], {}

    async def _http2_server(self, origin: Origin, enter: Enter) -> Http2Server | None:
        async with self._dialing:
            if origin in self._lacks_http2:
                return None
            for each, its_origin in list(self._multiplexed.items()):
                if each.socket.closed:
                    del self._multiplexed[each]
                elif its_origin == origin and each.has_room:
                    return each
            if origin.scheme == "http" and self._dialer.speaks_http2.get(origin) is False:
                return None
            server = await self._connect_http2(origin, enter)
            self._dialer.speaks_http2[origin] = server is not None
            if server is None:
                self._lacks_http2.add(origin)
            return server

    async def _connect_http2(self, origin: Origin, enter: Enter) -> Http2Server | None:
        """With no TLS there is no ALPN, so the server's reply to the HTTP/2 preface decides."""
        made = await self._connect(origin, enter, http2=True)
        if not made.speaks_http2 and (origin.scheme == "https" or made.via_proxy is not None):
            self._keep_idle(made)
            return None
        try:
            if made.speaks_http2:
                server = await start_http2(made.socket)
            elif not await (server := Http2Server(made.socket, "http")).greet():
                return None
        except BaseException:
            made.socket.reset()
            raise
        self._multiplexed[server], server.on_broken = origin, self._on_broken
        return server

    async def _connect(self, origin: Origin, enter: Enter, *, http2: bool) -> ServerConnection:
        place = origin._replace(host=self.host_to_dial or origin.host)
        made = await self._dialer.connect(
            place, origin.host, enter, remote=self._remote, http2=http2
        )
        return made._replace(origin=origin)

    def _take_idle(self, origin: Origin) -> ServerConnection | None:
        for connection in self._idle[::-1]:
            if connection.origin == origin:
                self._idle.remove(connection)
                if connection.socket.quiet:
                    return connection
                connection.socket.close()
        return None

    def _keep_idle(self, connection: ServerConnection) -> None:
        self._idle.append(connection)
        if self._closed or len(self._idle) > _MAX_IDLE:
            self._idle.pop(0).socket.close()
