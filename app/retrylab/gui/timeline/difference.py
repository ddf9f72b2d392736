"""Two runs, one above the other on one time axis, beside the figures that changed."""

from functools import partial

from PySide6.QtWidgets import QDialog, QGridLayout, QLabel, QLayout, QWidget

from retrylab.analysis.difference import TREND_TEXTS, RunDifference
from retrylab.analysis.naming import rows_are_named, run_set_up, run_title
from retrylab.gui.timeline.legend import Legend
from retrylab.gui.timeline.view import Timeline
from retrylab.gui.widgets.basics import (
    STRETCH,
    Grow,
    ShrinkingLabel,
    button,
    column,
    framed,
    label,
    row,
    scrolling,
)
from retrylab.gui.widgets.dialogs import export
from retrylab.gui.widgets.tasks import spawn
from retrylab.reports.difference import NamedRun, save_difference_html
from retrylab.workbench.views.viewport import MIN_SPAN_MS, NOW_AT, Viewport

MAX_REQUESTS_LISTED = 20
_TREND_ROLES = {"better": "met", "worse": "missed"}


class DifferenceDialog(QDialog):
    def __init__(
        self, parent: QWidget, before: NamedRun, after: NamedRun, difference: RunDifference
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Before and after")
        self.resize(parent.window().size() * 0.94)
        self._sides = before, after
        self.timelines = Timeline("This run has no calls."), Timeline("This run has no calls.")
        cards = []
        for heading, (name, run), timeline, other in zip(
            ("Before", "After"), self._sides, self.timelines, self.timelines[::-1], strict=True
        ):
            timeline.setAccessibleName(f"Timeline, {heading.lower()}")
            timeline.show_run(run)
            timeline.moved.connect(partial(self._keep_in_step, timeline, other))
            set_up = ShrinkingLabel(f"{run_title(run)[:200]} · {run_set_up(run)}", "muted")
            head = row(
                label(f"{heading}: {name[:60]}", "strong"), Grow(set_up), margin=(12, 6, 12, 0)
            )
            card = column(head, Grow(timeline), gap=2, margin=(1, 0, 1, 4))
            cards.append(framed(card))
        self.fit_all()
        self.changes = scrolling(_changes(difference))
        self.changes.setFixedWidth(390)
        body = row(self.changes, Grow(column(*cards)), gap=14)
        export = button("Export HTML…", lambda: spawn(self, self._export()))
        fit = button("Fit all", self.fit_all, "link", "Show the whole of both runs (Home)")
        foot = row(Legend(), fit, export, button("Close", self.reject, "primary"))
        foot.insertSpacing(0, 416)
        self.setLayout(column(body, foot, margin=14))

    def fit_all(self) -> None:
        runs = [side.run for side in self._sides]
        span_ms = max(MIN_SPAN_MS, *(run.calls_end_ms() / NOW_AT for run in runs))
        named = any(map(rows_are_named, runs))
        for timeline in self.timelines:
            timeline.viewport = Viewport(0, span_ms, mode="free", thin_rows=True, named_rows=named)
            timeline.update()

    def _keep_in_step(self, moved: Timeline, other: Timeline) -> None:
        if moved.viewport.mode != "free":
            self.fit_all()
        other.viewport.start_ms = moved.viewport.start_ms
        other.viewport.span_ms = moved.viewport.span_ms
        other.update()

    async def _export(self) -> None:
        write = partial(save_difference_html, *self._sides)
        await export(self, "Export the comparison", "before-after.html", "HTML report", write)


def _changes(difference: RunDifference) -> QLayout:
    table = QGridLayout()
    table.setSpacing(8)
    table.setColumnStretch(0, 1)
    for place, title in enumerate(("Before", "After") if difference.changed else (), 1):
        table.addWidget(label(title, "muted"), 0, place)
    for line, figure in enumerate(difference.changed, 1):
        role = _TREND_ROLES.get(figure.trend, "")
        cells = label(figure.label, wrap=True), *map(label, figure.texts)
        for place, cell in enumerate((*cells, label(TREND_TEXTS[figure.trend] * bool(role), role))):
            table.addWidget(cell, line, place)
    texts: list[QLabel] = []
    if not difference.changed:
        texts.append(label("No figure changed by more than noise."))
    texts += (label(caveat, "muted", wrap=True) for caveat in difference.caveats)
    if difference.requests:
        texts.append(label("Requests that changed", "title"))
    for request in difference.requests[:MAX_REQUESTS_LISTED]:
        texts.append(ShrinkingLabel(request.name[:200], "strong"))
        texts.append(label("Before: {}\nAfter: {}".format(*request.texts), "muted"))
    return column(label("What changed", "title"), table, *texts, STRETCH, margin=(0, 0, 8, 0))
