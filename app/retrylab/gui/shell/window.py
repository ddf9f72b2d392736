"""The main window: its top bar, its pages, and what closing it does."""

import sys
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from PySide6.QtCore import QSize
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QMainWindow, QWidget

from retrylab.formats.errors import InputError
from retrylab.gui.pages.live.page import LivePage
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.session import LiveSession
from retrylab.gui.shell import menus
from retrylab.gui.shell.bug_reporter import BugReporter
from retrylab.gui.shell.files.documents import Documents
from retrylab.gui.shell.files.exports import PolicyExports, RunExports
from retrylab.gui.shell.files.history import HistorySaver
from retrylab.gui.shell.files.memory import StateSaver
from retrylab.gui.widgets.basics import STRETCH, ShrinkingLabel, button, column, framed, label, row
from retrylab.gui.widgets.dialogs import dismiss_dialogs, top_dialog
from retrylab.gui.widgets.menus import add_action
from retrylab.gui.widgets.pages import Pages
from retrylab.gui.widgets.tasks import spawn
from retrylab.gui.widgets.toast import dismiss, notify
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy
from retrylab.record.model.run import Run
from retrylab.workbench.drafts.draft import first_draft

if TYPE_CHECKING:
    from retrylab.gui.pages.compare.page import ComparePage
    from retrylab.gui.pages.present.window import PresentWindow
    from retrylab.gui.pages.tune.page import TunePage
    from retrylab.gui.pages.your_app.page import YourAppPage
    from retrylab.importers.curl import Shell
    from retrylab.workbench.stored.compare_settings import CompareSettingsStore

PREFERRED_SIZE = QSize(1440, 860)
FRAME_SIZE = QSize(16, 48)  # the title bar and borders, which are not known until it is shown
NO_POLICY_YET = (
    "Your app's policy is not known yet. Audit one of its calls to find it, or open the Live tab "
    "to export the policy in that form."
)


