"""Turning the requests that a proxy saw, one by one, into the calls and findings of a run."""

from collections import Counter, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from retrylab.analysis.calls.earlier_traffic import EarlierTraffic
from retrylab.analysis.calls.findings import FindingList
from retrylab.analysis.calls.grouping import CallGrouper, InferredCall
from retrylab.analysis.calls.polls import PollTracker
from retrylab.analysis.calls.repeats import RepeatFinder
from retrylab.analysis.calls.requests import RequestFacts
from retrylab.analysis.calls.saved_runs import calls_by_rules
from retrylab.analysis.calls.transports import resender
from retrylab.analysis.calls.verdicts import Arrival, WriteHistory
from retrylab.protocols.messages import HttpAnswer, Operation
from retrylab.protocols.rules import Rules
from retrylab.record.model import events
from retrylab.record.model.entries import (
    FAILS_NO_DUPLICATES,
    Attempt,
    IgnoredOperation,
    SentRequest,
)
from retrylab.record.model.run import Run

_SHORT_STREAM_MS = 1000
_MAX_KEPT_ANSWER_BYTES = 32 * 1024 * 1024
_MAX_IGNORED = 1000


@dataclass(slots=True)
class PlacedRequest:
    call: InferredCall
    facts: RequestFacts
    number: int  # among its call's attempts, from 1
    start_ms: float
    user_agent: str
    reused_connection: bool
    failed_at_ms: float | None = None


class AnswerFacts(NamedTuple):
    answer: HttpAnswer | None = None  # the server's own. It is needed only for a write or an error
    whole: bool = False
    status: int | None = None  # the HTTP status that says the same as what the app got
    ended_by_server: bool = False  # of a stream


