"""The form for what the policies go through."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from retrylab.fleet.simulator.model import Fleet
from retrylab.formats.errors import InputError
from retrylab.gui.pages.simulation import fields
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import column, describe, label, paragraph, show_text
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import Choice, duration_field
from retrylab.network.scenario import Scenario
from retrylab.workbench.stored.compare_settings import CompareSettings, FleetSettings
from retrylab.workbench.views import fleet_values

NO_FAULTS = Scenario(name="No faults", description="A perfect network: only capacity matters.")
_LONGEST_DESCRIPTION = 240


class FleetForm(QWidget):
    edited = Signal()
    scenario_chosen = Signal()

    def __init__(self, workbench: QtWorkbench, settings: CompareSettings) -> None:
        super().__init__()
        self._workbench = workbench
        self.scenarios = Choice()
        self.description = paragraph(role="muted")
        self.error = label(role="error", wrap=True)
        describe(self.scenarios, "Scenario", "What the network and the server do.")
        form = self.form = Form()
        fields.add_devices(form)
        form.add("calls", "Calls each", fields.whole_field(), fields.CALLS_HELP)
        form.add("every", "Interval", duration_field(), fields.INTERVAL_HELP)
        fields.add_spread_and_server(form)
        fields.add_seed(form)
        self.setLayout(column(self.scenarios, self.description, form, self.error, gap=5))
        self.error.hide()
        form.show_values(fleet_values.values_of(settings.fleet))
        self._offered = fleet_values.scenarios_on_offer(workbench)
        self._offer(fleet_values.title_among(self._offered, settings.scenario))
        form.edited.connect(self.edited)
        self.scenarios.edited.connect(self._choose_scenario)

    @property
    def scenario(self) -> Scenario:
        return self._offered[self.scenarios.value()]

    def refresh_scenarios(self) -> None:
        self._offer(self.scenarios.value())

    def fleet(self) -> Fleet:
        """Shows what is wrong in place, and raises InputError with it."""
        values, problems = self.form.read()
        self.error.hide()
        fields.show_server_rows(self.form.rows, values)
        try:
            if problems:
                raise InputError.of(problems)
            fleet = fleet_values.fleet_of(self.scenario, values)
        except InputError as error:
            self.form.show_problems(error.problems)
            text = fields.sentence(error.problems[0], self.form.rows)
            self.error.setText(text)
            self.error.setVisible(error.problems[0].field not in self.form.rows)
            raise InputError(text) from None
        self.form.show_problems([])
        return fleet

    def settings(self) -> FleetSettings:
        """Only for when `fleet` has just succeeded."""
        return fleet_values.settings_of(self.form.read()[0])

    def _offer(self, chosen: str) -> None:
        """The chosen scenario stays on offer, even if its file has gone."""
        offered = fleet_values.scenarios_on_offer(self._workbench)
        offered.setdefault(NO_FAULTS.name, NO_FAULTS)
        if chosen not in offered:
            offered[chosen] = self._offered[chosen]
        self._offered = offered
        self.scenarios.set_options((title, title) for title in offered)
        self.scenarios.show_value(chosen)
        self._describe()

    def _choose_scenario(self) -> None:
        self._describe()
        self._take_suggested_calls()
        self.scenario_chosen.emit()
        self.edited.emit()

    def _describe(self) -> None:
        show_text(self.description, self.scenario.description[:_LONGEST_DESCRIPTION])

    def _take_suggested_calls(self) -> None:
        """A spread of one interval makes a steady load, and stays so unless the user changed it."""
        if load := self.scenario.suggests:
            values, _ = self.form.read()
            if values.get("spread") == values.get("every"):
                self.form.show_values({"spread": load.every_ms})
            self.form.show_values({"calls": load.calls, "every": load.every_ms})
