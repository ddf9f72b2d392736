"""The Audit panel: setting an audit up, following it, and using its result."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal, SignalInstance
from PySide6.QtWidgets import QProgressBar, QWidget

from retrylab.audit.auditor import AuditProgress
from retrylab.audit.probes.clean_call import aim_at_recorded
from retrylab.audit.result import AuditResult
from retrylab.audit.wording.phrases import probe_title
from retrylab.formats.errors import InputError
from retrylab.gui.pages.run_view import RunView
from retrylab.gui.pages.your_app.audit.job import AuditJob
from retrylab.gui.pages.your_app.audit.result_view import AuditResultView
from retrylab.gui.pages.your_app.audit.setup_form import AuditSetupForm, ExpectedPolicyChoice
from retrylab.gui.pages.your_app.proxy_session import ProxySession
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import (
    STRETCH,
    ShrinkingLabel,
    button,
    column,
    framed,
    label,
    row,
    scrolling,
)
from retrylab.gui.widgets.dialogs import choose_one, file_to_save
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.gui.widgets.toast import notify
from retrylab.network.faults.aim import Aim
from retrylab.reports.audit import save_audit_html

_ABOUT = (
    "An audit fails one call in many ways, to find the retry policy that the app really has. "
    "Each write reaches your server only once."
)


class AuditPanel(QWidget):
    about_to_start = Signal()
    policy_for_live = Signal(object)
    policy_for_compare = Signal(object)

    def __init__(self, session: ProxySession, view: RunView, live: QtWorkbench) -> None:
        super().__init__()
        self.job: AuditJob | None = None
        self.result: AuditResult | None = None
        self._session = session
        self._view = view
        self._by_hand = self._on_timeline = False
        self.form, self.expected = AuditSetupForm(), ExpectedPolicyChoice(live)
        self.problem = label(role="error", wrap=True)
        self.results = AuditResultView()
        self._name = ShrinkingLabel(role="strong")
        self._setup, self._progress = self._setup_box(), self._progress_box()
        self._actions = self._actions_box()
        self._about = label(_ABOUT, "muted", wrap=True)
        parts = self._about, self._name, self._progress, self._actions, self.expected, self._setup
        body = column(*parts, self.problem, self.results, STRETCH, margin=(11, 8, 11, 10))
        self.setLayout(row(scrolling(body)))
        self.expected.edited.connect(self._show_result)
        self.results.call_wanted.connect(self._reveal)
        view.timeline.selected.connect(self._show_state)
        session.state_changed.connect(self._show_state)
        session.ending_run.connect(self.stop)
        session.clearing.connect(self._forget_run)
        self._show_state()

    def start(self) -> None:
        if self._session.server and not self.job:
            spawn(self, self._audit())

    def stop(self) -> None:
        self._tell_job(AuditJob.stop)

    def _tell_job(self, order: Callable[[AuditJob], None]) -> None:
        if self.job:
            order(self.job)

    def _setup_box(self) -> QWidget:
        self.start_button = button("Audit this call", self.start, "primary")
        self._hint = label(role="muted", wrap=True)
        return framed(column(self.form, self.start_button, self._hint), "")

    def _progress_box(self) -> QWidget:
        self.asked, self._probe = label(role="title", wrap=True), label(role="muted", wrap=True)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Progress")
        self._skip = button(
            "Skip", partial(self._tell_job, AuditJob.skip), "", "Leave this probe out."
        )
        self._go_on = button("Go on", self._resume, "primary", "Run the rest of the probes.")
        self._nothing_sent = button(
            "The app sent nothing",
            partial(self._tell_job, AuditJob.report_nothing_sent),
            "link",
            "Press this if the app refused the action, as it does when its breaker is open.",
        )
        stop = button("Stop", self.stop, "", "End the audit, and keep what was learned (Esc)")
        buttons = row(self._go_on, self._skip, stop, STRETCH)
        parts = self.asked, self._probe, self._bar, buttons, row(self._nothing_sent, STRETCH)
        return framed(column(*parts, gap=6, margin=9), "well")

    def _actions_box(self) -> QWidget:
        to_live = button("Use in Live", partial(self._hand_on, self.policy_for_live))
        to_compare = button("Add to Compare", partial(self._hand_on, self.policy_for_compare))
        save = button("Save report…", lambda: spawn(self, self._save_report()), "link")
        again = button("New audit", self._forget_result, "link")
        return framed(column(row(to_live, to_compare), row(save, STRETCH, again), gap=2), "")

    async def _audit(self) -> None:
        self.about_to_start.emit()
        if self.job or not (choices := self.form.read()):
            return
        aim = self._selected_aim()
        choose = partial(choose_one, self, "Which request should be audited?")
        job = self.job = AuditJob(
            self._session, choices.settings, choices.command, aim, self.expected.value(), choose
        )
        self._by_hand, self._on_timeline = choices.settings.by_hand, True
        job.progressed.connect(self._show_progress)
        job.paused.connect(self._pause)
        self.problem.clear()
        self._view.timeline.select(None)
        self._view.timeline.follow()
        self._name.setText(aim.aim_text if aim else "")
        self._show_state()
        try:
            self.result = await job.run()
        except InputError as error:
            self.problem.setText(str(error))
        finally:
            self.job = None
            self._show_result()

    def _selected_aim(self) -> Aim | None:
        timeline = self._view.timeline
        call = None if timeline.selection is None else timeline.run.calls[timeline.selection]
        return aim_at_recorded(call) if call and call.operation else None

    def _show_progress(self, progress: AuditProgress) -> None:
        count = f"Probe {progress.number} of about {progress.expected}"
        self.asked.setText(progress.request_to_user if self._by_hand else count)
        self._probe.setText(f"{probe_title(progress.probe)}.")
        self._bar.setRange(0, progress.expected)
        self._bar.setValue(progress.number - 1)
        self._go_on.hide()
        self._skip.setVisible(progress.number > 1)
        self._nothing_sent.setVisible(self._by_hand and progress.number > 1)

    def _pause(self, result: AuditResult) -> None:
        self.result = result
        self.asked.setText("The short set is done.")
        self._probe.setText("Go on to try more statuses, and to look for a deadline and a breaker.")
        self._bar.setValue(self._bar.maximum())
        self._skip.hide()
        self._nothing_sent.hide()
        self._go_on.show()
        self._show_result()

    def _resume(self) -> None:
        if self.job:
            self.job.go_on()
            self._forget_result()

    def _forget_result(self) -> None:
        self.result = None
        self._show_result()

    def _forget_run(self) -> None:
        self._on_timeline = False
        self._show_result()

    def _show_result(self) -> None:
        self.result = self.result and self.result.held_to(self.expected.value())
        self.results.show_result(self.result, on_timeline=self._on_timeline)
        self._show_state()

    def _show_state(self) -> None:
        setting_up, aim = not (self.job or self.result), self._selected_aim()
        self._view.conditions.setEnabled(self.job is None)
        self._about.setVisible(setting_up)
        self._setup.setVisible(setting_up)
        self._progress.setVisible(self.job is not None)
        self._actions.setVisible(self.result is not None and self.job is None)
        self.expected.setVisible(setting_up or self.result is not None)
        self.problem.setVisible(setting_up and bool(self.problem.text()))
        self.start_button.setEnabled(self._session.server is not None)
        if self.result:
            self._name.setText(self.result.request)
        elif setting_up:
            self._name.setText(aim.aim_text if aim else "Select a call on the timeline")
            self.start_button.setText("Audit this call" if aim else "Audit the next call")
        running = self._session.server is not None
        self._hint.setText(
            "The audit turns every condition off."
            if running
            else "First press Start, under Connect."
        )

    def _reveal(self, call: int) -> None:
        self._view.show_live()
        self._view.reveal_next([call])

    def _hand_on(self, signal: SignalInstance) -> None:
        if self.result:
            signal.emit(self.result.policy)

    async def _save_report(self) -> None:
        result = self.result
        if result and (
            path := await file_to_save(self, "Save report", "audit.html", "HTML (*.html)")
        ):
            await in_thread(partial(save_audit_html, result, path), must_finish=True)
            notify(self, f"Saved {path.name}.")
