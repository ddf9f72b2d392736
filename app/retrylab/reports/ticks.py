"""Round values to mark along an axis."""

import math

from retrylab.analysis.statistics import round_step
from retrylab.formats.units import exact_duration


def round_ticks(low: float, high: float, most: float, *, whole: bool = False) -> list[float]:
    """With at most `most` steps between them."""
    least_step = max((high - low) / most, 1 if whole else 0)
    if least_step <= 0:
        return [low]
    power = 10 ** math.floor(math.log10(least_step))
    factors = (1, 2, 5, 10) if whole and power == 1 else (1, 2, 2.5, 5, 10)
    step = next(factor * power for factor in factors if factor * power >= least_step * (1 - 1e-9))
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [number * step for number in range(first, last + 1)]


def time_ticks(end_ms: float, most: int) -> list[tuple[float, str]]:
    """From 0, each with its label."""
    step_ms = round_step(end_ms, most)
    times = (round(n * step_ms, 1) for n in range(int(end_ms / step_ms) + 1))
    return [(ms, exact_duration(ms) if ms else "0") for ms in times]
