"""Opening a connection to a server: the look-up, the guards, the system's proxy and TLS."""

import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import httpx

from retrylab.formats.errors import InputError
from retrylab.network.failures import NetworkFailure, is_out_of_sockets
from retrylab.proxy.hosts import Origin, address_of
from retrylab.proxy.routing.access import is_private_to_this_machine
from retrylab.proxy.routing.router import Router
from retrylab.proxy.settings import ProxySettings
from retrylab.record.model.causes import Phase
from retrylab.request.model import Proxy
from retrylab.request.proxies import ProxyChoice
from retrylab.wire.errors import connect_failure, lookup_failure
from retrylab.wire.handshakes import ask_for_tunnel, proxy_login, start_tls
from retrylab.wire.messages import UpstreamError
from retrylab.wire.resolver import Addresses, Resolver
from retrylab.wire.server_sides import ViaProxy
from retrylab.wire.sockets import connected_socket
from retrylab.wire.stream import SocketStream

OUT_OF_SOCKETS = (
    "RetryLab itself ran out of sockets, so some connections failed through no fault of the "
    "network. Raise the limit on open files (ulimit -n), or open fewer connections."
)
Enter = Callable[[Phase], None]


class ServerConnection(NamedTuple):
    origin: Origin
    socket: SocketStream
    speaks_http2: bool = False
    via_proxy: ViaProxy | None = None


class ServerDialer:
    """Its methods raise UpstreamError. `remote` is for a client on another machine."""

    def __init__(
        self,
        settings: ProxySettings,
        router: Router,
        sockets: set[SocketStream],
        note: Callable[[str], None],
    ) -> None:
        self.resolver = Resolver()
        self.speaks_http2: dict[Origin, bool] = {}  # of servers that were offered it
        self._settings = settings
        self._router = router
        self._sockets = sockets
        self._note = note
        self._system_proxy = ProxyChoice(Proxy())

    async def connect(
        self, origin: Origin, server_name: str, enter: Enter, *, remote: bool, http2: bool
    ) -> ServerConnection:
        """With `http2`, TLS offers that to the server too."""
        if origin.scheme == "http":
            socket, via_proxy = await self._first_hop(origin, enter, remote=remote)
            return ServerConnection(origin, socket, via_proxy=via_proxy)
        socket = await self.open_tunnel(origin, enter, remote=remote)
        enter("tls")
        try:
            speaks_http2 = await start_tls(socket, self._tls_context(http2=http2), server_name)
        except BaseException:
            socket.abandon()
            raise
        return ServerConnection(origin, socket, speaks_http2)

    async def open_tunnel(self, origin: Origin, enter: Enter, *, remote: bool) -> SocketStream:
        """A byte stream that ends at the server itself."""
        socket, via_proxy = await self._first_hop(origin, enter, remote=remote)
        try:
            if via_proxy is not None:
                await ask_for_tunnel(socket, origin.host, origin.port, via_proxy.login)
        except BaseException:
            socket.reset()
            raise
        return socket

    async def _first_hop(
        self, origin: Origin, enter: Enter, *, remote: bool
    ) -> tuple[SocketStream, ViaProxy | None]:
        enter("dns")
        host = self._router.host_to_dial(origin.host)
        if host == origin.host and (proxy := self._proxy_for(origin)):
            port = proxy.url.port or 80
            addresses = await self._resolve(proxy.url.raw_host.decode(), port)
            # For the iOS simulator, the system's proxy is set to RetryLab itself.
            if not any(self._router.is_own_address(str(each[4][0]), port) for each in addresses):
                if remote:
                    await self._guard_proxied(origin)
                enter("connect")
                via_proxy = ViaProxy(origin.url.encode(), proxy_login(proxy))
                return await self._open(addresses, "the system's proxy"), via_proxy
        addresses = await self._resolve(host, origin.port)
        self._guard(origin, addresses, remote=remote)
        enter("connect")
        return await self._open(addresses, "the server"), None

    def _proxy_for(self, origin: Origin) -> httpx.Proxy | None:
        try:
            return self._system_proxy(httpx.URL(origin.url))
        except InputError as error:
            raise UpstreamError(NetworkFailure("connect", str(error))) from None
        except httpx.InvalidURL:
            raise UpstreamError(NetworkFailure("dns", f"{origin.host} is no valid name")) from None

    async def _resolve(self, host: str, port: int) -> Addresses:
        try:
            return await self.resolver.resolve(host, port)
        except (OSError, UnicodeError) as error:
            self._check_out_of_sockets(error)
            raise UpstreamError(lookup_failure(host, error)) from None

    async def _guard_proxied(self, origin: Origin) -> None:
        """The system's proxy may be on this machine too. A name that only it knows may pass."""
        addresses: Addresses = []
        with suppress(UpstreamError):
            addresses = await self._resolve(origin.host, origin.port)
        self._guard(origin, addresses, remote=True)

    def _guard(self, origin: Origin, addresses: Addresses, *, remote: bool) -> None:
        """It judges the very addresses that are then used, so a second look-up cannot differ."""
        for host in (str(each[4][0]) for each in addresses):
            if self._router.is_own_address(host, origin.port):
                raise UpstreamError(NetworkFailure("connect", "it was aimed at the proxy itself"))
            address = address_of(host)
            private = address is None or is_private_to_this_machine(address)
            if remote and private and not self._router.opens_to_others(origin):
                self._note(
                    f"A client on another machine asked for {origin.host}, which is a loopback "
                    "or link-local address, and was refused. To allow it, watch that exact host."
                )
                cause = "RetryLab lets no other machine reach this one's local addresses"
                raise UpstreamError(NetworkFailure("connect", cause))

    async def _open(self, addresses: Addresses, who: str) -> SocketStream:
        try:
            return await SocketStream.around(await connected_socket(addresses), self._sockets)
        except OSError as error:
            self._check_out_of_sockets(error)
            raise UpstreamError(connect_failure(who, error)) from None

    def _check_out_of_sockets(self, error: Exception) -> None:
        if is_out_of_sockets(error):
            self._note(OUT_OF_SOCKETS)
            raise UpstreamError(NetworkFailure("connect", "RetryLab itself ran out of sockets"))

    def _tls_context(self, *, http2: bool) -> ssl.SSLContext:
        try:
            return self._settings.server_tls(http2=http2)
        except InputError as error:  # the CA file has gone
            raise UpstreamError(NetworkFailure("tls", f"TLS could not start: {error}")) from None
