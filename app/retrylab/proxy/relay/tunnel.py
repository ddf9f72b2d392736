"""What follows a CONNECT: a tunnel that is never read, or TLS with RetryLab's certificate."""

import asyncio
import math
import ssl
from contextlib import suppress

from retrylab.network.failures import NetworkFailure
from retrylab.network.timing import TLS
from retrylab.proxy.hosts import Origin, address_of
from retrylab.proxy.relay.connection import AppConnection, ConditionError, app_saw
from retrylab.proxy.routing.certificates import NoCertificateError
from retrylab.record.model import events
from retrylab.record.model.causes import hung_up
from retrylab.record.model.entries import Attempt, AttemptErrorKind
from retrylab.shaping.relay import OnRead, Relay
from retrylab.shaping.transfer import Transfer
from retrylab.wire.limits import READ_AHEAD_BYTES
from retrylab.wire.messages import UpstreamError
from retrylab.wire.stream import SocketStream
from retrylab.wire.tls import TlsSession, name_in_hello

ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"
TLS_HANDSHAKE = b"\x16"  # the first byte that a TLS client sends
_PREFER_HTTP2, _PREFER_HTTP1 = ("h2", "http/1.1"), ("http/1.1", "h2")
_SPARE_WITHIN_MS = 50
_HELLO_PATIENCE_S = 1  # in some protocols, the server speaks first
_REFUSED = "the app refused RetryLab's certificate"


class Tunnel:
    """Bytes that are shaped and cut with the link, and never read."""

    def __init__(
        self, connection: AppConnection, transfer: Transfer, on_read: OnRead | None = None
    ) -> None:
        self.transfer = transfer
        self.connected = False
        self._connection = connection
        self._relay = Relay(connection.context.shaper, transfer, READ_AHEAD_BYTES, on_read)

    @property
    def idle(self) -> bool:
        """A WebSocket never is, because it is one long request."""
        return bool(self._connection.unread_host) and self.connected and self._relay.looks_idle

    async def open(self, origin: Origin, greeting: bytes) -> None:
        connection, context = self._connection, self._connection.context
        context.state.add("unread_hosts", host := connection.unread_host)
        connection.activities[self] = None
        connection.socket.on_input = self._drop_if_abandoned
        recorder = context.recorder
        recorder.emit(events.TunnelOpened(recorder.now_ms(), host))
        try:
            await connection.open_to(origin, self.transfer, tls=False)
            server = await context.dialer.open_tunnel(
                origin, self.transfer.enter, remote=connection.remote
            )
            await self.join(server, greeting)
        except (ConditionError, UpstreamError):
            await self.transfer.spend()
            connection.socket.reset()
        finally:
            carried = self.transfer.bytes_up, self.transfer.bytes_down
            recorder.emit(events.TunnelClosed(recorder.now_ms(), host, *carried))

    async def join(self, server: SocketStream, greeting: bytes = b"") -> None:
        app = self._connection.socket
        self._connection.activities[self] = None
        try:
            await self.transfer.spend()
            self.connected, app.on_input = True, None
            app.write(greeting)
            await self._relay.run(app, server)
        except OSError:
            app.reset_once_sent()
            server.reset_once_sent()
        except BaseException:
            server.reset()
            raise
        else:
            server.close()

    def cut(self, failure: NetworkFailure | None, cause: str) -> None:
        pass

    def on_network_change(self) -> None:
        pass

    def _drop_if_abandoned(self) -> None:
        socket = self._connection.socket
        if socket.ended and not (socket.has_input and self._connection.moving):
            self._connection.reset()


