"""What the charts of a comparison show, whether the window draws them or the report does."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

from retrylab.fleet.comparison.compare import Comparison
from retrylab.fleet.comparison.measures import PEAK, SUCCESS, Measure, percent
from retrylab.fleet.comparison.survival import Survival
from retrylab.fleet.comparison.sweep import SweepComparison
from retrylab.fleet.simulator.model import SLICE_MS
from retrylab.fleet.simulator.schedule import Outage

MAX_POINTS = 600
_MIN_POINTS = 11
_MAX_BANDS = 200
_SPARE_MS = 1000  # in which the load falls back to 0
LOAD_TITLE = "Load on the server"
LOAD_CAPTION = "Requests in the last second. Lower is better."
SERVED_TITLE = "Users served"
SERVED_CAPTION = "Calls answered so far, as a share of all. Grey: calls made so far."
SURVIVAL_TITLE = "How long an outage a call survives"
SURVIVAL_CAPTION = (
    "The chance that a call made as an outage begins succeeds, by the outage's length."
)


class Curve(NamedTuple):
    times_ms: list[float]
    values: list[float]

    def at(self, ms: float) -> float:
        return self.values[min(bisect_left(self.times_ms, ms), len(self.values) - 1)]

    def between(self, ms: float) -> float:
        """The height of the line as it is drawn, straight from one point to the next."""
        if len(self.values) == 1:
            return self.values[0]
        after = min(max(bisect_left(self.times_ms, ms), 1), len(self.values) - 1)
        (then_ms, next_ms), (was, will_be) = (each[after - 1 : after + 1] for each in self)
        return was + (will_be - was) * (ms - then_ms) / (next_ms - then_ms)

    def within(self, start_ms: float, end_ms: float) -> "Curve":
        """The part that shows between these times, thinned by the highest value."""
        first = max(0, bisect_left(self.times_ms, start_ms) - 1)
        last = min(bisect_left(self.times_ms, end_ms) + 1, len(self.values))
        step = max(1, math.ceil((last - first - 1) / MAX_POINTS))
        spans = [(start, min(start + step, last)) for start in range(first + 1, last, step)]
        return Curve(
            [self.times_ms[first], *(self.times_ms[end - 1] for _, end in spans)],
            [self.values[first], *(max(self.values[start:end]) for start, end in spans)],
        )

    def first_below(self, level: float) -> float | None:
        for (then_ms, was), (ms, value) in pairwise(zip(*self, strict=True)):
            if was >= level > value:
                return then_ms + (ms - then_ms) * (was - level) / (was - value)
        return None


@dataclass(frozen=True)
class Chart:
    curves: list[Curve]  # one for each policy, all at the same times
    of_shares: bool = True
    outages: Sequence[Outage] = ()
    capacity_rps: float | None = None
    ceiling: Curve | None = None  # what no policy could pass
    falls: bool = False  # from 1 to 0, so that a curve stands apart only on its way down
    # A sweep has no time axis: its "times" are the places of these labels, from 0.
    x_labels: Sequence[str] = ()
    measure: Measure = PEAK  # what its values are, if they are not shares

    @property
    def end_ms(self) -> float:
        return max(1, len(self.x_labels) - 1) if self.x_labels else self.curves[0].times_ms[-1]

    @property
    def top(self) -> float:
        if self.of_shares:
            return 1.12
        highest = max(max(curve.values, default=0) for curve in self.curves)
        return 1.15 * (max(highest, self.capacity_rps or 0) or 1)

    @property
    def capacity_label(self) -> str:
        return f"Capacity {self.capacity_rps:,.10g}/s" if self.capacity_rps else ""

    @property
    def bands(self) -> list[Outage]:
        """Of hundreds of outages, those too close to tell apart are shaded as one."""
        least_gap_ms = self.end_ms / _MAX_BANDS if len(self.outages) > _MAX_BANDS else 0
        bands: list[Outage] = []
        for outage in self.outages:
            if bands and outage.start_ms - bands[-1].end_ms < least_gap_ms:
                bands[-1] = Outage(bands[-1].start_ms, outage.end_ms)
            else:
                bands.append(outage)
        return bands

    def text(self, value: float) -> str:
        return percent(value) if self.of_shares else self.measure.show(value)

    def tick_text(self, value: float) -> str:
        if self.of_shares:
            return f"{value:.0%}"
        return self.measure.show(value) if self.x_labels and value else f"{value:,.10g}"

    def within(self, start_ms: float, end_ms: float) -> Self:
        curves = [curve.within(start_ms, end_ms) for curve in self.curves]
        ceiling = self.ceiling and self.ceiling.within(start_ms, end_ms)
        return replace(self, curves=curves, ceiling=ceiling)

    def clearest_ms(self, place: int) -> float:
        """Where a curve is furthest from the others, which is where to label it."""
        mine = self.curves[place]
        if self.x_labels:
            # Between two points, where no other curve's dot can hide it.
            middles = [sum(pair) / 2 for pair in pairwise(mine.times_ms)] or mine.times_ms
            return middles[(len(middles) // 2 + place) % len(middles)]
        if self.falls and (ms := mine.first_below(0.8 - 0.12 * place)) is not None:
            return ms
        others = [curve.values for number, curve in enumerate(self.curves) if number != place]

        def clearance(point: int) -> tuple[float, float]:
            value = mine.values[point]
            gaps = [abs(value - values[point]) for values in others] or [value]
            # Of points that are about as clear, the nearest to the middle wins.
            clear = min(gaps) + 0.1 * sum(gaps) + 0.1 * value
            return round(50 * clear / self.top), -abs(point - len(mine.values) / 2)

        return mine.times_ms[max(range(len(mine.values)), key=clearance)]


def load_chart(comparison: Comparison, points: int = MAX_POINTS) -> Chart:
    """Thinned by the highest value, so that its peak is the table's however long the run."""
    end_ms = comparison.end_ms + _SPARE_MS
    curves = [
        _thinned(replace(result, end_ms=end_ms).load_rps(), points) for result in comparison.results
    ]
    return Chart(curves, False, comparison.outages, comparison.fleet.capacity_rps)


