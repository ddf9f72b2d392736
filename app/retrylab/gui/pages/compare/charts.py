"""A chart of a comparison in its card."""

from collections.abc import Sequence

from PySide6.QtWidgets import QFrame, QWidget

from retrylab.export.reports.comparison_charts import Chart
from retrylab.formats.units import rough_duration
from retrylab.gui.charts.marks import Mark
from retrylab.gui.charts.plots import COUNT, SHARE, Band, HorizontalLine, Line, Plot
from retrylab.gui.charts.series import LETTERS
from retrylab.gui.widgets.basics import column, label, row

PLOT_HEIGHT = 196


class ChartCard(QFrame):
    def __init__(
        self, title: str, caption: str, *controls: QWidget, of_shares: bool = True, lead: str = "At"
    ) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.chart: Chart | None = None
        self._names: Sequence[str] = ()
        self._lead = lead
        self.plot = Plot(title, y_text=SHARE if of_shares else COUNT)
        self.plot.setAccessibleDescription(f"{caption} Left and Right read out the values.")
        self.plot.setMinimumHeight(PLOT_HEIGHT)
        self.plot.set_readout(self.readout)
        titles = column(label(title, "strong"), label(caption, "muted", wrap=True), gap=1)
        head = row(titles, *controls, margin=(11, 0, 8, 0))
        head.setStretch(0, 1)
        self.body = row(self.plot, gap=0)
        self.body.setStretch(0, 1)
        layout = column(head, self.body, gap=2, margin=(1, 8, 1, 4))
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_chart(self, chart: Chart, names: Sequence[str]) -> None:
        self.chart, self._names = chart, names
        marks: list[Mark] = [Band(start, end, "Outage") for start, end in chart.bands]
        if chart.capacity_rps:
            marks.append(HorizontalLine(chart.capacity_rps, chart.capacity_label))
        if chart.ceiling:
            marks.append(Line(*chart.ceiling, colour="faint"))
        for place, curve in enumerate(chart.curves):
            marks.append(Line(*curve, place, chart.clearest_ms(place)))
        self.plot.show_marks(*marks, x=(0, chart.end_ms), y=(-chart.top / 100, chart.top))

    def readout(self, ms: float, _value: float) -> str:
        if (chart := self.chart) is None:
            return ""
        lines = (
            f"{letter}  {name[:60]}: {chart.text(curve.at(ms))}"
            for letter, name, curve in zip(LETTERS, self._names, chart.curves, strict=False)
        )
        return "\n".join((f"{self._lead} {rough_duration(ms)}", *lines))
