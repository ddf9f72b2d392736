"""Any figure plotted against one setting, to show where each policy breaks."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from retrylab.fleet.comparison.measures import SUCCESS
from retrylab.fleet.comparison.sweep import SweepComparison, sweep_batches, sweep_policies
from retrylab.fleet.comparison.sweep_fields import TITLES, Sweep
from retrylab.fleet.comparison.sweep_values import suggested_sweep
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.workers import Workers
from retrylab.formats.errors import InputError
from retrylab.gui.charts.marks import HorizontalLine, Line, PlotMark
from retrylab.gui.charts.plots import SHARE, Plot
from retrylab.gui.charts.series import LETTERS
from retrylab.gui.pages.compare.charts import PLOT_HEIGHT
from retrylab.gui.pages.simulation.jobs import Jobs
from retrylab.gui.widgets.basics import STRETCH, column, describe, label, restyle, row
from retrylab.gui.widgets.inputs import Choice, text_field
from retrylab.policy.model import Policy
from retrylab.reports.comparison_charts import Chart, sweep_chart
from retrylab.reports.comparison_wording import sweep_measures

MAX_CALLS = 10_000  # at each point; a larger fleet is scaled down
_DEBOUNCE_MS = 500
_PROMPT = "Choose a setting to vary, such as the retries or the server's capacity."
_X_MARGIN = 0.25


class SweepCard(QFrame):
    def __init__(self, workers: Workers) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.swept: SweepComparison | None = None
        self._subject: tuple[Sequence[Policy], Fleet] | None = None
        self._values_are_typed = self._was_stopped = False
        self._chart: Chart | None = None
        self.jobs = Jobs(self, workers)
        self._debounce = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self.measure = Choice([(SUCCESS, SUCCESS.title)])
        self.field = Choice([(None, "Choose a setting"), *TITLES.items()])
        self.values = text_field()
        self.note = label(_PROMPT, "muted", wrap=True)
        self.plot = Plot("Where does it break?")
        self._lay_out()
        self.plot.set_readout(self.readout)
        self.measure.edited.connect(self._draw)
        self.field.edited.connect(self._choose_field)
        self.values.edited.connect(self._take_typed_values)
        self._debounce.timeout.connect(self._start)
        self.jobs.progressed.connect(lambda done: self._say(f"Simulating, {done:.0%} done."))
        self.jobs.finished.connect(self._show_sweep)
        self.jobs.failed.connect(partial(self._say, role="error"))

    def follow(self, policies: Sequence[Policy], fleet: Fleet) -> None:
        if self._was_stopped or self._subject != (policies, fleet):
            self._subject = policies, fleet
            self._start()

    def stop(self) -> None:
        """The next `follow` starts it again, if it had not finished."""
        if self.jobs.running or self._debounce.isActive():
            self._debounce.stop()
            self.jobs.stop()
            self._was_stopped = True
            self._say("Stopped. Choose the setting again to go on.")

    def readout(self, x: float, _value: float) -> str:
        if self.swept is None or self._chart is None:
            return ""
        place = min(max(round(x), 0), len(self._chart.x_labels) - 1)
        named = zip(LETTERS, self.swept.names, self.swept.results, strict=False)
        lines = (
            f"{letter}  {name[:60]}: {self._chart.measure.text(by_value[place].figures)}"
            for letter, name, by_value in named
        )
        return "\n".join((f"{self.swept.sweep.title}: {self._chart.x_labels[place]}", *lines))

    def _lay_out(self) -> None:
        describe(self.measure, "Figure to plot")
        describe(self.field, "Setting to vary", "Each policy is simulated at each value of it.")
        describe(self.values, "Values of the setting", "Separate them with commas.")
        self.measure.setFixedWidth(190)
        self.field.setFixedWidth(160)
        self.values.hide()
        self.plot.hide()
        self.plot.setMinimumHeight(PLOT_HEIGHT)
        title = label("Where does it break?", "strong")
        choices = row(title, STRETCH, self.measure, label("against", "muted"), self.field)
        head = column(choices, self.values, self.note, gap=4, margin=(11, 0, 8, 0))
        self.setLayout(column(head, self.plot, gap=2, margin=(1, 8, 1, 8)))

    def _choose_field(self) -> None:
        self._values_are_typed = False
        self._start()

    def _take_typed_values(self) -> None:
        self._values_are_typed = True
        self.jobs.stop()
        self._debounce.start()

    def _start(self) -> None:
        self._debounce.stop()
        self.jobs.stop()
        self.swept, self._was_stopped, field = None, False, self.field.value()
        self.plot.show_marks()
        self.values.setVisible(field is not None)
        self.plot.setVisible(field is not None)
        if field is None or self._subject is None:
            self._say(_PROMPT)
            return
        policies, fleet = self._subject
        if not self._values_are_typed:
            self.values.show_value(suggested_sweep(field, fleet).typed_values)
        try:
            sweep = Sweep.of(field, self.values.value(), with_units=True)
            sweep_batches(policies, fleet, sweep)
        except InputError as error:
            self._say(f"The sweep {error.problems[0].cause}.", role="error")
            return
        self._say("Simulating.")
        self.jobs.start(partial(sweep_policies, policies, fleet, sweep, most_calls=MAX_CALLS))

    def _show_sweep(self, swept: SweepComparison) -> None:
        self.swept, chosen, measures = swept, self.measure.value(), sweep_measures(swept)
        self.measure.set_options((measure, measure.title) for measure in measures)
        self.measure.show_value(chosen if chosen in measures else SUCCESS)
        estimate = " Large fleets were scaled down, so these are estimates." * swept.is_estimate
        self._say(swept.verdict.text + estimate)
        self._draw()

    def _draw(self) -> None:
        if self.swept is None:
            return
        chart = self._chart = sweep_chart(self.swept, self.measure.value())
        marks: list[PlotMark] = [
            Line(*curve, place, chart.clearest_ms(place), dotted=True)
            for place, curve in enumerate(chart.curves)
            if curve.values
        ]
        if chart.capacity_rps:
            marks.insert(0, HorizontalLine(chart.capacity_rps, chart.capacity_label))
        self.plot.x_labels = chart.x_labels
        self.plot.y_text = SHARE if chart.of_shares else chart.tick_text
        self.plot.hint = "No policy has this figure at any of the values."
        x_span = (-_X_MARGIN, len(chart.x_labels) - 1 + _X_MARGIN)
        self.plot.show_marks(*marks, x=x_span, y=(-chart.top / 50, chart.top))

    def _say(self, text: str, role: str = "muted") -> None:
        self.plot.hint = ""
        self.note.setText(text)
        restyle(self.note, "role", role)
