"""Saving Your app's test, and opening it again for editing."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retrylab.explore.settings import ExploreSettings
from retrylab.formats.errors import InputError, coming_from
from retrylab.gui.pages.your_app.command_field import command_field
from retrylab.gui.pages.your_app.demo import DEMO_COMMAND, DEMO_CONNECTION
from retrylab.gui.widgets.dialogs import file_to_save, submit
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import Choice
from retrylab.gui.widgets.toast import notify
from retrylab.suite.model import TestFile
from retrylab.suite.references import rules_in, scenario_in
from retrylab.workbench.your_app.app_test import AppTest, TestFaults, check_command, fault_choices

if TYPE_CHECKING:
    from retrylab.gui.pages.your_app.page import YourAppPage

_EXPLORE = "Explore every fault"
_ABOUT = (
    "The test runs this command in the test file's folder, behind the proxy. It holds your "
    "connection and rules. Unless it explores, it also holds your expectations."
)


class AppTestSaver:
    def __init__(self, page: "YourAppPage") -> None:
        self._page = page
        self._test = AppTest()

    def open(self, file: TestFile, path: Path) -> None:
        """Raises InputError. Undo brings back the scenario and expectations that it replaces."""
        page = self._page
        with coming_from(path):
            scenario, rules = scenario_in(file, path.parent), rules_in(file, path.parent)
        page.stop()
        page.clear()
        self._test = AppTest(file, path.absolute())
        page.connect_panel.form.show_connection(self._test.connection)
        page.session.rules, page.session.rules_of_test = None, rules
        page.workbench.edit(scenario=scenario, expect=file.expect)
        explore = page.explore_panel()
        explore.command.show_value(list(file.command))
        explore.settings, explore.folder = file.explore or ExploreSettings(), path.absolute().parent
        page.panels.open("Explore" if file.explore else "Connect")

    async def save(self, *, as_another: bool) -> Path | None:
        page, session, test = self._page, self._page.session, self._test
        page.workbench.check_forms()
        form, is_demo = page.connect_panel.form, page.connect_panel.demo.process is not None
        connection = DEMO_CONNECTION if is_demo else form.connection()
        if form.mode == "reverse" and not connection.upstream:
            raise InputError("First say how your app connects, under Connect.")
        if not (said := await self._ask(DEMO_COMMAND if is_demo else None)):
            return None
        name = str(test.path or "your-app.test.json")
        path = (
            test.path
            if test.path and not as_another
            else await file_to_save(page, "Save the test", name)
        )
        if path:
            with suppress(InputError):  # a server that is named by a variable has no rules here
                session.rules or session.with_rules(form.settings())
            rules = session.rules.rules if session.rules else session.rules_of_test
            connection = connection.model_copy(update={"allow": tuple(session.admitted)})
            test.save(path, said[0], connection, said[1], rules, page.workbench.draft.expect)
            notify(page, f"Saved {path.name}. Run it with retrylab test --allow-commands.")
        return path

    async def _ask(self, command: list[str] | None) -> tuple[list[str], TestFaults] | None:
        page, explore = self._page, self._page.explore_panel()
        scenarios = fault_choices(page.workbench.draft, page.session.conditions, page.session.run)
        choices: dict[str, TestFaults] = {**scenarios, _EXPLORE: explore.settings}
        field = command_field("Such as npm test", "A program that uses your app.")
        field.setText(explore.command.text())
        if command:
            field.show_value(command)
        faults = Choice((title, title) for title in choices)
        if page.panels.currentWidget() is explore:
            faults.show_value(_EXPLORE)
        form = Form(moves_long_fields=False)
        form.add("command", "Command", field)
        form.add("faults", "Faults", faults)

        def check(values: dict[str, Any]) -> None:
            check_command(values["command"])

        if not await submit(page, "Save this as a test", _ABOUT, form, "Save", check):
            return None
        explore.command.setText(field.text())
        return field.value(), choices[faults.value()]