class Interception:
    """Sets up a connection to a watched host. If that fails, it is an attempt of its own."""

    idle = False

    def __init__(
        self, connection: AppConnection, origin: Origin, *, own_name: str = "", spared: bool = False
    ) -> None:
        """`own_name` is for TLS with no CONNECT. If `spared`, conditions wait for a request."""
        self.origin = origin
        self.connected = False
        self.speaks_http2 = False
        self._connection = connection
        self._context = connection.context
        self._own_name = own_name
        self._spared = spared
        self._start_ms, self.transfer = connection.begin_attempt(
            self._context.clock.now_ms(), watched=True
        )
        self._recorder = self._context.recorder
        self._sent_certificate = False
        self._over = False

    @property
    def _client_and_host(self) -> tuple[str, str]:
        return self._connection.client, self.origin.host

    async def run(self, greeting: bytes) -> bool:
        """Returns whether requests can now be read."""
        connection, socket = self._connection, self._connection.socket
        connection.activities[self], connection.spared = None, self._spared
        socket.on_input = self._on_input
        self._recorder.running += 1
        try:
            self._on_input()
            if not self._spared:
                await connection.open_to(self.origin, self.transfer, tls=False)
            socket.write(greeting)
            self.transfer.enter("tls")
            if (await socket.peek()).startswith(TLS_HANDSHAKE):
                await self._shake_hands()
            else:  # browsers send a ws:// request through a CONNECT too
                self.origin = self.origin._replace(scheme="http")
            connection.tunnel = None if self._own_name else self.origin
            if not self._spared:
                connection.count_as_open_to(self.origin)
        except ConditionError as error:
            self._fail(error.failure.error, error.failure.cause, injected=True)
        except NoCertificateError as error:
            self._context.note(f"HTTPS failed through no fault of the app: {error}.")
            self._fail("tls", str(error))
        except OSError as error:
            self._fail_in_handshake(error)
        finally:
            socket.on_input, connection.spared = None, False
            del connection.activities[self]
            self._recorder.running -= 1
        self.transfer.enter(None)
        connection.await_first_request(self.transfer)
        return not self._over

    def cut(self, failure: NetworkFailure | None, cause: str) -> None:
        if failure:
            self._fail(failure.error, failure.cause, injected=True)
        else:
            self._fail(None, cause)

    def on_network_change(self) -> None:
        pass

    async def _shake_hands(self) -> None:
        socket = self._connection.socket
        name = await self._name_for_certificate()
        session, hello = TlsSession(self._context.authority.context_for(name, _PREFER_HTTP2)), b""
        while not session.has_output:
            if not (received := await socket.read()):
                raise ssl.SSLEOFError
            hello += received
            session.shake_hands(received)
        if session.speaks_http2 and not await self._server_speaks_http2():
            session = TlsSession(self._context.authority.context_for(name, _PREFER_HTTP1))
            session.shake_hands(hello)
        if not self._spared:
            await self.transfer.handshake(TLS)
        self._sent_certificate, done = True, False
        while not done:
            socket.write(session.output())
            if not (received := await socket.read()):
                raise ssl.SSLEOFError
            done = session.shake_hands(received)
        if session.tls.version() != "TLSv1.3":  # only in older versions does the app wait for this
            socket.write(session.output())
        socket.on_input = None
        socket.start_tls(session)
        self._connection.secure, self.speaks_http2 = True, session.speaks_http2
        self._context.secured_at_ms[self._client_and_host] = self._context.clock.now_ms()

    async def _name_for_certificate(self) -> str:
        """An app can connect by address, and then ask for a name."""
        origin, socket = self.origin, self._connection.socket
        if self._own_name:
            return (await server_in_hello(socket, origin._replace(host=self._own_name))).host
        asked = await server_in_hello(socket, origin)
        if address_of(origin.host) or asked.host in self._context.router.hosts:
            self.origin = asked
        return self.origin.host

    async def _server_speaks_http2(self) -> bool:
        """The app is offered what the server would offer it."""
        context, origin = self._context, self.origin
        if (known := context.dialer.speaks_http2.get(origin)) is not None:
            return known
        if self._spared or context.shaper.link.rules["arrival"] or origin.scheme == "http":
            return True  # the server must see nothing yet, and HTTP/2 can be translated
        await self.transfer.spend()
        found = await self._connection.servers.finds_http2(origin, self.transfer.enter)
        self.transfer.enter("tls")
        return found

    def _on_input(self) -> None:
        """Once the certificate is out, an alert may lie unread, and the handshake reads it."""
        if self._connection.socket.ended and not self._sent_certificate:
            self._abandon()

    def _abandon(self) -> None:
        transfer, waited_ms = self.transfer, self._context.clock.now_ms() - self._start_ms
        phase = transfer.phase or "connect"
        cause, hindered = hung_up(waited_ms, phase, transfer.hindrances)
        # Clients open spare connections, and drop them once another is ready. That is no retry.
        latest_ms = self._context.secured_at_ms.get(self._client_and_host, -math.inf)
        if latest_ms > self._start_ms - _SPARE_WITHIN_MS and not hindered:
            self._over = True
            self._connection.reset()
        self._fail("abandoned", cause, injected=hindered)

    def _fail_in_handshake(self, error: OSError) -> None:
        reason = (getattr(error, "reason", None) or "").replace("_", " ").lower()
        trusted_before = self._client_and_host in self._context.secured_at_ms
        if not self._sent_certificate and reason:
            self._fail("tls", f"TLS with the app failed: {reason}")
        elif self._sent_certificate and (reason or not trusted_before) and self._connection.moving:
            self._context.state.add("refusing_hosts", self.origin.host)
            self._context.note(certificate_advice(self.origin.host))
            self._fail("tls", _REFUSED)
        else:
            self._abandon()

    def _fail(self, error: AttemptErrorKind | None, cause: str, *, injected: bool = False) -> None:
        if self._over:
            return
        self._over = True
        start_ms = self._context.clock.in_run(self._start_ms)
        attempt = Attempt(
            start_ms,
            max(start_ms, self._recorder.now_ms()),
            error=error,
            cause=cause,
            injected=injected,
            timing=self.transfer.timing(),
            before_request=True,
            app_saw=app_saw(error, before_request=True),
        )
        self._recorder.failed_connection(*self._client_and_host, attempt)
        self._connection.reset()


async def server_in_hello(socket: SocketStream, origin: Origin) -> Origin:
    """`origin`, under the name that the app's TLS handshake asks for. Nothing is used up."""
    hello, name = b"", None
    with suppress(TimeoutError, OSError):
        async with asyncio.timeout(_HELLO_PATIENCE_S):
            while name is None and (received := await socket.read()):
                hello += received
                name = name_in_hello(hello) if hello.startswith(TLS_HANDSHAKE) else ""
    socket.put_back(hello)
    asked = Origin.parse("https", name or "")
    return origin._replace(host=asked.host) if asked else origin


def certificate_advice(host: str, *, certain: bool = True) -> str:
    what = "refused" if certain else "hung up with no request, so it may have refused"
    return (
        f"The app {what} RetryLab's certificate for {host}. Make the app trust RetryLab's CA. "
        "If it pins its certificates, point it at a reverse proxy instead."
    )
