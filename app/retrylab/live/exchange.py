"""One attempt on the network: from finding a connection to the last byte of the answer."""

import asyncio
from contextlib import suppress
from contextvars import ContextVar

import httpx

from retrylab.formats.errors import InputError
from retrylab.live.connection import Connection, InjectedError
from retrylab.live.context import DeviceContext
from retrylab.live.dialing import Dialer
from retrylab.live.digest import DigestLogin
from retrylab.live.messages import (
    CookielessClient,
    PartialResponse,
    ReadResponse,
    copy_of,
    secrets_in_head,
)
from retrylab.live.plan import CallPlan
from retrylab.live.round_trip import RoundTrip, head_of
from retrylab.live.route import Route
from retrylab.network.conditions.definition import ConnectionEffect
from retrylab.network.failures import NetworkFailure
from retrylab.network.faults.action import GivenAnswer
from retrylab.network.faults.aim import RequestTarget
from retrylab.protocols import operation_of
from retrylab.protocols.messages import HttpRequest
from retrylab.protocols.streams import is_stream_type
from retrylab.record.messages import BodyPrefix
from retrylab.record.model.causes import timed_out
from retrylab.record.model.entries import HttpVersion, Redirect
from retrylab.request.cookies import CookieJar
from retrylab.request.redirects import next_request
from retrylab.shaping.clock import Timer
from retrylab.shaping.transfer import LOST_ANSWER_PATIENCE_S, Transfer
from retrylab.wire.messages import UpstreamError
from retrylab.wire.response_head import ResponseHead

# If the timer itself is this late, an answer that came in time may still lie unread.
_LATE_TIMER_MS = 50
_TIME_TO_READ_MS = 25


