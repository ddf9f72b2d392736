"""What the Compare view asks for, and everything that it shows in answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from retrylab.fleet.comparison.compare import Comparison, first_run_share
from retrylab.fleet.comparison.preview import Preview, compare_in_stages
from retrylab.fleet.comparison.survival import CALLS, OutageKind, Survival, survival
from retrylab.fleet.runner import SimulationRunner
from retrylab.fleet.simulator.model import Fleet
from retrylab.policy.model import Policy
from retrylab.reports.comparison_charts import Chart, load_chart, served_chart

_SURVIVAL_CALLS = 8 * CALLS  # each is bisected in about eight runs
_CHART_POINTS = 20_000  # more than fit, so that zooming in shows detail


@dataclass(frozen=True)
class ComparisonQuery:
    policies: tuple[Policy, ...]
    fleet: Fleet
    outage_kind: OutageKind


@dataclass(frozen=True)
class ComparisonAnswer:
    question: ComparisonQuery
    comparison: Comparison
    survival: Survival | None  # None in a preview
    load: Chart
    served: Chart
    notice: str = ""  # why a preview is not yet the whole answer

    @classmethod
    def of(
        cls,
        question: ComparisonQuery,
        comparison: Comparison,
        curves: Survival | None = None,
        notice: str = "",
    ) -> Self:
        load, served = (chart(comparison, _CHART_POINTS) for chart in (load_chart, served_chart))
        return cls(question, comparison, curves, load, served, notice)


def answer_query(
    question: ComparisonQuery,
    earlier: ComparisonAnswer | None,
    show_preview: Callable[[ComparisonAnswer], object],
    runner: SimulationRunner,
) -> ComparisonAnswer:
    def show(preview: Preview) -> None:
        show_preview(ComparisonAnswer.of(question, preview.comparison, notice=preview.notice))

    policies, fleet = question.policies, question.fleet
    calls = fleet.total_calls / first_run_share(fleet)
    compared = calls / (calls + _SURVIVAL_CALLS)
    if earlier and (earlier.question.policies, earlier.question.fleet) == (policies, fleet):
        comparison, compared = earlier.comparison, 0
    else:
        comparison = compare_in_stages(policies, fleet, show, runner.part(0, compared))
    curves = survival(policies, fleet, runner.part(compared, 1), kind=question.outage_kind)
    return ComparisonAnswer.of(question, comparison, curves)
