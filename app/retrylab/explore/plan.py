"""Which faults the next run carries, and what each run settles. It never waits or sends.

A run carries one fault for as many operations as it can. If it passes, all of them are settled. If
it fails, the faults that the app did not recover from are the suspects, and are split until one
stands alone. A finding that rests on the exit code then needs that fault alone to agree.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Literal

from retrylab.explore.faults import FaultName, FaultPair
from retrylab.explore.reading import JourneyRun, Reading, Sign
from retrylab.explore.reference import JourneyOperation, Reference

Result = Literal["ok", "finding", "flaky", "notReached", "inconclusive"]
# Duplicates come first, because they are the worst. A hang comes last, because it is the slowest.
_ORDER: tuple[tuple[FaultName, bool | None], ...] = (
    ("lost-answer", True),
    ("gateway-timeout", None),
    ("lost-answer", False),
    ("dropped-stream", None),
    ("busy", None),
    ("cut-body", None),
    ("outage", None),
    ("hang", None),
)
_MAX_MISSES = 2


@dataclass
class PairState:
    result: Result | None = None
    signs: list[Sign] = field(default_factory=list)
    reading: Reading | None = None  # of the run that its result rests on
    suspected: str | None = None  # the code of a finding that needs a second run
    was_alone: bool = False  # in the run that raised the suspicion
    group: int = 0  # only pairs of one group share a run
    misses: int = 0


def in_order(pairs: Iterable[FaultPair]) -> list[FaultPair]:
    return sorted(pairs, key=lambda pair: (_phase(pair), not pair.operation.writes))


def _phase(pair: FaultPair) -> int:
    places = (pair.fault, None), (pair.fault, pair.operation.writes)
    return next(number for number, place in enumerate(_ORDER) if place in places)


class ExplorePlan:
    def __init__(
        self, reference: Reference, pairs: Iterable[FaultPair], patience_ms: float
    ) -> None:
        self.cells = {pair: PairState() for pair in in_order(pairs)}
        self._reference = reference
        self._patience_ms = patience_ms
        self._groups = count(1)
        self._ended_by: defaultdict[JourneyOperation, set[FaultPair]] = defaultdict(set)
        self._awaiting_clean_run: tuple[Reading, Sign] | None = None

    def next_faults(self) -> list[FaultPair] | None:
        """An empty list asks for a clean run, and None says that nothing is left."""
        if self._awaiting_clean_run:
            return []
        return next(iter(self._batches()), None)

    @property
    def runs_left(self) -> int:
        """An estimate. A journey usually ends at its first outage."""
        sizes = (len(each) if each[0].fault == "outage" else 1 for each in self._batches())
        return sum(sizes) + bool(self._awaiting_clean_run)

    def may_stop_early(self, journey: JourneyRun) -> bool:
        """Whether a journey that stands still can teach nothing more by failing in its own time."""
        readings = self._readings(journey)
        if not readings or any(each.pair.fault == "hang" for each in readings):
            return False
        suspects = [each.pair for each in readings if not each.recovered]
        if len(suspects) != 1:
            return len(readings) > 1
        (pair,) = suspects
        if pair.fault == "outage":
            return not pair.operation.writes or bool(self._ended_by[pair.operation])
        return not pair.may_duplicate and self._has(pair.operation, "no-recovery")

    def take(self, planned: Sequence[FaultPair], journey: JourneyRun) -> None:
        if awaiting := self._awaiting_clean_run:
            self._awaiting_clean_run = None
            reading, sign = awaiting
            self._settle(
                reading, "ok" if journey.passed else "flaky", sign if journey.passed else None
            )
            return
        readings = self._readings(journey)
        for pair in planned if journey.passed or not readings else ():
            if pair not in journey.hits:
                self._miss(pair)
        if journey.passed or len(readings) == 1:
            for place, reading in enumerate(readings):
                # An earlier fault may have used up retries that the whole journey shares.
                if reading.was_retried or not any(each.was_retried for each in readings[:place]):
                    self._judge(reading, alone=len(readings) == 1)
        elif readings:
            self._find_the_cause(readings)

    def _batches(self) -> list[list[FaultPair]]:
        batches: defaultdict[object, list[FaultPair]] = defaultdict(list)
        for pair, cell in self.cells.items():
            if cell.result is None:
                alone = cell.suspected or self._is_likely_to_end_journey(pair)
                batches[pair if alone else (_phase(pair), cell.group)].append(pair)
        return list(batches.values())

    def _is_likely_to_end_journey(self, pair: FaultPair) -> bool:
        return any(
            each.is_safe_to_retry or (each.may_duplicate and pair.may_duplicate)
            for each in self._ended_by[pair.operation]
        )

    def _readings(self, journey: JourneyRun) -> list[Reading]:
        ended = (pair for pair, call in journey.hits.items() if journey.run.calls[call].attempts)
        return [Reading(pair, journey, self._reference, self._patience_ms) for pair in ended]

    def _miss(self, pair: FaultPair) -> None:
        cell = self.cells[pair]
        cell.misses += 1
        if cell.misses >= _MAX_MISSES:
            cell.result = (
                "finding" if cell.signs else "inconclusive" if cell.suspected else "notReached"
            )

    def _find_the_cause(self, readings: list[Reading]) -> None:
        """The journey failed under several faults."""
        if explained := [each for each in readings if each.explains_failure]:
            for reading in explained:
                self._settle(reading, "ok")
            return
        for reading in readings:
            self._keep_signs(reading)
        suspects = [each for each in readings if not each.recovered]
        if len(suspects) == 1 and not (suspects[0].is_too_soon and not suspects[0].came_last):
            self._judge(suspects[0], alone=False)
            return
        suspects = suspects or readings
        last = suspects[-1]
        if last.came_last and not self.cells[last.pair].group:
            halves = [[last]]
        else:
            halves = [suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]]
        for half, group in zip(halves, self._groups, strict=False):
            for reading in half:
                self.cells[reading.pair].group = group

    def _judge(self, reading: Reading, *, alone: bool) -> None:
        pair, journey, cell = reading.pair, reading.journey, self.cells[reading.pair]
        if not journey.passed:
            self._ended_by[pair.operation].add(pair)
        if journey.stopped_early:
            self._settle(reading, "ok" if pair.fault == "outage" else "inconclusive")
            return
        sign = reading.suspicion
        code = sign.code if sign else None
        if alone and cell.was_alone and code != cell.suspected:
            self._settle(reading, "flaky")
        elif sign is None:
            self._settle(reading, "inconclusive" if reading.is_too_soon else "ok")
        elif alone and self._has(pair.operation, sign.code):
            self._settle(reading, "ok", sign)
        elif not (alone and code == cell.suspected):
            self._keep_signs(reading)
            cell.suspected, cell.was_alone = code, alone
        elif code == "no-recovery":
            self._awaiting_clean_run = reading, sign
        else:
            self._settle(reading, "ok", sign)

    def _has(self, operation: JourneyOperation, code: str) -> bool:
        cells = (cell for pair, cell in self.cells.items() if pair.operation == operation)
        return any(sign.code == code for cell in cells for sign in cell.signs)

    def _keep_signs(self, reading: Reading, sign: Sign | None = None) -> None:
        """A run that shows less than an earlier one did does not take its place."""
        cell, signs = self.cells[reading.pair], [*reading.signs, *filter(None, [sign])]
        if sign or len(signs) >= len(cell.signs):
            cell.reading, cell.signs = reading, signs

    def _settle(self, reading: Reading, result: Result, sign: Sign | None = None) -> None:
        self._keep_signs(reading, sign)
        cell = self.cells[reading.pair]
        cell.result = "finding" if cell.signs else result
