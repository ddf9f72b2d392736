"""The backoff that gives a series of waits which have no jitter."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from retrylab.policy.model import Backoff, Retry

COMMON_MULTIPLIERS = (2, 3, 1.5, 4, 1.6, 2.5, 5, 1.25, 1.2, 1.3, 1.75, 10)
_STEPS_MS = (10_000, 5000, 1000, 500, 100, 50, 10, 5, 1)


class DelayBounds(NamedTuple):
    """The delays that could have given a measured wait."""

    low_ms: float
    likely_ms: float
    high_ms: float

    def roundest_ms(self) -> float:
        likely_ms = min(max(self.likely_ms, self.low_ms), self.high_ms)
        rounded = (round(likely_ms / step) * step for step in _STEPS_MS)
        return next((ms for ms in rounded if self.low_ms <= ms <= self.high_ms), likely_ms)


def fit_exact(waits_ms: list[float], noise_ms: float) -> Retry:
    """The simplest backoff that fits: fixed, exponential, incremental, those with a cap, a list."""
    bounds = [_bounds(wait, noise_ms, first=not n) for n, wait in enumerate(waits_ms)]
    for growing in range(len(bounds), 0, -1):  # the waits that come before the cap
        cap = _common(bounds[growing:], [1.0] * len(bounds))
        if growing < len(bounds) and cap is None:
            break
        # A wait that equals the cap would otherwise pass for one that is still growing.
        if cap and growing > 1 and _common(bounds[growing - 1 :], [1.0] * len(bounds)):
            continue
        for backoff, multiplier in _shapes(waits_ms[:growing], cap):
            *factors, next_factor = growth_factors(backoff, multiplier, growing + 1)
            base = _common(bounds[:growing], factors)
            if base and not (cap and base.high_ms * next_factor < cap.low_ms):
                delays = [base.roundest_ms() * factor for factor in factors]
                cap_ms = cap.roundest_ms() if cap else None
                if cap_ms is None or cap_ms >= delays[-1]:
                    return retry_with(backoff, delays, multiplier, cap_ms, jitter=None)
    return retry_with("list", [each.roundest_ms() for each in bounds], jitter=None)


def growth_factors(backoff: Backoff, multiplier: float, count: int) -> list[float]:
    if backoff == "incremental":
        return [n + 1.0 for n in range(count)]
    return [float(multiplier) ** n if backoff == "exponential" else 1.0 for n in range(count)]


def retry_with(
    backoff: Backoff,
    delays_ms: list[float],
    multiplier: float = 2,
    cap_ms: float | None = None,
    **more: Any,
) -> Retry:
    """With no cap seen, the cap is set where it changes none of these delays."""
    usual = Retry()
    return usual.model_copy(
        update={
            "backoff": backoff,
            "base_delay_ms": delays_ms[0],
            "delays_ms": tuple(delays_ms) if backoff == "list" else (),
            "multiplier": multiplier,
            "max_delay_ms": cap_ms or max(usual.max_delay_ms, 4 * max(delays_ms)),
            **more,
        }
    )


def loading_ms(wait_ms: float) -> float:
    """How much of the wait before a first retry an app may have spent loading code."""
    return min(0.1 * wait_ms, 100)


def _bounds(wait_ms: float, noise_ms: float, *, first: bool) -> DelayBounds:
    if wait_ms < min(noise_ms, 8):
        return DelayBounds(0, 0, 0)
    overhead_ms = noise_ms + loading_ms(wait_ms) * first + 0.02 * wait_ms
    return DelayBounds(max(0, wait_ms - overhead_ms), wait_ms - 1, wait_ms * 1.01 + 2)


def _common(bounds: list[DelayBounds], factors: list[float]) -> DelayBounds | None:
    """The base delays that, times these factors, lie within all the bounds."""
    scaled = [[ms / factor for ms in each] for each, factor in zip(bounds, factors, strict=False)]
    if not scaled:
        return None
    lows, likely, highs = zip(*scaled, strict=True)
    return DelayBounds(max(lows), min(likely), min(highs)) if max(lows) <= min(highs) else None


def _shapes(waits_ms: list[float], cap: DelayBounds | None) -> Iterator[tuple[Backoff, float]]:
    if cap is None:
        yield "fixed", 2
    measured = []
    if len(waits_ms) > 1 and min(waits_ms[-2:]) > 0:
        measured = [round(waits_ms[-1] / waits_ms[-2], digits) for digits in (1, 2)]
    for multiplier in (*COMMON_MULTIPLIERS, *measured):
        if 1 < multiplier <= max(COMMON_MULTIPLIERS):
            yield "exponential", multiplier
    yield "incremental", 2
