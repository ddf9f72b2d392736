"""Policies side by side, on the same scenario and seed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from retrylab.fleet.comparison.cautions import cautions
from retrylab.fleet.comparison.measures import MeasureRow, rows_of
from retrylab.fleet.comparison.repeats import most_repeated_calls, with_repeats
from retrylab.fleet.comparison.storms import RetryStorm, retry_storms
from retrylab.fleet.comparison.verdict import Verdict, verdict_on
from retrylab.fleet.runner import SimulationRunner
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.result import SimulationResult
from retrylab.fleet.simulator.schedule import Outage
from retrylab.fleet.simulator.simulation import simulate
from retrylab.policy.model import Policy

_REPEATS_SHARE = 0.9  # of the work that follows the run itself


@dataclass(frozen=True)
class Comparison:
    fleet: Fleet
    names: list[str]  # the policies', told apart where they are the same
    results: list[SimulationResult]
    storms: list[RetryStorm | None]  # for each policy
    outages: list[Outage]  # to shade; none ends later than `end_ms`
    end_ms: float
    rows: list[MeasureRow]
    verdict: Verdict

    @classmethod
    def of(
        cls,
        fleet: Fleet,
        results: list[SimulationResult],
        storms: list[RetryStorm | None] | None = None,
        names: list[str] | None = None,
    ) -> Self:
        names = names or distinct_names([result.policy for result in results])
        storms = storms or [None] * len(results)
        figures = [result.figures for result in results]
        end_ms = max(result.end_ms for result in results)
        outages = [
            Outage(outage.start_ms, min(outage.end_ms, end_ms))
            for outage in fleet.schedule().outages()
            if outage.start_ms < end_ms
        ]
        verdict = verdict_on(names, figures, fleet)
        found = tuple(cautions(names, results, storms, fleet, verdict.winner))
        rows = rows_of(figures, fleet.capacity_rps)
        verdict = replace(verdict, cautions=found)
        return cls(fleet, names, results, storms, outages, end_ms, rows, verdict)

    def among(self, places: Sequence[int]) -> Self:
        """The same runs, judged as if only these policies had been compared."""
        return self.of(
            self.fleet,
            [self.results[place] for place in places],
            [self.storms[place] for place in places],
            [self.names[place] for place in places],
        )


def compare(
    policies: Sequence[Policy], fleet: Fleet, runner: SimulationRunner | None = None
) -> Comparison:
    """Raises InputError past a limit."""
    runner, share = runner or SimulationRunner(), first_run_share(fleet)
    return judged(simulate(policies, fleet, runner.part(0, share)), fleet, runner.part(share, 1))


def first_run_share(fleet: Fleet) -> float:
    """The share of a comparison's work that comes before `judged`."""
    return fleet.total_calls / (fleet.total_calls + most_repeated_calls(fleet))


def judged(results: list[SimulationResult], fleet: Fleet, runner: SimulationRunner) -> Comparison:
    """Makes the further runs that a verdict on these results needs."""
    results = with_repeats(results, fleet, runner.part(0, _REPEATS_SHARE))
    storms = retry_storms(results, fleet, runner.part(_REPEATS_SHARE, 1))
    return Comparison.of(fleet, results, storms)


def distinct_names(policies: Sequence[Policy]) -> list[str]:
    names = [policy.name.strip() or "Untitled" for policy in policies]
    counts = Counter(names)
    return [
        f"{name} ({place})" if counts[name] > 1 else name for place, name in enumerate(names, 1)
    ]
