"""The Your app tab: Live's views of a run, with the proxy's panels in place of the policy."""

from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from retrylab.analysis.calls.findings import AnyFinding, finding_label
from retrylab.explore.faults import FAULTS, FaultName
from retrylab.explore.model import RESULT_MEANINGS, Exploration, ExploreFinding
from retrylab.formats.errors import InputError, coming_from
from retrylab.gui.pages.run_view import RunView
from retrylab.gui.pages.your_app.audit.panel import AuditPanel
from retrylab.gui.pages.your_app.connect import ConnectPanel
from retrylab.gui.pages.your_app.demo import DEMO_COMMAND
from retrylab.gui.pages.your_app.explore.grid import ExploreGrid
from retrylab.gui.pages.your_app.explore.panel import ExplorePanel
from retrylab.gui.pages.your_app.findings import FindingsList
from retrylab.gui.pages.your_app.proxy_session import ProxySession
from retrylab.gui.pages.your_app.rule_menus import RuleMenus
from retrylab.gui.pages.your_app.saving import AppTestSaver
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.session import LiveSession
from retrylab.gui.widgets.basics import Grow, button, column, describe, framed, row
from retrylab.gui.widgets.dialogs import review
from retrylab.gui.widgets.inputs import text_field
from retrylab.gui.widgets.pages import Pages
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.gui.widgets.toast import notify
from retrylab.importers.curl import Shell, to_curl
from retrylab.policy.model import Policy
from retrylab.record.model.entries import RunFinding, SentRequest
from retrylab.record.model.run import Run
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
        self.explore: ExplorePanel | None = None
        self.panels = Pages(
            "Panels",
            {
                "Connect": lambda: self.connect_panel,
                "Explore": self.explore_panel,
                "Audit": self._make_audit,
            },
        )
        self.findings, self.grid = FindingsList(), ExploreGrid()
        self.rule_menus = RuleMenus(self, self.session)
        self.test = AppTestSaver(
            self.session,
            self.workbench,
            self.connect_panel,
            self.panels,
            self.explore_panel,
            self._start_afresh,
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
        self.timeline = self.view.timeline
        self.timeline.groups_by_operation = True
        panels = framed(column(self.panels.tabs, self.panels, gap=0, margin=1))
        left = framed(column(Grow(panels), self.findings), "")
        left.setFixedWidth(PANEL_WIDTH)
        self.setLayout(row(left, self.view, self.grid, margin=(12, 8, 12, 10)))
        self._server: object = None
        self._exploration: Exploration | None = None
        self._wire()
        self._show_state()
        self._show_exploration()

    @property
    def findings_in_view(self) -> list[AnyFinding]:
        """Without those whose calls the filter hides."""
        return list((self._exploration or self.filtered_run() or self.view.run).findings)

    @property
    def shows_grid(self) -> bool:
        return not self.grid.isHidden()

    def filtered_run(self) -> Run | None:
        """None if the filter hides nothing."""
        run = self.view.run
        rows = RowFilter(self.filter.text()).rows_of(run)
        return None if rows is None or len(rows) == len(run.calls) else run.with_only(rows)

    def explore_panel(self) -> ExplorePanel:
        if self.explore is None:
            self.explore = ExplorePanel(self.session, self.connect_panel)
            self.explore.changed.connect(self._show_exploration)
            self.explore.about_to_start.connect(self._make_way_for_explore)
            self.explore.starting_by_hand.connect(self._end_other_faults)
        return self.explore

    def _wire(self) -> None:
        self.panels.currentChanged.connect(self._show_exploration)
        self.grid.cell_chosen.connect(self._show_cell)
        self.findings.shown.connect(self._show_finding)
        self.findings.accepted.connect(lambda each: spawn(self, self.rule_menus.accept(each)))
        rules_menu = self.findings.rules_menu
        rules_menu.aboutToShow.connect(partial(self.rule_menus.list_rules, rules_menu))
        self.timeline.menu_wanted.connect(self._open_row_menu)
        self.view.revealing.connect(self.filter.clear)
        self.session.rules_changed.connect(self._show_exploration)
        self.session.noticed.connect(self._tell)
        self.filter.textChanged.connect(self.timeline.filter_rows)
        self.timeline.selected.connect(self._show_progress)
        self.view.shown.connect(self._show_progress)
        self.workbench.changed.connect(self._take_change)
        self.session.state_changed.connect(self._show_state)

    def clear(self) -> None:
        self.view.clear()
        self.timeline.follow(SPAN_MS)

    def stop(self) -> None:
        self.stop_jobs()
        self.connect_panel.stop()

    def stop_jobs(self) -> None:
        if self.audit:
            self.audit.stop()
        if self.explore:
            self.explore.stop()

    def copy_as_curl(self, shell: Shell) -> None:
        spawn(self, self._copy_as_curl(shell))

    def shut_down(self) -> None:
        self.connect_panel.demo.stop()
        if self.explore:
            self.explore.shut_down()
        self.session.close()

    def _make_audit(self) -> QWidget:
        panel = self.audit = AuditPanel(self.session, self.view, self._live_workbench)
        panel.about_to_start.connect(self._hand_demo_to_audit)
        panel.about_to_start.connect(self.stop_jobs)
        panel.policy_for_live.connect(self._use_in_live)
        panel.policy_for_compare.connect(self.policy_for_compare)
        return panel

    def _hand_demo_to_audit(self) -> None:
        """The demo app shops by itself, and an audit needs one call at a time."""
        if self.audit and self.connect_panel.demo.process:
            self.connect_panel.demo.stop()
            self.session.state_changed.emit()
            self.audit.form.command.show_value(DEMO_COMMAND)

    def _start_afresh(self) -> None:
        self.stop()
        self.clear()

    def _make_way_for_explore(self) -> None:
        self.view.show_live()
        self.stop_jobs()

    def _end_other_faults(self) -> None:
        """They would be taken for what the app does with no fault, or with Explore's own."""
        self.workbench.edit(scenario=None)
        self.session.end_faults()
        if any(each.injected for call in self.session.run.calls for each in call.attempts):
            self.clear()

    def _tell(self, text: str) -> None:
        notify(self, text, error=True)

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

    def _show_exploration(self) -> None:
        explore = self.explore if self.panels.currentWidget() is self.explore else None
        if self._exploration and not explore:
            self._exploration = None
            self.view.show_live()
        self._exploration = explore.exploration if explore else None
        if self._exploration:
            self.grid.show_exploration(self._exploration)
        self.connect_panel.setEnabled(not (self.explore and self.explore.job))
        self._show_progress()

    def _show_cell(self, operation: str, fault: FaultName, code: str = "") -> None:
        if not (self.explore and (found := self._exploration)):
            return
        title, happens = f"{FAULTS[fault].title} on {operation}", FAULTS[fault].what_happens
        reading = self.explore.readings.get((operation, fault))
        findings = [e for e in found.findings_in(operation, fault) if code in ("", e.code)]
        result = next(e.results.get(fault) for e in found.operations if e.name == operation)
        said = [f"{finding_label(each)}. {each.summary}" for each in findings]
        text = " ".join([happens.format(operation), *(said or [RESULT_MEANINGS[result]])])
        if reading:
            signs = (each.call for each in reading.signs if code in ("", each.code))
            self.view.show_saved(reading.journey.run, title, text)
            self.view.reveal_next([next(signs, reading.index)])
        else:
            sections = {
                "Evidence": [line for each in findings for line in each.attempts + each.evidence],
                "Your note": [each.note for each in findings if each.note],
            }
            spawn(self, review(self, title, text, sections, "Close", cancel=False))

    def _show_finding(self, finding: RunFinding | ExploreFinding) -> None:
        if isinstance(finding, RunFinding):
            self.view.reveal_next(finding.calls)
        else:
            self._show_cell(finding.faulted, finding.faults[0], finding.code)

    def _open_row_menu(self, index: int, at: QPoint) -> None:
        call = self.view.run.calls[index]
        if call.operation and (self.view.is_live or self._exploration):
            menu = self.rule_menus.for_call(call, lambda: self.panels.open("Audit"))
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.popup(at)

    def _show_progress(self) -> None:
        run, found, rules = self.view.run, self._exploration, self.session.rules
        self.view.setHidden(bool(found) and self.view.is_live)
        self.grid.setVisible(self.view.isHidden())
        has_rules = bool(rules and rules.rules.operations)
        is_own = self.explore.rules is rules if found and self.explore else self.view.is_live
        self.findings.show_findings(
            (found or run).findings, may_accept=bool(rules and is_own), at_most=6 if found else 3
        )
        self.findings.rules_button.setVisible(has_rules)
        self.findings.setVisible(bool(found or run.calls or has_rules))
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
