"""How old the newest good answer gets, for an app that polls.

A gap is the time from one good answer on a device to the next. During a gap, the age of the newest
answer grows evenly from nothing to the gap's length.
"""

import math
from collections.abc import Mapping

from retrylab.fleet.simulator.estimate import Estimate, Z


def rounded_gap_ms(gap_ms: float) -> int:
    """To three figures, so that a million devices have few different gaps between them."""
    step = 1
    while gap_ms >= 1000 * step:
        step *= 10
    return round(gap_ms / step) * step


def staleness_ms(gaps_ms: Mapping[int, int], share: float) -> Estimate:
    """The age that the newest good answer stays under for this share of the time."""
    gaps = sorted(gaps_ms.items(), reverse=True)
    total_ms = sum(gap_ms * count for gap_ms, count in gaps)
    if not total_ms:
        return Estimate.exactly(0)
    beyond_ms = (1 - share) * total_ms
    age_ms = _age_ms(gaps, beyond_ms)
    # Each gap adds its time past that age, and is due its share of the time allowed past it.
    squares = sum(
        count * (max(0, gap_ms - age_ms) - (1 - share) * gap_ms) ** 2 for gap_ms, count in gaps
    )
    margin_ms = Z * math.sqrt(squares)
    return Estimate(
        age_ms, _age_ms(gaps, beyond_ms + margin_ms), _age_ms(gaps, max(0, beyond_ms - margin_ms))
    )


def _age_ms(longest_first: list[tuple[int, int]], beyond_ms: float) -> float:
    """The age that answers exceed for `beyond_ms` in all."""
    gaps = total_ms = 0
    for gap_ms, count in longest_first:
        if gaps and (total_ms - beyond_ms) / gaps >= gap_ms:
            break
        gaps += count
        total_ms += gap_ms * count
    return max(0.0, (total_ms - beyond_ms) / gaps)