class Simulating(Protocol):
    def stop(self) -> None: ...
    def shut_down(self) -> None: ...


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.workbench = QtWorkbench(first_draft())
        self.session = LiveSession(self.workbench.draft.policy)
        self.live = LivePage(self.workbench, self.session)
        self.documents = Documents(
            self, self.workbench, self._show_saved_run, self._your_app_in_view, self._open_your_app
        )
        self.memory = StateSaver(self, self.workbench)
        self.runs = HistorySaver(self, self.session, self._show_saved_run)
        self.bugs = BugReporter(self, self.memory.save)
        self.present_window: PresentWindow | None = None
        self.your_app: YourAppPage | None = None
        self._simulating: list[Simulating] = []
        self._may_close = self._closed = self._told_of_losses = False
        makers = {
            "Live": lambda: self.live,
            "Your app": self._make_your_app,
            "Compare": self._make_compare,
            "Tune": self._make_tune,
        }
        self.pages = Pages("Views", makers)
        self.edits = menus.UndoActions(self, self._workbench_in_view)
        self.pages.currentChanged.connect(self.edits.refresh)
        self.workbench.changed.connect(self.edits.refresh)
        self._file_name = ShrinkingLabel(role="muted")
        self._lay_out()
        self._add_keys()
        self.workbench.changed.connect(self._show_title)
        self.workbench.changed.connect(self._reveal_change)
        self.workbench.noticed.connect(self._tell)
        self.session.bug_met.connect(self.bugs.report)
        self.live.request.about_to_send.connect(lambda: dismiss(self))
        self._show_title()
        self.resize((self.screen().availableSize() - FRAME_SIZE).boundedTo(PREFERRED_SIZE))

    @property
    def is_timing(self) -> bool:
        """Whether a stall would now show in a run."""
        page = self.your_app
        exploring = page and page.explore and page.explore.job
        return self.session.calling or bool(exploring or (page and page.session.calling))

    def start(self, file: Path | None, policy: Policy | None, scenario: Scenario | None) -> None:
        self.memory.restore()
        spawn(self, self.runs.recover())
        spawn(self, self._open_arguments(file, policy, scenario))
        self.live.request.url.setFocus()

    def focus_url(self) -> None:
        self.pages.open("Live")
        self.live.request.focus_url()

    def send(self) -> None:
        # Elsewhere, nobody would see the requests that it sends.
        if self.pages.currentWidget() is self.live:
            self.live.request.send()
        elif page := self._your_app_in_view():
            page.connect_panel.start()

    def clear(self) -> None:
        (self._your_app_in_view() or self.live).clear()

    def stop(self) -> None:
        self.live.request.stop()
        if your_app := self._your_app_in_view():
            your_app.stop_jobs()
        for page in self._simulating:
            page.stop()
        dismiss(self)

    def present(self) -> None:
        if self.pages.currentWidget() is self.pages.made.get("Compare"):
            cast("ComparePage", self.pages.currentWidget()).present()
        elif page := self._your_app_in_view():
            filtered, window = page.filtered_run(), self._present_window()
            window.present(
                filtered or page.view.run, page.findings_in_view, may_go_live=not filtered
            )
            if page.shows_grid:
                window.show_findings()
        else:
            self._present_window().present(self._run_in_view())

    def _present_window(self) -> "PresentWindow":
        from retrylab.gui.pages.present.window import PresentWindow

        page = self._your_app_in_view()
        session = page.session if page else self.session
        if self.present_window and not self.present_window.shows(session):
            self.present_window.shut_down()
            self.present_window.deleteLater()
            self.present_window = None
        self.present_window = self.present_window or PresentWindow(
            session, None if page else self.live.request.send
        )
        return self.present_window

    def close_now(self) -> None:
        """With no question. Unsaved work comes back at the next start."""
        self._may_close = True
        self._shut_down()
        # Nobody may be at the window, so the terminal is told.
        for failure in (self.runs.failure, self.workbench.unsaved and self.memory.failure):
            if failure and not self._told_of_losses:
                print(f"retrylab: {failure}", file=sys.stderr)
        self._told_of_losses = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.stop()
        if self.your_app:
            self.your_app.stop()
        if self._may_close:
            return
        dismiss_dialogs()
        if top_dialog():
            event.ignore()
            return
        # Untitled work is not asked about: it has no file to fall behind, and it comes back.
        at_risk = self.workbench.unsaved and (self.workbench.path or not self.memory.save())
        if not at_risk:
            self._shut_down()
        if at_risk or self.runs.failure:
            event.ignore()
            spawn(self, self._ask_and_close(about_work=bool(at_risk)))

    async def _ask_and_close(self, *, about_work: bool) -> None:
        if self.present_window:
            self.present_window.close()
        if about_work:
            if not await self.documents.may_drop_work():
                return
            self.workbench.drop_changes()
        self._shut_down()
        await self.runs.offer_another_place()
        self.close_now()

    def _shut_down(self) -> None:
        if self._closed:
            return
        self._closed = True
        if self.your_app:
            self.your_app.shut_down()
        self.session.close()
        self.runs.shut_down()
        for page in self._simulating:
            page.shut_down()
        if self.present_window:
            self.present_window.shut_down()
        self.memory.save()

    async def _open_arguments(
        self, file: Path | None, policy: Policy | None, scenario: Scenario | None
    ) -> None:
        if file:
            await self.documents.open(file)
        if policy:
            self.workbench.edit(policy=policy)
        if scenario:
            self.workbench.use_scenario(scenario)

    def _add_keys(self) -> None:
        add, tabs = partial(add_action, self, None), self.pages.tabs
        add("Go to the URL", self.focus_url, "Ctrl+L")
        add("Send", self.send, "Ctrl+Return", "Ctrl+Enter")
        add("Stop", self.stop, "Esc")
        add("Clear", self.clear, "Ctrl+K")
        add("Present", self.present, "F5")
        for index in range(tabs.count()):
            add(tabs.tabText(index), partial(tabs.setCurrentIndex, index), f"Ctrl+{index + 1}")

    def _your_app_in_view(self) -> "YourAppPage | None":
        return self.your_app if self.pages.currentWidget() is self.your_app else None

    def _open_your_app(self) -> "YourAppPage":
        return cast("YourAppPage", self.pages.open("Your app"))

    def _filtered_run(self) -> Run | None:
        return page.filtered_run() if (page := self._your_app_in_view()) else None

    def _run_in_view(self) -> Run:
        return (self._your_app_in_view() or self.live).view.run

    def _workbench_in_view(self) -> QtWorkbench:
        return (self._your_app_in_view() or self).workbench

    def _policies_in_view(self) -> tuple[Policy, ...]:
        if self.pages.currentWidget() is self.pages.made.get("Compare"):
            return cast("ComparePage", self.pages.currentWidget()).policy_list.policies()
        if page := self._your_app_in_view():
            if page.audit and page.audit.result:
                return (page.audit.result.policy,)
            raise InputError(NO_POLICY_YET)
        self.workbench.check_forms("policy")
        in_form = self.workbench.draft.policy
        if self.pages.currentWidget() is self.pages.made.get("Tune"):
            tuning = cast("TunePage", self.pages.currentWidget()).tuning
            if tuning and tuning.policy != in_form:
                return tuning.policy, in_form
        return (in_form,)

    def _copy_as_curl(self, shell: "Shell") -> None:
        (self._your_app_in_view() or self.live.request).copy_as_curl(shell)

    def _reveal_change(self, names: set[str], _origin: object) -> None:
        """Your app shows nothing of the open test, which File can change from any tab."""
        if self._your_app_in_view() and names - {"link", "results"}:
            self.pages.open("Live")

    def _tell(self, text: str) -> None:
        notify(self, text)

    def _lay_out(self) -> None:
        self.pages.tabs.setProperty("role", "pages")
        present = button("Present", self.present, "quiet", "Show the run full screen (F5)")
        policies = PolicyExports(self, self.workbench, self._policies_in_view)
        runs = RunExports(self, self._workbench_in_view, self._run_in_view, self._filtered_run)
        bar = row(
            label("RetryLab", "brand"),
            self.pages.tabs,
            STRETCH,
            self._file_name,
            menus.file_button(
                self,
                self.workbench,
                self.documents,
                self.runs,
                self.memory,
                policies,
                self.edits,
                self.live.request.environment.menu(),
            ),
            present,
            menus.run_button(self, runs, self._copy_as_curl),
            menus.policy_button(self, policies),
            margin=(16, 0, 12, 0),
        )
        bar.insertSpacing(1, 16)
        self.setCentralWidget(framed(column(framed(bar, "bar"), self.pages, gap=0), "page"))

    def _make_your_app(self) -> QWidget:
        from retrylab.gui.pages.your_app.page import YourAppPage

        page = self.your_app = YourAppPage(self.workbench, self.session)
        page.show_live.connect(lambda: self.pages.open("Live"))
        page.workbench.changed.connect(self.edits.refresh)
        page.policy_for_compare.connect(self._add_to_compare)
        page.session.bug_met.connect(self.bugs.report)
        self.runs.keep_runs_of(page.session)
        return page

    @cached_property
    def _compare_settings(self) -> "CompareSettingsStore":
        from retrylab.workbench.stored.compare_settings import CompareSettingsStore

        return CompareSettingsStore()

    def _add_to_compare(self, policy: Policy) -> None:
        policy_list = cast("ComparePage", self.pages.open("Compare")).policy_list
        policy_list.add_variant(len(policy_list.slots) - 1, policy)

    def _make_compare(self) -> QWidget:
        from retrylab.gui.pages.compare.page import ComparePage

        page = ComparePage(self.workbench, self._compare_settings)
        page.present_asked.connect(
            lambda comparison: self._present_window().present_decision(comparison)
        )
        page.show_live.connect(lambda: self.pages.open("Live"))
        self._simulating.append(page)
        return page

    def _make_tune(self) -> QWidget:
        from retrylab.gui.pages.tune.page import TunePage

        page = TunePage(self.workbench, self._compare_settings)
        page.show_live.connect(lambda: self.pages.open("Live"))
        self._simulating.append(page)
        return page

    def _show_saved_run(self, run: Run, name: str) -> None:
        self.pages.open("Your app" if run.inferred else "Live")
        if self.your_app and self.your_app.shows_grid:
            self.your_app.panels.open("Connect")
        (self._your_app_in_view() or self.live).view.show_saved(run, name)

    def _show_title(self) -> None:
        name, unsaved = self.workbench.title, self.workbench.unsaved
        self.setWindowTitle(f"{name}{' •' if unsaved else ''} – RetryLab")
        self._file_name.setText(
            f"{name}{', edited' if unsaved else ''}" if self.workbench.path else ""
        )
