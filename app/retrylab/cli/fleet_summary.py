"""A comparison or a tuning for a reader at a terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from retrylab.cli.terminal import plain
from retrylab.fleet.comparison.compare import Comparison
from retrylab.fleet.comparison.description import describe_policy
from retrylab.fleet.comparison.libraries import library_of
from retrylab.fleet.comparison.measures import (
    ATTEMPTS,
    DUPLICATES,
    P95,
    PEAK,
    STALENESS,
    SUCCESS,
    Cell,
    percent,
)
from retrylab.fleet.comparison.sweep import SweepComparison
from retrylab.fleet.tuning.needs import GOAL_TITLES, cost_text
from retrylab.fleet.tuning.tuner import Tuning
from retrylab.formats.units import counted
from retrylab.reports.comparison_wording import (
    BEST_MEANING,
    OVER_CAPACITY,
    fleet_text,
    shown_rows,
    situation_text,
    sweep_measures,
    sweep_text,
)

MAX_FRONT_TOLD = 8
_SWEEP_COLUMNS = (SUCCESS, P95, ATTEMPTS, PEAK, STALENESS, DUPLICATES)


def print_comparison(comparison: Comparison) -> None:
    console = _console()
    console.print(plain(situation_text(comparison.fleet), "bold"))
    table = _table(["", *comparison.names])
    for row in shown_rows(comparison):
        table.add_row(row.measure.title, *map(_cell, row.cells))
    console.print(table)
    legend = "Ranges are 95% confidence intervals."
    if any(cell.best for row in comparison.rows for cell in row.cells):
        legend += f"\n* {BEST_MEANING}"
    console.print(legend, style="dim")
    console.print()
    console.print(plain(comparison.verdict.text))
    for name, result in zip(comparison.names, comparison.results, strict=True):
        if library := library_of(result.policy):
            notes = " ".join(library.differences)
            console.print(plain(f"{name} differs from the real library. {notes}", "dim"))


def print_sweep(swept: SweepComparison) -> None:
    console, sweep = _console(), swept.sweep
    console.print(plain(sweep_text(swept), "bold"))
    measures = [each for each in sweep_measures(swept) if each in _SWEEP_COLUMNS]
    table = _table(["Policy", sweep.title, *(measure.title for measure in measures)])
    table.pad_edge = table.show_edge = False  # so that it fits 80 columns
    for name, by_value in zip(swept.names, swept.results, strict=True):
        for value, result in zip(sweep.values, by_value, strict=True):
            figures = (measure.text(result.figures) for measure in measures)
            table.add_row(plain(name), sweep.value_text(value), *figures)
    console.print()
    console.print(table)
    console.print()
    console.print(plain(swept.verdict.text))


def print_tuning(tuning: Tuning) -> None:
    console, task = _console(), tuning.task
    for fleet in task.fleets:
        console.print(plain(fleet_text(fleet)))
    console.print(f"{counted(len(tuning.trials), 'trial')}, seed {task.seed}")
    table = _table(["Success", GOAL_TITLES[task.goal], "Needs", "On the trade-off front"])
    for trial in tuning.front[-MAX_FRONT_TOLD:]:
        met = "met" if trial.meets_needs else "missed"
        cost = cost_text(task.goal, trial.cost)
        table.add_row(percent(trial.success_rate), cost, met, describe_policy(trial.policy))
    console.print(table)
    console.print(describe_policy(tuning.policy), style="bold")
    console.print(plain(tuning.summary, "" if tuning.meets_needs else "yellow"))


def _console() -> Console:
    return Console(highlight=False)


def _table(titles: Sequence[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for title in titles:
        table.add_column(plain(title), overflow="fold")
    return table


def _cell(cell: Cell) -> Text:
    text = Text(f"{cell.text} *", "bold green") if cell.best else Text(cell.text)
    if cell.over_capacity:
        text = Text(f"{cell.text}, {OVER_CAPACITY}", "yellow")
    return text + Text(f"\n{cell.interval}", "not bold dim") if cell.interval else text
