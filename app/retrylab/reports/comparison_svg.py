"""A chart of a comparison, laid out in the pixels of an SVG."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_uppercase

from retrylab.reports.comparison_charts import Chart, Curve
from retrylab.reports.ticks import round_ticks, time_ticks

_TAG_PX = 17
_TAG_SHIFTS = sorted(range(-14, 15), key=abs)


def letter_of(place: int) -> str:
    """The command line compares any number of policies."""
    return ascii_uppercase[place] if place < len(ascii_uppercase) else str(place + 1)


@dataclass(frozen=True)
class Drawing:
    chart: Chart
    width: int
    height: int = 250
    left: int = 64
    top: int = 6

    @property
    def right(self) -> int:
        return self.width - 22

    @property
    def bottom(self) -> int:
        return self.height - 24

    def x(self, ms: float) -> float:
        return self.left + (self.right - self.left) * ms / self.chart.end_ms

    def y(self, value: float) -> float:
        return self.bottom - (self.bottom - self.top) * value / self.chart.top

    def spots(self, curve: Curve) -> list[tuple[float, float]]:
        return [(self.x(ms), self.y(value)) for ms, value in zip(*curve, strict=True)]

    def points(self, curve: Curve) -> str:
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in self.spots(curve))

    def x_ticks(self) -> list[tuple[float, str]]:
        most = self.width // 80
        if labels := self.chart.x_labels:
            ticks = list(enumerate(labels))[:: math.ceil(len(labels) / (most + 2))]
            return [(self.x(place), text) for place, text in ticks]
        return [(self.x(ms), text) for ms, text in time_ticks(self.chart.end_ms, most)]

    def y_ticks(self) -> list[tuple[float, str]]:
        chart = self.chart
        if chart.of_shares:
            values = round_ticks(0, 1, 5)
        else:
            values = round_ticks(0, chart.top, 6, whole=not chart.x_labels)
        return [(self.y(value), chart.tick_text(value)) for value in values]

    def tags(self) -> Iterator[tuple[int, float, float]]:
        """Where each curve's letter goes: on the curve, and clear of the letters before it."""
        taken: list[tuple[float, float]] = []
        step_ms = self.chart.end_ms * _TAG_PX / 2 / (self.right - self.left)
        for place, curve in enumerate(self.chart.curves):
            if not curve.values:
                continue
            first_ms, last_ms = curve.times_ms[0], curve.times_ms[-1]
            best_ms = self.chart.clearest_ms(place)
            times = (min(max(best_ms + n * step_ms, first_ms), last_ms) for n in _TAG_SHIFTS)
            spots = [(self.x(ms), self.y(curve.between(ms))) for ms in times]
            free = (
                (x, y)
                for x, y in spots
                if all(max(abs(x - at[0]), abs(y - at[1])) >= _TAG_PX for at in taken)
            )
            taken.append(next(free, spots[0]))
            yield place, *taken[-1]
