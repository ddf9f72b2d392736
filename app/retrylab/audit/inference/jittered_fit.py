"""The backoff and jitter that most likely gave a set of random waits.

Each candidate is scored by the log-likelihood of the waits under a uniform draw. A candidate with
more to choose from would always fit better, so each choice costs it some of its score.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from retrylab.audit.inference.exact_fit import (
    COMMON_MULTIPLIERS,
    DelayBounds,
    growth_factors,
    loading_ms,
    retry_with,
)
from retrylab.policy.model import AddJitter, Backoff, DecorrelatedJitter, Retry, ScaleJitter

_CHOICE_COST = 3.0
_CAP_LEVELS = 24
_MOST = 0.85  # of the waits; noise may lengthen the rest
_FULL_JITTER_BELOW = 0.12  # the shortest wait, as a share of the longest


class _Spread(NamedTuple):
    """The waits before one retry."""

    shortest_ms: float
    longest_ms: float
    draws: int


class _Shape(NamedTuple):
    """How the delays grow, whatever the first one is."""

    backoff: Backoff
    factors: list[float]
    cost: float
    multiplier: float = 2
    capped: bool = False

    def retry(self, base_ms: float, jitter: ScaleJitter | AddJitter) -> Retry:
        delays = [_rounded(base_ms * factor) for factor in self.factors]
        cap_ms = max(delays) if self.capped else None
        return retry_with(self.backoff, delays, self.multiplier, cap_ms, jitter=jitter)


def fit_jittered(by_call: list[list[float]], by_retry: list[list[float]], noise_ms: float) -> Retry:
    # A retry that always comes at once has no jitter to measure, and fits only a list.
    at_once = [sorted(waits)[int(_MOST * len(waits))] < noise_ms for waits in by_retry]
    middles = [(min(w) + max(w)) / 2 * (not no) for w, no in zip(by_retry, at_once, strict=True)]
    shortest = [min(w) * (not no) for w, no in zip(by_retry, at_once, strict=True)]
    list_cost = _CHOICE_COST * len(by_retry)
    shapes = [] if any(at_once) else list(_shapes(len(by_retry)))
    scaled = [*shapes, _Shape("list", middles, list_cost)]
    added = [*shapes, _Shape("list", shortest, list_cost)]
    spreads = [_Spread(min(waits), max(waits), len(waits)) for waits in by_retry]
    if len(spreads) > 1:
        # Beside the first and shortest delay, a little overhead would pass for a lot of jitter.
        shortest_ms, longest_ms, draws = spreads[0]
        longest_ms = max(shortest_ms, longest_ms - min(noise_ms, loading_ms(longest_ms)))
        spreads[0] = _Spread(shortest_ms, longest_ms, draws)
    scored = [
        *((_scaled(shape, spreads, noise_ms), shape) for shape in scaled),
        *((_added(shape, spreads, noise_ms), shape) for shape in added),
    ]
    (score, base_ms, jitter), shape = max(scored, key=lambda each: each[0][0] - each[1].cost)
    decorrelated_score, decorrelated = _decorrelated(by_call, noise_ms)
    if decorrelated_score - _CHOICE_COST > score - shape.cost:
        return decorrelated
    return shape.retry(base_ms, jitter)


def _shapes(count: int) -> Iterator[_Shape]:
    yield _Shape("fixed", [1.0] * count, 0)
    growing: list[tuple[Backoff, float, float]] = [
        *(("exponential", m, 1.5 if m == 2 else _CHOICE_COST) for m in COMMON_MULTIPLIERS),
        ("incremental", 2, 2.5),
    ]
    for backoff, multiplier, cost in growing if count > 1 else ():
        factors = growth_factors(backoff, multiplier, count)
        yield _Shape(backoff, factors, cost, multiplier)
        for level in range(1, _CAP_LEVELS):
            cap = min(factors[-1], 1000) ** (level / _CAP_LEVELS)
            capped = [min(factor, cap) for factor in factors]
            yield _Shape(backoff, capped, cost + _CHOICE_COST, multiplier, capped=True)


def _samples(shape: _Shape, spreads: list[_Spread]) -> list[tuple[float, _Spread]]:
    return [pair for pair in zip(shape.factors, spreads, strict=True) if pair[0]]


def _scaled(
    shape: _Shape, spreads: list[_Spread], noise_ms: float
) -> tuple[float, float, ScaleJitter | AddJitter]:
    if not (samples := _samples(shape, spreads)):
        return -math.inf, 0, ScaleJitter()
    draws = sum(each.draws for _, each in samples)
    low = min(each.shortest_ms / factor for factor, each in samples)
    high = max(each.longest_ms / factor for factor, each in samples)
    score = -sum(e.draws * math.log((high - low) * factor + noise_ms) for factor, e in samples)
    margin = (high - low) / max(1, draws - 1)  # draws seldom reach the ends of their range
    low, high = low - margin, high + margin
    if low < _FULL_JITTER_BELOW * high:
        return score, high, ScaleJitter(min=0, max=1)
    spread = math.ceil(20 * (high - low) / (high + low) - 0.25) / 20 or 0.05
    return score, (high + low) / 2, ScaleJitter(min=round(1 - spread, 2), max=round(1 + spread, 2))


def _added(
    shape: _Shape, spreads: list[_Spread], noise_ms: float
) -> tuple[float, float, ScaleJitter | AddJitter]:
    if not (samples := _samples(shape, spreads)):
        return -math.inf, 0, AddJitter(max_ms=0)
    draws = sum(each.draws for _, each in samples)
    base_ms = min(each.shortest_ms / factor for factor, each in samples)
    width_ms = max(each.longest_ms - base_ms * factor for factor, each in samples)
    score = -draws * math.log(width_ms + noise_ms) - _CHOICE_COST
    return score, base_ms, AddJitter(max_ms=_rounded(width_ms * (1 + 1 / draws)))


def _decorrelated(by_call: list[list[float]], noise_ms: float) -> tuple[float, Retry]:
    every = [wait for waits in by_call for wait in waits]
    base_ms, longest_ms = max(1, min(every) * 0.97), max(every)
    capped = sum(wait > longest_ms - noise_ms for wait in every) > 1
    score = 0.0
    for waits in by_call:
        for previous_ms, wait in zip([base_ms * 1.1, *waits], waits, strict=False):
            width_ms = 3 * previous_ms - base_ms + noise_ms
            if wait > base_ms + width_ms:
                score = -math.inf
            elif capped and wait > longest_ms - noise_ms:
                score += math.log(max(0.01, 1 - (longest_ms - base_ms) / width_ms) / noise_ms)
            else:
                score -= math.log(width_ms)
    cap_ms = _rounded(longest_ms) if capped else 4 * _rounded(longest_ms)
    jitter = DecorrelatedJitter()
    return score, retry_with("exponential", [_rounded(base_ms)], cap_ms=cap_ms, jitter=jitter)


def _rounded(ms: float) -> float:
    return round(DelayBounds(ms * 0.96, ms, ms * 1.04).roundest_ms())
