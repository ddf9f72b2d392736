"""Serving one connection from an app, from its first byte to its last."""

from collections.abc import Awaitable, Callable

from retrylab.proxy.app_sides import Http1AppSide, Http2App, note_bad_request
from retrylab.proxy.attempt import ProxiedAttempt
from retrylab.proxy.connection import AppConnection
from retrylab.proxy.exchange import ProxiedExchange
from retrylab.proxy.hosts import Origin
from retrylab.proxy.routing import Destination, OwnService
from retrylab.proxy.tunnel import (
    ESTABLISHED,
    TLS_HANDSHAKE,
    Interception,
    Tunnel,
    certificate_advice,
)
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
            await _intercept(connection, upstream.origin, serve_own, own_address)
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
        server = attempt.server
        switched = (
            server.detach() if exchange.switched and isinstance(server, Http1ServerSide) else None
        )
    finally:
        app.stop_reading()
        attempt.leave()
    if switched:
        await Tunnel(connection, attempt.transfer.fork()).join(switched)
    return app.reusable and not switched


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
    elif origin.host in context.router.hosts:
        await _intercept(connection, origin, serve_own)
    else:
        connection.unread_host = origin.host
        _, transfer = connection.begin_attempt(context.clock.now_ms(), watched=False)
        await Tunnel(connection, transfer).open(origin)


async def _intercept(
    connection: AppConnection, origin: Origin, serve_own: ServeOwn, own_name: str = ""
) -> None:
    context, interception = connection.context, Interception(connection, origin)
    if not await interception.run(own_name=own_name):
        return
    if not await connection.socket.peek():
        at_once = context.clock.now_ms() - connection.ready_ms < _REFUSES_WITHIN_MS
        if at_once and connection.secure and origin.host not in context.state.current.read_hosts:
            context.state.add("refusing_hosts", origin.host)
            context.note(certificate_advice(origin.host, certain=False))
    elif interception.speaks_http2:
        await Http2App(connection).serve()
    else:
        await _serve_requests(connection, serve_own)
