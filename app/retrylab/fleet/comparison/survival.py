"""The chance that a call survives an outage, against the outage's length."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal

from retrylab.fleet.runner import Progress, SimulationRunner
from retrylab.fleet.simulator.context import SimulationContext
from retrylab.fleet.simulator.device import VirtualDevice
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.schedule import LinkSchedule
from retrylab.network.conditions import InjectedAnswer
from retrylab.network.faults.action import GivenAnswer
from retrylab.network.scenario import Scenario, Step
from retrylab.policy.envelope import longest_call_ms
from retrylab.policy.model import Policy

OutageKind = Literal["signal", "dead", "server", "dns"]
OUTAGE_TITLES: dict[OutageKind, str] = {
    "signal": "No signal",
    "dead": "Dead zone",
    "server": "Server down",
    "dns": "DNS fails",
}
POINTS = 241
CALLS = 400
_ROUND_LENGTHS_S = (6, 12, 24, 36, 48, 72, 120, 240, 360, 600)


@dataclass(frozen=True)
class Survival:
    kind: OutageKind
    lengths_ms: list[float]
    chances: list[list[float]]  # for each policy, at each length

    def longest_survived_ms(self, place: int, chance: float = 0.95) -> float | None:
        """The longest outage plotted that a policy's calls survive with at least this chance."""
        pairs = zip(self.lengths_ms, self.chances[place], strict=True)
        return max((length for length, each in pairs if each >= chance), default=None)


def survival(
    policies: Sequence[Policy],
    fleet: Fleet,
    runner: SimulationRunner | None = None,
    *,
    kind: OutageKind | None = None,
    longest_ms: float | None = None,
) -> Survival:
    """For a call that is made as the outage begins, on a device that has made no other.

    The fleet gives the request, the seed, the starting network and, by default, the kind of outage.
    """
    kind = kind or outage_kind_of(fleet.scenario)
    runner = runner or SimulationRunner()
    lengths_ms = _lengths_ms(longest_ms or _far_enough_ms(policies))
    tasks = [partial(_chances, policy, fleet, kind, lengths_ms) for policy in policies]
    chances = runner.map(tasks)
    return Survival(kind, lengths_ms, chances)


def outage_kind_of(scenario: Scenario) -> OutageKind:
    """The kind of the scenario's first outage, or else a lost signal."""
    for period in LinkSchedule(scenario).periods:
        if period.offline:
            return "signal"
        if period.dead:
            return "dead"
        if period.conditions.dns == "fail":
            return "dns"
        if period.server_error:
            return "server"
    return "signal"


def _far_enough_ms(policies: Sequence[Policy]) -> float:
    longest_s = max(longest_call_ms(policy, with_retry_after=False) for policy in policies) / 1000
    return 1000 * next((s for s in _ROUND_LENGTHS_S if s > longest_s), _ROUND_LENGTHS_S[-1])


def _lengths_ms(longest_ms: float) -> list[float]:
    return [longest_ms * point / (POINTS - 1) for point in range(POINTS)]


def _chances(
    policy: Policy, fleet: Fleet, kind: OutageKind, lengths_ms: list[float], report: Progress
) -> list[float]:
    """A call that survives an outage survives a shorter one, so each call's limit is bisected."""
    during, after = _outage(kind, fleet.scenario)
    alone = replace(fleet.without_capacity(), devices=CALLS, calls=1, spread_ms=0)

    @cache
    def world(point: int) -> SimulationContext:
        steps = (Step(**during), Step(at_ms=lengths_ms[point], **after))
        return SimulationContext(policy, replace(alone, scenario=Scenario(steps=steps)))

    survivors = [0] * len(lengths_ms)
    for number in range(CALLS):
        if number % 20 == 0:
            report(number / CALLS)
        survived, failed = -1, len(lengths_ms)
        while failed - survived > 1:
            point = (survived + failed) // 2
            device = VirtualDevice(world(point), number)
            device.run()
            survived, failed = (point, failed) if device.succeeded else (survived, point)
        for point in range(failed):
            survivors[point] += 1
    return [count / CALLS for count in survivors]


def _outage(kind: OutageKind, scenario: Scenario) -> tuple[dict[str, Any], dict[str, Any]]:
    """The changes that begin it and end it. A server is down as it is in the scenario."""
    periods = LinkSchedule(scenario).periods
    start = {"network": periods[0].conditions.network}
    if kind == "server":
        given = next((each.server_error for each in periods if each.server_error), GivenAnswer(503))
        down = InjectedAnswer.model_construct(
            status=given.status, headers=dict(given.headers), body=given.body.decode()
        )
        return {**start, "server": down}, {"server": None}
    if kind == "dns":
        return {**start, "dns": "fail"}, {"dns": "ok"}
    return {**start, "signal": "lost" if kind == "signal" else "dead"}, {"signal": "ok"}
