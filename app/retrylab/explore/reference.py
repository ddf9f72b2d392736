"""What a journey does with no fault: its operations, and the requests that it repeats anyway."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median
from typing import Self

from retrylab.analysis.attention import is_page_or_asset
from retrylab.analysis.calls.findings import names_of
from retrylab.analysis.calls.requests import RequestFacts
from retrylab.analysis.calls.saved_runs import read_again
from retrylab.protocols.keys import key_of
from retrylab.protocols.messages import Operation
from retrylab.protocols.rules import Rules
from retrylab.protocols.templates import PathTemplates
from retrylab.record.model.entries import Attempt, CallRecord
from retrylab.record.model.run import Run

LONG_POLL_MS = 5000
_SHORTEST_POLL_GAP_MS = 50  # quicker repeats would hide an app's immediate retries


@dataclass(frozen=True)
class JourneyOperation:
    name: str
    host: str
    writes: bool = False
    is_stream: bool = False
    repeats_safely: bool = True  # a read, a PUT, a DELETE or a write with a key
    has_body: bool = False
    is_long_poll: bool = False
    lasts_ms: float = 0  # its first attempt, in the quicker run
    rest_ms: float = 0  # from its start to the journey's end, in the quicker run
    most_alike: int = 1  # how often one run sent the same request
    repeat_gaps_ms: tuple[float, float] | None = None  # the least and most between two of those
    poll_gap_ms: float | None = None
    usual_calls: int | None = None  # how many calls each clean run made, if both made as many

    @property
    def is_sent_once(self) -> bool:
        """If so, the same request again is the app's answer to a fault."""
        return self.most_alike == 1 and not self.poll_gap_ms


@dataclass(frozen=True)
class Reference:
    operations: tuple[JourneyOperation, ...]  # in the journey's order
    skipped: dict[str, str]  # why, by name
    templates: PathTemplates
    took_ms: float
    longest_silence_ms: float

    @classmethod
    def of(cls, runs: Sequence[Run], rules: Rules) -> Self:
        """From two clean runs of a command, or from one that was made by hand."""
        names = [[call.operation for call in _explored(run.calls)] for run in runs]
        templates = PathTemplates.between(names[0], names[-1])
        grouped = [_by_operation(run, templates, rules) for run in runs]
        operations, skipped = [], {}
        for place in dict.fromkeys(place for each in grouped for place in each):
            calls = [each[place] for each in grouped if place in each]
            if len(calls) == len(runs):
                operations.append(_operation(calls, runs, rules))
                continue
            skipped[place[1]] = "Only one of the two clean runs made it." + (
                " It writes, so the journey should reset the server." * calls[0][0].writes
            )
        polls = {each.name for each in operations if each.poll_gap_ms}
        silences = (_longest_silence_ms(run, polls) for run in runs)
        took_ms = max(run.end_ms for run in runs)
        return cls(tuple(operations), skipped, templates, took_ms, max(silences))

    @property
    def poll_gaps_ms(self) -> dict[str, float]:
        return {each.name: each.poll_gap_ms for each in self.operations if each.poll_gap_ms}

    def operation_of(self, call: CallRecord) -> JourneyOperation | None:
        place = call.host, call.operation
        return next((each for each in self.operations if (each.host, each.name) == place), None)


def alike(call: CallRecord, calls: Iterable[CallRecord]) -> list[Attempt]:
    """Every attempt that sends what this call sends, its own too, in the order of their starts."""
    likeness = _likeness(call)
    same = (c for c in calls if c.operation == call.operation and _likeness(c) == likeness)
    return sorted((a for each in same for a in each.attempts), key=lambda each: each.start_ms)


def _likeness(call: CallRecord) -> object:
    assert call.request
    operation = Operation(call.operation, call.protocol, call.writes)
    return RequestFacts.of(read_again(call.request), operation, host=call.host).likeness


def _explored(calls: Iterable[CallRecord]) -> list[CallRecord]:
    seen = (call for call in calls if call.request and call.attempts and not call.in_audit)
    return [call for call in seen if not is_page_or_asset(call)]


def _by_operation(
    run: Run, templates: PathTemplates, rules: Rules
) -> dict[tuple[str, str], list[CallRecord]]:
    grouped = defaultdict(list)
    for seen in _explored(run.calls):
        call = replace(seen, operation=templates.name_of(seen.operation))
        if not rules.for_names(names_of(call)).ignore:
            grouped[call.host, call.operation].append(call)
    return grouped


def _operation(
    calls_by_run: list[list[CallRecord]], runs: Sequence[Run], rules: Rules
) -> JourneyOperation:
    firsts = [calls[0] for calls in calls_by_run]
    call = firsts[-1]
    assert call.request
    key = key_of(read_again(call.request), rules.for_names(names_of(call)).key or "")
    starts = [[each.start_ms for each in alike(calls[0], calls)] for calls in calls_by_run]
    gaps = [later - earlier for each in starts for earlier, later in pairwise(each)]
    attempts = [each for calls in calls_by_run for call in calls for each in call.attempts]
    counts = (
        Counter(likeness for call in calls for likeness in [_likeness(call)] * len(call.attempts))
        for calls in calls_by_run
    )
    return JourneyOperation(
        call.operation,
        call.host,
        call.writes,
        call.is_stream,
        not call.writes or bool(key) or call.request.method in ("PUT", "DELETE"),
        all((answer := e.attempts[0].response) and answer.body.size > 1 for e in firsts),
        any((each.timing.waiting_ms or 0) >= LONG_POLL_MS for each in attempts),
        min(each.attempts[0].end_ms - each.attempts[0].start_ms for each in firsts),
        min(run.end_ms - first.start_ms for run, first in zip(runs, firsts, strict=True)),
        max(max(each.values()) for each in counts),
        (min(gaps), max(gaps)) if gaps else None,
        _poll_gap_ms(calls_by_run, starts),
        len(calls_by_run[0]) if [*map(len, calls_by_run[1:])] == [len(calls_by_run[0])] else None,
    )


def _poll_gap_ms(calls_by_run: list[list[CallRecord]], starts: list[list[float]]) -> float | None:
    if any(call.poll for calls in calls_by_run for call in calls):  # it may carry a cursor
        starts = [[call.start_ms for call in calls] for calls in calls_by_run]
    gaps = [b - a for each in starts if len(each) > 2 for a, b in pairwise(each)]
    usual_ms = median(gaps or [0])
    steady = sum(usual_ms / 1.5 <= gap <= 1.5 * usual_ms for gap in gaps) >= 0.75 * len(gaps)
    return usual_ms if steady and usual_ms >= _SHORTEST_POLL_GAP_MS else None


def progress_times_ms(run: Run, polls: Collection[str]) -> list[float]:
    """When the journey got further. A read that it has made before may be a slow poll."""
    seen, times_ms = set[str](), [0.0]
    for call in run.calls:
        is_news = call.writes or call.attempts_started > 1 or call.operation not in seen
        if is_news and not (call.poll or call.operation in polls):
            times_ms += [*call.running, *(each.end_ms for each in call.attempts)]
        seen.add(call.operation)
    return sorted(times_ms)


def _longest_silence_ms(run: Run, polls: set[str]) -> float:
    return max(b - a for a, b in pairwise([*progress_times_ms(run, polls), run.end_ms]))