class CallTracker:
    """`emit` must apply each event to `run`. `hide` masks a name that is to be stored."""

    def __init__(
        self,
        run: Run,
        emit: Callable[[events.Event], None],
        hide: Callable[[str], str],
        rules: Rules,
        known_gaps_ms: Mapping[str, float],
    ) -> None:
        self.in_audit = False
        self.attempts = 0
        self.traffic = EarlierTraffic()
        self.findings = FindingList(rules)
        self._polls = PollTracker(known_gaps_ms)
        self.grouper = CallGrouper(self.traffic, self._polls)
        self._repeats = RepeatFinder(self.grouper)
        self._run = run
        self._emit = emit
        self._hide = hide
        self._ignored: Counter[str] = Counter()
        self._logins: set[str] = set()
        self._uploads: dict[tuple[str, str], InferredCall] = {}  # writes in doubt, by their path
        self._kept: deque[Arrival] = deque()
        self._kept_bytes = 0

    def apply_rules(self, rules: Rules) -> None:
        before, self.findings.rules = self.findings.rules, rules
        for index, call in enumerate(list(calls_by_rules(self._run, rules, before))):
            if call != self._run.calls[index]:
                self._emit(events.CallRevised(self._run.end_ms, index, call))
            self.findings.update(index, call)
        self._emit(events.FindingsChanged(self._run.end_ms, self.findings.current(self._run)))

    def count_ignored(self, operation: Operation, at_ms: float) -> None:
        name = self._hide(operation.name)
        self._ignored[
            name if name in self._ignored or len(self._ignored) < _MAX_IGNORED else "…"
        ] += 1
        counts = tuple(IgnoredOperation(*each) for each in self._ignored.items())
        self._emit(events.IgnoredChanged(at_ms, counts))

    def add_failed_connection(
        self, call: InferredCall | None, client: str, host: str, attempt: Attempt
    ) -> None:
        if call is None:
            call = InferredCall(len(self._run.calls), client, host, attempt.start_ms)
            self._emit(
                events.CallStarted(
                    attempt.start_ms, host=host, client=client, in_audit=self.in_audit
                )
            )
        self._emit(events.AttemptStarted(attempt.start_ms, call.index))
        self.grouper.join(call, None, attempt.start_ms)
        if attempt.error:
            self.grouper.expect_retry(call, attempt.end_ms)
        self._end_attempt(call, attempt)

    def start_attempt(
        self,
        call: InferredCall | None,
        facts: RequestFacts,
        shown: SentRequest,
        number: int,
        times_ms: tuple[float, float],
    ) -> tuple[InferredCall, float]:
        """`times_ms` are when it began and when its head came. Returns its call and its start."""
        start_ms, arrived_ms = times_ms
        if call is None:
            call = InferredCall(len(self._run.calls), facts.client, facts.host, start_ms)
            call.is_poll = self._polls.is_poll(facts)
            operation = facts.operation._replace(name=self._hide(facts.operation.name))
            self._emit(
                events.CallStarted(
                    start_ms,
                    shown,
                    "",
                    None,
                    facts.host,
                    facts.client,
                    operation,
                    call.is_poll,
                    self.in_audit,
                )
            )
        elif not call.running:  # its connection may have been opened ahead of time
            start_ms = min(arrived_ms, max(start_ms, call.end_ms))
        self._emit(events.AttemptStarted(start_ms, call.index, shown))
        is_first = call.request is None
        call.since = call.since or number
        self.grouper.join(call, facts, start_ms)
        if is_first:
            self._repeats.add_call(call, facts, arrived_ms)
        if call.attempts > 1:
            self._rename(call)
        return call, start_ms

    def complete(self, placed: PlacedRequest, facts: RequestFacts) -> None:
        """More of the body has come since the request was placed."""
        placed.facts = facts
        self.grouper.update(placed.call, facts)
        if placed.number == 1:
            self._repeats.add_call(placed.call, facts, placed.start_ms)
        self._rename(placed.call)

    def expect_retry(self, placed: PlacedRequest, at_ms: float) -> None:
        """Lets the same request join its call, unless a later attempt already has."""
        if placed.number == placed.call.attempts:
            placed.failed_at_ms = min(at_ms, placed.failed_at_ms or at_ms)
            self.grouper.expect_retry(placed.call, placed.failed_at_ms)

    def finish_attempt(self, placed: PlacedRequest, attempt: Attempt, ending: AnswerFacts) -> None:
        call, facts = placed.call, placed.facts
        ended_at_once = attempt.end_ms - attempt.start_ms < _SHORT_STREAM_MS
        if attempt.succeeded and not (ending.ended_by_server and ended_at_once):
            self._polls.add_good_call(facts, call.start_ms)
        elif not attempt.cancelled:
            self.expect_retry(placed, attempt.end_ms)
        if call.last and call.last_was_on_reused_connection:
            safe = bool(facts.key) or not facts.operation.writes
            if sender := resender(call.last, attempt.start_ms, placed.user_agent, safe=safe):
                attempt = replace(attempt, resent_by=sender)
        call.last_was_on_reused_connection = placed.reused_connection
        if facts.operation.writes:
            self._add_to_write(call, facts, attempt, ending)
        self._repeats.add_attempt(call, attempt, ending.status)
        if self._uploads and ending.answer and not attempt.error:
            self._confirm_upload(call, facts, ending.answer)
        self._end_attempt(call, attempt)

    @property
    def has_writes_in_doubt(self) -> bool:
        return bool(self._uploads)

    def _add_to_write(
        self, call: InferredCall, facts: RequestFacts, attempt: Attempt, ending: AnswerFacts
    ) -> None:
        write = call.write or WriteHistory(facts.operation, facts.method, self.traffic, call.since)
        call.write, write.operation, arrival = write, facts.operation, None
        if attempt.reached:
            arrival = Arrival.of(facts, attempt, ending.answer, whole=ending.whole)
            self._keep(arrival)
        write.add(arrival)
        if facts.method in ("PATCH", "PUT") and not attempt.succeeded:
            self._uploads[facts.client, facts.path] = call

    def _keep(self, arrival: Arrival) -> None:
        self._kept.append(arrival)
        self._kept_bytes += _size(arrival)
        while self._kept_bytes > _MAX_KEPT_ANSWER_BYTES:
            self._kept_bytes -= _size(oldest := self._kept.popleft())
            oldest.answer = None

    def _confirm_upload(self, call: InferredCall, facts: RequestFacts, answer: HttpAnswer) -> None:
        """The answer says how much of a resumable upload the server has."""
        tus = "upload-offset" in answer.headers and answer.status < 300
        earlier = self._uploads.get((facts.client, facts.path))
        if (
            earlier
            and earlier is not call
            and earlier.write
            and (tus or (facts.asks_for_offset and answer.status < 400))
        ):
            del self._uploads[facts.client, facts.path]
            earlier.write.confirmed = True
            self._judge_again(earlier)

    def _end_attempt(self, call: InferredCall, attempt: Attempt) -> None:
        self._emit(events.AttemptFinished(attempt.end_ms, call.index, attempt))
        self.attempts += 1
        call.running -= 1
        call.end_ms = max(call.end_ms, attempt.end_ms)
        if call.last is None or attempt.start_ms >= call.last.start_ms:
            call.last = attempt
        if not call.running:
            verdict = self._verdict_on(call)
            self._emit(events.CallFinished.as_observed(call.end_ms, call.index, call.last, verdict))
        self._update_findings(call)
        if follower := self._repeats.follower_of(call):
            self._judge_again(follower)

    def _verdict_on(self, call: InferredCall) -> events.WriteVerdict | None:
        if not (call.write and call.last and call.request and call.request.operation.writes):
            return None
        verdict, name = call.write.verdict(succeeded=call.last.succeeded), call.write.operation.name
        if not verdict.writes:
            self._logins.add(name)
        elif name in self._logins and not any(each.worked for each in call.write.taken):
            return events.WriteVerdict(False)
        elif verdict.duplicate not in FAILS_NO_DUPLICATES:
            verdict = self._repeats.verdict_on(call) or verdict
        return verdict.masked(self._hide)

    def _judge_again(self, call: InferredCall) -> None:
        if not call.running and (verdict := self._verdict_on(call)):
            self._revise(call, **verdict._asdict())
            self._update_findings(call)

    def _rename(self, call: InferredCall) -> None:
        assert call.request
        name, protocol, writes = call.request.operation
        if (name := self._hide(name)) != self._run.calls[call.index].operation:
            self._revise(call, operation=name, protocol=protocol, writes=writes)

    def _revise(self, call: InferredCall, **fields: object) -> None:
        record = self._run.calls[call.index]
        if (revised := replace(record.copy(), **fields)) != record:  # type: ignore[arg-type]
            self._emit(events.CallRevised(self._run.end_ms, call.index, revised))

    def _update_findings(self, call: InferredCall) -> None:
        if self.findings.update(call.index, self._run.calls[call.index]):
            self._emit(events.FindingsChanged(self._run.end_ms, self.findings.current(self._run)))


def _size(arrival: Arrival) -> int:
    return len(arrival.answer.body) + 1000 if arrival.answer else 0
