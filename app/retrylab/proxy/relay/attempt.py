"""One request from an app: how far it has got, how it ends, and its entry in the run."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from retrylab.formats.http import is_error_status
from retrylab.network.failures import NetworkFailure
from retrylab.network.faults.action import GivenAnswer
from retrylab.network.faults.aim import RequestTarget
from retrylab.proxy.hits import EndingKind, RequestEnding
from retrylab.proxy.recording.observed import ObservedRequest, RawAnswer
from retrylab.proxy.relay.connection import PROMPT_MS, AppConnection, app_saw
from retrylab.proxy.routing.router import Destination
from retrylab.record.messages import BodyPrefix, RawHeaders
from retrylab.record.model.causes import hung_up
from retrylab.record.model.entries import Attempt, AttemptErrorKind, HttpVersion, Timing
from retrylab.wire.messages import AppSide, ServerSide
from retrylab.wire.response_head import ResponseHead

_VERSIONS: dict[bytes, HttpVersion] = {b"1.0": "HTTP/1.0", b"2": "HTTP/2"}
_SHOW_UPLOAD_AFTER_S = 0.1
_SOCKET_BUFFER_BYTES = 16 * 1024  # about what a phone goes on sending once its app has closed
_WAIT_AFTER_HANG_UP_S = 60


class _Ending(NamedTuple):
    at_ms: float
    how: EndingKind
    error: AttemptErrorKind | None
    cause: str
    injected: bool
    timing: Timing


class ProxiedAttempt:
    """Each way of ending takes effect at once, so that the app's retry cannot overtake it."""

    idle = False

    def __init__(self, connection: AppConnection, app: AppSide, destination: Destination) -> None:
        self.connection = connection
        self.app = app
        self.destination = destination
        self.server: ServerSide | None = None
        self.task: asyncio.Task[None] | None = None  # its own, on an HTTP/2 connection
        self.uploading: asyncio.Task[None] | None = None
        self.connected = connection.is_open_to(destination.origin)
        self.sent = False
        self.injected = False
        self.response: tuple[ResponseHead, BodyPrefix] | None = None
        self.response_is_whole = False
        self.trailers: RawHeaders = ()
        self.given_status: int | None = None  # what the app got, if `response` was lost
        self.fault_applied = False
        self.reused_connection = connection.used
        self.kept_answer: GivenAnswer | None = None
        self.ended: asyncio.Future[RequestEnding] | None = None  # if a rule of the proxy's hit it
        self.observed: ObservedRequest | None = None
        context, head = connection.context, destination.head
        self._clock = context.clock
        self.arrived_ms = self._clock.now_ms()
        self._ending: _Ending | None = None
        self._recorded = self._settled = self._hung_up = self._still_reading = False
        self._app_has_whole_body = False
        self._timer: asyncio.TimerHandle | None = None
        start_ms, self.transfer = connection.begin_attempt(
            self.arrived_ms, watched=destination.watched
        )
        connection.activities[self] = None
        if not destination.watched:
            context.state.add("unread_hosts", destination.origin.host)
            return
        context.state.add("read_hosts", destination.origin.host)
        context.state.remove("refusing_hosts", destination.origin.host)
        base = context.router.upstream.path if context.router.upstream else b""
        self.transfer.target = RequestTarget(
            head.method.decode(), head.target.decode("latin-1"), base.decode("latin-1")
        )
        self.observed = ObservedRequest(
            context.recorder,
            connection.client,
            destination,
            (start_ms, self.arrived_ms),
            reused_connection=self.reused_connection,
        )
        app.body.on_put = self.observed.feed

    @property
    def http_version(self) -> HttpVersion:
        return _VERSIONS.get(self.destination.head.version, "HTTP/1.1")

    def show_soon(self) -> None:
        """A request joins the run once its body is whole, but a long upload cannot wait."""
        if self.observed and not self.app.body.complete:
            self._set_timer(_SHOW_UPLOAD_AFTER_S, self.observed.place_if_certain)

    def request_delivered(self) -> None:
        """The server has the whole request, or has answered without waiting for it."""
        if not self.transfer.reached:
            self.transfer.request_written()
            self.request_settled()

    def request_settled(self) -> None:
        """Whether the request reaches the server is now known."""
        self._settled = True
        if self._hung_up:
            self._follow_hang_up()

    def answer_came(self, head: ResponseHead, body: BodyPrefix) -> None:
        self.response = head, body
        if self._hung_up and self._timer:
            self._timer.cancel()

    def head_passed_on(self) -> None:
        """Many clients retry on the status alone, while the body is still on its way."""
        if (
            self.observed
            and self.response
            and is_error_status(self.given_status or self.response[0].status)
        ):
            self.observed.expect_retry(self.observed.recorder.now_ms())

    def passed_on_so_far(self) -> None:
        """An HTTP/2 server may end its stream after a client has counted the bytes and left."""
        self.head_passed_on()
        if self.response and not self.transfer.streaming:
            head, body = self.response
            self._app_has_whole_body = head.version == b"2" and (
                head.header(b"content-length") == b"%d" % body.size
                or self.destination.head.has_bodiless_answer(head.status)
            )

    def succeed(self) -> None:
        self._end("answered", injected=self.injected)
        self._record()

    def web_socket_ended(self, failure: NetworkFailure | None, *, by_app: bool) -> None:
        self._hung_up = by_app
        if failure:
            self._end("reset", failure.error, failure.cause, injected=False)
        elif by_app:
            self._end_by_hang_up()
        self.succeed()

    def fail(
        self, failure: NetworkFailure, *, injected: bool, stream_error: int | None = None
    ) -> None:
        self._end("reset", failure.error, failure.cause, injected=injected)
        self._abort(stream_error)

    def cut(self, failure: NetworkFailure | None, cause: str) -> None:
        if failure:
            self._end("reset", failure.error, failure.cause, injected=True)
        else:
            self._end("cancelled", cause=cause, injected=False)
        self._record()
        self._stop_tasks()

    def hang_up(self, *, still_reading: bool) -> None:
        """The app closed its side. It may be `still_reading` if it did not reset the connection.

        A request that had left the app goes on to the server, as it would on a real network.
        """
        if self._hung_up and still_reading:
            return
        self._hung_up, self._still_reading = True, still_reading
        waited_ms = self._clock.now_ms() - self.arrived_ms
        body = self.app.body
        on_its_way = body.complete and (
            waited_ms <= PROMPT_MS / 2 or (self.sent and body.size <= _SOCKET_BUFFER_BYTES)
        )
        goes_on = self.connection.moving and on_its_way and not self._recorded
        self._end_by_hang_up()
        if not goes_on:
            self._abort()
            return
        self._set_timer(_WAIT_AFTER_HANG_UP_S, self._abort)
        if self._settled:
            self._follow_hang_up()

    def on_network_change(self) -> None:
        if self._hung_up and not self.connection.moving:
            self._abort()

    def leave(self) -> None:
        """The attempt has ended, so later events are ignored."""
        if not self._recorded:
            self._end("cancelled", cause="its connection was closed", injected=False)
            self._record()
        self.connection.activities.pop(self, None)
        if self._timer:
            self._timer.cancel()
        if self.server:
            self.server.finish()

    def _end_by_hang_up(self) -> None:
        """A stream that the app itself closes has succeeded, unless a fault had silenced it."""
        transfer, waited_ms = self.transfer, self._clock.now_ms() - self.arrived_ms
        cause, hindered = hung_up(waited_ms, transfer.phase or "connect", transfer.hindrances)
        # An RPC that has brought no message yet may just be late with its one answer.
        is_get = self.destination.head.method == b"GET"
        self.response_is_whole |= self._app_has_whole_body
        if self._app_has_whole_body or (
            transfer.streaming
            and self.response
            and (is_get or self.response[1].size)
            and not hindered
        ):
            self._end("answered", injected=False)
        else:
            self._end("abandoned", "abandoned", cause, injected=hindered)

    def _follow_hang_up(self) -> None:
        """The server learns of it too. An app that only half closed still gets its answer."""
        self._record()
        if not (
            self._still_reading and (self.server.half_close() if self.server else self.injected)
        ):
            self._abort()

    def _abort(self, stream_error: int | None = None) -> None:
        self._record()
        self.connection.activities.pop(self, None)
        self.app.reset(stream_error)
        self._stop_tasks()

    def _stop_tasks(self) -> None:
        """At once, or an upload could still finish after the run has said that it did not."""
        for task in (self.task, self.uploading):
            if task:
                task.cancel()

    def _set_timer(self, delay_s: float, then: Callable[[], None]) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(delay_s, then)

    def _end(
        self,
        how: EndingKind,
        error: AttemptErrorKind | None = None,
        cause: str = "",
        *,
        injected: bool,
    ) -> None:
        """Only the first ending counts."""
        if self._ending or not self.observed:
            return
        at_ms = self.observed.recorder.now_ms()
        self._ending = _Ending(at_ms, how, error, cause, injected, self.transfer.timing())
        status = self._status()
        self.observed.end(at_ms, failed=error is not None or is_error_status(status or 0))

    def _status(self) -> int | None:
        answered = self._ending and self._ending.how == "answered"
        return (
            (self.given_status or self.response[0].status) if answered and self.response else None
        )

    def _record(self) -> None:
        observed, ending = self.observed, self._ending
        if self._recorded:
            return
        self._recorded = True
        if not (observed and ending):
            return
        answer = None
        if self.response:
            replaced, by_server = self.given_status is not None, not self._hung_up
            answer = RawAnswer(
                *self.response, self.trailers, self.response_is_whole, replaced, by_server
            )
        then = partial(self._report_ending, ending.how) if self.ended else None
        observed.finish(self._entry(ending), answer, then)

    def _report_ending(self, how: EndingKind, attempt: Attempt) -> None:
        placed = self.observed.placed if self.observed else None
        if self.ended and not self.ended.done():
            call = placed.call.index if placed else None
            self.ended.set_result(
                RequestEnding(attempt, how, call, self.kept_answer, self.fault_applied)
            )

    def _entry(self, ending: _Ending) -> Attempt:
        transfer = self.transfer
        return Attempt(
            0,
            ending.at_ms,
            self._status(),
            ending.error,
            self.sent,
            cause=ending.cause,
            injected=ending.injected,
            reached=transfer.reached,
            bytes_up=transfer.bytes_up,
            bytes_down=transfer.bytes_down,
            timing=ending.timing,
            http_version=self.http_version,
            app_saw=app_saw(ending.error, before_request=False),
            faults=tuple(
                replace(each, at_ms=self._clock.in_run(each.at_ms)) for each in transfer.faults
            ),
        )
