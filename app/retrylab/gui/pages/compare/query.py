"""What the Compare view asks for, and everything that it shows in answer. No Qt here."""

from dataclasses import dataclass

from retrylab.export.reports.comparison_charts import Chart, load_chart, served_chart
from retrylab.fleet.comparison.compare import Comparison, compare
from retrylab.fleet.comparison.survival import CALLS, OutageKind, Survival, survival
from retrylab.fleet.runner import Runner
from retrylab.fleet.simulator.model import Fleet
from retrylab.policy.model import Policy

_SURVIVAL_CALLS = 8 * CALLS  # each is bisected in about eight runs


@dataclass(frozen=True)
class ComparisonQuery:
    policies: tuple[Policy, ...]
    fleet: Fleet
    outage_kind: OutageKind


@dataclass(frozen=True)
class ComparisonAnswer:
    question: ComparisonQuery
    comparison: Comparison
    survival: Survival
    load: Chart
    served: Chart


def study(
    question: ComparisonQuery, earlier: ComparisonAnswer | None, runner: Runner
) -> ComparisonAnswer:
    policies, fleet = question.policies, question.fleet
    compared = fleet.total_calls / (fleet.total_calls + _SURVIVAL_CALLS)
    if earlier and (earlier.question.policies, earlier.question.fleet) == (policies, fleet):
        comparison, compared = earlier.comparison, 0
    else:
        comparison = compare(policies, fleet, runner.part(0, compared))
    curves = survival(policies, fleet, runner.part(compared, 1), kind=question.outage_kind)
    return ComparisonAnswer(
        question, comparison, curves, load_chart(comparison), served_chart(comparison)
    )
