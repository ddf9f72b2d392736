"""Figures with their 95% confidence intervals.

The device is the unit of chance, because its calls share a breaker and a start time and can go
wrong together. `cluster` is how many of a device's calls one piece of bad luck can affect.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from statistics import NormalDist, fmean
from typing import NamedTuple, Self

Z = 1.959964
_MIN_TOP_RANKS = 8  # of two like samples, one holds the 9 highest values by chance 0.4% of the time
Counts = Iterable[tuple[int, int]]
"""Pairs of a value, and how many devices or calls had it."""


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def exactly(cls, value: float) -> Self:
        return cls(value, value, value)

    def scaled(self, factor: float) -> Self:
        return type(self)(self.value * factor, self.low * factor, self.high * factor)


def t_quantile(degrees: int, outside: float = 0.05) -> float:
    """The size that Student's t exceeds, in either direction, with the chance `outside`."""
    inside = 1 - outside
    if degrees == 1:
        return math.tan(math.pi * inside / 2)
    if degrees == 2:
        return inside * math.sqrt(2 / (1 - inside**2))
    z = NormalDist().inv_cdf(1 - outside / 2)
    terms = (  # the Cornish-Fisher expansion
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / math.pow(degrees, power) for power, term in enumerate(terms, 1))


def mean(counts: Counts) -> Estimate:
    """A score interval. Like Wilson's, it leans to the side on which the rare values lie."""
    size, average, variance, skew = _moments(counts)
    if not variance:
        return Estimate.exactly(average)
    pull = t_quantile(size - 1) ** 2 / size
    shift = Z * Z / size * skew / variance / 2
    margin = math.sqrt(shift * shift + pull * variance)
    return Estimate(average, max(0.0, average + shift - margin), average + shift + margin)


def rate(counts: Counts, calls_each: int, cluster: float) -> Estimate:
    """Wilson's interval, for as many independent calls as would vary as much as the devices do."""
    devices, average, variance, _ = _moments(counts)
    share, calls = average / calls_each, devices * calls_each
    if calls_each == 1 or devices == 1 or share in (0, 1):
        return wilson(share, calls / cluster)
    if not variance:  # allow for a rare event that no device met
        margin = Z * Z * cluster / calls
        return Estimate(share, max(0.0, share - margin), min(1.0, share + margin))
    size = share * (1 - share) * calls_each * calls / variance * (Z / t_quantile(devices - 1)) ** 2
    finest = share * (1 - share) * (calls / Z) ** 2
    return wilson(share, min(max(size, devices), max(finest, calls)))


def wilson(share: float, size: float) -> Estimate:
    pull = Z * Z / size
    middle = (share + pull / 2) / (1 + pull)
    margin = Z * math.sqrt((share * (1 - share) + pull / 4) / size) / (1 + pull)
    low = 0.0 if share == 0 else middle - margin
    return Estimate(share, low, 1.0 if share == 1 else middle + margin)


def percentile(counts: Mapping[int, int], share: float, size: float) -> Estimate | None:
    """By nearest rank. The interval spans the ranks it may hold among `size` independent values."""
    values = sorted(counts)
    if not values:
        return None
    ranks = list(accumulate(counts[value] for value in values))
    size = min(size, ranks[-1])
    margin = Z * math.sqrt(share * (1 - share) / size)

    def at(place: float) -> float:
        return values[bisect_left(ranks, min(1, place) * ranks[-1] - 1e-9)]

    # A small sample's highest value is no true upper bound, so the lower one has to allow for that.
    lowest = min(share - margin, 1 - _MIN_TOP_RANKS / size)
    return Estimate(at(share), at(lowest), at(share + margin + 0.5 / size))


def poisson(count: int) -> Estimate:
    middle, margin = count + Z * Z / 2, Z * math.sqrt(count + Z * Z / 4)
    return Estimate(count, middle - margin if count else 0.0, middle + margin)


def paired(mine: Sequence[float], theirs: Sequence[float], outside: float = 0.05) -> Estimate:
    """The mean of mine less theirs, where each pair met the same draws."""
    differences = [one - other for one, other in zip(mine, theirs, strict=True)]
    average, size = fmean(differences), len(differences)
    variance = math.fsum((each - average) ** 2 for each in differences) / (size - 1)
    margin = t_quantile(size - 1, outside) * math.sqrt(variance / size)
    return Estimate(average, average - margin, average + margin)


def _moments(counts: Counts) -> tuple[int, float, float, float]:
    """The size, mean, variance and third central moment. Whole sums keep them exact."""
    size = total = squares = cubes = 0
    for value, count in counts:
        size += count
        total += value * count
        squares += value**2 * count
        cubes += value**3 * count
    variance = (size * squares - total**2) / (size * max(1, size - 1))
    third = (size**2 * cubes - 3 * size * total * squares + 2 * total**3) / size**3
    return size, total / size, variance, third
