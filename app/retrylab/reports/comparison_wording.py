"""The words around a comparison, which the window, the report and the command line share."""

import re

from retrylab.fleet.comparison.compare import Comparison
from retrylab.fleet.comparison.measures import (
    DUPLICATES,
    KEYED_DUPLICATES,
    MEASURES,
    STALENESS,
    WORST_STALENESS,
    Cell,
    Measure,
    MeasureRow,
)
from retrylab.fleet.comparison.survival import Survival
from retrylab.fleet.comparison.sweep import SweepComparison
from retrylab.fleet.simulator.figures import Figures
from retrylab.fleet.simulator.model import Fleet
from retrylab.formats.units import counted, exact_duration, rough_duration
from retrylab.record.model.run import Run

BEST_MARK = "✓"
BEST_MEANING = (
    "Clearly the best. For times and costs, only the policies that serve the most calls compete."
)
OVER_CAPACITY = "over capacity"
TABLE_NOTE = f"{BEST_MARK} {BEST_MEANING} Small figures are 95% confidence intervals."
SURVIVAL_LEAD = "19 calls in 20 survive"
DEVICE_TITLE = "What one user sees"
DEVICE_CAPTION = "The first device of the fleet, under each policy."
_SAME_UNIT = re.compile(r"([\d.,]+)([^\d.,]*) to ([\d.,]+\2)")


def situation_text(fleet: Fleet) -> str:
    return f"{fleet_text(fleet)}; seed {fleet.seed}"


def fleet_text(fleet: Fleet) -> str:
    text = f"{fleet.scenario.name}: {counted(fleet.devices, 'device')} × "
    text += counted(fleet.calls, f"{fleet.exchange.method} call")
    if fleet.calls > 1:
        text += f", {exact_duration(fleet.every_ms)} apart" if fleet.every_ms else " at once"
    if fleet.spread_ms:
        text += f", starting within {exact_duration(fleet.spread_ms)}"
    return text if fleet.capacity_rps is None else f"{text}; {server_text(fleet)}"


def server_text(fleet: Fleet) -> str:
    capacity = f"{fleet.capacity_rps:,.10g}/s"
    if fleet.queue_ms is None:
        text = f"the server {fleet.overload}s past {capacity}"
    else:
        text = f"the server takes {capacity} and queues {exact_duration(fleet.queue_ms)} of work"
    if fleet.shed_retry_after_s is not None:
        text += f", with Retry-After: {fleet.shed_retry_after_s}"
    if fleet.warm_up_ms:
        text += f", and warms up for {exact_duration(fleet.warm_up_ms)}"
    return text


def sweep_text(swept: SweepComparison) -> str:
    return f"Varying {swept.sweep.field}. Otherwise, {situation_text(swept.fleet)}"


def shown_rows(comparison: Comparison) -> list[MeasureRow]:
    figures = [result.figures for result in comparison.results]
    return [row for row in comparison.rows if applies(row.measure, comparison.fleet, figures)]


def sweep_measures(swept: SweepComparison) -> list[Measure]:
    figures = [result.figures for by_value in swept.results for result in by_value]
    return [measure for measure in MEASURES if applies(measure, swept.fleet, figures)]


def applies(measure: Measure, fleet: Fleet, all_figures: list[Figures]) -> bool:
    """A figure that this kind of request cannot have is left out."""
    if measure is KEYED_DUPLICATES:
        return any(figures.keyed_duplicates.value for figures in all_figures)
    if measure is DUPLICATES:
        return fleet.exchange.writes
    return fleet.polls or measure not in (STALENESS, WORST_STALENESS)


def short_interval(cell: Cell) -> str:
    """With the unit written once, where both ends have the same one."""
    same = _SAME_UNIT.fullmatch(cell.interval)
    return f"{same[1]}–{same[3]}" if same else cell.interval.replace(" to ", "–")


def survived_text(survival: Survival, place: int) -> str:
    """Follows SURVIVAL_LEAD."""
    longest_ms = survival.longest_survived_ms(place)
    if not longest_ms:
        return "no outage"
    if longest_ms == survival.lengths_ms[-1]:
        return f"{rough_duration(longest_ms)} or more"
    return f"up to {rough_duration(longest_ms)}"


def sample_text(run: Run) -> str:
    counts = run.metrics
    attempts = counted(counts.attempts, "attempt")
    return f"{counts.succeeded:,} of {counted(counts.calls, 'call')} succeeded, in {attempts}"
