"""The Tune view. A search takes a while, so it starts only when it is asked for."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QElapsedTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit

from retrylab.fleet.tuning.duration import about, expected_seconds, remaining_seconds
from retrylab.fleet.tuning.tuner import Tuning, TuningTask, tune
from retrylab.formats.errors import InputError
from retrylab.formats.units import counted
from retrylab.gui.pages.simulation.jobs import Jobs
from retrylab.gui.pages.simulation.status import JobStatus, SimulationPage
from retrylab.gui.pages.tune.goal_form import GoalForm
from retrylab.gui.pages.tune.outcome import TuningResults
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import STRETCH, button, column
from retrylab.gui.widgets.toast import notify
from retrylab.policy.model import Policy
from retrylab.workbench.stored.compare_settings import CompareSettingsStore

_MAX_NAMED = 3
_STALE = " The faded results are from earlier settings."


class TunePage(SimulationPage):
    def __init__(self, workbench: QtWorkbench, store: CompareSettingsStore) -> None:
        super().__init__()
        self.tuning: Tuning | None = None
        self._workbench = workbench
        self._store = store
        self._started_from = store.settings
        self._clock = QElapsedTimer()
        self._searching: TuningTask | None = None
        self._loaded: Policy | None = None
        self.jobs = Jobs(self)
        self.form = GoalForm(workbench)
        self.form.start_from(store.settings, with_scenario=store.is_chosen)
        self.search_button = button("Search", self.search, "primary")
        self.stop_button = button("Stop", self.stop, help_text="Stop the search (Esc)")
        self.status = JobStatus(self.stop_button, self.search_button)
        self.outcome = TuningResults()
        self.lay_out(column(self.form, STRETCH), self.status, self.outcome)
        self.form.edited.connect(self._review)
        for field in self.form.findChildren(QLineEdit):
            field.returnPressed.connect(self.search)
        self.jobs.progressed.connect(self._show_progress)
        self.jobs.finished.connect(self._show_tuning)
        self.jobs.failed.connect(lambda cause: self._review(f"Not searched: {cause}", "danger"))
        self.outcome.load_asked.connect(self._load)
        workbench.changed.connect(self._follow_workbench)

    def search(self) -> None:
        if self.search_button.isEnabled() and not self.jobs.running:
            task = self._searching = self.form.task()
            self.jobs.start(partial(tune, task))
            self._clock.start()
            self.status.begin("")
            self._show_progress(0)
            self._review()

    def stop(self) -> None:
        if self.jobs.running:
            self.jobs.stop()
            self._review("Stopped.", "warning")

    def shut_down(self) -> None:
        self.jobs.shut_down()

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._follow_compare()
            self.form.scenarios.refresh()
            self._review()

    def _follow_compare(self) -> None:
        """What was typed here stays until Compare's fleet or scenario changes."""
        before, now = self._started_from, self._store.settings
        if (now.fleet, now.scenario) != (before.fleet, before.scenario) and not self.jobs.running:
            self._started_from = now
            self.form.start_from(now, with_scenario=True)

    def _show_progress(self, done: float) -> None:
        if task := self._searching:
            expected_s = expected_seconds(task, self.jobs.workers.cores)
            left = about(remaining_seconds(expected_s, self._clock.elapsed() / 1000, done))
            self.status.message.setText(f"Searching: {_brief_text(task)}. It has {left} to go.")
            self.status.show_progress(done)

    def _readiness(self, task: TuningTask) -> tuple[str, str]:
        if reasons := task.unmeetable():
            return f"{reasons[0]} A search would find only the nearest.", "warning"
        duration = about(expected_seconds(task, self.jobs.workers.cores))
        return f"Ready to search: {_brief_text(task)}. It will take {duration}.", "card"

    def _follow_workbench(self, names: set[str], _origin: object) -> None:
        if self.isVisible() and names & {"policy", "scenario"}:
            self.form.scenarios.refresh()
            self._review()

    def _review(self, news: str = "", role: str = "card") -> None:
        """Brings the status, the buttons and the overlay in line with the form."""
        try:
            task = self.form.task()
        except InputError as error:
            task, news, role = None, f"Cannot search: {error}", "danger"
        if self.jobs.running and task != self._searching:
            self.jobs.stop()
            if task:
                news, role = "Stopped, as the settings changed.", "warning"
        current = task is not None and self._answers(task)
        stale = self.tuning is not None and not current
        if not self.jobs.running:
            if task and not news:
                searched = f"Searched: {_brief_text(task)}", role
                news, role = searched if current else self._readiness(task)
            self.status.say(news.removesuffix(".") + "." + (_STALE if stale else ""), role)
        self._show_buttons(can_search=task is not None)
        self.overlay.setVisible(stale)
        self.outcome.allow_loading(current)

    def _show_buttons(self, *, can_search: bool) -> None:
        shown, hidden = self.search_button, self.stop_button
        if self.jobs.running:
            shown, hidden = hidden, shown
        self.search_button.setEnabled(can_search)
        shown.show()
        if hidden.hasFocus():
            shown.setFocus()
        hidden.hide()

    def _answers(self, task: TuningTask) -> bool:
        """Loading the pick changes the Live form's policy, which must not spoil the result."""
        if self.tuning is None:
            return False
        searched = self.tuning.task
        return task == searched or (
            task.base == self._loaded and replace(task, base=searched.base) == searched
        )

    def _show_tuning(self, tuning: Tuning) -> None:
        self.tuning, self._loaded = tuning, None
        self.outcome.show_tuning(tuning)
        self._review()

    def _load(self, policy: Policy) -> None:
        self._loaded = policy
        self._workbench.edit(policy=policy)
        notify(self, "The tuned policy is in the form. Undo brings the last one back.")
        self.show_live.emit()


def _brief_text(task: TuningTask) -> str:
    names = [fleet.scenario.name[:60] for fleet in task.fleets]
    where = ", ".join(names) if len(names) <= _MAX_NAMED else counted(len(names), "scenario")
    devices = counted(task.fleets[0].devices, "device")
    return f"{task.trials:,} policies on {devices}, in {where}"
