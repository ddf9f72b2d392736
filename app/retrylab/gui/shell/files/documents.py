"""The open test: New, Open, Save, the recent files, and the prompt for unsaved work."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from retrylab.formats.errors import InputError
from retrylab.gui.shell.files.drafts import draft_of, load_any, save_test
from retrylab.gui.widgets.dialogs import ask, file_name, file_to_open, file_to_save
from retrylab.gui.widgets.tasks import in_thread
from retrylab.gui.widgets.toast import notify
from retrylab.gui.workspace import Draft, Workspace
from retrylab.network.scenario import Scenario
from retrylab.policy.model import DEFAULT_PRESET, PRESETS, Policy
from retrylab.record.model.run import Run
from retrylab.request.masking import without_secrets
from retrylab.request.model import Request
from retrylab.suite.model import TestFile

MAX_RECENT = 10


class Documents(QObject):
    changed = Signal()
    """The file, its being saved, or the recent files."""

    def __init__(
        self, window: QWidget, workspace: Workspace, show_run: Callable[[Run, str], None]
    ) -> None:
        super().__init__(window)
        self.recent: tuple[str, ...] = ()
        self.saved: Draft | None = workspace.draft
        self._window = window
        self._workspace = workspace
        self._show_run = show_run
        workspace.changed.connect(self.changed)

    @property
    def unsaved(self) -> bool:
        return self._workspace.draft != self.saved

    @property
    def title(self) -> str:
        return self._workspace.path.name if self._workspace.path else "Untitled"

    def adopt(self, draft: Draft, path: Path | None) -> None:
        self.saved = draft
        self._workspace.open(draft, path and path.absolute())

    def revert(self) -> None:
        if self.saved:
            self._workspace.open(self.saved, self._workspace.path)

    async def new(self) -> None:
        if await self.may_drop_work():
            self.adopt(Draft(Request(), PRESETS.by_key[DEFAULT_PRESET]), None)

    async def choose_and_open(self) -> None:
        if path := await file_to_open(self._window, "Open a test, run, policy or scenario"):
            await self.open(path)

    async def open(self, path: Path) -> None:
        match await in_thread(lambda: load_any(path)):
            case Run() as run:
                self._show_run(run, path.name)
            case Policy() as policy:
                self._workspace.edit(policy=policy)
                notify(self._window, f"The form now holds the policy {policy.name}.")
            case Scenario() as scenario:
                self._workspace.edit(scenario=scenario)
                notify(self._window, f"The next Send plays the scenario {scenario.name}.")
            case TestFile() as test:
                draft = draft_of(test, path.parent)
                if not await self.may_drop_work():
                    return
                self.adopt(draft, path)
        self.remember(path)

    async def save(self) -> bool:
        return (
            await self._save_to(self._workspace.path)
            if self._workspace.path
            else await self.save_as()
        )

    async def save_as(self) -> bool:
        self._workspace.check_forms()
        name = str(self._workspace.path or file_name(self._workspace.draft.name, ".test.json"))
        path = await file_to_save(self._window, "Save the test", name)
        return path is not None and await self._save_to(path)

    async def may_drop_work(self) -> bool:
        """Asks if anything is unsaved. A failed save raises InputError."""
        if not self.unsaved:
            return True
        question = f"{self.title} has changes that are not saved."
        answer = await ask(self._window, "Save the test?", question, "Don’t save", "Save")
        return await self.save() if answer == "Save" else answer is not None

    def remember(self, path: Path) -> None:
        self.recent = tuple(dict.fromkeys((str(path.absolute()), *self.recent)))[:MAX_RECENT]
        self.changed.emit()

    async def _save_to(self, path: Path) -> bool:
        self._workspace.check_forms()
        draft = self._workspace.draft
        try:
            await in_thread(lambda: save_test(draft, path), must_finish=True)
        except InputError as error:
            raise InputError(f"{error}\nYour work is still here; try Save as.") from None
        self.saved, self._workspace.path = draft, path
        self.remember(path)
        advice = " Its credentials were left out: put them in {{variables}} to keep it runnable."
        masked = without_secrets(draft.request) != draft.request
        notify(self._window, f"Saved {path.name}.{advice if masked else ''}")
        return True
