"""What the user chooses before an audit."""

from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from retrylab.audit.probes.plan import MIN_PATIENCE_MS, AuditSettings
from retrylab.formats.errors import InputError, Problem
from retrylab.gui.editors.policy.picker import saved_policy_options
from retrylab.gui.pages.your_app.command_field import command_field
from retrylab.gui.pages.your_app.demo import runnable
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import column, describe, label
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import Choice, duration_field
from retrylab.policy.model import PRESETS, Policy
from retrylab.runner.programs import find_program

_LIVE = "live"


class AuditChoices(NamedTuple):
    command: list[str]
    settings: AuditSettings


class AuditSetupForm(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.command = command_field(
            "None: you repeat the action by hand",
            "A program that makes the app do this call once. RetryLab runs it for each probe.",
        )
        self.problem = label(role="error", wrap=True)
        self.times = Form()
        self.times.add(
            "patience",
            "Patience",
            duration_field(positive=True),
            "How long a request is left with no answer. Make it longer than the app's timeout.",
        )
        self.times.add(
            "settle",
            "Settle time",
            duration_field(),
            "A probe lasts until nothing has come for this long. Raise it if the app waits long "
            "before a retry, or if the command only pokes an app that runs elsewhere.",
        )
        self.times.show_values({"patience": AuditSettings.patience_ms, "settle": 0})
        title = label("Command that makes the call (optional)", "muted")
        self.setLayout(column(title, self.command, self.problem, self.times, gap=4))
        self.problem.hide()

    def read(self) -> AuditChoices | None:
        """None while a field has a problem, which shows under it."""
        times, problems = self.times.read()
        if not problems and (times["patience"] or 0) < MIN_PATIENCE_MS:
            problems = [Problem("patience", f"must be at least {MIN_PATIENCE_MS} ms")]
        self.times.show_problems(problems)
        try:
            command, cause = runnable(self.command.value()), ""
            if command:
                find_program(command)
        except InputError as error:
            command, cause = [], f"The command {error.problems[0].cause}."
        self.problem.setText(cause)
        self.problem.setVisible(bool(cause))
        if problems or cause:
            return None
        settings = AuditSettings(
            patience_ms=times["patience"], settle_ms=times["settle"] or 0, by_hand=not command
        )
        return AuditChoices(command, settings)


class ExpectedPolicyChoice(QWidget):
    edited = Signal()

    def __init__(self, live: QtWorkbench) -> None:
        super().__init__()
        self._live = live
        self.choice = Choice()
        describe(self.choice, "Expected policy", "The policy that the app is meant to follow.")
        self.choice.edited.connect(self.edited)
        self.setLayout(column(label("Compare it with", "muted"), self.choice, gap=4))
        self._policies: list[Policy] = []
        self._list_policies()

    def value(self) -> Policy | None:
        chosen = self.choice.value()
        if chosen == _LIVE:
            return self._live.draft.policy
        return None if chosen is None else self._policies[chosen]

    def showEvent(self, _event: QShowEvent) -> None:
        self._list_policies()

    def _list_policies(self) -> None:
        """Policies may have been saved since it was last in view."""
        chosen = self.choice.currentText()
        options = [*((p, p.name) for p in PRESETS.by_key.values()), *saved_policy_options()]
        self._policies = [policy for policy, _ in options]
        titles = enumerate(title for _, title in options)
        self.choice.set_options([(None, "No policy"), (_LIVE, "The Live form's policy"), *titles])
        self.choice.setCurrentIndex(max(0, self.choice.findText(chosen)))
