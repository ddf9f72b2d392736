"""Finding an attempt its connection: an idle one, the one that HTTP/2 shares, or a new one."""

import asyncio

from retrylab.live.connection import Connection, InjectedError
from retrylab.live.context import DeviceContext
from retrylab.live.route import Route
from retrylab.network.failures import is_out_of_sockets
from retrylab.network.timing import CONNECT, TLS
from retrylab.shaping.transfer import Transfer
from retrylab.wire.errors import lookup_failure
from retrylab.wire.messages import UpstreamError

_SOCKET_POLL_S = 0.05
_LONGEST_SOCKET_WAIT_MS = 60_000


class NoSocketError(Exception):
    """This computer gave RetryLab no socket, however long it waited."""


class Dialer:
    """`connection` is whatever it holds, even half open, which its owner must give back."""

    def __init__(self, context: DeviceContext, transfer: Transfer) -> None:
        self.connection: Connection | None = None
        self._context = context
        self._pool = context.pool
        self._shaper = context.shaper
        self._transfer = transfer
        self._held_ms = 0.0
        self._held_since_ms: float | None = None

    @property
    def held_ms(self) -> float:
        """How long it has waited for this computer to have a free socket."""
        since_ms = self._held_since_ms
        return self._held_ms + (0 if since_ms is None else self._shaper.clock.now_ms() - since_ms)

    @property
    def is_held(self) -> bool:
        return self._held_since_ms is not None

    def give_back(self, *, completed: bool) -> None:
        if self.connection:
            self._pool.give_back(self.connection, completed=completed)
            self.connection = None

    async def find(self, route: Route) -> Connection:
        """If a condition is going to answer in the server's place, it opens no socket."""
        if connection := await self._existing(route, needs_socket=False):
            return connection
        transfer = self._transfer
        transfer.enter("dns")
        await transfer.spend()
        if refusal := self._shaper.link.refusal:
            raise InjectedError(refusal)
        if not transfer.would_be_answered:
            # Others that sat out the same dead zone may have begun to open one.
            shared = route.offers_http2 and await self._existing(route, needs_socket=True)
            return shared or await self._open(route, modelled=True)
        connection = self.connection = Connection(route)
        transfer.enter("connect")
        await transfer.handshake(CONNECT)
        if route.tls:
            transfer.enter("tls")
            await transfer.handshake(TLS)
        return connection

    async def find_with_socket(self, route: Route) -> Connection:
        """In place of one that has none, and whose modelled handshakes are already paid for."""
        self.give_back(completed=False)
        shared = route.offers_http2 and await self._existing(route, needs_socket=True)
        return shared or await self._open(route, modelled=False)

    async def _existing(self, route: Route, *, needs_socket: bool) -> Connection | None:
        pool = self._pool
        connection = await self._shared(route) if route.offers_http2 else None
        self.connection = connection or pool.take_idle(route, needs_socket=needs_socket)
        while self.connection and not (
            connection or await pool.survives_its_answer(self.connection)
        ):
            self.connection.close()
            self.connection = pool.take_idle(route, needs_socket=needs_socket)
        if self.connection and self.connection.hung:
            self._transfer.hung = True
        return self.connection

    async def _shared(self, route: Route) -> Connection | None:
        while True:
            if (shared := self._pool.shared(route)) and shared.http2:
                if shared.users < shared.http2.max_streams:
                    shared.users += 1
                    return shared
                self._transfer.enter("connect")
                await shared.http2.next_change()
            elif opening := self._pool.opening.get(route):
                self._transfer.enter("connect")
                if error := await asyncio.shield(opening):
                    raise UpstreamError(error.failure)
            else:
                return None

    async def _open(self, route: Route, *, modelled: bool) -> Connection:
        connection = self.connection = Connection(route)
        pool = self._pool
        if not route.offers_http2 or route in pool.http1_only:
            await self._dial(connection, modelled=modelled)
        else:
            opening = pool.opening[route] = asyncio.get_running_loop().create_future()
            failure = None
            try:
                await self._dial(connection, modelled=modelled)
            except UpstreamError as error:
                failure = error
                raise
            finally:
                del pool.opening[route]
                opening.set_result(failure)
        if connection.http2:
            pool.share(connection)
        elif route.offers_http2:
            pool.http1_only.add(route)
        return connection

    async def _dial(self, connection: Connection, *, modelled: bool) -> None:
        transfer, tls = self._transfer, connection.route.tls
        try:
            await self._connect(connection, modelled=modelled)
        except OSError:
            await self._connect_once_a_socket_is_free(connection)
        if tls:
            transfer.enter("tls")
            await (transfer.handshake(TLS) if modelled else transfer.spend())
            await connection.start_secure(tls)

    async def _connect(self, connection: Connection, *, modelled: bool) -> None:
        """Raises OSError only if this computer is out of sockets."""
        transfer, (host, port) = self._transfer, connection.route.first_hop
        transfer.enter("dns")
        try:
            addresses = await self._pool.resolver.resolve(host, port)
        except (OSError, UnicodeError) as error:
            if is_out_of_sockets(error):
                raise
            raise UpstreamError(lookup_failure(host, error)) from None
        transfer.enter("connect")
        await (transfer.handshake(CONNECT) if modelled else transfer.spend())
        await self._pool.turn_to_connect()
        await connection.connect(addresses)

    async def _connect_once_a_socket_is_free(self, connection: Connection) -> None:
        self._context.note_once(
            "This computer had no socket left for RetryLab, so attempts waited for one. "
            "Their times include that wait, and their timeouts do not."
        )
        while self._held_ms < _LONGEST_SOCKET_WAIT_MS:
            self._held_since_ms = self._shaper.clock.now_ms()
            self._pool.drop_idle()
            await asyncio.sleep(_SOCKET_POLL_S)
            self._held_ms, self._held_since_ms = self.held_ms, None
            try:
                return await self._connect(connection, modelled=False)
            except OSError:
                continue
        raise NoSocketError
