"""Opening a connection to a server: the look-up, the guards, the system's proxy and TLS."""

import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import httpx

from retrylab.formats.errors import InputError
from retrylab.live.connection import connect_failure, failure_of, lookup_failure
from retrylab.network.failures import NetworkFailure, is_out_of_sockets
from retrylab.proxy.access import is_private_to_this_machine
from retrylab.proxy.hosts import Origin, address_of
from retrylab.proxy.routing import Router
from retrylab.proxy.settings import ProxySettings
from retrylab.record.model.causes import Phase
from retrylab.request.masking import basic_token
from retrylab.request.model import Proxy
from retrylab.request.proxies import ProxyChoice
from retrylab.shaping.socket_stream import connected_socket
from retrylab.wire.http1 import Http1Writer, read_response_head
from retrylab.wire.messages import Header, UpstreamError
from retrylab.wire.resolver import Addresses, Resolver
from retrylab.wire.response_head import BadAnswerError
from retrylab.wire.stream import SocketStream
from retrylab.wire.tls import TlsSession

OUT_OF_SOCKETS = (
    "RetryLab itself ran out of sockets, so some connections failed through no fault of the "
    "network. Raise the limit on open files (ulimit -n), or open fewer connections."
)
Enter = Callable[[Phase], None]


class ServerConnection(NamedTuple):
    origin: Origin
    socket: SocketStream
    speaks_http2: bool = False
    via_proxy: list[Header] | None = None  # for plain HTTP through the system's proxy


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
            session = await self._shake_hands(socket, server_name, http2=http2)
        except BaseException:
            socket.abandon()
            raise
        return ServerConnection(origin, socket, session.speaks_http2)

    async def open_tunnel(self, origin: Origin, enter: Enter, *, remote: bool) -> SocketStream:
        """A byte stream that ends at the server itself."""
        socket, via_proxy = await self._first_hop(origin, enter, remote=remote)
        try:
            if via_proxy is not None:
                await _ask_for_tunnel(socket, origin, via_proxy)
        except BaseException:
            socket.reset()
            raise
        return socket

    async def _first_hop(
        self, origin: Origin, enter: Enter, *, remote: bool
    ) -> tuple[SocketStream, list[Header] | None]:
        enter("dns")
        if proxy := self._proxy_for(origin):
            port = proxy.url.port or 80
            addresses = await self._resolve(proxy.url.raw_host.decode(), port)
            # For the iOS simulator, the system's proxy is set to RetryLab itself.
            if not any(self._router.is_own_address(str(each[4][0]), port) for each in addresses):
                if remote:
                    await self._guard_proxied(origin)
                enter("connect")
                login = f"Basic {basic_token(*proxy.auth)}".encode() if proxy.auth else b""
                headers = [(b"Proxy-Authorization", login)] if login else []
                return await self._open(addresses, "the system's proxy"), headers
        addresses = await self._resolve(origin.host, origin.port)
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
            self._own_up(error)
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
            self._own_up(error)
            raise UpstreamError(connect_failure(who, error)) from None

    def _own_up(self, error: Exception) -> None:
        if is_out_of_sockets(error):
            self._note(OUT_OF_SOCKETS)
            raise UpstreamError(NetworkFailure("connect", "RetryLab itself ran out of sockets"))

    async def _shake_hands(self, socket: SocketStream, name: str, *, http2: bool) -> TlsSession:
        try:
            context = self._settings.server_tls(http2=http2)
            session, received = TlsSession(context, name.removesuffix(".")), b""
            while not session.shake_hands(received):
                socket.write(session.output())
                if not (received := await socket.read()):
                    raise ssl.SSLEOFError
        except OSError as error:
            raise UpstreamError(failure_of(error, setting_up="TLS")) from None
        except ValueError as error:  # the host's name, or a CA file that has gone
            raise UpstreamError(NetworkFailure("tls", f"TLS could not start: {error}")) from None
        socket.write(session.output())
        socket.start_tls(session)
        return session


async def _ask_for_tunnel(socket: SocketStream, origin: Origin, login: list[Header]) -> None:
    target, writer = origin.host_and_port.encode(), Http1Writer(socket)
    writer.start(b"CONNECT %s HTTP/1.1" % target, [(b"Host", target), *login], chunked=False)
    writer.flush()
    try:
        status = (await read_response_head(socket)).status
    except (OSError, BadAnswerError):
        cause = "the system's proxy broke off when it was asked for a tunnel"
        raise UpstreamError(NetworkFailure("connect", cause)) from None
    if not 200 <= status < 300:
        cause = f"the system's proxy refused the tunnel with {status}"
        raise UpstreamError(NetworkFailure("connect", cause))
