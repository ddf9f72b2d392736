"""The table of figures: a row for each policy, and a column for each measure."""

from PySide6.QtWidgets import QFrame, QWidget

from retrylab.fleet.comparison.compare import Comparison
from retrylab.fleet.comparison.measures import STALENESS, Cell, Measure, MeasureRow
from retrylab.gui.charts.series import Swatch
from retrylab.gui.pages.simulation.grid import Grid, figure, heading
from retrylab.gui.widgets.basics import Grow, ShrinkingLabel, column, framed, label, row, tooltip
from retrylab.reports.comparison_wording import (
    BEST_MARK,
    OVER_CAPACITY,
    TABLE_NOTE,
    short_interval,
    shown_rows,
)


class FiguresCard(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.grid = Grid("Figures")
        self.more = Grid("More figures")
        note = label(TABLE_NOTE, "muted", wrap=True)
        self.setLayout(column(self.grid, self.more, note, gap=8, margin=(12, 8, 8, 8)))

    def show_comparison(self, comparison: Comparison) -> None:
        rows = shown_rows(comparison)
        # With staleness as well, one table would be wider than the window.
        split = [each.measure for each in rows].index(STALENESS) if comparison.fleet.polls else None
        self.grid.show_rows(_lines(comparison, rows[:split]))
        self.more.show_rows(_lines(comparison, rows[split:]) if split else [])
        self.more.setVisible(bool(split))


def _lines(comparison: Comparison, rows: list[MeasureRow]) -> list[list[QWidget]]:
    lines = [[label(), *(heading(each.measure.title, each.measure.meaning) for each in rows)]]
    for place, name in enumerate(comparison.names):
        cells = (_figure(name, each.measure, each.cells[place]) for each in rows)
        role = "strong" if place == comparison.verdict.winner else ""
        lines.append([named(place, name, role, least_width=150), *cells])
    return lines


def named(place: int, name: str, role: str = "", *, least_width: int = 0) -> QWidget:
    text = ShrinkingLabel(" ".join(name.split()), role)
    line = row(Swatch(place), Grow(text), gap=6)
    widget = framed(line, "")
    widget.setMinimumWidth(least_width)
    widget.setToolTip(tooltip(name))
    return widget


def _figure(name: str, measure: Measure, cell: Cell) -> QWidget:
    spoken = f"{name}. {measure.title}: {cell.text}"
    if cell.interval:
        spoken += f" (95% interval: {cell.interval})"
    if cell.over_capacity:
        return figure(cell.text, OVER_CAPACITY, f"{spoken}, {OVER_CAPACITY}", "missed")
    if cell.best:
        return figure(f"{cell.text} {BEST_MARK}", short_interval(cell), f"{spoken}, best", "best")
    return figure(cell.text, short_interval(cell), spoken)