class _ExchangeTransport(httpx.AsyncBaseTransport):
    """Hands each request to its task's attempt. A client for each attempt would be slow to make."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        return await _EXCHANGE.get().send(request)


_EXCHANGE: ContextVar["Exchange"] = ContextVar("exchange")
_CLIENT = CookielessClient(transport=_ExchangeTransport(), trust_env=False)


class Exchange:
    """One attempt, which may take several requests.

    After `run`, even a cancelled one, its attributes say how far it got.
    """

    def __init__(self, context: DeviceContext, plan: CallPlan, transfer: Transfer) -> None:
        self.transfer = transfer
        self.failure: NetworkFailure | None = None
        self.injected = False
        self.sent = False
        self.http_version: HttpVersion = "HTTP/1.1"
        self.response_so_far: PartialResponse | None = None
        self.lost_response: PartialResponse | None = None  # if another was given in its place
        self.notes: list[str] = []
        self.redirects: list[Redirect] = []
        self._context = context
        self._shaper = context.shaper
        self._plan = plan
        self._prepared = plan.prepared
        self._cookies = plan.cookies
        self._dialer = Dialer(context, transfer)
        self._round_trip: RoundTrip | None = None
        self._secrets: list[str] = []
        self._connected = self._reached_before = False
        self._task = asyncio.current_task()
        self._timeout = Timer(self._shaper.clock, self._on_timeout)
        self._start_ms = self._ends_by_ms = self._stood_still_before_ms = 0.0
        self._had_time_to_read = False

    async def run(self, request: httpx.Request, start_ms: float, ends_by_ms: float) -> None:
        if offline := self._shaper.link.offline:
            self.failure, self.injected = offline, True
            return
        self._start_ms, self._ends_by_ms = start_ms, ends_by_ms
        self._stood_still_before_ms = self._context.stalls.stood_still_ms()
        self._timeout.set(ends_by_ms)
        self._shaper.listeners[self._on_network_change] = None
        _EXCHANGE.set(self)
        try:
            await self._follow(request)
        except UpstreamError as error:
            self.failure, self.injected = error.failure, isinstance(error, InjectedError)
        except asyncio.CancelledError:
            if not (self.failure and self._task and self._task.uncancel() == 0):
                raise
        finally:
            self._timeout.cancel()
            del self._shaper.listeners[self._on_network_change]
            self._release(completed=False)

    def _interrupt(self, failure: NetworkFailure, injected: bool) -> None:
        # A cancel is exact: the task takes no further step, so it writes nothing more.
        if self._task and self.failure is None:
            self.failure, self.injected = failure, injected
            self._task.cancel()

    def _on_network_change(self, effect: ConnectionEffect) -> None:
        fate = effect.fate_of(connected=self._connected, streaming=self.transfer.streaming)
        if fate == "hang":
            self.transfer.hung = True
        elif fate:
            self._interrupt(fate, injected=True)

    def _on_timeout(self) -> None:
        stood_still_ms = self._context.stalls.stood_still_ms() - self._stood_still_before_ms
        due_ms = self._ends_by_ms + stood_still_ms + self._dialer.held_ms
        now_ms = self._shaper.clock.now_ms()
        if now_ms < due_ms or self._dialer.is_held:
            return self._timeout.set(max(due_ms, now_ms + 1))
        if now_ms - due_ms > _LATE_TIMER_MS and not self._had_time_to_read:
            self._had_time_to_read = True
            return self._timeout.set(now_ms + _TIME_TO_READ_MS)
        if self._dialer.connection:
            # A client cannot tell a slow server from a dead connection, so it stops using it.
            self._context.pool.retire(self._dialer.connection)
        transfer, after_ms = self.transfer, self._ends_by_ms - self._start_ms
        phase = transfer.phase or "connect"
        cause, injected = timed_out(after_ms, phase, transfer.hindrances)
        return self._interrupt(NetworkFailure("timeout", cause), injected)

    async def _follow(self, request: httpx.Request) -> None:
        rules, origin = self._prepared.stored.redirects, _origin_of(request)
        if rules.cookies and self._cookies is None:
            self._cookies = CookieJar()
        digest = self._prepared.digest
        login = digest and DigestLogin(digest, self._on_challenge, self.notes.append)
        for _ in range(rules.limit + 1):
            trusted = rules.trusted or _origin_of(request) == origin
            head = await _CLIENT.send(request, stream=True, auth=login if trusted else None)
            try:
                following = self._prepared.follow_redirects and next_request(request, head, rules)
            except httpx.InvalidURL as error:
                raise UpstreamError(
                    NetworkFailure("reset", f"the redirect is broken: {error}")
                ) from None
            if not following:
                return
            request = following
            shown = self._prepared.masker.including(self._secrets).url(str(request.url))[:300]
            self.redirects.append(Redirect(head.status_code, shown))
        raise UpstreamError(NetworkFailure("reset", f"it was redirected over {rules.limit} times"))

    def _on_challenge(self) -> None:
        self.notes.append("It answered the server's Digest challenge.")
        self.transfer.reached = self._reached_before  # the server only asked for the login

    async def send(self, request: httpx.Request) -> httpx.Response:
        self.response_so_far, self._connected = None, False
        self._reached_before = self.transfer.reached
        self.transfer.target = _target_of(request)
        try:
            route = Route.to(request.url, self._prepared)
        except InputError as error:
            raise UpstreamError(NetworkFailure("connect", str(error))) from None
        try:
            connection = await self._dialer.find(route)
            self._connected = True
            head = await self._ask(connection, with_cookies(request, self._cookies))
        except UpstreamError:
            await self.transfer.spend()  # bad news does not cross a dead zone either
            raise
        self._release(completed=True)
        return head

    def _release(self, *, completed: bool) -> None:
        if self._round_trip:
            self._round_trip.finish()
            self._round_trip = None
        self._dialer.give_back(completed=completed)

    async def _ask(self, connection: Connection, request: httpx.Request) -> httpx.Response:
        transfer, sent_before, now_ms = self.transfer, self.sent, self._shaper.clock.now_ms
        self._note_version(connection)
        transfer.enter("send")
        queued_ms = now_ms()
        await self._context.pool.turn_to_send()
        self._context.stalls.queued(now_ms() - queued_ms)
        self.sent = True
        await transfer.cross()
        self.injected, self.lost_response = False, None
        if not transfer.arrive().reaches_server:
            await transfer.carry(head_of(request).size_bytes + len(request.content), up=True)
            transfer.await_answer()
            return await self._end_by_fault(request)
        if connection.stream is None:
            self.sent = sent_before
            connection = await self._dialer.find_with_socket(connection.route)
            self._note_version(connection)
            self.sent = True
            transfer.enter("send")
        round_trip = self._round_trip = RoundTrip(connection, transfer)
        response = self._receive(await round_trip.send(request), request)
        if round_trip.answered_early:
            self.notes.append("The server answered before it had the whole request.")
        has_body = request.method != "HEAD" and response.head.status_code not in (204, 304)
        if has_body and response.head.headers.get("content-length") != "0":
            transfer.body_follows()
        if not transfer.withheld:
            transfer.streaming = is_stream_type(response.head.headers.get("content-type", ""))
            await _read_body(round_trip, response)
            return response.head
        with suppress(TimeoutError, UpstreamError):
            async with asyncio.timeout(LOST_ANSWER_PATIENCE_S):
                await _read_body(round_trip, response)
        return await self._end_by_fault(request)

    def _note_version(self, connection: Connection) -> None:
        self.http_version = "HTTP/2" if connection.http2 else "HTTP/1.1"
        if self._prepared.stored.http2 and connection.stream and not connection.http2:
            why = "did not agree to it" if connection.route.tls else "was not reached over https"
            self._context.note_once(f"HTTP/1.1 was used in place of HTTP/2: the server {why}.")

    def _receive(self, head: ResponseHead, request: httpx.Request) -> PartialResponse:
        if self._cookies is not None and not self.transfer.withheld:
            lines = (value for name, value in head.headers if name.lower() == b"set-cookie")
            self._cookies.store(*_cookie_scope(request), (line.decode("latin-1") for line in lines))
        self._secrets += secrets_in_head(head.headers)
        body = BodyPrefix(self._plan.kept_body_bytes)
        self.response_so_far = PartialResponse(ReadResponse(head), body, secrets=self._secrets)
        return self.response_so_far

    async def _end_by_fault(self, request: httpx.Request) -> httpx.Response:
        """The server's answer, if it gave one, has been read but has not crossed the link."""
        transfer, real = self.transfer, self.response_so_far
        transfer.withheld = False
        if transfer.action.answer:
            return await self._give(transfer.action.answer, request)
        if real:
            await transfer.carry(transfer.action.kept_bytes(real.body.size), up=False)
        raise InjectedError(await transfer.break_off())

    async def _give(self, answer: GivenAnswer, request: httpx.Request) -> httpx.Response:
        headers = httpx.Headers(answer.headers, encoding="latin-1").raw
        phrase = httpx.codes.get_reason_phrase(answer.status).encode()
        head = ResponseHead(answer.status, phrase, headers)
        content = b"" if request.method == "HEAD" else answer.body
        self.injected, self.lost_response = True, self.response_so_far
        await self.transfer.carry_down(head.size_bytes + len(content))
        response = ReadResponse(head)
        self.response_so_far = PartialResponse(response, BodyPrefix.of(content), complete=True)
        return response


def _target_of(request: httpx.Request) -> RequestTarget:
    path = request.url.raw_path.decode()
    read = HttpRequest.of(request.method, path, request.headers.raw, request.content)
    return RequestTarget(request.method, path, operation=operation_of(read).name)


async def _read_body(round_trip: RoundTrip, response: PartialResponse) -> None:
    response.trailers = await round_trip.read_body(response.body.add)
    response.complete = True


def with_cookies(request: httpx.Request, jar: CookieJar | None) -> httpx.Request:
    if not jar:
        return request
    typed = b"; ".join(value for name, value in request.headers.raw if name.lower() == b"cookie")
    secure = request.url.scheme == "https"
    header = jar.header_for(*_cookie_scope(request), secure=secure, typed=typed.decode("latin-1"))
    if not header:
        return request
    others = [each for each in request.headers.raw if each[0].lower() != b"cookie"]
    return copy_of(request, [*others, (b"Cookie", header.encode("latin-1"))])


def _cookie_scope(request: httpx.Request) -> tuple[str, str]:
    return request.url.raw_host.decode(), request.url.raw_path.decode().partition("?")[0]


def _origin_of(request: httpx.Request) -> tuple[str, bytes]:
    return request.url.scheme, request.url.netloc
