"""Figures with their 95% confidence intervals.

The device is the unit of chance: its calls share a link and a breaker, so they go wrong together.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import NamedTuple, Self

Z = 1.959964
Counts = Iterable[tuple[int, int]]
"""Pairs of a device's total, and how many devices had it."""


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def exactly(cls, value: float) -> Self:
        return cls(value, value, value)

    def scaled(self, factor: float) -> Self:
        return type(self)(self.value * factor, self.low * factor, self.high * factor)


def mean(counts: Counts) -> Estimate:
    _, average, variance = _moments(counts)
    margin = Z * math.sqrt(variance)
    return Estimate(average, max(0.0, average - margin), average + margin)


def rate(counts: Counts, calls_each: int) -> Estimate:
    """Wilson's interval, for as many independent calls as would vary this much."""
    devices, average, variance = _moments(counts)
    share, size = average / calls_each, float(devices)
    if 0 < share < 1 and calls_each > 1 and devices > 1:
        alike = share * (1 - share) * calls_each**2 / variance if variance else math.inf
        size = min(max(alike, devices), devices * calls_each)
    return wilson(share, size)


def wilson(share: float, size: float) -> Estimate:
    pull = Z * Z / size
    middle = (share + pull / 2) / (1 + pull)
    margin = Z * math.sqrt((share * (1 - share) + pull / 4) / size) / (1 + pull)
    low = 0.0 if share == 0 else middle - margin
    return Estimate(share, low, 1.0 if share == 1 else middle + margin)


def percentile(counts: Mapping[int, int], share: float, devices: int) -> Estimate | None:
    """By nearest rank. The interval is between the ranks that the true one may hold."""
    values = sorted(counts)
    if not values:
        return None
    ranks = list(accumulate(counts[value] for value in values))
    margin = Z * math.sqrt(share * (1 - share) / min(devices, ranks[-1]))

    def at(place: float) -> float:
        return values[bisect_left(ranks, min(1, place) * ranks[-1] - 1e-9)]

    return Estimate(at(share), at(share - margin), at(share + margin))


def poisson(count: int) -> Estimate:
    middle, margin = count + Z * Z / 2, Z * math.sqrt(count + Z * Z / 4)
    return Estimate(count, middle - margin if count else 0.0, middle + margin)


def _moments(counts: Counts) -> tuple[int, float, float]:
    """The number of devices, their mean, and the variance of that mean."""
    devices = total = squares = 0
    for value, count in counts:
        devices += count
        total += value * count
        squares += value * value * count
    spread = (devices * squares - total * total) / (devices * devices * max(1, devices - 1))
    return devices, total / devices, spread
