"""A team's own choice, told like a story: today's policy beside the one that is proposed."""

from functools import cached_property
from typing import NamedTuple

from retrylab.fleet.comparison.compare import Comparison
from retrylab.fleet.comparison.description import describe_policy
from retrylab.fleet.comparison.measures import ATTEMPTS, P95, PEAK, SUCCESS
from retrylab.fleet.comparison.verdict import Candidate, advantages_text
from retrylab.formats.errors import InputError
from retrylab.formats.names import one_line
from retrylab.formats.units import counted, rough_duration
from retrylab.presentation.big_numbers import BigNumber
from retrylab.presentation.crowd import CrowdView
from retrylab.presentation.event_index import EventIndex
from retrylab.presentation.playhead import SPEEDS
from retrylab.presentation.verdict import StoryFinding
from retrylab.record.model.entries import NetworkChange
from retrylab.record.model.run import Run
from retrylab.reports.comparison_wording import server_text

ROLES = ("Today", "Proposed")
_REPLAY_MS = 25_000  # about as long as a room will watch
_LONGEST_NAME = 60
_LONGEST_DESCRIPTION = 240
_MAX_COSTS_TOLD = 3


class DecisionSide(NamedTuple):
    title: str
    description: str
    finding: StoryFinding


class Decision:
    """Its lists hold today's policy, and then the proposed one."""

    def __init__(self, comparison: Comparison) -> None:
        """Today's policy is the first. The proposed one is the best of the others."""
        if len(comparison.results) < 2:
            raise InputError("needs two policies: today's first, and then the proposed one")
        self.comparison = comparison.among((0, proposed_place(comparison)))
        self.fleet = comparison.fleet
        self.names = [one_line(name, _LONGEST_NAME) for name in self.comparison.names]
        self.phones = [EventIndex(result.sample) for result in self.comparison.results]
        self.phone_end_ms = max(1.0, *(phone.run.end_ms for phone in self.phones))
        self.fleet_end_ms = self.comparison.end_ms

    @cached_property
    def crowds(self) -> list[CrowdView]:
        return [CrowdView(self.comparison, side) for side in range(len(ROLES))]

    @cached_property
    def network(self) -> Run:
        """The whole scenario. One phone's run holds it only while that phone has calls."""
        changes = [
            NetworkChange(period.start_ms, period.conditions, period.switching, period.step)
            for period in self.fleet.schedule().periods
        ]
        return Run().model_copy(update={"network": changes})

    @property
    def question(self) -> str:
        return f"{self.names[0]}, or {self.names[1]}?"

    @property
    def situation(self) -> str:
        fleet = self.fleet
        calls = counted(fleet.calls, "call")
        if fleet.calls > 1:
            calls += f", {rough_duration(fleet.every_ms)} apart" if fleet.every_ms else " at once"
        phones = "One phone makes" if fleet.devices == 1 else f"{fleet.devices:,} phones each make"
        sentences = [fleet.scenario.description[:_LONGEST_DESCRIPTION], f"{phones} {calls}."]
        if not sentences[0]:
            sentences[0] = f"The scenario is “{fleet.scenario.name[:_LONGEST_NAME]}”."
        if fleet.capacity_rps is not None:
            sentences.append(f"T{server_text(fleet)[1:]}.")
        return " ".join(sentences)

    @property
    def method(self) -> str:
        return f"A simulation. Both policies meet the same network, with seed {self.fleet.seed}."

    @property
    def sides(self) -> list[DecisionSide]:
        named = zip(ROLES, self.names, self.comparison.results, strict=True)
        return [
            DecisionSide(
                f"{role}: {name}",
                f"{describe_policy(result.policy)}.",
                StoryFinding(
                    BigNumber(SUCCESS.text(result.figures), "of calls succeed"),
                    f"Peak load {PEAK.text(result.figures)}, p95 {P95.text(result.figures)}, "
                    f"and {ATTEMPTS.text(result.figures)} attempts per call.",
                    1 - result.figures.success_rate.value,
                ),
            )
            for role, name, result in named
        ]

    @property
    def conclusion(self) -> str:
        verdict = self.comparison.verdict
        if verdict.winner is not None:
            return f"{('Keep', 'Switch to')[verdict.winner]} {self.names[verdict.winner]}."
        return "It is a trade-off." if verdict.is_trade_off else "Neither is clearly better."

    @property
    def cost(self) -> str:
        """What following the verdict gives up. With no winner, what each policy has for it."""
        pair = [
            Candidate(place, name, result.figures)
            for place, (name, result) in enumerate(
                zip(self.names, self.comparison.results, strict=True)
            )
        ]
        winner = self.comparison.verdict.winner
        offers = [
            f"{one.name} has {advantages_text(one, other, _MAX_COSTS_TOLD)}."
            for one, other in (pair, pair[::-1])
            if one.place != winner and one.advantages_over(other)
        ]
        if winner is None:
            return " ".join(offers)
        loser = pair[1 - winner]
        if loser.serves_more_than(pair[winner]):
            offers.insert(0, f"{loser.name} serves more calls.")
        return f"The cost: {' '.join(offers) or 'none that this simulation shows.'}"


def proposed_place(comparison: Comparison) -> int:
    if comparison.verdict.winner:
        return comparison.verdict.winner
    others = range(1, len(comparison.results))
    if (best := comparison.among(others).verdict.winner) is not None:
        return others[best]
    return max(others, key=lambda place: comparison.results[place].figures.success_rate.value)


def replay_speed(end_ms: float) -> float:
    return next((each for each in SPEEDS if each >= 1 and end_ms / each <= _REPLAY_MS), SPEEDS[-1])
