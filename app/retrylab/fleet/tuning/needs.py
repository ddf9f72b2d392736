"""What the user needs of a policy, and how a trial measures up."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from retrylab.analysis.energy import rough_energy
from retrylab.fleet.comparison.measures import DUPLICATES, P95, PEAK, percent
from retrylab.fleet.simulator.estimate import Estimate
from retrylab.fleet.simulator.figures import Figures
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.tuning.idle_parts import PolicyPart
from retrylab.formats.errors import InputError
from retrylab.formats.model import DAY_MS
from retrylab.formats.units import rough_duration
from retrylab.policy.model import Policy

Goal = Literal["load", "battery", "waiting"]
GOAL_TITLES: dict[Goal, str] = {
    "load": "Requests per call",
    "battery": "Radio energy per call",
    "waiting": "Time to an answer, p95",
}
_P95_ROOM = 1.03


def cost_text(goal: Goal, cost: float) -> str:
    if goal == "load":
        return f"{cost:.2f}"
    return rough_energy(cost) if goal == "battery" else rough_duration(cost)


def success_rate_of(typed_percent: float) -> float:
    if 0 < typed_percent <= 1:
        meant = f"{typed_percent * 100:g}"
        raise InputError(f"is in percent; for {meant}%, write {meant}", "success")
    return typed_percent / 100


class Miss(NamedTuple):
    size: float  # comparable between needs: a success rate one point short is 0.1
    text: str


@dataclass(frozen=True)
class Needs:
    """Each must hold in every scenario. None is no need."""

    success_rate: float = 0.99
    p95_ms: float | None = None
    peak_rps: float | None = None
    no_duplicates: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.success_rate <= 1:
            got = f"{self.success_rate * 100:g}"
            raise InputError(f"must be above 0% and at most 100% (got {got}%)", "success")
        if self.p95_ms is not None and not 0 < self.p95_ms <= DAY_MS:
            raise InputError(f"must be above 0 and at most 24 h (got {self.p95_ms:g} ms)", "p95")
        if self.peak_rps is not None and not 0 < self.peak_rps < math.inf:
            raise InputError(f"must be a number above 0 (got {self.peak_rps:g})", "peak")

    def misses(self, figures: Figures) -> Iterator[Miss]:
        if (success := figures.success_rate.value) < self.success_rate - 1e-12:
            text = f"{percent(success)} of calls succeed, not {percent(self.success_rate)}"
            yield Miss(10 * (self.success_rate - success), text)
        for measure, most, name in ((P95, self.p95_ms, "p95"), (PEAK, self.peak_rps, "peak load")):
            if most and (found := measure.of(figures)) and found.value > most:
                text = f"{name} is {measure.show(found.value)}, over {measure.show(most)}"
                yield Miss(math.log(found.value / most), text)
        if self.no_duplicates and (duplicates := figures.duplicate_writes.value):
            text = f"{DUPLICATES.show(duplicates)} writes may be duplicated"
            yield Miss(0.1 * math.log1p(duplicates), text)

    def risk(self, figures: Figures) -> float:
        """How far they would be missed with a little less luck. 0 if there is room to spare."""
        success, p95, peak = figures.success_rate, figures.p95_ms, figures.peak_rps
        unlucky = replace(
            figures,
            success_rate=Estimate.exactly(
                1 if success.value == 1 else _halfway(success, success.low)
            ),
            p95_ms=p95 and Estimate.exactly(min(p95.high, p95.value * _P95_ROOM)),
            peak_rps=Estimate.exactly(_halfway(peak, peak.high)),
        )
        return sum(miss.size for miss in self.misses(unlucky))


def _halfway(estimate: Estimate, end: float) -> float:
    return (estimate.value + end) / 2


class Score(NamedTuple):
    """Of one policy in one scenario."""

    figures: Figures
    requests_per_call: float
    acted: frozenset[PolicyPart]

    def cost(self, goal: Goal, policy: Policy) -> float:
        if goal == "load":
            return self.requests_per_call
        if goal == "battery":
            return self.figures.joules_per_call.value
        never = Estimate.exactly(policy.timeouts.total_ms or DAY_MS)
        return (self.figures.p95_ms or never).value


@dataclass(frozen=True)
class Trial:
    """One policy in every scenario."""

    policy: Policy
    figures: list[Figures]  # for each scenario; over several seeds, those that did worst
    success_rate: float  # in the scenario where it is lowest
    cost: float  # the goal's figure, averaged over the scenarios
    shortfall: float  # 0 if every need is met
    risk: float  # 0 if every need is met with room to spare
    misses: list[str]
    acted: frozenset[PolicyPart]  # in any scenario, on any seed

    @property
    def meets_needs(self) -> bool:
        return not self.misses

    @property
    def rank(self) -> tuple[float, ...]:
        """Lower is better. The cheapest policy would otherwise be one that met a need by luck."""
        return self.shortfall, self.risk, self.cost, -self.success_rate


def judge(
    policy: Policy, fleets: Sequence[Fleet], scores: list[list[Score]], needs: Needs, goal: Goal
) -> Trial:
    """`scores` has, for each fleet, one score for each seed. A need must hold on every seed."""

    def badness(score: Score) -> tuple[float, float]:
        shortfall = sum(miss.size for miss in needs.misses(score.figures))
        return shortfall, -score.figures.success_rate.value

    worst = [max(by_seed, key=badness).figures for by_seed in scores]
    misses = [
        (fleet.scenario.name, miss)
        for fleet, figures in zip(fleets, worst, strict=True)
        for miss in needs.misses(figures)
    ]
    costs = [score.cost(goal, policy) for by_seed in scores for score in by_seed]
    return Trial(
        policy=policy,
        figures=worst,
        success_rate=min(figures.success_rate.value for figures in worst),
        cost=math.fsum(costs) / len(costs),
        shortfall=math.fsum(miss.size for _, miss in misses),
        risk=math.fsum(map(needs.risk, worst)),
        misses=[f"{name}: {miss.text}" for name, miss in misses],
        acted=frozenset(part for by_seed in scores for score in by_seed for part in score.acted),
    )
