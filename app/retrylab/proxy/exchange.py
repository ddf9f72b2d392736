"""Carrying one request across the modelled link to the server, and its answer back."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NoReturn

from h2.errors import ErrorCodes

from retrylab.network.conditions.kinds.lose_responses import RESPONSE_LOST
from retrylab.network.failures import NetworkFailure
from retrylab.proxy import hooks
from retrylab.proxy.attempt import ProxiedAttempt
from retrylab.proxy.connection import ConditionError
from retrylab.proxy.recorder import prefix_for
from retrylab.record.messages import BodyPrefix
from retrylab.shaping.transfer import Transfer
from retrylab.wire.messages import (
    BodyPiece,
    Header,
    MessageSender,
    ServerSide,
    UpstreamError,
    head_bytes,
)
from retrylab.wire.response_head import ResponseHead

_CONTINUE = ResponseHead(100, b"Continue", [])
_RESET_ON_PURPOSE = NetworkFailure("reset", "RetryLab reset the connection once it had the request")
_SMALL_UPLOAD_BYTES = 16 * 1024
_BODY_PATIENCE_S = 0.5  # for the rest of a body that is needed only for the record
_LOST_ANSWER_PATIENCE_S = 2  # an answer that is to be lost may be a stream with no end


class ProxiedExchange:
    def __init__(self, attempt: ProxiedAttempt) -> None:
        self.switched = False  # the server answered 101, and the connection is now a tunnel
        self._attempt = attempt
        self._app = attempt.app
        self._transfer = attempt.transfer
        self._context = attempt.connection.context
        self._head = attempt.destination.head
        self._continued = False
        self._kept: list[bytes] | None = None

    async def run(self) -> None:
        """The caller then lets the attempt `leave`."""
        attempt, transfer = self._attempt, self._transfer
        attempt.show_soon()
        try:
            await self._reach_the_server()
            decision = await self._decide()
            if isinstance(decision, hooks.PassOn):
                self._kept = [] if decision.keep_answer else None
                await self._pass_on()
            else:
                await self._stand_in(decision)
        except ConditionError as error:
            attempt.fail(error.failure, injected=True)
        except UpstreamError as error:
            # Bad news has to cross the link too, and cannot cross a dead zone.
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

    async def _decide(self) -> hooks.Decision:
        shaper, transfer = self._context.shaper, self._transfer
        if not self._attempt.observed:
            return hooks.PassOn()
        answer = shaper.link.conditions.server
        if answer and shaper.hits("server", transfer.key, transfer.number, transfer.target):
            return hooks.GiveAnswer(answer.status, tuple(answer.headers.items()), answer.content)
        if not self._context.hook:
            return hooks.PassOn()
        if self._head.expects_continue and not self._app.body.complete:
            await self._pass_interim(_CONTINUE)
        await self._app.body.gather(4 * _BODY_PATIENCE_S)
        return await self._context.hook(self._hooked_request())

    def _hooked_request(self) -> hooks.HookedRequest:
        attempt, body = self._attempt, self._app.body
        assert attempt.observed
        attempt.ended = asyncio.get_running_loop().create_future()
        return hooks.HookedRequest(
            attempt.connection.client,
            self._head.method.decode(),
            attempt.destination.url,
            self._transfer.target,
            hooks.as_text(self._head.headers),
            body.content(),
            body.complete,
            attempt.http_version,
            attempt.observed.arrived_ms,
            attempt.observed.start_ms,
            attempt.ended,
        )

    async def _stand_in(
        self, decision: hooks.GiveAnswer | hooks.ResetAfterReading | hooks.NeverAnswer
    ) -> None:
        attempt, transfer, clock = self._attempt, self._transfer, self._context.clock
        attempt.injected = isinstance(decision, hooks.GiveAnswer)
        await transfer.carry_up(self._request_head_bytes())
        awaits_continue = self._head.expects_continue and not self._continued
        last = awaits_continue and not self._app.body.complete
        while not last:
            piece = await self._app.body.get()
            await self._send(piece, None, transfer, up=True)
            last = piece.last
        transfer.enter("waiting")
        attempt.request_settled()
        if isinstance(decision, hooks.NeverAnswer):
            await asyncio.Future()
            return
        await clock.sleep_until(clock.now_ms() + decision.delay_ms)
        if isinstance(decision, hooks.ResetAfterReading):
            await transfer.carry_down(0)
            raise ConditionError(_RESET_ON_PURPOSE)
        head = decision.head_for(self._head)
        body = b"" if self._head.has_bodiless_answer(head.status) else decision.body
        await transfer.carry_down(_response_head_bytes(head))
        if not self._app.body.complete:  # nobody can tell whether the app will still send it
            head.headers.append((b"Connection", b"close"))
        attempt.answer_came(head, BodyPrefix.of(body))
        attempt.response_is_whole = True
        self._app.start_response(head, empty=not (body or decision.trailers))
        piece = BodyPiece(body, True, hooks.as_bytes(decision.trailers))
        await self._send(piece, self._app, transfer, up=False)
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
        attempt.request_delivered()
        attempt.answer_came(head, prefix_for(head.headers))
        # What has come is recorded before any delay, during which the app may hang up.
        first = self._note(server.poll_body())
        if transfer.loses_response:
            await self._lose(server, head)
        await self._download(server, head, first)
        attempt.succeed()
        if attempt.uploading and server.accepts_more and not self.switched:
            await attempt.uploading

    async def _upload(self, server: ServerSide, transfer: Transfer) -> None:
        body, counted = self._app.body, 0
        await transfer.carry_up(self._request_head_bytes())
        server.start_request(self._head)
        while not server.written and server.accepts_more:
            if (piece := body.poll()) is None:
                server.flush()
                piece = await self._wait_for(body.get, transfer)
            await self._send(piece, server, transfer, up=True)
            if transfer is not self._transfer:
                self._transfer.bytes_up += transfer.bytes_up - counted
                counted = transfer.bytes_up
        server.flush()
        if server.written:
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

    async def _download(
        self, server: ServerSide, head: ResponseHead, piece: BodyPiece | None
    ) -> None:
        transfer, app, destination = self._transfer, self._app, self._attempt.destination
        await transfer.carry_down(_response_head_bytes(head))
        piece = piece or self._note(server.poll_body())
        empty = piece is not None and piece.last and not (piece.data or piece.trailers)
        app.start_response(self._context.router.pointed_back(head, destination), empty=empty)
        self.switched = head.status == 101
        while True:
            if piece is None:
                app.flush()
                self._attempt.head_passed_on()
                piece = await self._wait_for(server.read_body, transfer)
                self._note(piece)
            await self._send(piece, app, transfer, up=False)
            if piece.last:
                return
            piece = None

    async def _lose(self, server: ServerSide, head: ResponseHead) -> NoReturn:
        """The answer is read all the same, to judge whether a repeated write was honoured."""
        await self._transfer.carry_down(_response_head_bytes(head))
        with suppress(TimeoutError, UpstreamError):
            async with asyncio.timeout(_LOST_ANSWER_PATIENCE_S):
                while not self._attempt.response_is_whole:
                    self._note(await server.read_body())
        await self._transfer.spend()
        raise ConditionError(RESPONSE_LOST)

    def _note(self, piece: BodyPiece | None) -> BodyPiece | None:
        """Adds a piece of the server's answer to the record."""
        if piece and self._attempt.response:
            head, prefix = self._attempt.response
            prefix.add(piece.data)
            self._attempt.response_is_whole = piece.last
            self._keep(head, piece, prefix.size)
        return piece

    def _keep(self, head: ResponseHead, piece: BodyPiece, size: int) -> None:
        if self._kept is None or size > hooks.MAX_KEPT_ANSWER_BYTES:
            self._kept = None
            return
        self._kept.append(piece.data)
        if piece.last:
            head = self._context.router.pointed_back(head, self._attempt.destination)
            trailers: list[Header] = list(piece.trailers)
            self._attempt.kept_answer = hooks.GiveAnswer.like(head, b"".join(self._kept), trailers)

    async def _wait_for(
        self, read: Callable[[], Awaitable[BodyPiece]], transfer: Transfer
    ) -> BodyPiece:
        """A piece that follows a pause, as in an event stream, has the link to cross again."""
        clock = self._context.clock
        since_ms = clock.now_ms()
        piece = await read()
        profile = self._context.shaper.link.profile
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

    def _request_head_bytes(self) -> int:
        head = self._head
        return head_bytes(len(head.method) + len(head.target) + len("  HTTP/1.1"), head.headers)


def _response_head_bytes(head: ResponseHead) -> int:
    return head_bytes(len("HTTP/1.1 200 ") + len(head.phrase), head.headers)
