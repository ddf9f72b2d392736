"""A shortcut for the commonest attempt: one that no draw, count, step or other call can affect.

All such attempts in a period are alike. So one is run leg by leg, and the others repeat its result.
"""

from copy import copy
from typing import NamedTuple

from retrylab.fleet.simulator.attempt import VirtualAttempt
from retrylab.fleet.simulator.context import SimulationContext
from retrylab.fleet.simulator.link import VirtualLink
from retrylab.fleet.simulator.messages import SimulatedAnswer
from retrylab.fleet.simulator.model import SLICE_MS
from retrylab.fleet.simulator.schedule import LinkPeriod
from retrylab.fleet.simulator.tally import Tally


class SteadyAttempt(NamedTuple):
    request_ms: float  # from its start until the request has arrived
    total_ms: float
    traffic_bytes: int
    reached: bool
    answer: SimulatedAnswer


def run_steadily(link: VirtualLink, limit_ms: float) -> SteadyAttempt | None:
    """Makes the attempt, unless something could interrupt it or make it differ."""
    now_ms, period, known = link.now_ms, link.period, link.context.steady
    if (pair := known[period.number]) is None:
        pair = known[period.number] = tuple(_rehearse(link.context, period, n) for n in (0, 1))
    steady: SteadyAttempt | None = pair[1 if link.idle else 0]
    if steady is None:
        return None
    request_ms, total_ms, traffic_bytes, _, _ = steady
    end_ms, ready_ms = now_ms + total_ms, now_ms - period.lag_ms
    if (
        end_ms >= limit_ms
        or end_ms >= period.end_ms
        or end_ms >= link.undisturbed_until_ms
        or link.up.free_at_ms > ready_ms
        or link.down.free_at_ms > ready_ms
    ):
        return None
    link.idle[-1:] = (period.number,)
    link.context.tally.requests[int(now_ms + request_ms) // SLICE_MS] += 1
    link.meter.radio(period.profile.kind).spend(now_ms, end_ms)
    link.now_ms = end_ms
    link.traffic_bytes += traffic_bytes
    return steady


def _rehearse(context: SimulationContext, period: LinkPeriod, idle: int) -> SteadyAttempt | None:
    """Runs an attempt on a spare device that has this many idle connections."""
    profile = period.profile
    if (
        period.offline
        or period.dead
        or period.hung_idle
        or profile.jitter_ms
        or profile.loss_percent
    ):
        return None
    link, attempt = VirtualLink(copy(context), period.start_ms), VirtualAttempt()
    link.context.tally, link.period, link.idle = Tally(), period, [period.number] * idle
    request_ms = total_ms = 0.0
    for cost_ms in attempt.legs(link, 0, 1):
        total_ms += cost_ms
        if attempt.phase not in ("waiting", "download"):
            request_ms = total_ms
    if attempt.answer is None or link.counter:
        return None
    return SteadyAttempt(request_ms, total_ms, link.traffic_bytes, attempt.reached, attempt.answer)
