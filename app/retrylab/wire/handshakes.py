"""What comes between connecting and a client's first request. Each step raises UpstreamError."""

import ssl

import httpx

from retrylab.network.failures import NetworkFailure
from retrylab.request.masking import basic_token
from retrylab.wire.errors import failure_of
from retrylab.wire.http1 import Http1Writer, read_response_head
from retrylab.wire.messages import Header, UpstreamError
from retrylab.wire.response_head import BadAnswerError
from retrylab.wire.server_sides import Http2Server
from retrylab.wire.stream import SocketStream
from retrylab.wire.tls import TlsSession


def proxy_login(proxy: httpx.Proxy) -> list[Header]:
    if not proxy.auth:
        return []
    return [(b"Proxy-Authorization", f"Basic {basic_token(*proxy.auth)}".encode())]


async def ask_for_tunnel(socket: SocketStream, host: str, port: int, login: list[Header]) -> None:
    target = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}").encode()
    writer = Http1Writer(socket)
    writer.start(b"CONNECT %s HTTP/1.1" % target, [(b"Host", target), *login], chunked=False)
    writer.flush()
    try:
        while (head := await read_response_head(socket)).is_interim:
            pass
    except (OSError, BadAnswerError) as error:
        raise UpstreamError(failure_of(error, setting_up="the proxy's tunnel")) from None
    if not 200 <= head.status < 300:
        cause = f"the proxy refused the tunnel with {head.status}"
        raise UpstreamError(NetworkFailure("connect", cause))


async def start_tls(socket: SocketStream, context: ssl.SSLContext, host: str) -> bool:
    """Returns whether the server chose HTTP/2."""
    try:
        session, received = TlsSession(context, host.removesuffix(".")), b""
    except ValueError:  # only a proxy on the way has looked this name up
        cause = "TLS failed: the host's name is not valid"
        raise UpstreamError(NetworkFailure("tls", cause)) from None
    try:
        while not session.shake_hands(received):
            socket.write(session.output())
            if not (received := await socket.read()):
                raise ssl.SSLEOFError
    except OSError as error:
        raise UpstreamError(failure_of(error, setting_up="TLS")) from None
    finally:
        socket.write(session.output())  # the last of the handshake, or an alert
    socket.start_tls(session)
    return session.speaks_http2


async def start_http2(socket: SocketStream) -> Http2Server:
    """For a server that chose HTTP/2 during TLS."""
    server = Http2Server(socket, "https")
    if not await server.greet():
        raise UpstreamError(failure_of(socket.error or OSError(), setting_up="HTTP/2"))
    return server
