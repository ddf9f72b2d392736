"""One device's timeline for each policy, all on the same stretch of time."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QFrame

from retrylab.fleet.comparison.compare import Comparison
from retrylab.gui.pages.compare.measures_table import named
from retrylab.gui.pages.simulation.grid import Grid
from retrylab.gui.timeline.legend import Legend
from retrylab.gui.timeline.view import Timeline
from retrylab.gui.widgets.basics import Grow, column, framed, label, row
from retrylab.reports.comparison_wording import DEVICE_CAPTION, DEVICE_TITLE, sample_text
from retrylab.workbench.views.viewport import NOW_AT, Viewport

_LANES_PX, _ROW_PX = 78, 14
_MIN_ROWS, _MAX_ROWS = 3, 24


class _Timeline(Timeline):
    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() == Qt.KeyboardModifier.NoModifier:
            event.ignore()  # the page scrolls
        else:
            super().wheelEvent(event)


class DevicesCard(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.timelines: list[Timeline] = []
        self.grid = Grid("Timelines")
        titles = column(label(DEVICE_TITLE, "strong"), label(DEVICE_CAPTION, "muted"), gap=1)
        head = row(titles, Legend(), gap=40, margin=(11, 0, 8, 0))
        self.setLayout(column(head, self.grid, gap=4, margin=(1, 8, 1, 4)))

    def show_comparison(self, comparison: Comparison) -> None:
        runs = [result.sample for result in comparison.results]
        span_ms = max(max(run.end_ms for run in runs), 100) / NOW_AT
        self.timelines, blocks = [], []
        for place, (name, run) in enumerate(zip(comparison.names, runs, strict=True)):
            timeline = _Timeline()
            timeline.setAccessibleName(f"Timeline of {name}")
            rows = min(max(len(run.calls), _MIN_ROWS), _MAX_ROWS)
            timeline.setFixedHeight(_LANES_PX + _ROW_PX * rows)
            timeline.viewport = Viewport(span_ms=span_ms, mode="free")
            timeline.show_run(run)
            timeline.moved.connect(partial(self._line_up_with, place))
            self.timelines.append(timeline)
            outcome = label(sample_text(run), "muted")
            head = row(Grow(named(place, name, "strong")), outcome, margin=(11, 4, 14, 0))
            blocks.append([framed(column(head, timeline, gap=2), "")])
        self.grid.show_rows(blocks)

    def _line_up_with(self, place: int) -> None:
        moved = self.timelines[place]
        for timeline in self.timelines:
            if timeline is not moved:
                view = timeline.viewport
                view.start_ms, view.span_ms = moved.viewport.start_ms, moved.viewport.span_ms
                view.mode = "free"
                timeline.update()