def served_chart(comparison: Comparison, points: int = MAX_POINTS) -> Chart:
    end_ms = comparison.end_ms + _SPARE_MS
    results = [replace(result, end_ms=end_ms) for result in comparison.results]
    curves = [_thinned(result.served_share(), points) for result in results]
    return Chart(
        curves, outages=comparison.outages, ceiling=_thinned(results[0].started_share(), points)
    )


def survival_chart(survival: Survival) -> Chart:
    """Up to a little past the length that no call survives."""
    survived = max(sum(chance > 0 for chance in chances) for chances in survival.chances)
    points = max(math.ceil(1.15 * survived) + 1, _MIN_POINTS)
    lengths_ms = survival.lengths_ms[:points]
    return Chart([Curve(lengths_ms, chances[:points]) for chances in survival.chances], falls=True)


def sweep_chart(swept: SweepComparison, measure: Measure) -> Chart:
    """A curve has no point where its figure is missing, or is a recovery that never came."""
    curves = []
    for by_value in swept.results:
        found = enumerate(measure.of(result.figures) for result in by_value)
        points = {place: each.value for place, each in found if each and each.value < math.inf}
        curves.append(Curve(list(points), list(points.values())))
    has_capacity = measure is PEAK and swept.sweep.field != "capacity"
    return Chart(
        curves,
        of_shares=measure is SUCCESS,
        capacity_rps=swept.fleet.capacity_rps if has_capacity else None,
        x_labels=[swept.sweep.value_text(value) for value in swept.sweep.values],
        measure=measure,
    )


def _thinned(by_slice: list[float], points: int) -> Curve:
    step = math.ceil(len(by_slice) / points)
    starts = range(0, len(by_slice), step)
    return Curve(
        [0, *(min(start + step, len(by_slice)) * SLICE_MS for start in starts)],
        [0, *(max(by_slice[start : start + step]) for start in starts)],
    )
