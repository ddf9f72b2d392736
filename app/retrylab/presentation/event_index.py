"""A run's events in order of time, so that any moment or stretch is found by a binary search."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Literal, NamedTuple

from retrylab.analysis.calls.duplicates import duplicate_of
from retrylab.policy.call import Outcome
from retrylab.record.model.entries import CallRecord
from retrylab.record.model.metrics import Metrics
from retrylab.record.model.run import Run

# A setback is a failed attempt that is to be retried. Saved is a success that took a retry.
EventKind = (
    Literal["call", "attempt", "retry", "attemptEnd", "setback", "held", "saved", "duplicate"]
    | Outcome
)
# When, the call's index, and the attempt's. A plain tuple, which the garbage collector lets be.
IndexEntry = tuple[float, int, int]
_AT_MS = itemgetter(0)


class _Read(NamedTuple):
    """How much of a running call has been filed."""

    starts: int = 0
    ends: int = 0
    holds: int = 0

    @classmethod
    def of(cls, call: CallRecord) -> "_Read":
        return cls(call.attempts_started, len(call.attempts), len(call.holds))


class EventIndex:
    def __init__(self, run: Run) -> None:
        self._entries: defaultdict[EventKind, list[IndexEntry]] = defaultdict(list)
        self._running: dict[int, _Read] = {}
        self._calls = 0
        self._reopened = 0
        self.catch_up(run)

    def catch_up(self, run: Run) -> None:
        """Takes a later state of the same run, and reads only the new or changed calls."""
        self.run = run
        reopened = {index for index in run.reopened[self._reopened :] if index < self._calls}
        self._reopened = len(run.reopened)
        # An app's attempts may overlap and learn their waits late, so such calls are filed anew.
        stale = reopened | {
            index
            for index, read in self._running.items()
            if run.inferred and (run.calls[index].outcome or read != _Read.of(run.calls[index]))
        }
        self._forget(stale)
        news: defaultdict[EventKind, list[IndexEntry]] = defaultdict(list)
        for index in (*self._running, *range(self._calls, len(run.calls))):
            call = run.calls[index]
            for kind, at_ms, attempt in self._unread(index, call):
                news[kind].append((at_ms, index, attempt))
            if call.outcome:
                self._running.pop(index, None)
            else:
                self._running[index] = _Read.of(call)
        self._calls = len(run.calls)
        for kind, fresh in news.items():
            entries = self._entries[kind]
            overlap = bisect_right(entries, min(map(_AT_MS, fresh)), key=_AT_MS)
            entries[overlap:] = sorted(entries[overlap:] + fresh, key=_AT_MS)

    def count(self, kind: EventKind, until_ms: float, after_ms: float = -math.inf) -> int:
        return len(self._places(kind, until_ms, after_ms))

    def entries(
        self, kind: EventKind, until_ms: float, after_ms: float, most: int
    ) -> list[IndexEntry]:
        """The latest `most` of them."""
        places = self._places(kind, until_ms, after_ms)[-most:]
        return self._entries[kind][places.start : places.stop]

    def latest_ms(self, kinds: Iterable[EventKind], until_ms: float) -> float:
        """Minus infinity if there was none."""
        lasts = (entry for kind in kinds for entry in self.entries(kind, until_ms, -math.inf, 1))
        return max(map(_AT_MS, lasts), default=-math.inf)

    def metrics(self, at_ms: float) -> Metrics:
        return Metrics(
            calls=self.count("call", at_ms),
            succeeded=self.count("success", at_ms),
            succeeded_after_retry=self.count("saved", at_ms),
            failed=self.count("failed", at_ms),
            rejected=self.count("rejected", at_ms),
            cancelled=self.count("cancelled", at_ms),
            attempts=self.count("attempt", at_ms),
            retries=self.count("retry", at_ms),
        )

    def _forget(self, calls: set[int]) -> None:
        if not calls:
            return
        since_ms = min(self.run.calls[index].start_ms for index in calls)
        for kind, entries in self._entries.items():
            if kind != "call":
                first = bisect_left(entries, since_ms, key=_AT_MS)
                entries[first:] = [entry for entry in entries[first:] if entry[1] not in calls]
        self._running |= dict.fromkeys(calls, _Read())

    def _places(self, kind: EventKind, until_ms: float, after_ms: float) -> range:
        entries = self._entries[kind]
        return range(*(bisect_right(entries, ms, key=_AT_MS) for ms in (after_ms, until_ms)))

    def _unread(self, index: int, call: CallRecord) -> Iterator[tuple[EventKind, float, int]]:
        read, last = self._running.get(index, _Read()), len(call.attempts) - 1
        if index >= self._calls:
            yield "call", call.start_ms, 0
        starts = sorted([*(attempt.start_ms for attempt in call.attempts), *call.running])
        for number, at_ms in enumerate(starts[read.starts :], read.starts):
            yield "attempt", at_ms, number
            if number:
                yield "retry", at_ms, number
        for number, attempt in enumerate(call.attempts[read.ends :], read.ends):
            yield "attemptEnd", attempt.end_ms, number
            if attempt.wait_ms is not None:
                yield "setback", attempt.end_ms, number
        for hold in call.holds[read.holds :]:
            yield "held", hold.start_ms, 0
        for kind in self._endings(index, call):
            yield kind, call.end_ms or 0, last

    def _endings(self, index: int, call: CallRecord) -> Iterator[EventKind]:
        if call.outcome:
            yield call.outcome
            if call.saved_by_retry:
                yield "saved"
            if (duplicate := duplicate_of(self.run.calls[index])) and duplicate.harmful:
                yield "duplicate"


def turning_points_ms(*runs: Run) -> list[float]:
    """When the network or a breaker changed, or Send was pressed."""
    return sorted(
        {
            each.at_ms
            for run in runs
            for kind in (run.network, run.breaker, run.sends)
            for each in kind
        }
    )
