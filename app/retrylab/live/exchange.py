"""One attempt on the network: from finding a connection to the last byte of the answer."""

import asyncio

import httpcore
import httpx

from retrylab.formats.errors import InputError
from retrylab.live.capture import PartialResponse
from retrylab.live.connection import AttemptError, Connection, failure_of
from retrylab.live.pool import ConnectionPool
from retrylab.live.redirects import MAX_REDIRECTS, next_request
from retrylab.live.route import Route
from retrylab.network.conditions import InjectedAnswer, RequestTarget
from retrylab.network.conditions.definition import ConnectionEffect
from retrylab.network.conditions.kinds.lose_responses import RESPONSE_LOST
from retrylab.network.failures import NetworkFailure
from retrylab.network.timing import CONNECT, TLS
from retrylab.record.model.causes import timed_out
from retrylab.request.prepare import Prepared
from retrylab.shaping.clock import Timer
from retrylab.shaping.shaper import Shaper
from retrylab.shaping.transfer import Transfer

_UNREAD = httpx.ByteStream(b"")  # given no stream, httpx sets up a decoder for each coding


class Exchange:
    """After `run`, even a cancelled one, its attributes say how far it got."""

    def __init__(
        self, shaper: Shaper, pool: ConnectionPool, prepared: Prepared, transfer: Transfer
    ) -> None:
        self.transfer = transfer
        self.failure: NetworkFailure | None = None
        self.injected = False
        self.sent = False
        self.response_so_far: PartialResponse | None = None
        self.notes: list[str] = []
        self._shaper = shaper
        self._pool = pool
        self._prepared = prepared
        self._connection: Connection | None = None
        self._connected = False
        self._task = asyncio.current_task()

    async def run(self, request: httpx.Request, start_ms: float, ends_by_ms: float) -> None:
        if offline := self._shaper.link.offline:
            self.failure, self.injected = offline, True
            return
        timeout = Timer(self._shaper.clock, lambda: self._time_out(ends_by_ms - start_ms))
        timeout.set(ends_by_ms)
        self._shaper.exposed[self._suffer] = None
        try:
            await self._follow(request)
        except AttemptError as error:
            self.failure, self.injected = error.failure, error.injected
        except asyncio.CancelledError:
            if not (self.failure and self._task and self._task.uncancel() == 0):
                raise
        finally:
            timeout.cancel()
            del self._shaper.exposed[self._suffer]
            if self._connection:
                self._connection.close()

    def _interrupt(self, failure: NetworkFailure, injected: bool) -> None:
        # A cancel is exact: the task takes no further step, so it writes nothing more.
        if self._task and self.failure is None:
            self.failure, self.injected = failure, injected
            self._task.cancel()

    def _suffer(self, effect: ConnectionEffect) -> None:
        fate = effect.connected if self._connected else effect.connecting
        if fate == "hang":
            self.transfer.hung = True
        elif fate:
            self._interrupt(fate, injected=True)

    def _time_out(self, after_ms: float) -> None:
        phase, conditions = self.transfer.phase or "connect", self.transfer.conditions
        cause, injected = timed_out(after_ms, phase, conditions, hung=self.transfer.hung)
        self._interrupt(NetworkFailure("timeout", cause), injected)

    async def _follow(self, request: httpx.Request) -> None:
        for _ in range(MAX_REDIRECTS + 1):
            head = await self._round_trip(request)
            try:
                following = self._prepared.follow_redirects and next_request(request, head)
            except httpx.InvalidURL as error:
                raise AttemptError(
                    NetworkFailure("reset", f"the redirect is broken: {error}")
                ) from None
            if not following:
                return
            request = following
            shown = self._prepared.masker.url(str(request.url))[:300]
            self.notes.append(f"It followed a {head.status_code} to {shown}.")
        raise AttemptError(NetworkFailure("reset", f"it was redirected over {MAX_REDIRECTS} times"))

    async def _round_trip(self, request: httpx.Request) -> httpx.Response:
        self.response_so_far, self._connected = None, False
        self.transfer.target = RequestTarget(request.method, request.url.raw_path.decode())
        try:
            connection = await self._find_connection(request.url)
            head = await self._ask(connection, request)
        except (OSError, httpcore.ProtocolError, AttemptError) as error:
            await self.transfer.spend()  # bad news does not cross a dead zone either
            if isinstance(error, AttemptError):
                raise
            raise AttemptError(failure_of(error)) from None
        if self.transfer.loses_response:
            raise AttemptError(RESPONSE_LOST, injected=True)
        connection.pace, self._connection = None, None
        if connection.reusable:
            self._pool.keep_idle(connection)
        else:
            connection.close()
        return head

    async def _find_connection(self, url: httpx.URL) -> Connection:
        try:
            route = Route.to(url, self._prepared)
        except InputError as error:
            raise AttemptError(NetworkFailure("connect", str(error))) from None
        connection = self._connection = self._pool.take_idle(route)
        if connection:
            self.transfer.hung = connection.hung
        else:
            connection = self._connection = Connection(route)
            await self._open(connection)
        self._connected = True
        return connection

    async def _open(self, connection: Connection) -> None:
        transfer = self.transfer
        transfer.enter("dns")
        await transfer.spend()
        if refusal := self._shaper.link.refusal:
            raise AttemptError(refusal, injected=True)
        if not self._shaper.would_hit("server", transfer.key, transfer.number, transfer.target):
            await self._dial(connection, modelled=True)
            return
        transfer.enter("connect")
        await transfer.handshake(CONNECT)
        if connection.route.tls:
            transfer.enter("tls")
            await transfer.handshake(TLS)

    async def _dial(self, connection: Connection, *, modelled: bool) -> None:
        transfer, route = self.transfer, connection.route
        transfer.enter("dns")
        try:
            addresses = await self._pool.resolver.resolve(*route.first_hop)
        except (OSError, UnicodeError) as error:
            why = str(getattr(error, "strerror", None) or error).lower()
            raise AttemptError(
                NetworkFailure("dns", f"{route.first_hop[0]} was not found: {why}")
            ) from None
        transfer.enter("connect")
        await (transfer.handshake(CONNECT) if modelled else transfer.spend())
        await connection.connect(addresses)
        if route.tls:
            transfer.enter("tls")
            await (transfer.handshake(TLS) if modelled else transfer.spend())
            await connection.start_secure(route.tls)

    async def _ask(self, connection: Connection, request: httpx.Request) -> httpx.Response:
        transfer, sent_before = self.transfer, self.sent
        transfer.enter("send")
        await self._pool.turn_to_send()
        self.sent = True
        await transfer.cross()
        injected_answer = self._shaper.link.conditions.server
        self.injected = self._shaper.hits("server", transfer.key, transfer.number, transfer.target)
        if injected_answer and self.injected:
            return await self._injected_answer(injected_answer, request)
        if connection.stream is None:
            # It was opened for an injected answer, and its modelled handshakes are paid for.
            self.sent = sent_before
            await self._dial(connection, modelled=False)
            self.sent = True
            transfer.enter("send")
        connection.pace = transfer
        response = await connection.exchange(connection.route.on_wire(request))
        transfer.reached = True
        phrase = {"reason_phrase": response.extensions["reason_phrase"]}
        head = httpx.Response(
            response.status, headers=response.headers, stream=_UNREAD, extensions=phrase
        )
        self.response_so_far = PartialResponse(head)
        async for chunk in response.aiter_stream():
            self.response_so_far.add(chunk)
            connection.expect_chunks_of(len(chunk))
        await response.aclose()
        return head

    async def _injected_answer(
        self, injected_answer: InjectedAnswer, request: httpx.Request
    ) -> httpx.Response:
        headers = httpx.Headers(injected_answer.headers, encoding="utf-8")
        head = httpx.Response(injected_answer.status, headers=headers)
        content = b"" if request.method == "HEAD" else injected_answer.content
        first_line = f"{request.method} {request.url.raw_path.decode()} HTTP/1.1"
        left = _head_bytes(first_line, request.headers) + len(request.content)
        while part := min(left, self.transfer.slice_bytes(up=True)):
            await self.transfer.carry_up(part)
            left -= part
        self.transfer.enter("waiting")
        first_line = f"HTTP/1.1 {head.status_code} {head.reason_phrase}"
        await self.transfer.carry_down(_head_bytes(first_line, head.headers) + len(content))
        self.response_so_far = PartialResponse(head)
        self.response_so_far.add(content)
        return head


def _head_bytes(first_line: str, headers: httpx.Headers) -> int:
    return len(first_line) + sum(len(name) + len(value) + 4 for name, value in headers.raw) + 4
