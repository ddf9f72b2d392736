"""A run's figures beyond the headline counts."""

import heapq
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, Self

from retrylab.analysis.energy import energy_joules
from retrylab.analysis.explain import status_text
from retrylab.analysis.naming import call_host, call_name
from retrylab.record.model.entries import Attempt
from retrylab.record.model.run import Run

MAX_BINS = 24
ENERGY_LABEL = "radio energy (estimate)"
_SORTED_AT_ONCE = 4096  # one long sort would hold up other threads
_FAILED_BODY = "body"
_ERROR_TITLES = {
    _FAILED_BODY: "Failure inside a good status",
    "offline": "Offline",
    "dns": "DNS failure",
    "connect": "No connection",
    "tls": "TLS error",
    "timeout": "Timeout",
    "reset": "Connection broke",
    "abandoned": "The app hung up",
}


class Bin(NamedTuple):
    start_ms: float
    end_ms: float  # not included
    size: int


@dataclass(frozen=True, slots=True)
class Distribution:
    count: int
    least_ms: float
    p50_ms: float
    p95_ms: float
    p99_ms: float
    most_ms: float
    bins: tuple[Bin, ...]

    @classmethod
    def of(cls, values_ms: list[float]) -> Self | None:
        """None when there are no values. Percentiles are by nearest rank."""
        if not values_ms:
            return None
        starts = range(0, len(values_ms), _SORTED_AT_ONCE)
        ordered = list(heapq.merge(*(sorted(values_ms[i : i + _SORTED_AT_ONCE]) for i in starts)))
        p50, p95, p99 = (ordered[math.ceil(len(ordered) * p / 100) - 1] for p in (50, 95, 99))
        return cls(len(ordered), ordered[0], p50, p95, p99, ordered[-1], _bins(ordered))


class Cause(NamedTuple):
    title: str
    attempts: int
    injected: int  # of those attempts


@dataclass(frozen=True, slots=True)
class Statistics:
    retries_per_call: float
    retried_calls: int
    success_after_retry: float | None  # the share of retried calls that succeeded, 0 to 1
    failures: tuple[Cause, ...]  # of attempts, most frequent first
    waits: Distribution | None
    durations: Distribution | None
    bytes_up: int
    bytes_down: int
    energy_joules: float

    @classmethod
    def of(cls, run: Run) -> Self:
        """Of the calls and attempts that have ended."""
        ended = [call for call in run.calls if call.outcome]
        retries = [len(call.attempts) - 1 for call in ended if len(call.attempts) > 1]
        retried = len(retries)
        attempts = [attempt for call in run.calls for attempt in call.attempts]
        return cls(
            retries_per_call=sum(retries) / (len(ended) or 1),
            retried_calls=retried,
            success_after_retry=run.metrics.succeeded_after_retry / retried if retried else None,
            failures=_failures(attempts),
            waits=Distribution.of([a.wait_ms for a in attempts if a.wait_ms is not None]),
            durations=call_durations(run),
            bytes_up=sum(attempt.bytes_up for attempt in attempts),
            bytes_down=sum(attempt.bytes_down for attempt in attempts),
            energy_joules=energy_joules(run),
        )


@dataclass(slots=True)
class RequestTotals:
    name: str
    host: str
    calls: int = 0
    succeeded: int = 0
    attempts: int = 0
    most_attempts: int = 0  # in one call
    is_poll: bool = field(default=False, compare=False)


def by_request(run: Run, *, across_hosts: bool = False) -> list[RequestTotals]:
    """One for each step, or each operation. Those with the most attempts come first."""
    totals: dict[tuple[str, str], RequestTotals] = {}
    for call in run.calls:
        key = call_name(call), "" if across_hosts else call_host(call)
        total = totals.get(key) or totals.setdefault(key, RequestTotals(*key))
        total.calls += 1
        total.is_poll |= call.poll
        total.succeeded += call.outcome == "success"
        total.attempts += call.attempts_started
        total.most_attempts = max(total.most_attempts, call.attempts_started)
    return sorted(totals.values(), key=lambda total: -total.attempts)


def call_durations(run: Run) -> Distribution | None:
    """Instant rejections and cancelled calls are left out: they would flatter the figures."""
    return Distribution.of(
        [
            call.end_ms - call.start_ms
            for call in run.calls
            if call.end_ms is not None
            and call.outcome != "cancelled"
            and (call.attempts or call.outcome != "rejected")
        ]
    )


def round_step(span: float, most_steps: int) -> float:
    """The least of 1, 2, 5, 10, 20… that covers `span` in at most `most_steps`."""
    least = max(span / most_steps, 0.1)
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _bins(ordered: list[float]) -> tuple[Bin, ...]:
    width = round_step(ordered[-1], MAX_BINS - 1)
    edges = [step * width for step in range(MAX_BINS + 2)]
    return tuple(
        Bin(start, end, bisect_left(ordered, end) - bisect_left(ordered, start))
        for start, end in pairwise(edges)
        if start <= ordered[-1]
    )


def _failures(attempts: Iterable[Attempt]) -> tuple[Cause, ...]:
    counts: Counter[int | str] = Counter()
    injected: Counter[int | str] = Counter()
    for attempt in attempts:
        cause = (
            _FAILED_BODY
            if attempt.failed_body or attempt.failure
            else attempt.error or attempt.status
        )
        if cause and not attempt.succeeded:
            counts[cause] += 1
            injected[cause] += attempt.injected
    return tuple(
        Cause(status_text(key) if isinstance(key, int) else _ERROR_TITLES[key], n, injected[key])
        for key, n in counts.most_common()
    )
