"""A run's figures beyond the headline ones, with its waits and durations as histograms."""

import asyncio
from functools import partial

from PySide6.QtWidgets import QWidget

from retrylab.analysis.statistics import ENERGY_LABEL, Distribution, Statistics
from retrylab.formats.units import counted, rough_duration, rough_size
from retrylab.gui.charts.marks import Bars, VerticalLine
from retrylab.gui.charts.plots import Plot
from retrylab.gui.widgets.basics import STRETCH, Grow, ShrinkingLabel, column, label, row, scrolling
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.record.model.run import Run
from retrylab.workbench.views.focus import Focus

REFRESH_EVERY_S = 0.5


class Histogram(QWidget):
    def __init__(self, title: str, hint: str) -> None:
        super().__init__()
        self._title = title
        self.heading = ShrinkingLabel(title, "muted")
        self.plot = Plot(title, hint=hint)
        self.plot.setMinimumHeight(50)
        self.setLayout(column(self.heading, self.plot, gap=0))

    def show_distribution(self, spread: Distribution | None) -> None:
        if spread is None:
            self.heading.setText(self._title)
            self.plot.show_marks()
            return
        percentiles = {"p50": spread.p50_ms, "p95": spread.p95_ms, "p99": spread.p99_ms}
        told = ", ".join(f"{name} {rough_duration(ms)}" for name, ms in percentiles.items())
        self.heading.setText(f"{self._title}: {told}")
        # Percentiles that fall together share a line.
        names_by_bin: dict[int, list[str]] = {}
        for name, ms in percentiles.items():
            names_by_bin.setdefault(round(6 * ms / spread.bins[-1].end_ms), []).append(name)
        rules = [
            VerticalLine(percentiles[name], ", ".join(names) if name == names[0] else "")
            for names in names_by_bin.values()
            for name in names
        ]
        edges = [*(each.start_ms for each in spread.bins), spread.bins[-1].end_ms]
        self.plot.show_marks(Bars(edges, [each.size for each in spread.bins]), *rules)


class MetricsTab(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._run = Run()
        self._shown: object = None
        self._refreshing: asyncio.Task[object] | None = None
        self.figures = label(role="muted", wrap=True)
        self.waits = Histogram("Waits", "No call has waited to retry.")
        self.durations = Histogram("Call durations", "No call has ended.")
        text = scrolling(column(self.figures, STRETCH))
        text.setFixedWidth(290)
        self.setLayout(row(text, Grow(self.waits), Grow(self.durations), margin=(12, 4, 4, 0)))

    def show_focus(self, focus: Focus) -> None:
        self._run = focus.run
        if self._state() != self._shown and (not self._refreshing or self._refreshing.done()):
            self._refreshing = spawn(self, self._refresh())

    def _state(self) -> object:
        return id(self._run), self._run.metrics.attempts, self._run.metrics.ended

    async def _refresh(self) -> None:
        while self._state() != self._shown:
            self._shown = self._state()
            statistics = await in_thread(partial(Statistics.of, self._run.snapshot()))
            self.figures.setText(figures_text(statistics))
            self.waits.show_distribution(statistics.waits)
            self.durations.show_distribution(statistics.durations)
            await asyncio.sleep(REFRESH_EVERY_S)


def figures_text(statistics: Statistics) -> str:
    lines = [f"{statistics.retries_per_call:.2f} retries per call"]
    if (share := statistics.success_after_retry) is not None:
        lines.append(
            f"{share:.0%} of {counted(statistics.retried_calls, 'retried call')} succeeded"
        )
    lines.append(f"{rough_size(statistics.bytes_up)} up, {rough_size(statistics.bytes_down)} down")
    lines.append(f"{statistics.energy_joules:,.1f} J of {ENERGY_LABEL}")
    lines += [
        f"{cause.attempts:,} × {cause.title}"
        + (f" ({cause.injected:,} injected)" if cause.injected else "")
        for cause in statistics.failures
    ]
    return "\n".join(lines)
