"""The Live view: it lays out the forms, the controls and the timeline, and wires them together."""

from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QSize, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from retrylab.gui.editors.policy.editor import PolicyEditor
from retrylab.gui.editors.request.bar import RequestBar
from retrylab.gui.inspector.message import MessageTab
from retrylab.gui.pages.live.sidebar import Sidebar
from retrylab.gui.pages.run_view import RunView
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.session import LiveSession
from retrylab.gui.widgets.basics import GAP, Grow, button, column, follow_in_tab_order, row
from retrylab.network.conditions import Conditions
from retrylab.record.model.run import Run
from retrylab.workbench.views.viewport import DEFAULT_SPAN_MS, NOW_AT

if TYPE_CHECKING:
    from retrylab.gui.editors.steps.panel import StepPanel
    from retrylab.gui.editors.steps.picker import ValuePicker

# Typing "30 s" passes through "3 s", which no call should start under.
POLICY_SETTLES_MS = 700
LONGEST_FIRST_SPAN_MS = 60_000
MARGINS_WIDTH = 12 + GAP + 12
HINT = "Press Send to make calls, then cut the signal or switch network while they run."


class LivePage(QWidget):
    def __init__(self, workbench: QtWorkbench, session: LiveSession) -> None:
        super().__init__()
        self._workbench = workbench
        self._session = session
        self._conditions = session.conditions
        self.request = RequestBar(workbench, session)
        self.policy = PolicyEditor(workbench.draft.policy)
        self.sidebar = Sidebar(self.policy)
        self.steps: StepPanel | None = None
        self.picker: ValuePicker | None = None
        clear = button("Clear", self.clear, "link", "Start afresh, with a new device (Ctrl+K)")
        view = self.view = RunView(workbench, session, HINT, clear)
        self.scenario, self.conditions, self.banner = view.scenario, view.conditions, view.banner
        self.figures, self.panel, self.timeline = view.figures, view.panel, view.timeline
        self.inspector = view.inspector
        self._policy_timer = QTimer(self, singleShot=True, interval=POLICY_SETTLES_MS)
        workbench.start_results(session.run)
        self._lay_out()
        self._wire()
        self._take_change({"scenario", "request", "steps"}, None)

    @property
    def run(self) -> Run:
        """The one on the timeline."""
        return self.view.run

    def clear(self) -> None:
        self.view.clear()
        self._workbench.start_results(self._session.run)

    def minimumSizeHint(self) -> QSize:
        return super().minimumSizeHint() - QSize(self.sidebar.extra_width, 0)

    def resizeEvent(self, _event: QResizeEvent) -> None:
        self.sidebar.fit(self.width() - self.conditions.minimumSizeHint().width() - MARGINS_WIDTH)

    def _lay_out(self) -> None:
        self.setLayout(
            column(self.request, Grow(row(self.sidebar, self.view)), margin=(12, 8, 12, 10))
        )

    def _wire(self) -> None:
        self.policy.edited.connect(
            lambda policy, origin: self._workbench.edit(origin, policy=policy)
        )
        self._workbench.add_form("policy", self.policy.problems)
        self._workbench.changed.connect(self._take_change)
        self._workbench.opened.connect(self._start_afresh)
        self._policy_timer.timeout.connect(self._apply_policy)
        self.request.about_to_send.connect(self._prepare_to_send)
        self._session.updated.connect(self._observe_device)
        self.inspector.pages.currentChanged.connect(self._add_picker)

    def _take_change(self, names: set[str], origin: object) -> None:
        draft = self._workbench.draft
        if "policy" in names and origin is None:
            self.policy.show_policy(draft.policy)
            self._apply_policy()
        elif "policy" in names:
            self._policy_timer.start()
        if "scenario" in names:
            self._session.set_scenario(draft.scenario)
        if "request" in names:
            self.policy.set_method(draft.request.method)
        if "steps" in names:
            self._show_steps(len(draft.steps) > 1)
        if "selected" in names and "steps" not in names:
            self._reveal_call_of_step()

    def _reveal_call_of_step(self) -> None:
        """So that the inspector tells why the selected step passed or failed."""
        results = self._workbench.results
        call = results.call_of(self._workbench.draft.step)
        if call is not None and results.run is self.run and call < len(self.run.calls):
            self.timeline.reveal(call)

    def _show_steps(self, shown: bool) -> None:
        if shown and self.steps is None:
            from retrylab.gui.editors.steps.panel import StepPanel

            self.steps = StepPanel(self._workbench, self.request.run_all)
            self.steps.step_added.connect(self.request.add_step)
            self.sidebar.add_steps(self.steps)
            follow_in_tab_order(self.request.stop_button, self.steps)
        if self.steps:
            self.steps.setVisible(shown)
            self.sidebar.fit()

    def _add_picker(self) -> None:
        if self.picker is None and (tab := self.inspector.pages.made.get("Response")):
            from retrylab.gui.editors.steps.picker import ValuePicker

            self.picker = ValuePicker(cast(MessageTab, tab), self._workbench)

    def _apply_policy(self) -> None:
        self._policy_timer.stop()
        self._session.set_policy(self._workbench.draft.policy)

    def _prepare_to_send(self) -> None:
        self._apply_policy()
        self.view.show_live()
        if self._session.run.calls:
            self.timeline.follow()
            return
        draft = self._workbench.draft
        steps = draft.scenario.steps if draft.scenario else ()
        expected_ms = max(
            (draft.load.calls - 1) * draft.load.every_ms, steps[-1].at_ms if steps else 0
        )
        span_ms = (expected_ms + 1000) / NOW_AT
        self.timeline.follow(min(max(span_ms, DEFAULT_SPAN_MS), LONGEST_FIRST_SPAN_MS))

    def _start_afresh(self) -> None:
        """A test that was just opened gets a new device, on its own network."""
        draft, defaults = self._workbench.draft, Conditions()
        self.clear()
        link = {"network": defaults.network, "handover": defaults.handover} | draft.link.changes
        # The scenario's starting state overrides the link, so it is set last.
        self._session.set_scenario(None)
        self._session.change(**link)
        self._session.set_scenario(draft.scenario)

    def _observe_device(self) -> None:
        if (conditions := self._session.conditions) is not self._conditions:
            self._conditions = conditions
            self._workbench.observe_device(conditions, has_sent=bool(self._session.run.sends))
