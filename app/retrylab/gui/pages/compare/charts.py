"""A chart of a comparison in its card."""

from collections.abc import Sequence

from PySide6.QtWidgets import QFrame, QWidget

from retrylab.formats.units import rough_duration
from retrylab.gui.charts import zoom
from retrylab.gui.charts.marks import Band, HorizontalLine, Line, PlotMark
from retrylab.gui.charts.plots import COUNT, SHARE, AxisSpan
from retrylab.gui.charts.series import LETTERS
from retrylab.gui.widgets.basics import STRETCH, Grow, button, column, label, row
from retrylab.reports.comparison_charts import Chart

PLOT_HEIGHT = 196
_MIN_SHARE_SPAN = 0.002


class ChartCard(QFrame):
    def __init__(
        self, title: str, caption: str, *controls: QWidget, of_shares: bool = True, lead: str = "At"
    ) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.chart: Chart | None = None
        self._names: Sequence[str] = ()
        self._lead = lead
        self.plot = zoom.ZoomingPlot(title, y_text=SHARE if of_shares else COUNT)
        self.plot.setAccessibleDescription(
            f"{caption} Left and Right read out the values. {zoom.HELP}"
        )
        self.plot.setMinimumHeight(PLOT_HEIGHT)
        self.plot.set_readout(self.readout)
        self.plot.span_asked.connect(self.show_span)
        self.zoom_hint = label("Ctrl+wheel zooms", "small")
        self.show_all = button("Show all", self._show_all, "link", zoom.HELP)
        self.show_all.hide()
        name = row(label(title, "strong"), STRETCH, self.zoom_hint, self.show_all)
        self.show_all.setFixedHeight(self.zoom_hint.sizeHint().height() + 4)
        head = row(Grow(column(name, label(caption, "muted", wrap=True), gap=1)), *controls)
        head.setContentsMargins(11, 0, 8, 0)
        self.body = row(Grow(self.plot), gap=0)
        self.setLayout(column(head, Grow(self.body), gap=2, margin=(1, 8, 1, 4)))

    def show_chart(self, chart: Chart, names: Sequence[str]) -> None:
        self.chart, self._names = chart, names
        self.plot.whole = (0, chart.end_ms)
        self.show_span(0, chart.end_ms)

    def show_span(self, start_ms: float, end_ms: float) -> None:
        if self.chart is None:
            return
        zoomed = end_ms - start_ms < 0.999 * self.chart.end_ms
        part = self.chart.within(start_ms, end_ms)
        marks: list[PlotMark] = [Band(start, end, "Outage") for start, end in self.chart.bands]
        if part.capacity_rps:
            marks.append(HorizontalLine(part.capacity_rps, part.capacity_label))
        if part.ceiling:
            marks.append(Line(*part.ceiling, colour="faint"))
        for place, curve in enumerate(part.curves):
            marks.append(Line(*curve, place, part.clearest_ms(place)))
        y_span = _span_of(part) if zoomed and part.of_shares else (-part.top / 100, part.top)
        self.plot.show_marks(*marks, x=(start_ms, end_ms), y=y_span)
        self.show_all.setVisible(zoomed)
        self.zoom_hint.setVisible(not zoomed)

    def readout(self, ms: float, _value: float) -> str:
        if (chart := self.chart) is None:
            return ""
        lines = (
            f"{letter}  {name[:60]}: {chart.text(curve.at(ms))}"
            for letter, name, curve in zip(LETTERS, self._names, chart.curves, strict=False)
        )
        return "\n".join((f"{self._lead} {rough_duration(ms)}", *lines))

    def _show_all(self) -> None:
        if self.plot.whole:
            self.plot.setFocus()
            self.plot.span_asked.emit(*self.plot.whole)


def _span_of(chart: Chart) -> AxisSpan:
    values = [value for curve in chart.curves for value in curve.values]
    height = max(max(values) - min(values), _MIN_SHARE_SPAN)
    return max(min(values) - height / 10, -height / 100), max(values) + height / 8
