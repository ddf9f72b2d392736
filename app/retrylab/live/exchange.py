"""One attempt on the network: from finding a connection to the last byte of the answer."""

import asyncio

import httpcore
import httpx

from retrylab.formats.errors import InputError
from retrylab.live.capture import Arrival
from retrylab.live.connection import AttemptError, Connection, failure_of
from retrylab.live.redirects import MOST_REDIRECTS, next_request
from retrylab.live.route import Route
from retrylab.network.conditions import StandIn
from retrylab.network.link import RESPONSE_LOST, Failure, Impact
from retrylab.network.timing import CONNECT, TLS
from retrylab.record.model.causes import timed_out
from retrylab.request.prepare import Prepared
from retrylab.shaping.clock import Alarm
from retrylab.shaping.shaper import Radio
from retrylab.shaping.transfer import Transit

_UNREAD = httpx.ByteStream(b"")  # given no stream, httpx sets up a decoder for each coding


class Exchange:
    """After `run`, even a cancelled one, its attributes say how far it got."""

    def __init__(self, radio: Radio, prepared: Prepared, transit: Transit) -> None:
        self.transit = transit
        self.failure: Failure | None = None
        self.injected = False
        self.sent = False
        self.arrival: Arrival | None = None
        self.notes: list[str] = []
        self._radio = radio
        self._prepared = prepared
        self._connection: Connection | None = None
        self._connected = False
        self._task = asyncio.current_task()

    async def run(self, request: httpx.Request, start_ms: float, ends_by_ms: float) -> None:
        if offline := self._radio.link.offline:
            self.failure, self.injected = offline, True
            return
        timeout = Alarm(self._radio.clock, lambda: self._time_out(ends_by_ms - start_ms))
        timeout.set(ends_by_ms)
        self._radio.exposed[self._suffer] = None
        try:
            await self._follow(request)
        except AttemptError as error:
            self.failure, self.injected = error.failure, error.injected
        except asyncio.CancelledError:
            if not (self.failure and self._task and self._task.uncancel() == 0):
                raise
        finally:
            timeout.cancel()
            del self._radio.exposed[self._suffer]
            if self._connection:
                self._connection.close()

    def _interrupt(self, failure: Failure, injected: bool) -> None:
        # A cancel is exact: the task takes no further step, so it writes nothing more.
        if self._task and self.failure is None:
            self.failure, self.injected = failure, injected
            self._task.cancel()

    def _suffer(self, impact: Impact) -> None:
        fate = impact.connected if self._connected else impact.connecting
        if fate == "hang":
            self.transit.hung = True
        elif fate:
            self._interrupt(fate, injected=True)

    def _time_out(self, after_ms: float) -> None:
        phase, conditions = self.transit.phase or "connect", self._radio.link.conditions
        cause, injected = timed_out(after_ms, phase, conditions, hung=self.transit.hung)
        self._interrupt(Failure("timeout", cause), injected)

    async def _follow(self, request: httpx.Request) -> None:
        for _ in range(MOST_REDIRECTS + 1):
            head = await self._round_trip(request)
            try:
                following = self._prepared.follow_redirects and next_request(request, head)
            except httpx.InvalidURL as error:
                raise AttemptError(Failure("reset", f"the redirect is broken: {error}")) from None
            if not following:
                return
            request = following
            shown = self._prepared.masker.url(str(request.url))[:300]
            self.notes.append(f"It followed a {head.status_code} to {shown}.")
        raise AttemptError(Failure("reset", f"it was redirected over {MOST_REDIRECTS} times"))

    async def _round_trip(self, request: httpx.Request) -> httpx.Response:
        self.arrival, self._connected = None, False
        try:
            connection = await self._find_connection(request.url)
            head = await self._ask(connection, request)
        except (OSError, httpcore.ProtocolError, AttemptError) as error:
            await self.transit.spend()  # bad news does not cross a dead zone either
            if isinstance(error, AttemptError):
                raise
            raise AttemptError(failure_of(error)) from None
        if self.transit.loses_response:
            raise AttemptError(RESPONSE_LOST, injected=True)
        connection.pace, self._connection = None, None
        if connection.reusable:
            self._radio.keep_idle(connection)
        else:
            connection.close()
        return head

    async def _find_connection(self, url: httpx.URL) -> Connection:
        try:
            route = Route.to(url, self._prepared)
        except InputError as error:
            raise AttemptError(Failure("connect", str(error))) from None
        connection = self._connection = self._radio.take_idle(route)
        if connection:
            self.transit.hung = connection.hung
        else:
            connection = self._connection = Connection(route)
            await self._open(connection)
        self._connected = True
        return connection

    async def _open(self, connection: Connection) -> None:
        transit = self.transit
        transit.enter("dns")
        await transit.spend()
        if refusal := self._radio.link.refusal:
            raise AttemptError(refusal, injected=True)
        if not self._radio.quotas["server"].would_hit(transit.key, transit.number):
            await self._dial(connection, modelled=True)
            return
        transit.enter("connect")
        await transit.handshake(CONNECT)
        if connection.route.tls:
            transit.enter("tls")
            await transit.handshake(TLS)

    async def _dial(self, connection: Connection, *, modelled: bool) -> None:
        transit, route = self.transit, connection.route
        transit.enter("dns")
        try:
            addresses = await self._radio.resolver.resolve(*route.first_hop)
        except (OSError, UnicodeError) as error:
            why = str(getattr(error, "strerror", None) or error).lower()
            raise AttemptError(
                Failure("dns", f"{route.first_hop[0]} was not found: {why}")
            ) from None
        transit.enter("connect")
        await (transit.handshake(CONNECT) if modelled else transit.spend())
        await connection.connect(addresses)
        if route.tls:
            transit.enter("tls")
            await (transit.handshake(TLS) if modelled else transit.spend())
            await connection.start_secure(route.tls)

    async def _ask(self, connection: Connection, request: httpx.Request) -> httpx.Response:
        transit, sent_before = self.transit, self.sent
        transit.enter("send")
        await self._radio.turn_to_send()
        self.sent = True
        await transit.cross()
        stand_in = self._radio.link.conditions.server
        self.injected = self._radio.hits("server", transit.key, transit.number)
        if stand_in and self.injected:
            return await self._stand_in(stand_in, request)
        if connection.wire is None:
            # It was opened for a stand-in, and its modelled handshakes are already paid for.
            self.sent = sent_before
            await self._dial(connection, modelled=False)
            self.sent = True
            transit.enter("send")
        connection.pace = transit
        response = await connection.exchange(connection.route.on_wire(request))
        transit.reached = True
        phrase = {"reason_phrase": response.extensions["reason_phrase"]}
        head = httpx.Response(
            response.status, headers=response.headers, stream=_UNREAD, extensions=phrase
        )
        self.arrival = Arrival(head)
        async for chunk in response.aiter_stream():
            self.arrival.add(chunk)
            connection.expect_chunks_of(len(chunk))
        await response.aclose()
        return head

    async def _stand_in(self, stand_in: StandIn, request: httpx.Request) -> httpx.Response:
        headers = {"Content-Length": "0"}
        if stand_in.retry_after is not None:
            headers["Retry-After"] = stand_in.retry_after
        head = httpx.Response(stand_in.status, headers=httpx.Headers(headers, encoding="utf-8"))
        first_line = f"{request.method} {request.url.raw_path.decode()} HTTP/1.1"
        left = _head_bytes(first_line, request.headers) + len(request.content)
        while part := min(left, self.transit.slice_bytes(up=True)):
            await self.transit.carry_up(part)
            left -= part
        self.transit.enter("waiting")
        first_line = f"HTTP/1.1 {head.status_code} {head.reason_phrase}"
        await self.transit.carry_down(_head_bytes(first_line, head.headers))
        self.arrival = Arrival(head)
        return head


def _head_bytes(first_line: str, headers: httpx.Headers) -> int:
    return len(first_line) + sum(len(name) + len(value) + 4 for name, value in headers.raw) + 4
