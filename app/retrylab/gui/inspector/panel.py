"""The tabs under the timeline, and the choice of attempt that they share."""

from collections.abc import Callable
from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QWidget

from retrylab.analysis.naming import call_title, rows_are_named
from retrylab.gui.inspector.expectations import ExpectationsTab
from retrylab.gui.inspector.log import LogTab
from retrylab.gui.inspector.message import MessageTab, request_text, response_text
from retrylab.gui.inspector.timing import TimingTab
from retrylab.gui.inspector.why import WhyTab
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.timeline.view import Timeline
from retrylab.gui.widgets.basics import (
    STRETCH,
    ShrinkingLabel,
    column,
    describe,
    icon_button,
    row,
)
from retrylab.gui.widgets.inputs import Choice
from retrylab.gui.widgets.pages import Pages
from retrylab.gui.widgets.theme import icon
from retrylab.record.model.run import Run
from retrylab.workbench.views.focus import Focus, InspectorTab

_ABOUT_ONE_ATTEMPT = (MessageTab, TimingTab)


class Inspector(QFrame):
    call_chosen = Signal(int)
    enlarged = Signal(bool)

    def __init__(self, workbench: QtWorkbench, *, has_breaker: bool = True) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._run = Run()
        self._call: int | None = None
        self._attempt: int | None = None  # None follows the latest
        makers: dict[str, Callable[[], QWidget]] = {
            "Why": WhyTab,
            "Response": lambda: MessageTab("Response", response_text),
            "Request": lambda: MessageTab("Request", request_text),
            "Timing": TimingTab,
            "Log": self._make_log,
            "Metrics": _make_metrics,
            "Expectations": lambda: ExpectationsTab(workbench, has_breaker=has_breaker),
        }
        self.pages = Pages("Details", makers)
        self.pages.tabs.currentChanged.connect(self._refresh)
        self.subject = ShrinkingLabel(role="muted")
        self.attempts = Choice()
        self.attempts.setFixedWidth(170)
        describe(self.attempts, "Attempt", "Which of the call's attempts to show.")
        self.attempts.edited.connect(lambda: self._choose_attempt(self.attempts.value()))
        self.enlarge = icon_button(
            "up", self._toggle_size, "Enlarge the details", "Give these details more room, or less."
        )
        self._large = False
        head = row(
            self.pages.tabs, STRETCH, self.subject, self.attempts, self.enlarge, margin=(2, 1, 6, 0)
        )
        self.setLayout(column(head, self.pages, gap=0, margin=(1, 0, 1, 4)))

    def inspect(self, timeline: Timeline) -> None:
        """From now on, the two show the same call and attempt."""
        timeline.selects_lone_call = True
        timeline.selected.connect(self.select)
        timeline.attempt_clicked.connect(self._choose_attempt)
        self.call_chosen.connect(timeline.reveal)

    def show_run(self, run: Run) -> None:
        if run is not self._run:
            self._run, self._call, self._attempt = run, None, None
        self._refresh()

    def select(self, call: int | None) -> None:
        self._call, self._attempt = call, None
        self.attempts.set_options(())
        self._refresh()

    def _make_log(self) -> LogTab:
        log = LogTab()
        log.chosen.connect(self._take_log_entry)
        return log

    def _take_log_entry(self, call: int, attempt: int | None) -> None:
        self.call_chosen.emit(call)
        self._choose_attempt(attempt)

    def _choose_attempt(self, attempt: int | None) -> None:
        self._attempt = attempt
        self._refresh()

    def _toggle_size(self) -> None:
        self._large = not self._large
        self.enlarge.setIcon(icon("down" if self._large else "up"))
        self.enlarged.emit(self._large)

    def _refresh(self) -> None:
        call = None if self._call is None else self._run.calls[self._call]
        attempts = call.attempts if call else []
        index = len(attempts) - 1 if self._attempt is None else self._attempt
        if self.attempts.count() != len(attempts):
            self.attempts.set_options(
                (number, f"Attempt {number + 1}: {each.status or each.error or 'cancelled'}")
                for number, each in enumerate(attempts)
            )
        self.attempts.show_value(index)
        tab = self.pages.currentWidget()
        self.attempts.setVisible(bool(attempts) and isinstance(tab, _ABOUT_ONE_ATTEMPT))
        named = rows_are_named(self._run)
        self.subject.setText(call_title(self._call or 0, call, named=named)[:200] if call else "")
        cast(InspectorTab, tab).show_focus(
            Focus(self._run, call, attempts[index] if attempts else None, self._call, self._attempt)
        )


def _make_metrics() -> QWidget:
    from retrylab.gui.inspector.metrics import MetricsTab

    return MetricsTab()
