"""The dialogs of New, Open and Save, and the question about unsaved work."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from retrylab.formats.errors import InputError
from retrylab.formats.names import file_name
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.shell.files.drops import FileDrops
from retrylab.gui.shell.files.imports import Imports
from retrylab.gui.widgets.dialogs import ask, file_to_open, file_to_save
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.gui.widgets.toast import notify
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy
from retrylab.record.model.run import Run
from retrylab.suite.model import TestFile
from retrylab.workbench.editing.files import (
    draft_of,
    load_any,
    open_test,
    prepare_to_save,
    save_test,
)
from retrylab.workbench.editing.state import State, resume_work

if TYPE_CHECKING:
    from retrylab.gui.pages.your_app.page import YourAppPage


class Documents:
    def __init__(
        self,
        window: QWidget,
        workbench: QtWorkbench,
        show_run: Callable[[Run, str], None],
        your_app_in_view: Callable[[], "YourAppPage | None"],
        open_your_app: Callable[[], "YourAppPage"],
    ) -> None:
        self._window = window
        self._workbench = workbench
        self._show_run = show_run
        self._your_app_in_view = your_app_in_view
        self._open_your_app = open_your_app
        self.imports = Imports(window, workbench, self.may_drop_work, self.open)
        FileDrops(window, lambda paths: spawn(window, self.open_all(paths)))

    async def new(self) -> None:
        if await self.may_drop_work():
            self._workbench.new()

    async def choose_and_open(self) -> None:
        if path := await file_to_open(self._window, "Open a test, run, policy or scenario"):
            await self.open(path)

    async def open(self, path: Path) -> None:
        try:
            document = await in_thread(lambda: load_any(path))
        except InputError:
            if await self.imports.import_if_known(path):
                return
            raise
        match document:
            case Run() as run:
                self._show_run(run, path.name)
            case Policy() as policy:
                self._workbench.use_policy(policy)
            case Scenario() as scenario if page := self._your_app_in_view():
                notify(self._window, f"Your app now meets the scenario {scenario.name}.")
                page.workbench.use_scenario(scenario)
            case Scenario() as scenario:
                notify(self._window, f"The next Send plays the scenario {scenario.name}.")
                self._workbench.use_scenario(scenario)
            case TestFile() as test if test.command:
                from retrylab.gui.shell.files.command_dialogs import offer_to_run

                page = self._open_your_app()
                page.test.open(test, path)
                await offer_to_run(
                    self._window, test, path, self._show_run, page.explore_panel().start
                )
            case TestFile() as test:
                draft = open_test(test, path)
                if not await self.may_drop_work():
                    return
                self._workbench.open(draft, path)
        self._workbench.add_recent(path)

    async def open_example(self, test: TestFile) -> None:
        if await self.may_drop_work():
            self._workbench.open(draft_of(test, Path()), None)
            notify(self._window, f"{test.name}. Press Run all to try it.")

    async def open_all(self, paths: list[Path]) -> None:
        """A collection's environment may be dropped with it, and is best imported second."""
        for path in sorted(paths, key=lambda path: "env" in path.name.casefold()):
            await self.open(path)

    async def recover(self, path: Path) -> None:
        """Opens another window's unsaved work."""
        state = await in_thread(lambda: State.load(path))
        if await self.may_drop_work():
            resume_work(self._workbench, state)

    async def save(self, *, as_another: bool = False) -> bool:
        """Saves the test of the tab in view."""
        if not (page := self._your_app_in_view()):
            return await self._save_live(as_another=as_another)
        if path := await page.test.save(as_another=as_another):
            self._workbench.add_recent(path)
        return path is not None

    async def save_as(self) -> bool:
        return await self.save(as_another=True)

    async def _save_live(self, *, as_another: bool = False) -> bool:
        if self._workbench.path and not as_another:
            return await self._save_to(self._workbench.path)
        self._workbench.check_forms()
        name = str(self._workbench.path or file_name(self._workbench.draft.name, ".test.json"))
        path = await file_to_save(self._window, "Save the test", name)
        return path is not None and await self._save_to(path)

    async def may_drop_work(self) -> bool:
        """Asks if anything is unsaved. A failed save raises InputError."""
        if not self._workbench.unsaved:
            return True
        question = f"{self._workbench.title} has changes that are not saved."
        answer = await ask(self._window, "Save the test?", question, "Don’t save", "Save")
        return await self._save_live() if answer == "Save" else answer is not None

    async def _save_to(self, path: Path) -> bool:
        notes = prepare_to_save(self._workbench)
        draft, folder = self._workbench.draft, self._workbench.folder
        try:
            saved = await in_thread(lambda: save_test(draft, folder, path), must_finish=True)
        except InputError as error:
            raise InputError(f"{error}\nYour work is still here; try Save as.") from None
        self._workbench.mark_saved(draft, saved.draft, path)
        notify(self._window, " ".join([f"Saved {path.name}.", *notes, *saved.notes]))
        return True
