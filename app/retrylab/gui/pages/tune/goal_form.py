"""The form for a search: its scenarios, the user's needs, and what to minimise."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from retrylab.fleet.tuning.needs import Needs, success_rate_of
from retrylab.fleet.tuning.tuner import DEFAULT_TRIALS, TuningTask
from retrylab.formats.errors import InputError, Problem
from retrylab.gui.pages.simulation import fields
from retrylab.gui.pages.tune.scenarios import ScenarioList
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import column, label, show_text
from retrylab.gui.widgets.form import Form, FormRow
from retrylab.gui.widgets.inputs import Choice, Switch, duration_field, number_field
from retrylab.network.scenario import Load
from retrylab.policy.model import DEFAULT_PRESET, PRESETS, Policy
from retrylab.workbench.stored.compare_settings import CompareSettings
from retrylab.workbench.views import fleet_values

_LIVE = "live"
_GOALS = (("load", "Server load"), ("battery", "Battery use"), ("waiting", "Waiting"))
_FIRST_VALUES = {
    "success": 99,
    "p95": 20_000,
    "goal": "waiting",
    "base": PRESETS.by_key[DEFAULT_PRESET],
    "trials": DEFAULT_TRIALS,
}


class GoalForm(QWidget):
    edited = Signal()

    def __init__(self, workbench: QtWorkbench) -> None:
        super().__init__()
        self._workbench = workbench
        self.scenarios = ScenarioList(workbench)
        self.bases = Choice(
            [(_LIVE, "The Live form's"), *((each, each.name) for each in PRESETS.by_key.values())]
        )
        self.scenario_error = label(role="error", wrap=True)
        self.scenario_error.hide()
        self._forms = (_needs_form(), _fleet_form(), self._search_form())
        self.rows: dict[str, FormRow] = {}
        layout = column(
            column(label("Scenarios", "title"), self.scenarios, self.scenario_error, gap=5), gap=12
        )
        titles = ("What you need", "The fleet, from Compare", "The search")
        for title, form in zip(titles, self._forms, strict=True):
            layout.addLayout(column(label(title, "title"), form, gap=5))
            form.show_values(_FIRST_VALUES)
            form.edited.connect(self.edited)
            self.rows |= form.rows
        widest = max(each.label.sizeHint().width() for each in self.rows.values())
        for each in self.rows.values():
            each.label.setMinimumWidth(widest)
        self.setLayout(layout)
        self.scenarios.edited.connect(self.edited)

    def start_from(self, settings: CompareSettings, *, with_scenario: bool) -> None:
        """Calls that are as Compare's scenario suggests are left to each scenario here."""
        values = fleet_values.values_of(settings.fleet)
        if (
            Load(calls=max(1, values["calls"]), every_ms=values["every"])
            == settings.scenario.suggests
        ):
            values |= {"calls": None, "every": None}
        for form in self._forms:
            form.show_values(values)
        if with_scenario:
            self.scenarios.tick_only(settings.scenario)

    def task(self) -> TuningTask:
        """Shows what is wrong in place, and raises InputError with it."""
        values: dict[str, Any] = {}
        problems: list[Problem] = []
        for form in self._forms:
            read, unreadable = form.read()
            values |= read
            problems += unreadable
        fields.show_server_rows(self.rows, values)
        try:
            if problems:
                raise InputError.of(problems)
            task = self._brief_of(values)
        except InputError as error:
            self._show_problems(error.problems)
            raise InputError(fields.sentence(error.problems[0], self.rows)) from None
        self._show_problems([])
        return task

    def _brief_of(self, values: dict[str, Any]) -> TuningTask:
        success_rate = success_rate_of(values["success"])
        given = {key: values[key] for key in ("calls", "every") if values[key] is not None}
        fleets = []
        for scenario in self.scenarios.chosen():
            load = scenario.suggests or Load()
            suggested = {"calls": load.calls, "every": load.every_ms}
            fleets.append(fleet_values.fleet_of(scenario, values | suggested | given))
        peak_rps = values["capacity"] if values["peak"] is None else values["peak"]
        needs = Needs(success_rate, values["p95"], peak_rps, values["no_duplicates"])
        base = self._base(values["base"])
        return TuningTask(
            fleets, needs, values["goal"], base, values["trials"], values["seed"], scales_down=True
        )

    def _base(self, chosen: Policy | str) -> Policy:
        if isinstance(chosen, Policy):
            return chosen
        try:
            self._workbench.check_forms("policy")
        except InputError as error:
            cause = f"is half-typed in the Live form: {error.problems[0].cause}"
            raise InputError(cause, "base") from None
        return self._workbench.draft.policy

    def _show_problems(self, problems: list[Problem]) -> None:
        for form in self._forms:
            form.show_problems(problems)
        others = [fields.sentence(each, {}) for each in problems if each.field not in self.rows]
        show_text(self.scenario_error, " ".join(others))

    def _search_form(self) -> Form:
        form = Form()
        form.add("trials", "Trials", fields.whole_field(), "How many policies to try.")
        fields.add_seed(form)
        form.add(
            "base",
            "Policy to beat",
            self.bases,
            "The pick is shown beside it, and keeps its rules on what is safe to retry.",
        )
        return form


def _needs_form() -> Form:
    form = Form()
    form.add(
        "success",
        "Minimum success rate",
        number_field("%"),
        "At least this share of calls must succeed, in every scenario.",
    )
    form.add(
        "p95",
        "Maximum p95",
        duration_field(empty="No limit", positive=True),
        "95% of the calls that succeed must be answered within this time.",
    )
    form.add(
        "peak",
        "Maximum peak load",
        number_field("requests/s", empty="The capacity"),
        "In the server's busiest second. Left empty, it is the server's capacity, if it has one.",
    )
    form.add(
        "no_duplicates",
        "No duplicates",
        Switch(),
        "Allow no duplicate write without an idempotency key. It matters for POST and PATCH.",
    )
    form.add(
        "goal",
        "Then minimise",
        Choice(_GOALS),
        "Of the policies that meet the needs, the one with the least of this is picked.",
    )
    return form


def _fleet_form() -> Form:
    form = Form()
    fields.add_devices(form)
    suggested = "As suggested"
    form.add("calls", "Calls each", fields.whole_field(empty=suggested), fields.CALLS_HELP)
    form.add("every", "Interval", duration_field(empty=suggested), fields.INTERVAL_HELP)
    fields.add_spread_and_server(form)
    return form
