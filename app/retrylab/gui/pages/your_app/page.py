"""The Your app tab: Live's views of a run, with the proxy's panels in place of the policy."""

import shlex
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from retrylab.formats.errors import InputError, coming_from
from retrylab.gui.pages.run_view import RunView
from retrylab.gui.pages.your_app.audit.panel import AuditPanel
from retrylab.gui.pages.your_app.connect import ConnectPanel
from retrylab.gui.pages.your_app.demo import demo_command
from retrylab.gui.pages.your_app.proxy_session import ProxySession
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.session import LiveSession
from retrylab.gui.widgets.basics import button, column, describe, framed, row
from retrylab.gui.widgets.inputs import text_field
from retrylab.gui.widgets.pages import Pages
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.gui.widgets.toast import notify
from retrylab.importers.curl import Shell, to_curl
from retrylab.policy.model import Policy
from retrylab.record.model.entries import SentRequest
from retrylab.workbench.drafts.draft import blank_draft
from retrylab.workbench.views.row_filter import RowFilter
from retrylab.workbench.your_app.captured import request_from_capture
from retrylab.workbench.your_app.captured_steps import add_captured_steps
from retrylab.workbench.your_app.state_messages import timeline_hint

PANEL_WIDTH = 304
SPAN_MS = 20_000


class YourAppPage(QWidget):
    show_live = Signal()
    policy_for_compare = Signal(object)

    def __init__(self, workbench: QtWorkbench, live_session: LiveSession) -> None:
        super().__init__()
        self._live_workbench = workbench
        self._sandbox_url = live_session.sandbox_url
        # A scenario and expectations of its own, so that Live's never act on an app unasked.
        self.workbench = QtWorkbench(blank_draft())
        self.session = ProxySession()
        self.connect_panel = ConnectPanel(self.session, live_session.sandbox_url)
        self.audit: AuditPanel | None = None
        self.panels = Pages(
            "Panels", {"Connect": lambda: self.connect_panel, "Audit": self._make_audit}
        )
        self.filter = text_field("Filter rows")
        self.filter.setFixedWidth(130)
        describe(
            self.filter,
            "Filter rows",
            "Words of the method, path or host. A minus before a word hides the rows that have it.",
        )
        self.open_in_live = button(
            "Open in Live",
            lambda: spawn(self, self._open_in_live()),
            "link",
            "Put the selected call's request in Live's form.",
        )
        self.save_as_steps = button(
            "Save as steps",
            lambda: spawn(self, self._save_as_steps()),
            "link",
            "Add the calls that the filter shows to the test in Live.",
        )
        clear = button("Clear", self.clear, "link", "Begin another run (Ctrl+K)")
        self.view = RunView(
            self.workbench, self.session, "", self.open_in_live, self.save_as_steps, clear
        )
        self.view.panel.put_first(self.filter)
        self.view.conditions.chips["Background"].hide()  # only the device can do that to an app
        self.timeline = self.view.timeline
        left = framed(column(self.panels.tabs, self.panels, gap=0, margin=1))
        left.setFixedWidth(PANEL_WIDTH)
        self.setLayout(row(left, self.view, margin=(12, 8, 12, 10)))
        self._server: object = None
        self.filter.textChanged.connect(self.timeline.filter_rows)
        self.timeline.selected.connect(self._show_progress)
        self.view.shown.connect(self._show_progress)
        self.workbench.changed.connect(self._take_change)
        self.session.state_changed.connect(self._show_state)
        self._show_state()
        self._show_progress()

    def clear(self) -> None:
        self.view.clear()
        self.timeline.follow(SPAN_MS)

    def stop(self) -> None:
        self.connect_panel.stop()

    def copy_as_curl(self, shell: Shell) -> None:
        spawn(self, self._copy_as_curl(shell))

    def shut_down(self) -> None:
        self.connect_panel.demo.stop()
        self.session.close()

    def _make_audit(self) -> QWidget:
        panel = self.audit = AuditPanel(self.session, self.view, self._live_workbench)
        panel.about_to_start.connect(self._hand_demo_to_audit)
        panel.call_revealed.connect(self.filter.clear)
        panel.policy_for_live.connect(self._use_in_live)
        panel.policy_for_compare.connect(self.policy_for_compare)
        return panel

    def _hand_demo_to_audit(self) -> None:
        """The demo app shops by itself, and an audit needs one call at a time."""
        if self.audit and self.connect_panel.demo.process:
            self.connect_panel.demo.stop()
            self.session.state_changed.emit()
            self.audit.form.command.show_value(shlex.join(demo_command()))

    def _use_in_live(self, policy: Policy) -> None:
        self._live_workbench.use_policy(policy)
        self.show_live.emit()
        notify(
            self, "The form now holds the nearest policy. What was not observed has its default."
        )

    def _take_change(self, names: set[str]) -> None:
        if "scenario" in names:
            self.session.play(self.workbench.draft.scenario)

    def _show_state(self) -> None:
        server = self.session.server
        if server and server is not self._server:
            self.view.show_live()
            self.timeline.follow(SPAN_MS)
        self._server = server
        settings, url = (server.settings, server.url) if server else (None, "")
        self.timeline.hint = timeline_hint(settings, self.session.state, url)
        self.timeline.update()

    def _show_progress(self) -> None:
        self.open_in_live.setEnabled(self._selected_request() is not None)
        self.save_as_steps.setEnabled(bool(self.view.run.calls))
        if self.view.figures.duplicate_writes and self.view.run is self.session.run:
            self.connect_panel.show_duplicate_of_demo()

    def _selected_request(self) -> SentRequest | None:
        call = self.timeline.selection
        return None if call is None else self.timeline.run.calls[call].request

    async def _save_as_steps(self) -> None:
        run = self.view.run
        rows = RowFilter(self.filter.text()).rows_of(run)
        calls = list(run.calls) if rows is None else [run.calls[index] for index in rows]
        told = add_captured_steps(self._live_workbench, calls, await self._sandbox_url())
        self.show_live.emit()
        notify(self, told)

    async def _copy_as_curl(self, shell: Shell) -> None:
        if not (sent := self._selected_request()):
            raise InputError("First select a call whose request was seen, on the timeline.")
        request, remarks = request_from_capture(sent)
        with coming_from("Not copied"):
            command = await in_thread(partial(to_curl, request, shell=shell))
        QGuiApplication.clipboard().setText(command)
        notify(self, " ".join([f"Copied the app's request as curl for {shell}.", *remarks]))

    async def _open_in_live(self) -> None:
        if sent := self._selected_request():
            request, remarks = request_from_capture(sent, await self._sandbox_url())
            self._live_workbench.paste_request(request)
            self.show_live.emit()
            notify(self, " ".join(["The form now holds the app's request.", *remarks]))
