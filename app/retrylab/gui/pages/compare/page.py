"""The Compare view. Its results follow its forms, and are faded whenever they lag behind."""

from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent

from retrylab.fleet.comparison.compare import Comparison
from retrylab.fleet.comparison.survival import outage_kind_of
from retrylab.formats.errors import InputError
from retrylab.gui.pages.compare.editing import PolicyEditing
from retrylab.gui.pages.compare.exports import ExportButton
from retrylab.gui.pages.compare.fleet_form import FleetForm
from retrylab.gui.pages.compare.policy_list import ComparedPolicy, PolicyList
from retrylab.gui.pages.compare.results import ComparisonResults
from retrylab.gui.pages.compare.sweep_card import SweepCard
from retrylab.gui.pages.simulation.jobs import Jobs
from retrylab.gui.pages.simulation.status import JobStatus, SimulationPage
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import STRETCH, button, column, label
from retrylab.gui.widgets.toast import notify
from retrylab.policy.model import Policy
from retrylab.presentation.compare_query import ComparisonAnswer, ComparisonQuery, answer_query
from retrylab.reports.comparison_wording import situation_text
from retrylab.workbench.stored.compare_settings import CompareSettings, CompareSettingsStore

DEBOUNCE_MS = 350
_PRESENT_HELP = "Show policy A, as today's, against the best of the others, on the full screen (F5)"


