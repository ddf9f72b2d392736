"""Needs that no policy at all can meet, found from the scenario before anything is simulated."""

import math
from collections.abc import Iterator, Sequence

from retrylab.fleet.comparison.measures import PEAK, percent
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.schedule import LinkPeriod, LinkSchedule
from retrylab.fleet.simulator.warm_up import server_is_down
from retrylab.fleet.tuning.needs import Needs
from retrylab.formats.units import rough_duration

_P95_SHARE = 0.95
_STARTS_SAMPLED = 2000
_MARGIN = 0.002  # in success rate, for the sampling
_CONNECTING_TRIPS = 3  # a first request arrives within this many round trips


def unmeetable_needs(needs: Needs, fleets: Sequence[Fleet]) -> list[str]:
    """A sentence for each. An empty list does not promise that the needs can be met."""
    return [
        f"No policy can {claim} in {fleet.scenario.name}: {reason}."
        for fleet in fleets
        for claim, reason in (*_against_outages(needs, fleet), *_against_load(needs, fleet))
    ]


def _against_outages(needs: Needs, fleet: Fleet) -> Iterator[tuple[str, str]]:
    """A call cannot be answered before the outage that it starts in has ended."""
    schedule, serve = fleet.schedule(), f"serve {percent(needs.success_rate)} of calls"
    waits_ms = list(_shortest_waits_ms(fleet, schedule))
    lost = waits_ms.count(math.inf) / len(waits_ms)
    if needs.success_rate > 1 - lost + _MARGIN:
        yield serve, f"{lost:.0%} of them start during an outage that never ends"
    if needs.p95_ms is None or needs.success_rate > 1 - lost + _MARGIN:
        return
    serve += f" with a p95 of {rough_duration(needs.p95_ms)}"
    quickest_ms = min(each.profile.rtt_ms - each.profile.jitter_ms for each in schedule.periods)
    late = sum(wait_ms > needs.p95_ms for wait_ms in waits_ms) / len(waits_ms)
    if quickest_ms > needs.p95_ms:
        yield serve, f"one round trip alone takes {rough_duration(quickest_ms)}"
    elif needs.success_rate > (1 - late) / _P95_SHARE + _MARGIN:
        reason = (
            f"{late:.0%} of them start more than {rough_duration(needs.p95_ms)} before an outage "
            "ends, so each of those must either fail or take longer"
        )
        yield serve, reason


def _against_load(needs: Needs, fleet: Fleet) -> Iterator[tuple[str, str]]:
    first = fleet.schedule().at(0)
    profile = first.profile
    sent_by_ms = fleet.spread_ms + _CONNECTING_TRIPS * profile.rtt_ms + 1000
    blocked = first.offline or first.refusal or first.dead or first.backgrounded
    in_step = not (profile.jitter_ms or profile.loss_percent) and first.end_ms > sent_by_ms
    if needs.peak_rps and in_step and not blocked:
        seconds = math.ceil(fleet.spread_ms / 1000) + 1 if fleet.spread_ms else 1
        if (least_rps := fleet.devices / seconds) > needs.peak_rps:
            reason = f"the devices' first requests alone come at {PEAK.show(least_rps)} or more"
            yield f"keep the load under {PEAK.show(needs.peak_rps)}", reason
    if needs.p95_ms and fleet.capacity_rps:
        room = fleet.capacity_rps * (fleet.last_start_ms + needs.p95_ms + 1000) / 1000 + 1
        if room < _P95_SHARE * needs.success_rate * fleet.total_calls:
            serve = f"serve {percent(needs.success_rate)} of calls"
            reason = (
                f"in that time the server can answer only {room / fleet.total_calls:.0%} of them"
            )
            yield f"{serve} with a p95 of {rough_duration(needs.p95_ms)}", reason


def _shortest_waits_ms(fleet: Fleet, schedule: LinkSchedule) -> Iterator[float]:
    """For calls that stand evenly for the whole fleet."""
    usable_at_ms, next_ms = {}, math.inf
    for period in reversed(schedule.periods):
        if period.end_ms > period.start_ms and not _stops_every_call(period):
            next_ms = period.start_ms
        usable_at_ms[period.number] = next_ms
    offsets = max(1, _STARTS_SAMPLED // fleet.calls) if fleet.spread_ms else 1
    for offset in range(offsets):
        for call in range(fleet.calls):
            start_ms = fleet.spread_ms * (offset + 0.5) / offsets + call * fleet.every_ms
            yield max(0, usable_at_ms[schedule.at(start_ms).number] - start_ms)


def _stops_every_call(period: LinkPeriod) -> bool:
    """A failing DNS does not, since a connection that is open needs no look-up."""
    loses_all = period.fails_always_at("delivery") or period.fails_always_at("body")
    blocked = period.refusal and period.refusal.error != "dns"
    cut_off = period.offline or period.dead or blocked
    return bool(cut_off or loses_all or server_is_down(period))
