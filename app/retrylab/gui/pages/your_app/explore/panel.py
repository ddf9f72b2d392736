"""The Explore panel: starting an exploration, following it, and handing its result over."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from ipaddress import ip_network
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QProgressBar, QWidget

from retrylab.explore.by_hand import HandProgress
from retrylab.explore.explorer import NO_FAULT_HIT, ExploreProgress
from retrylab.explore.model import Exploration
from retrylab.explore.reading import Reading
from retrylab.explore.settings import ExploreSettings
from retrylab.formats.errors import InputError
from retrylab.gui.pages.your_app.command_field import command_field
from retrylab.gui.pages.your_app.connect import ConnectPanel
from retrylab.gui.pages.your_app.demo import DEMO_COMMAND, DEMO_CONNECTION, runnable
from retrylab.gui.pages.your_app.explore.by_hand import HandSteps
from retrylab.gui.pages.your_app.explore.job import ExploreJob
from retrylab.gui.pages.your_app.proxy_session import ProxySession
from retrylab.gui.widgets.basics import (
    STRETCH,
    button,
    column,
    framed,
    label,
    paragraph,
    row,
    scrolling,
    show_text,
)
from retrylab.gui.widgets.dialogs import ask, export, folder_to_fill
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.gui.widgets.toast import notify
from retrylab.proxy.settings import ProxySettings
from retrylab.reports.exploration import save_exploration_html, save_tickets
from retrylab.runner.command import Command
from retrylab.workbench.stored.server_rules import ServerRules, server_file, server_of

_ABOUT = (
    "Explore gives each request of a journey each network fault, and reports the bugs that show. "
    "Your server gets real writes."
)


class ExplorePanel(QWidget):
    changed = Signal()
    about_to_start = Signal()
    starting_by_hand = Signal()

    def __init__(self, session: ProxySession, connect: ConnectPanel) -> None:
        super().__init__()
        self.job: ExploreJob | None = None
        self.readings: dict[tuple[str, str], Reading] = {}
        self.settings = ExploreSettings()  # an opened test may narrow them
        self.folder: Path | None = None  # in which the command runs
        self._found: Exploration | None = None
        self._rules: ServerRules | None = None
        self._by_hand: tuple[Path, HandProgress] | None = None
        self._session = session
        self._connect = connect
        self.command = command_field(
            "None: you use the app by hand",
            "A UI test or a script that exits with 0 if the user got what they came for.",
        )
        self.problem = paragraph(role="error")
        self.steps = HandSteps(session)
        self._setup, self._progress = self._setup_box(), self._progress_box()
        self._actions = self._actions_box()
        parts = self._setup, self._progress, self.steps, self._actions, self.problem
        self.setLayout(row(scrolling(column(*parts, STRETCH, margin=(11, 8, 11, 10)))))
        self.command.returnPressed.connect(self.start)
        self.command.textEdited.connect(self._drop_settings)
        self.command.textChanged.connect(self._show_state)
        self.steps.changed.connect(self._take_progress_by_hand)
        self.problem.hide()
        self._show_state()

    @property
    def rules(self) -> ServerRules | None:
        """Those of the server that was explored, which may no longer be the one in use."""
        now, then = self._session.rules, self._rules
        return now if now and then and now.server == then.server else then

    @property
    def exploration(self) -> Exploration | None:
        rules = self.rules
        return self._found.under(rules.rules) if self._found and rules else self._found

    @property
    def is_busy(self) -> bool:
        return self.job is not None or self.steps.is_on

    def start(
        self, connection: ProxySettings | None = None, options: list[str] | None = None
    ) -> None:
        """By default, the app connects as Connect says. `options` stand for that in a ticket."""
        if not self.is_busy:
            spawn(self, self._explore(connection, options))

    def stop(self) -> None:
        self.steps.stop()
        if self.job:
            self.job.stop()

    def shut_down(self) -> None:
        if self.job:
            self.job.close()

    def showEvent(self, _event: QShowEvent) -> None:
        """An exploration by hand goes on where it was left, even after a restart."""
        if not self.is_busy and (self._by_hand or not (self._found or self.command.text())):
            with suppress(InputError):  # Explore by hand names the cause
                self._load_progress_by_hand(self._connection())

    def _setup_box(self) -> QWidget:
        self.start_button = button("Explore", self.start, "primary")
        self.demo_button = button(
            "Explore the demo app",
            self._start_demo,
            help_text="A small app with planted bugs. Nothing leaves this computer.",
        )
        command = column(
            label("Command that goes through the journey", "muted"), self.command, gap=4
        )
        parts = command, self.start_button, label("No app at hand?", "muted"), self.demo_button
        return framed(column(label(_ABOUT, "muted", wrap=True), *parts), "")

    def _progress_box(self) -> QWidget:
        self.doing, self._bar = label(wrap=True), QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Progress")
        self.stop_button = button("Stop", self.stop, "", "What was learned is kept (Esc)")
        parts = label("Exploring", "title"), self.doing, self._bar, row(self.stop_button, STRETCH)
        return framed(column(*parts, gap=6, margin=9), "well")

    def _actions_box(self) -> QWidget:
        self.go_on_button = button("Go on by hand", self.start, "primary")
        report = button("Save report…", lambda: spawn(self, self._save_report()))
        self._tickets = button("Save tickets…", lambda: spawn(self, self._save_tickets()))
        self.again_button = button("New exploration", lambda: spawn(self, self._forget()), "link")
        parts = self.go_on_button, row(report, self._tickets), row(self.again_button, STRETCH)
        return framed(column(*parts, gap=6), "")

    def _drop_settings(self) -> None:
        """An opened test's choice of operations and faults was made for its own command."""
        self.settings = ExploreSettings()

    def _start_demo(self) -> None:
        self.command.show_value(DEMO_COMMAND)
        self.settings, self.folder = ExploreSettings(), None
        self._connect.form.show_connection(DEMO_CONNECTION)
        self.start(ProxySettings.parse(upstream=DEMO_CONNECTION.upstream))

    def _connection(self) -> ProxySettings:
        if server := self._session.server:
            hosts = self._connect.form.watched_hosts() if not server.settings.upstream else ()
            allowed = tuple(map(ip_network, self._session.admitted))
            return replace(server.settings, hosts=tuple(hosts), allowed=allowed, ask=False)
        try:
            return self._connect.form.settings()
        except InputError:
            raise InputError("First say how your app connects, under Connect.") from None

    async def _explore(self, connection: ProxySettings | None, options: list[str] | None) -> None:
        self.problem.hide()
        try:
            words, connection = self.command.value(), connection or self._connection()
            if words:
                command = Command(runnable(words), self.folder)
                command.check()
                await self._explore_with(command, connection, options)
            else:
                await self._explore_by_hand(connection)
        except InputError as error:
            field, cause = error.problems[0]
            show_text(self.problem, f"The command {cause}." if field == "command" else str(error))

    async def _explore_with(
        self, command: Command, connection: ProxySettings, options: list[str] | None
    ) -> None:
        session = self._session
        attached = session.runner and session.runner.attachment
        android = attached.device.serial if attached else None
        self.about_to_start.emit()
        self._connect.stop()
        connection = session.with_rules(connection)
        options = connection.options if options is None else options
        if session.rules and session.rules.path.exists():
            options = [*options, "--rules", str(session.rules.path)]
        job = ExploreJob(session, connection, android, command, self.settings, self._agree, options)
        job.progressed.connect(self._show_progress)
        self.job, self._by_hand, self._rules = job, None, session.rules
        self._show_progress(ExploreProgress(Exploration(), {}, "no fault", None))
        try:
            await job.run()
        finally:
            self.job, found = None, job.explorer.result()
            self._found, self.readings = found if found.operations else None, job.explorer.readings
            self._show_state()
        if found.finished and not found.any_fault_hit:
            raise InputError(NO_FAULT_HIT)

    async def _explore_by_hand(self, connection: ProxySettings) -> None:
        self.about_to_start.emit()
        self.starting_by_hand.emit()
        path = self._load_progress_by_hand(connection)
        if self._session.server or await self._connect.start_with(connection):
            self._rules = self._session.rules
            self.steps.start(path, self._by_hand and self._by_hand[1])

    def _load_progress_by_hand(self, connection: ProxySettings) -> Path:
        path = server_file(server_of(connection), ".exploration.json")
        if not (self._by_hand and self._by_hand[0] == path):
            self._by_hand = (path, HandProgress.load(path)) if path.exists() else None
            self._found, self.readings = self._by_hand and self._by_hand[1].exploration, {}
            if self._found and not self._session.server:
                self._session.with_rules(connection)
            self._rules = self._session.rules
            self._show_state()
        return path

    async def _agree(self, warning: str) -> bool:
        return bool(await ask(self, "Send real writes?", warning, "Explore"))

    def _show_progress(self, progress: ExploreProgress) -> None:
        if self.job:
            self._found, self.readings = progress.exploration, progress.readings
            results = progress.exploration.results
            self.doing.setText(progress.text)
            self._bar.setRange(0, len(results))
            self._bar.setValue(len(results) - results.count(None))
            self._show_state()

    def _take_progress_by_hand(self) -> None:
        if explorer := self.steps.explorer:
            self._by_hand = explorer.path, explorer.progress
            self._found = explorer.progress.exploration
            self.readings |= explorer.readings
        self._show_state()

    async def _forget(self) -> None:
        if self._by_hand:
            text = "Your answers, notes and screenshots for this server will be deleted."
            if not await ask(self, "Start again?", text, "Delete them"):
                return
            self._by_hand[0].unlink(missing_ok=True)
        self._found = self._by_hand = self.steps.explorer = None
        self.readings = {}
        self.problem.hide()
        self._show_state()

    def _show_state(self) -> None:
        found = self._found
        self._setup.setVisible(not (found or self.is_busy))
        self.start_button.setText("Explore" if self.command.text().strip() else "Explore by hand")
        self._progress.setVisible(self.job is not None)
        self.steps.setVisible(self.steps.is_on)
        self._actions.setVisible(found is not None and not self.is_busy)
        self.go_on_button.setVisible(bool(self._by_hand and found and not found.finished))
        self._tickets.setEnabled(bool(found and found.findings))
        self.changed.emit()

    async def _save_report(self) -> None:
        if found := self.exploration:
            write = partial(save_exploration_html, found)
            await export(self, "Save report", "exploration.html", "HTML", write)

    async def _save_tickets(self) -> None:
        if (found := self.exploration) and (folder := await folder_to_fill(self, "Save tickets")):
            await in_thread(partial(save_tickets, found, folder), must_finish=True)
            notify(self, f"Saved a ticket for each finding in {folder.name}.")
