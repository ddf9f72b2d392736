"""One request and its answer on their way into the run."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from retrylab.analysis.calls.earlier_traffic import HeldMessage
from retrylab.analysis.calls.requests import BodyDigest, BodyState, RequestFacts
from retrylab.analysis.calls.tracker import AnswerFacts, PlacedRequest
from retrylab.formats.http import is_error_status
from retrylab.policy.retry_after import header_wait_ms
from retrylab.protocols import result_of
from retrylab.protocols.messages import HttpAnswer, HttpRequest, boundary_in
from retrylab.protocols.streams import is_event_stream
from retrylab.proxy.recording.recorder import ProxyRecorder
from retrylab.proxy.routing.router import Destination
from retrylab.record.messages import BodyPrefix, RawHeaders, prefix_for
from retrylab.record.model.entries import Attempt, Response, SentRequest
from retrylab.wire.messages import BodyPiece
from retrylab.wire.response_head import ResponseHead

_LONGEST_CAUSE = 300
_WAIT_HEADERS = ("retry-after", "grpc-retry-pushback-ms")


class RawAnswer(NamedTuple):
    head: ResponseHead
    body: BodyPrefix
    trailers: RawHeaders
    whole: bool
    replaced: bool  # the app got another in its place
    ended_by_server: bool


class ObservedRequest:
    """The relay calls its public methods, which leave all the work to `ProxyRecorder.later`."""

    def __init__(
        self,
        recorder: ProxyRecorder,
        client: str,
        destination: Destination,
        times_ms: tuple[float, float],
        *,
        reused_connection: bool,
    ) -> None:
        """`times_ms` are when its attempt began, and when its head came."""
        self.recorder = recorder
        self.start_ms, self.arrived_ms = map(recorder.clock.in_run, times_ms)
        self.placed: PlacedRequest | None = None  # None if it is ignored, or the run was full
        self._client = client
        self._reused_connection = reused_connection
        self._head = head = destination.head
        self._host = destination.origin.host
        self._line = head.method.decode(), destination.url
        self._body = prefix_for(head.headers) if head.body_bytes != 0 else BodyPrefix()
        self._digest: BodyDigest | None = None
        if head.body_bytes is None or head.body_bytes >= self._body.limit_bytes:
            self._digest = BodyDigest(boundary_in(head.header(b"content-type").decode("latin-1")))
        self._secrets: set[str] = set()
        self._complete = self._decided = self._ended = False
        self._shown: SentRequest | None = None
        self._shown_as_of = (-1, -1)
        recorder.running += 1

    def feed(self, piece: BodyPiece) -> None:
        if self._ended:
            return
        if piece.data:
            self._body.add(piece.data)
            if self._digest:
                self._digest.add(piece.data)
        if piece.last:
            self._complete = True
            self.recorder.later(self._take_whole_body)

    def place_if_certain(self) -> None:
        """Lets a long upload show on the timeline while it lasts."""
        self.recorder.later(partial(self._place, only_if_certain=True))

    def call_so_far(self) -> int | None:
        self.recorder.catch_up()
        return self.placed.call.index if self.placed else None

    def stream_opened(self, head: ResponseHead) -> None:
        self.recorder.later(partial(self._take_stream, head))

    def end(self, at_ms: float, *, failed: bool) -> None:
        """It has ended for the app, though `finish` may come later."""
        self._ended = True
        if failed:
            self.expect_retry(at_ms)

    def expect_retry(self, at_ms: float) -> None:
        self.recorder.later(partial(self._expect_retry, at_ms))

    def finish(
        self, attempt: Attempt, answer: RawAnswer | None, then: Callable[[Attempt], None] | None
    ) -> None:
        """`attempt` is not masked yet, and has no messages. `then` gets it as it is stored."""
        self.recorder.later(partial(self._finish, attempt, answer, then))

    def _read(self) -> HttpRequest:
        return HttpRequest.of(*self._line, self._head.headers, bytes(self._body.start))

    def _facts(self, request: HttpRequest) -> RequestFacts | None:
        """None if the user's rules ignore it."""
        operation, rule = self.recorder.operations.read(request)
        if rule.ignore:
            return None
        body, is_long = self._body, self._body.size > len(self._body.start)
        state = BodyState(
            self._complete,
            body.size if self._complete else self._head.body_bytes,
            self._digest.value() if self._digest and is_long else b"",
        )
        return RequestFacts.of(request, operation, self._client, self._host, state, rule.key or "")

    def _hold(self, facts: RequestFacts) -> int:
        message = HeldMessage(
            facts.operation, self._line[1], self._head.headers, bytes(self._body.start)
        )
        return self.recorder.calls.traffic.add(message)

    def _place(self, *, only_if_certain: bool = False) -> None:
        if self._decided:
            return
        recorder, calls, request = self.recorder, self.recorder.calls, self._read()
        if not (facts := self._facts(request)):
            self._decided = True
            calls.count_ignored(recorder.operations.read(request)[0], self.start_ms)
            return
        number = self._hold(facts)
        call = calls.grouper.call_of(facts, self.start_ms, number)
        if only_if_certain and call and call.request and not (facts.key or facts.mark.call_id):
            return
        self._decided = True
        if recorder.has_room(call):
            times_ms = self.start_ms, self.arrived_ms
            call, self.start_ms = calls.start_attempt(call, facts, self._masked(), number, times_ms)
            agent = request.headers.get("user-agent", "")
            self.placed = PlacedRequest(
                call, facts, call.attempts, self.start_ms, agent, self._reused_connection
            )

    def _take_whole_body(self) -> None:
        if not self._decided:
            self._place()
        elif (
            self.placed
            and self.placed.facts.content is None
            and (facts := self._facts(self._read()))
        ):
            self._hold(facts)
            self.recorder.calls.complete(self.placed, facts)

    def _take_stream(self, head: ResponseHead) -> None:
        self._place()
        if self.placed and not self.placed.facts.operation.is_stream:
            request = self._read()
            if is_event_stream(request, HttpAnswer.of(head.status, head.headers)):
                self.recorder.operations.saw_event_stream(request)
                self.recorder.calls.complete(self.placed, self._facts(request) or self.placed.facts)

    def _expect_retry(self, at_ms: float) -> None:
        self._place()
        if self.placed:
            self.recorder.calls.expect_retry(self.placed, at_ms)

    def _finish(
        self, attempt: Attempt, raw: RawAnswer | None, then: Callable[[Attempt], None] | None
    ) -> None:
        self._place()
        recorder, placed, request = self.recorder, self.placed, self.placed and self._masked()
        recorder.running -= 1
        changes: dict[str, object] = {}
        if placed and not recorder.closed:
            facts = AnswerFacts(status=attempt.status)
            if raw:
                changes["response"] = self._masked_answer(raw)
                facts = self._read_answer(placed.facts, attempt, raw, changes)
            if request != recorder.run.calls[placed.call.index].request:
                changes["request"] = request
        cause = self._hide(attempt.cause)[:_LONGEST_CAUSE]
        end_ms = max(self.start_ms, attempt.end_ms)
        attempt = replace(attempt, start_ms=self.start_ms, end_ms=end_ms, cause=cause, **changes)  # type: ignore[arg-type]
        if placed and not recorder.closed:
            recorder.calls.finish_attempt(placed, attempt, facts)
        if then:
            then(attempt)

    def _read_answer(
        self, request: RequestFacts, attempt: Attempt, raw: RawAnswer, changes: dict[str, object]
    ) -> AnswerFacts:
        """Adds what the answer says, in its own protocol, to the attempt's `changes`."""
        calls, operation, status = self.recorder.calls, request.operation, attempt.status
        head, body = raw.head, bytes(raw.body.start)
        calls.traffic.add(HeldMessage(operation, "", head.headers, body, request.key))
        is_plain = operation.protocol == "http" and not is_error_status(head.status)
        if is_plain and not (operation.writes or calls.has_writes_in_doubt):
            return AnswerFacts(status=status)
        answer = HttpAnswer.of(head.status, head.headers, body, raw.trailers)
        if status is not None and not raw.replaced:
            result = result_of(operation.protocol, answer)
            status = result.status
            changes["failure"] = self._hide(result.failure)
            changes["notes"] = (f"{self._hide(result.note)}.",) if result.note else ()
            changes["retry_after_ms"] = _asked_wait_ms(answer) if result.failed else None
        return AnswerFacts(answer, raw.whole, status, raw.ended_by_server and operation.is_stream)

    def _hide(self, text: str) -> str:
        return self.recorder.masker.text(text, self._secrets)

    def _masked(self) -> SentRequest:
        as_of = self._body.size, self.recorder.late_maskings
        if self._shown is None or self._shown_as_of != as_of:
            self._shown_as_of = as_of
            self._shown = self.recorder.masker.request(
                *self._line, self._head.headers, self._body, self._secrets
            )
        return self._shown

    def _masked_answer(self, raw: RawAnswer) -> Response:
        shown = self.recorder.masker.response(raw.head, raw.body, raw.trailers, self._secrets)
        if raw.whole or shown.body.note:
            return shown
        note = "The attempt ended before the whole body had come."
        return replace(shown, body=replace(shown.body, note=note))


def _asked_wait_ms(answer: HttpAnswer) -> float | None:
    told, now = {**answer.headers, **answer.trailers}, datetime.now(UTC)
    return next(
        (header_wait_ms(name, told[name], now) for name in _WAIT_HEADERS if name in told), None
    )
