"""Serving one connection from an app, from its first byte to its last."""

from collections.abc import Awaitable, Callable

from retrylab.proxy.hosts import Origin, address_of
from retrylab.proxy.relay.app_sides import Http1AppSide, Http2App, note_bad_request
from retrylab.proxy.relay.attempt import ProxiedAttempt
from retrylab.proxy.relay.connection import AppConnection
from retrylab.proxy.relay.exchange import ProxiedExchange
from retrylab.proxy.relay.tunnel import (
    ESTABLISHED,
    TLS_HANDSHAKE,
    Interception,
    Tunnel,
    certificate_advice,
    server_in_hello,
)
from retrylab.proxy.relay.web_sockets import WebSocketWatcher
from retrylab.proxy.routing.router import Destination, OwnService
from retrylab.wire.http1 import HTTP2_PREFACE, read_request_head
from retrylab.wire.messages import BadRequestError, RequestHead
from retrylab.wire.server_sides import Http1ServerSide

# A client that checks a certificate only after the handshake hangs up this soon if it refuses it.
_REFUSES_WITHIN_MS = 500

ServeOwn = Callable[[AppConnection, OwnService, RequestHead | None], Awaitable[None]]


async def serve_app(connection: AppConnection, own_address: str, serve_own: ServeOwn) -> None:
    upstream = connection.context.router.upstream
    try:
        if not (await connection.socket.peek()).startswith(TLS_HANDSHAKE):
            await _serve_requests(connection, serve_own)
        elif upstream:
            interception = Interception(connection, upstream.origin, own_name=own_address)
            await _intercept(connection, interception, serve_own, b"")
        else:
            raise BadRequestError("it began with TLS, and a forward proxy's URL is plain HTTP")
    except BadRequestError as error:
        note_bad_request(connection, str(error))
        connection.socket.reset_once_sent()


async def _serve_requests(connection: AppConnection, serve_own: ServeOwn) -> None:
    if (await connection.socket.peek()).startswith(HTTP2_PREFACE):
        await Http2App(connection).serve()
        return
    router = connection.context.router
    while head := await read_request_head(connection.socket):
        if head.method == b"CONNECT":
            await _connect(connection, head, serve_own)
            return
        destination = router.route(head, connection.tunnel, secure=connection.secure)
        if not isinstance(destination, Destination):
            await serve_own(connection, destination, head)
            return
        if not (router.upstream or connection.tunnel):
            connection.context.bypass.goes_round(head)
        if not await _exchange(connection, head, destination):
            return


async def _exchange(connection: AppConnection, head: RequestHead, destination: Destination) -> bool:
    """Returns whether the connection can carry another request."""
    app = Http1AppSide(connection, head)
    attempt = ProxiedAttempt(connection, app, destination)
    exchange = ProxiedExchange(attempt)
    try:
        app.read_for(attempt)
        if attempt in connection.activities:  # unless reading it has already ended it
            await exchange.run()
        if exchange.switched and isinstance(attempt.server, Http1ServerSide):
            app.stop_reading()
            watcher = WebSocketWatcher(attempt)
            await Tunnel(connection, watcher.transfer, watcher.feed).join(attempt.server.detach())
    finally:
        app.stop_reading()
        attempt.leave()
    return app.reusable and not exchange.switched


async def _connect(connection: AppConnection, head: RequestHead, serve_own: ServeOwn) -> None:
    context = connection.context
    origin = Origin.parse("https", head.target.decode("latin-1"))
    if origin is None or connection.tunnel:
        raise BadRequestError("its CONNECT named no host")
    if context.router.is_control(origin) or context.router.is_proxy(origin):
        connection.socket.write(ESTABLISHED)
        await serve_own(
            connection, "control" if context.router.is_control(origin) else "setup", None
        )
    elif context.router.upstream:
        raise BadRequestError("it asked for a tunnel, and this is a reverse proxy for one server")
    else:
        await _open_tunnel(connection, head, origin, serve_own)


async def _open_tunnel(
    connection: AppConnection, head: RequestHead, origin: Origin, serve_own: ServeOwn
) -> None:
    context, named = connection.context, origin
    watched = origin.host in context.router.hosts
    goes_round = context.bypass.goes_round(head)
    # The Android emulator connects by address, so only the TLS handshake names the host.
    answered = not watched and address_of(origin.host) is not None
    if answered:
        connection.socket.write(ESTABLISHED)
        named = await server_in_hello(connection.socket, origin)
    if watched or named.host in context.router.hosts:
        connection.servers.host_to_dial = origin.host
        interception = Interception(connection, named, spared=goes_round)
        await _intercept(connection, interception, serve_own, b"" if answered else ESTABLISHED)
    else:
        connection.unread_host = named.host
        _, transfer = connection.begin_attempt(context.clock.now_ms(), watched=False)
        await Tunnel(connection, transfer).open(origin, b"" if answered else ESTABLISHED)


async def _intercept(
    connection: AppConnection, interception: Interception, serve_own: ServeOwn, greeting: bytes
) -> None:
    if not await interception.run(greeting):
        return
    context, origin = connection.context, interception.origin
    if not await connection.socket.peek():
        at_once = context.clock.now_ms() - connection.ready_ms < _REFUSES_WITHIN_MS
        if at_once and connection.secure and origin.host not in context.state.current.read_hosts:
            context.state.add("refusing_hosts", origin.host)
            context.note(certificate_advice(origin.host, certain=False))
    elif interception.speaks_http2:
        await Http2App(connection).serve()
    else:
        await _serve_requests(connection, serve_own)
