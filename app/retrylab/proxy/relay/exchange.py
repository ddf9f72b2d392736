"""Carrying one request across the modelled link to the server, and its answer back."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from h2.errors import ErrorCodes

from retrylab.formats.content_coding import UndecodableError
from retrylab.network.conditions.definition import ConnectionEffect
from retrylab.network.faults.action import PASS_ON, STREAM_DROPPED, GivenAnswer
from retrylab.protocols.messages import MAX_READ_BYTES
from retrylab.protocols.streams import is_stream_type
from retrylab.proxy.given_answers import as_bytes, as_text, head_of, readable_by_app
from retrylab.proxy.hits import MAX_KEPT_ANSWER_BYTES
from retrylab.proxy.relay.attempt import ProxiedAttempt
from retrylab.proxy.relay.connection import ConditionError
from retrylab.proxy.relay.fault_choice import STREAM_PATIENCE_S, FaultChooser, may_be_stream
from retrylab.record.messages import KEPT_BODY_BYTES, BodyPrefix, prefix_for
from retrylab.shaping.transfer import LOST_ANSWER_PATIENCE_S, Transfer
from retrylab.wire.messages import (
    BodyPiece,
    MessageSender,
    ServerSide,
    UpstreamError,
)
from retrylab.wire.response_head import ResponseHead

_SMALL_UPLOAD_BYTES = 16 * 1024
_BODY_PATIENCE_S = 0.5  # for the rest of a body that is needed only for the record
# An answer that came sooner would make a request that was sent in parallel look like a retry.
_QUICKEST_ANSWER_MS = 20


class ProxiedExchange:
    def __init__(self, attempt: ProxiedAttempt) -> None:
        self.switched = False  # the server answered 101, and the connection is now a tunnel
        self._attempt = attempt
        self._app = attempt.app
        self._transfer = attempt.transfer
        self._context = attempt.connection.context
        self._link = self._context.shaper.link
        self._head = attempt.destination.head
        self._faults = FaultChooser(attempt)
        self._continued = False
        self._body_start = b""
        self._kept: list[bytes] | None = None
        self._read_ahead: deque[BodyPiece] = deque()  # of the server's answer

    async def run(self) -> None:
        """The caller then lets the attempt `leave`."""
        attempt, transfer = self._attempt, self._transfer
        attempt.show_soon()
        try:
            await self._reach_the_server()
            action = await self._faults.choose(self._pass_interim)
            if action.reaches_server:
                self._kept = [] if action.keeps_answer else None
                await self._pass_on()
            else:
                await self._stand_in()
        except ConditionError as error:
            attempt.fail(error.failure, injected=True)
        except UpstreamError as error:
            # Bad news has to cross the link too, and cannot cross a dead zone.
            transfer.withheld = False
            await (transfer.carry_down(0) if transfer.reached else transfer.spend())
            transfer.reached &= error.stream_error != ErrorCodes.REFUSED_STREAM
            attempt.fail(error.failure, injected=False, stream_error=error.stream_error)
        finally:
            if attempt.uploading:
                attempt.uploading.cancel()

    async def _reach_the_server(self) -> None:
        attempt, origin = self._attempt, self._attempt.destination.origin
        if not attempt.connected:
            try:
                await attempt.connection.open_to(
                    origin, self._transfer, tls=origin.scheme == "https"
                )
            except ConditionError:
                if not self._head.expects_continue:
                    await self._app.body.gather(_BODY_PATIENCE_S)
                raise
            attempt.connected = True
        attempt.sent = True
        self._transfer.enter("send")
        await self._transfer.cross()

    async def _stand_in(self) -> None:
        """Takes the request in the server's place."""
        attempt, transfer, body = self._attempt, self._transfer, self._app.body
        attempt.injected = transfer.action.answer is not None
        await transfer.carry_up(self._head.size_bytes)
        last = self._head.expects_continue and not self._continued and not body.complete
        with suppress(TimeoutError):
            while not last:
                async with asyncio.timeout(
                    STREAM_PATIENCE_S if may_be_stream(self._head) else None
                ):
                    piece = await body.get()
                await self._send(piece, None, transfer, up=True)
                last = piece.last
        transfer.await_answer()
        attempt.fault_applied = True
        attempt.request_settled()
        await self._end_by_fault()

    async def _withhold(self, server: ServerSide, head: ResponseHead) -> None:
        """The answer is read all the same, to judge whether a repeated write was honoured."""
        transfer = self._transfer
        if head.status != 101:
            with suppress(UpstreamError):
                await self._read_the_rest(server, LOST_ANSWER_PATIENCE_S)
        transfer.withheld = False
        if transfer.action.keep_percent is not None:
            await self._pass_part_on(server, head)
        if self._attempt.uploading:
            self._attempt.uploading.cancel()
        self._attempt.server = None
        server.finish()
        await self._end_by_fault()

    async def _pass_part_on(self, server: ServerSide, head: ResponseHead) -> None:
        size = sum(len(piece.data) for piece in self._read_ahead)
        left = self._transfer.action.kept_bytes(head.content_length or size)
        await self._start_answer(server, head)
        while left:
            data = (await self._next_piece(server)).data[:left]
            await self._send(BodyPiece(data), self._app, self._transfer, up=False)
            left -= len(data)
        self._app.flush()
        # Some clients drop what they have not yet read as soon as a reset comes.
        await self._transfer.spend(_QUICKEST_ANSWER_MS)

    async def _end_by_fault(self) -> None:
        attempt, transfer, clock = self._attempt, self._transfer, self._context.clock
        if transfer.action.answer is None:
            raise ConditionError(await transfer.break_off())
        answer = readable_by_app(transfer.action.answer, transfer.target)
        head = head_of(answer, self._head)
        if not answer.verbatim:
            head = attempt.destination.answer_for_app(head)
        body = b"" if self._head.has_bodiless_answer(head.status) else answer.body
        await transfer.carry_down(head.size_bytes)
        if not answer.verbatim:
            await clock.sleep_until(attempt.arrived_ms + _QUICKEST_ANSWER_MS)
        if not self._app.body.complete and self._head.version != b"2":
            head.headers.append((b"Connection", b"close"))  # the app may or may not send the rest
        attempt.injected = True
        # Beside the server's own answer, gRPC's 200 would hide that the app got an error.
        if attempt.response:
            attempt.given_status = transfer.action.answer.status
        else:
            attempt.answer_came(head, BodyPrefix.of(body))
            attempt.response_is_whole, attempt.trailers = True, as_bytes(answer.trailers)
        self._app.start_response(head, empty=not (body or answer.trailers))
        await self._send(
            BodyPiece(body, True, as_bytes(answer.trailers)), self._app, transfer, up=False
        )
        attempt.succeed()

    async def _pass_on(self) -> None:
        attempt, transfer, body = self._attempt, self._transfer, self._app.body
        try:
            server = attempt.server = await attempt.connection.servers.take(
                attempt.destination.origin, transfer.enter, http2=self._head.version == b"2"
            )
        except UpstreamError:
            attempt.sent = False
            if not self._head.expects_continue:
                await body.gather(_BODY_PATIENCE_S)
            raise
        transfer.enter("send")
        if body.complete and body.size <= _SMALL_UPLOAD_BYTES:
            await self._upload(server, transfer)
        else:  # the server may answer, or ask for the body, while it is being sent
            attempt.uploading = asyncio.create_task(self._upload(server, transfer.fork()))
        while (head := await server.read_head()).is_interim:
            await self._pass_interim(head)
        self._faults.describe_for_later_rules(self._body_start)
        attempt.request_delivered()
        attempt.answer_came(head, prefix_for(head.headers))
        # What has come is recorded before any delay, during which the app may hang up.
        self._poll(server)
        if (transfer.action is not PASS_ON or self._link.has_rules) and self._has_body(head):
            transfer.body_follows()
        action = transfer.action
        attempt.fault_applied = action.stream_ms is None and (
            action.keep_percent is None or transfer.withheld
        )
        if transfer.withheld:
            await self._withhold(server, head)
            return
        if action.delay_ms:
            await self._read_the_rest(server, STREAM_PATIENCE_S)
        await self._download(server, head)
        _note_full_address(attempt)
        if not (self.switched and self._head.header(b"upgrade").lower() == b"websocket"):
            attempt.succeed()
        if attempt.uploading and server.accepts_more and not self.switched:
            await attempt.uploading

    async def _upload(self, server: ServerSide, transfer: Transfer) -> None:
        body, counted = self._app.body, 0
        await transfer.carry_up(self._head.size_bytes)
        server.start_request(self._head)
        while not server.written and server.accepts_more:
            if (piece := body.poll()) is None:
                server.flush()
                piece = await self._wait_for(body.get, transfer)
            if len(self._body_start) < MAX_READ_BYTES:
                self._body_start += piece.data
            await self._send(piece, server, transfer, up=True)
            if transfer is not self._transfer:
                self._transfer.bytes_up += transfer.bytes_up - counted
                counted = transfer.bytes_up
        server.flush()
        if server.written:
            self._faults.describe_for_later_rules(self._body_start)
            self._attempt.request_delivered()

    async def _pass_interim(self, head: ResponseHead) -> None:
        if head.status == 100 and self._continued:
            return
        self._continued |= head.status == 100
        # Other interim answers travel just ahead of the final one, which pays for the crossing.
        holds_up_the_body = head.status == 100 and not self._app.body.complete
        await (self._transfer.cross() if holds_up_the_body else self._transfer.spend())
        if self._head.version != b"1.0":
            self._app.start_response(head)
            self._app.flush()

    async def _download(self, server: ServerSide, head: ResponseHead) -> None:
        await self._start_answer(server, head)
        self.switched = head.status == 101
        if self.switched or not self._attempt.response_is_whole:
            self._follow_stream(head)
        while True:
            piece = await self._next_piece(server)
            await self._send(piece, self._app, self._transfer, up=False)
            if piece.last:
                return

    def _follow_stream(self, head: ResponseHead) -> None:
        kinds = (value for name, value in head.headers if name.lower() == b"content-type")
        transfer = self._transfer
        transfer.streaming = self.switched or is_stream_type(next(kinds, b"").decode("latin-1"))
        if transfer.streaming and self._attempt.observed:
            self._attempt.observed.stream_opened(head)
        if transfer.streaming and transfer.action.stream_ms is not None:
            delay_s = transfer.action.stream_ms / 1000
            asyncio.get_running_loop().call_later(delay_s, self._drop_stream)

    def _drop_stream(self) -> None:
        transfer, connection = self._transfer, self._attempt.connection
        if transfer.streaming and not connection.socket.ended:
            self._attempt.fault_applied = True
            silent = transfer.action.breaks == "silent"
            connection.apply_effect(ConnectionEffect(streams="hang" if silent else STREAM_DROPPED))

    async def _start_answer(self, server: ServerSide, head: ResponseHead) -> None:
        await self._transfer.carry_down(head.size_bytes)
        self._poll(server)
        shown = self._attempt.destination.answer_for_app(head)
        self._app.start_response(shown, empty=self._body_is_empty)

    async def _next_piece(self, server: ServerSide) -> BodyPiece:
        if self._read_ahead:
            return self._read_ahead.popleft()
        self._app.flush()
        self._attempt.passed_on_so_far()
        return self._note(await self._wait_for(server.read_body, self._transfer))

    def _poll(self, server: ServerSide) -> None:
        if not self._read_ahead and (piece := server.poll_body()):
            self._read_ahead.append(self._note(piece))

    async def _read_the_rest(self, server: ServerSide, patience_s: float) -> None:
        size = 0
        with suppress(TimeoutError):
            async with asyncio.timeout(patience_s):
                while not self._attempt.response_is_whole and size < MAX_KEPT_ANSWER_BYTES:
                    self._read_ahead.append(piece := self._note(await server.read_body()))
                    size += len(piece.data)

    @property
    def _body_is_empty(self) -> bool:
        """Whether it is known that neither a body nor trailers will follow."""
        first = self._read_ahead[0] if self._read_ahead else None
        return first is not None and first.last and not (first.data or first.trailers)

    def _has_body(self, head: ResponseHead) -> bool:
        return not (self._body_is_empty or self._head.has_bodiless_answer(head.status))

    def _note(self, piece: BodyPiece) -> BodyPiece:
        """Adds a piece of the server's answer to the record."""
        if self._attempt.response:
            head, prefix = self._attempt.response
            prefix.add(piece.data)
            self._attempt.response_is_whole, self._attempt.trailers = piece.last, piece.trailers
            self._transfer.streaming &= self.switched or not piece.last
            self._keep(head, piece, prefix.size)
        return piece

    def _keep(self, head: ResponseHead, piece: BodyPiece, size: int) -> None:
        if self._kept is None or size > MAX_KEPT_ANSWER_BYTES:
            self._kept = None
            return
        self._kept.append(piece.data)
        if piece.last:
            head = self._attempt.destination.answer_for_app(head)
            body, trailers = b"".join(self._kept), as_text(list(piece.trailers))
            kept = GivenAnswer(head.status, as_text(head.headers), body, trailers, verbatim=True)
            self._attempt.kept_answer = kept

    async def _wait_for(
        self, read: Callable[[], Awaitable[BodyPiece]], transfer: Transfer
    ) -> BodyPiece:
        """A piece that follows a pause, as in an event stream, has the link to cross again."""
        clock = self._context.clock
        since_ms = clock.now_ms()
        piece = await read()
        profile = self._link.profile
        if clock.now_ms() - since_ms > (profile.rtt_ms + profile.jitter_ms) / 2:
            await transfer.cross()
        elif not piece.data:
            await transfer.spend()
        return piece

    async def _send(
        self, piece: BodyPiece, sender: MessageSender | None, transfer: Transfer, *, up: bool
    ) -> None:
        carry, data, done = transfer.carry_up if up else transfer.carry_down, piece.data, 0
        while len(data) - done > (size := transfer.slice_bytes(up=up)):
            await carry(size)
            if sender:
                await sender.send(BodyPiece(data[done : done + size]))
            if not (up or done):
                self._attempt.head_passed_on()
            done += size
        if data:
            await carry(len(data) - done)
        if sender:
            await sender.send(piece._replace(data=data[done:]) if done else piece)


def _note_full_address(attempt: ProxiedAttempt) -> None:
    context, destination, response = (
        attempt.connection.context,
        attempt.destination,
        attempt.response,
    )
    if context.noted_full_address or not (destination.reverse and response):
        return
    head, body = response
    text = b""
    if 300 <= head.status < 400:
        headers = destination.answer_for_app(head).headers
        text = b" ".join(value for name, value in headers if name.lower() == b"location")
    elif body.size:
        with suppress(UndecodableError):
            text = body.decoded(head.headers, KEPT_BODY_BYTES)
    if destination.reverse.links_to_server(text):
        context.noted_full_address = True
        context.note(
            f"An answer links to the server by its full address, {destination.origin.url}. If "
            "the app follows such a link, it leaves the proxy, and RetryLab neither sees nor "
            "affects that request. Use the forward proxy (HTTP proxy) to cover those too."
        )