class ComparePage(SimulationPage):
    present_asked = Signal(Comparison)

    def __init__(self, workbench: QtWorkbench, store: CompareSettingsStore) -> None:
        super().__init__()
        self.answer: ComparisonAnswer | None = None
        self.shown: ComparisonAnswer | None = None  # the answer, or a preview of the next one
        self.editing: PolicyEditing | None = None
        self._workbench = workbench
        self._store = store
        self._asked: ComparisonQuery | None = None
        self.jobs = Jobs(self)
        self._debounce = QTimer(self, singleShot=True, interval=DEBOUNCE_MS)
        self.policy_list = PolicyList(workbench, store.settings.policies)
        self.situation = FleetForm(workbench, store.settings)
        self.stop_button = button("Stop", self.stop, help_text="Stop simulating (Esc)")
        self.again = button("Run again", self._ask_again)
        self.export = ExportButton()
        self.present_button = button("Present this", self.present, help_text=_PRESENT_HELP)
        self.status = JobStatus(self.stop_button, self.again, self.present_button, self.export)
        self.sweep = SweepCard(self.jobs.workers)
        self.results = ComparisonResults(self.sweep)
        self._remembered: CompareSettings | None = None
        situation = column(label("What they go through", "title"), self.situation)
        self.lay_out(
            column(self.policy_list, situation, STRETCH, gap=14), self.status, self.results
        )
        self._follow_scenario()
        self._connect()

    @property
    def is_current(self) -> bool:
        """Whether the results are those of what the forms hold."""
        return self.answer is not None and self.answer.question == self._asked

    def present(self) -> None:
        if self.answer and self.is_current:
            self.present_asked.emit(self.answer.comparison)
        else:
            notify(self, "The comparison can be presented once its results are complete.")

    def stop(self) -> None:
        self.sweep.stop()
        if self.jobs.running or self._debounce.isActive():
            self._give_up("Stopped.", "warning")

    def shut_down(self) -> None:
        self._debounce.stop()
        self.sweep.stop()
        self.jobs.shut_down()

    def showEvent(self, event: QShowEvent) -> None:
        """Changes made in other views wait until now, so as not to slow a live run."""
        if not event.spontaneous():
            self.policy_list.refresh()
            self.situation.refresh_scenarios()
            self._ask(delay_ms=0)
            if problem := self._store.problem:
                self._store.problem = ""
                notify(self, problem)

    def _connect(self) -> None:
        self._debounce.timeout.connect(self._start)
        self.jobs.progressed.connect(self.status.show_progress)
        self.jobs.previewed.connect(self._show)
        self.results.fix_asked.connect(self.policy_list.add_variant)
        self.jobs.finished.connect(self._show_answer)
        self.jobs.failed.connect(lambda cause: self._give_up(f"Not compared: {cause}", "danger"))
        self.policy_list.changed.connect(self._ask)
        self.policy_list.edit_asked.connect(self._edit)
        self.situation.scenario_chosen.connect(self._follow_scenario)
        self.situation.edited.connect(self._ask)
        self.results.outage_kind.edited.connect(self._ask)
        self._workbench.changed.connect(self._follow_workbench)

    def _follow_scenario(self) -> None:
        self.results.outage_kind.show_value(outage_kind_of(self.situation.scenario))

    def _follow_workbench(self, names: set[str], _origin: object) -> None:
        if self.isVisible() and names & {"policy", "scenario"}:
            self.policy_list.refresh()
            self.situation.refresh_scenarios()
            if self.editing and self.editing.slot.own is None:
                self.editing.editor.show_policy(self.editing.slot.policy)
            self._ask()

    def _question(self) -> ComparisonQuery:
        """Every form is read, so that each shows its own problem."""
        try:
            policies = self.policy_list.policies()
        finally:
            fleet = self.situation.fleet()
        if self.editing:
            self.editing.check()
        for policy in policies:
            fleet.check_fits(policy)
        return ComparisonQuery(policies, fleet, self.results.outage_kind.value())

    def _ask(self, *, delay_ms: int = DEBOUNCE_MS) -> None:
        try:
            question = self._question()
        except InputError as error:
            self._asked = None
            self._give_up(f"Not compared: {error}", "danger")
            return
        self._remember()
        if question == self._asked:
            return
        self._asked = question
        self._call_off()
        if self.answer and self.is_current:
            self._show_answer(self.answer)
        else:
            self.sweep.stop()
            self.status.begin(f"Simulating {situation_text(question.fleet)}")
            self._debounce.start(delay_ms)
        self._show_state()

    def _remember(self) -> None:
        """What the forms opened with is not written, so that an untouched window writes nothing."""
        settings = CompareSettings(
            scenario=self.situation.scenario,
            fleet=self.situation.settings(),
            policies=tuple(slot.own for slot in self.policy_list.slots),
        )
        before, self._remembered = self._remembered, settings
        if before is not None and settings != before:
            try:
                self._store.remember(settings)
            except InputError as error:
                notify(self, f"Compare's settings will not come back at the next start. {error}")

    def _ask_again(self) -> None:
        self._asked = None
        self._ask(delay_ms=0)

    def _start(self) -> None:
        assert self._asked
        self.jobs.start_with_previews(partial(answer_query, self._asked, self.answer))

    def _call_off(self) -> None:
        self._debounce.stop()
        self.jobs.stop()

    def _give_up(self, reason: str, role: str) -> None:
        self._call_off()
        stale = " The faded results are from earlier settings." if self._is_stale() else ""
        self.status.say(reason.removesuffix(".") + "." + stale, role)
        self._show_state()

    def _show_answer(self, finished: ComparisonAnswer) -> None:
        self.answer = finished
        self.status.say(situation_text(finished.question.fleet))
        self._show(finished)
        self.sweep.follow(finished.question.policies, finished.question.fleet)

    def _show(self, answer: ComparisonAnswer) -> None:
        if answer is not self.shown:
            self.shown = answer
            self.results.show_answer(answer)
        self._show_state()

    def _is_stale(self) -> bool:
        return self.shown is not None and self.shown.question != self._asked

    def _show_state(self) -> None:
        busy = self.jobs.running or self._debounce.isActive()
        self.stop_button.setVisible(busy)
        self.again.setVisible(not busy and not self.is_current and self._asked is not None)
        self.overlay.setVisible(self._is_stale())
        self.present_button.setEnabled(self.is_current)
        self.results.try_fix.setEnabled(self.is_current)
        self.export.offer(self.answer if self.is_current else None)

    def _edit(self, slot: ComparedPolicy) -> None:
        self.editing = PolicyEditing(slot, self.situation.form.rows["method"].input.value())
        self.editing.typed.connect(self._ask)
        self.editing.done.connect(self._stop_editing)
        self.editing.sent_to_live.connect(self._send_to_live)
        self.columns.insertWidget(0, self.editing)
        self.sidebar.hide()
        self.editing.show()
        self.editing.back.setFocus()

    def _stop_editing(self) -> None:
        assert self.editing
        editing, self.editing = self.editing, None
        editing.hide()
        editing.deleteLater()
        self.sidebar.show()
        editing.slot.edit.setFocus()
        self._ask()

    def _send_to_live(self, policy: Policy) -> None:
        self._workbench.edit(policy=policy)
        notify(self, f"{policy.name} is now in the Live form. Undo brings the last one back.")
        self.show_live.emit()
