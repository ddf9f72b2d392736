"""Saving Your app's test, and opening it again for editing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from retrylab.explore.settings import ExploreSettings
from retrylab.formats.errors import InputError, coming_from
from retrylab.gui.pages.your_app.command_field import command_field
from retrylab.gui.pages.your_app.connect import ConnectPanel
from retrylab.gui.pages.your_app.demo import DEMO_COMMAND, DEMO_CONNECTION
from retrylab.gui.pages.your_app.explore.panel import ExplorePanel
from retrylab.gui.pages.your_app.proxy_session import ProxySession
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.dialogs import file_to_save, submit
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import Choice
from retrylab.gui.widgets.pages import Pages
from retrylab.gui.widgets.toast import notify
from retrylab.suite.model import TestFile
from retrylab.suite.references import rules_in, scenario_in
from retrylab.workbench.stored.server_rules import OpenedRules, ServerRules, joined, server_of
from retrylab.workbench.your_app.app_test import AppTest, TestFaults, check_command, fault_choices

_EXPLORE = "Explore every fault"
_ABOUT = (
    "The test runs this command in the test file's folder, behind the proxy. It holds your "
    "connection and rules. Unless it explores, it also holds your expectations."
)


@dataclass
class AppTestSaver:
    session: ProxySession
    workbench: QtWorkbench
    connect_panel: ConnectPanel
    panels: Pages
    explore_panel: Callable[[], ExplorePanel]
    start_afresh: Callable[[], None]
    _test: AppTest = field(default_factory=AppTest)

    def open(self, file: TestFile, path: Path) -> None:
        """Raises InputError. Undo brings back the scenario and expectations that it replaces."""
        with coming_from(path):
            scenario, rules = scenario_in(file, path.parent), rules_in(file, path.parent)
        self.start_afresh()
        self._test = AppTest(file, path.absolute())
        self.connect_panel.form.show_connection(self._test.connection)
        self.session.rules, self.session.opened_rules = None, OpenedRules(rules, self._server())
        self.workbench.edit(scenario=scenario, expect=file.expect)
        explore = self.explore_panel()
        explore.command.show_value(list(file.command))
        explore.settings, explore.folder = file.explore or ExploreSettings(), path.absolute().parent
        self.panels.open("Explore" if file.explore else "Connect")

    async def save(self, *, as_another: bool) -> Path | None:
        page, session, test = self.panels, self.session, self._test
        self.workbench.check_forms()
        form, is_demo = self.connect_panel.form, self.connect_panel.demo.process is not None
        connection = DEMO_CONNECTION if is_demo else form.connection()
        if form.mode == "reverse" and not connection.upstream:
            raise InputError("First say how your app connects, under Connect.")
        opened = session.opened_rules
        if (
            test.path
            and connection.upstream == DEMO_CONNECTION.upstream != test.connection.upstream
        ):
            test, opened = AppTest(), OpenedRules()  # the demo must not replace the user's own test
        if not (said := await self._ask(DEMO_COMMAND if is_demo else None)):
            return None
        name = str(test.path or "your-app.test.json")
        path = (
            test.path
            if test.path and not as_another
            else await file_to_save(page, "Save the test", name)
        )
        if path:
            server = self._server()
            rules = joined(ServerRules(server).rules, opened.rules)
            connection = connection.model_copy(update={"allow": tuple(session.admitted)})
            test.save(path, said[0], connection, said[1], rules, self.workbench.draft.expect)
            opened.server = server  # a test that is given another server keeps its rules
            session.apply_rules()
            notify(page, f"Saved {path.name}. Run it with retrylab test --allow-commands.")
        return path

    def _server(self) -> str:
        """The one that the test names, which may not be the one that was last used."""
        if self.session.server and self.session.rules:
            return self.session.rules.server
        try:
            return server_of(self.connect_panel.form.settings())
        except InputError:  # a variable names it
            return ""

    async def _ask(self, command: list[str] | None) -> tuple[list[str], TestFaults] | None:
        page, explore = self.panels, self.explore_panel()
        scenarios = fault_choices(self.workbench.draft, self.session.conditions, self.session.run)
        choices: dict[str, TestFaults] = {**scenarios, _EXPLORE: explore.settings}
        line = command_field("Such as npm test", "A program that uses your app.")
        line.setText(explore.command.text())
        if command:
            line.show_value(command)
        faults = Choice((title, title) for title in choices)
        if self.panels.currentWidget() is explore:
            faults.show_value(_EXPLORE)
        form = Form(moves_long_fields=False)
        form.add("command", "Command", line)
        form.add("faults", "Faults", faults)

        def check(values: dict[str, Any]) -> None:
            check_command(values["command"])

        if not await submit(page, "Save this as a test", _ABOUT, form, "Save", check):
            return None
        explore.command.setText(line.text())
        return line.value(), choices[faults.value()]
