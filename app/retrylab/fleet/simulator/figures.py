"""The figures by which policies are compared, worked out from a tally."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from retrylab.fleet.simulator import estimate
from retrylab.fleet.simulator.estimate import Estimate
from retrylab.fleet.simulator.model import SLICE_MS, Fleet
from retrylab.fleet.simulator.schedule import Outage
from retrylab.fleet.simulator.tally import DeviceTotals, Tally
from retrylab.policy.model import Policy

SLICES_PER_SECOND = 1000 // SLICE_MS
SETTLED_SHARE = 0.99
_LAST_CALLS_SHARE = 0.1
_NONE = Estimate.exactly(0)


@dataclass(frozen=True)
class Figures:
    success_rate: Estimate  # from 0 to 1
    p50_ms: Estimate | None  # of the calls that succeeded; None if none did
    p95_ms: Estimate | None
    attempts_per_call: Estimate
    peak_rps: Estimate  # in the busiest second
    recover_ms: Estimate | None  # infinite if it never did; None if no outage ends
    duplicate_writes: Estimate  # calls, over all devices
    keyed_duplicates: Estimate  # those that carried a key, which are no part of the above
    bytes_per_call: Estimate
    joules_per_call: Estimate


def figures_of(tally: Tally, policy: Policy, fleet: Fleet, outages: list[Outage]) -> Figures:
    devices = [(DeviceTotals(*totals), count) for totals, count in tally.devices.items()]
    succeeded, attempts, duplicates, traffic = (
        [(totals[column], count) for totals, count in devices] for column in range(4)
    )
    each = 1 / fleet.calls
    repeated = estimate.rate(duplicates, fleet.calls).scaled(fleet.total_calls)
    repeated = repeated._replace(value=round(repeated.value)) if fleet.exchange.writes else _NONE
    keyed = fleet.exchange.is_keyed(policy)
    return Figures(
        success_rate=estimate.rate(succeeded, fleet.calls),
        p50_ms=estimate.percentile(tally.answer_ms, 0.5, fleet.devices),
        p95_ms=estimate.percentile(tally.answer_ms, 0.95, fleet.devices),
        attempts_per_call=estimate.mean(attempts).scaled(each),
        peak_rps=estimate.poisson(busiest_second(tally.requests)),
        recover_ms=_recover_ms(tally, fleet, outages),
        duplicate_writes=_NONE if keyed else repeated,
        keyed_duplicates=repeated if keyed else _NONE,
        bytes_per_call=estimate.mean(traffic).scaled(each),
        joules_per_call=estimate.mean(tally.energy_mj.items()).scaled(each / 1000),
    )


def busiest_second(requests: Mapping[int, int]) -> int:
    """Of any ten slices in a row."""
    slices = sorted(requests)
    most = inside = first = 0
    for number in slices:
        inside += requests[number]
        while slices[first] <= number - SLICES_PER_SECOND:
            inside -= requests[slices[first]]
            first += 1
        most = max(most, inside)
    return most


def _recover_ms(tally: Tally, fleet: Fleet, outages: list[Outage]) -> Estimate | None:
    """From the end of the last outage until 99% of the calls that met trouble have ended."""
    last_ms = (max(tally.served.keys() | tally.troubled_ended.keys()) + 1) * SLICE_MS
    met = [outage for outage in outages if outage.start_ms < last_ms]
    if not met or met[-1].end_ms == math.inf:
        return None
    over_ms = met[-1].end_ms
    if _last_calls_still_fail(tally, fleet, over_ms):
        return Estimate.exactly(math.inf)
    if last_ms <= over_ms:  # every call had given up, so there was nothing to recover
        return None
    settled = estimate.percentile(tally.troubled_ended, SETTLED_SHARE, fleet.devices)
    if settled is None:
        return _NONE
    value, low, high = (max(0.0, (number + 1) * SLICE_MS - over_ms) for number in settled)
    return Estimate(value, max(0.0, low - SLICE_MS), high)


def _last_calls_still_fail(tally: Tally, fleet: Fleet, over_ms: float) -> bool:
    """Whether most of the last tenth of the calls went unserved, though the outage was over."""
    started = unserved = 0
    for number in sorted(tally.started, reverse=True):
        if number * SLICE_MS < over_ms or started >= _LAST_CALLS_SHARE * fleet.total_calls:
            break
        started += tally.started[number]
        unserved += tally.started_unserved.get(number, 0)
    return 2 * unserved > started
