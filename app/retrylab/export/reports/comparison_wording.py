"""The words around a comparison, which the window, the report and the command line share."""

import re

from retrylab.fleet.comparison.compare import Comparison
from retrylab.fleet.comparison.measures import KEYED_DUPLICATES, Cell, MeasureRow
from retrylab.fleet.comparison.survival import Survival
from retrylab.fleet.simulator.model import Fleet
from retrylab.formats.units import counted, exact_duration, rough_duration
from retrylab.record.model.run import Run

BEST_MARK = "✓"
BEST_MEANING = "The best, beyond chance. For times and costs, of those that serve the most calls."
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
    if fleet.capacity_rps is not None:
        text += f"; the server {fleet.overload}s past {fleet.capacity_rps:,.10g}/s"
    return text


def shown_rows(comparison: Comparison) -> list[MeasureRow]:
    """Repeats with a key are left out when there are none."""
    return [
        row
        for row in comparison.rows
        if row.measure is not KEYED_DUPLICATES
        or any(cell.estimate and cell.estimate.value for cell in row.cells)
    ]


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
