"""The figures by which policies are compared, worked out from a tally."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Self

from retrylab.fleet.simulator import estimate
from retrylab.fleet.simulator.estimate import Estimate
from retrylab.fleet.simulator.model import SLICE_MS, Fleet
from retrylab.fleet.simulator.schedule import LinkSchedule, Outage
from retrylab.fleet.simulator.staleness import staleness_ms
from retrylab.fleet.simulator.tally import Tally
from retrylab.policy.model import Policy

SLICES_PER_SECOND = 1000 // SLICE_MS
SETTLED_SHARE = 0.99
_LAST_CALLS_SHARE = 0.1
_MIN_TROUBLED_CALLS = 5  # fewer give no lower bound on the time to recover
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
    staleness_p95_ms: Estimate | None  # None unless the fleet polls
    staleness_max_ms: Estimate | None
    repeats: Mapping[str, Sequence[float]] = field(default_factory=dict, compare=False)
    """Some figures again, from independent groups of devices or from other seeds.

    Entry n of one policy met the same draws as entry n of any other, so they compare in pairs.
    """
    with_more_devices: "Figures | None" = field(default=None, compare=False)  # for a tiny fleet
    repeated_writes: float = field(default=0, compare=False)
    """Those of `duplicate_writes` that the server did carry out more than once."""

    def scaled(self, factor: float) -> Self:
        """As they would be for a fleet and a server that are this many times as large."""
        return replace(
            self,
            peak_rps=self.peak_rps.scaled(factor),
            duplicate_writes=self.duplicate_writes.scaled(factor),
            keyed_duplicates=self.keyed_duplicates.scaled(factor),
            repeated_writes=self.repeated_writes * factor,
        )


FIGURE_NAMES = tuple(each.name for each in fields(Figures) if each.compare)


def figures_of(tally: Tally, policy: Policy, fleet: Fleet) -> Figures:
    succeeded, attempts, duplicates, traffic = (
        [(totals[column], count) for totals, count in tally.devices.items()] for column in range(4)
    )
    schedule, each = fleet.schedule(), 1 / fleet.calls
    cluster = _cluster_size(policy, fleet, schedule)
    success_rate = estimate.rate(succeeded, fleet.calls, cluster)
    attempts_per_call = estimate.mean(attempts).scaled(each)
    if cluster == 1 and len(schedule.periods) == 1:  # every call is a fresh draw of the same kind
        success_rate = estimate.wilson(success_rate.value, fleet.total_calls)
        attempts_per_call = estimate.mean((key[2], count) for key, count in tally.endings.items())
    repeated = estimate.rate(duplicates, fleet.calls, cluster).scaled(fleet.total_calls)
    repeated = repeated._replace(value=round(repeated.value)) if fleet.exchange.writes else _NONE
    keyed = fleet.exchange.is_keyed(policy)
    answers = max(1, min(fleet.devices, served := sum(tally.served.values())), served / cluster)
    return Figures(
        success_rate=success_rate,
        p50_ms=estimate.percentile(tally.answer_ms, 0.5, answers),
        p95_ms=estimate.percentile(tally.answer_ms, 0.95, answers),
        attempts_per_call=attempts_per_call,
        peak_rps=estimate.poisson(busiest_second(tally.requests)),
        recover_ms=_recover_ms(tally, fleet, schedule.outages()),
        duplicate_writes=_NONE if keyed else repeated,
        keyed_duplicates=repeated if keyed else _NONE,
        bytes_per_call=estimate.mean(traffic).scaled(each),
        joules_per_call=estimate.mean(tally.energy_mj.items()).scaled(each / 1000),
        staleness_p95_ms=staleness_ms(tally.gaps_ms, 0.95) if fleet.polls else None,
        staleness_max_ms=Estimate.exactly(max(tally.gaps_ms)) if fleet.polls else None,
        repeats=_by_group(tally, fleet, keyed),
        repeated_writes=0 if keyed else sum(tally.repeated_writes.values()),
    )


def _cluster_size(policy: Policy, fleet: Fleet, schedule: LinkSchedule) -> float:
    """About how many of a device's calls one piece of bad luck can affect."""
    if not fleet.every_ms:
        shares_state = policy.breaker or policy.budget or fleet.spread_ms
        return fleet.calls if shares_state else 1
    size = 1.0
    if len(schedule.periods) > 1:  # its start time decides which calls meet each change
        size += (len(schedule.periods) - 1) * fleet.spread_ms / fleet.every_ms
    if policy.breaker:
        size += policy.breaker.open_ms / fleet.every_ms
    if policy.budget:
        size += policy.budget.max_tokens / 2
    return min(size, fleet.calls)


def _by_group(tally: Tally, fleet: Fleet, keyed: bool) -> dict[str, list[float]]:
    groups = [(group, group.devices * fleet.calls) for group in tally.groups if group.devices]
    return {
        "success_rate": [group.succeeded / calls for group, calls in groups],
        "attempts_per_call": [group.attempts / calls for group, calls in groups],
        "duplicate_writes": [0 if keyed else group.duplicates / calls for group, calls in groups],
        "bytes_per_call": [group.traffic_bytes / calls for group, calls in groups],
        "joules_per_call": [group.energy_mj / calls / 1000 for group, calls in groups],
    }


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
    bounded = sum(tally.troubled_ended.values()) >= _MIN_TROUBLED_CALLS
    return Estimate(value, max(0.0, low - SLICE_MS) if bounded else 0.0, high)


def _last_calls_still_fail(tally: Tally, fleet: Fleet, over_ms: float) -> bool:
    """Whether most of the last tenth of the calls went unserved, though the outage was over."""
    started = unserved = 0
    for number in sorted(tally.started, reverse=True):
        if number * SLICE_MS < over_ms or started >= _LAST_CALLS_SHARE * fleet.total_calls:
            break
        started += tally.started[number]
        unserved += tally.started_unserved.get(number, 0)
    return 2 * unserved > started
