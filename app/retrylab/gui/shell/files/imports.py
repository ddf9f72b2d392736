"""File > Import, and what the user is shown about an imported file."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from pathlib import Path

from PySide6.QtWidgets import QWidget

from retrylab.formats.units import counted
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.dialogs import file_to_open, review
from retrylab.gui.widgets.tasks import in_thread
from retrylab.gui.widgets.toast import dismiss, notify

KINDS = (
    "Postman, OpenAPI, HAR, .env or a trace (*.json *.yaml *.yml *.har *.env .env* *.csv *.txt)"
    ";;All files (*)"
)
SECRETS_NOTE = "Credentials become secrets. They are kept until the window closes, and never saved."


class Imports:
    def __init__(
        self,
        window: QWidget,
        workbench: QtWorkbench,
        may_drop_work: Callable[[], Awaitable[bool]],
        open_file: Callable[[Path], Awaitable[None]],
    ) -> None:
        self._window = window
        self._workbench = workbench
        self._may_drop_work = may_drop_work
        self._open_file = open_file

    async def choose_and_import(self) -> None:
        from retrylab.importers.traces import is_trace

        path = await file_to_open(self._window, "Import requests, an environment or a trace", KINDS)
        if path is None:
            return
        if await in_thread(lambda: is_trace(path)):
            await self._open_file(path)
        elif not await self.import_if_known(path):
            await self._import_requests(path)  # which says why the file cannot be imported

    async def import_if_known(self, path: Path) -> bool:
        """Whether it was a file of another tool."""
        from retrylab.suite.importing import import_kind

        match await in_thread(lambda: import_kind(path)):
            case "requests":
                await self._import_requests(path)
            case "environment":
                await self._import_environment(path)
            case _:
                return False
        return True

    async def _import_requests(self, path: Path) -> None:
        from retrylab.suite.importing import import_file
        from retrylab.workbench.editing.importing import open_imported_test

        notify(self._window, f"Reading {path.name}…")
        imported = await in_thread(lambda: import_file(path))
        dismiss(self._window)
        text = f"This {imported.kind} gives {counted(len(imported.test.steps), 'step')}."
        sections = {
            "Hosts that it sends to": imported.hosts,
            "Local files that it reads": imported.files,
            "Secrets": imported.test.secrets,
            "Left out": list(_sentences(imported.left_out)),
        }
        text += f" {SECRETS_NOTE}" * bool(imported.test.secrets)
        agreed = await review(self._window, f"Import {path.name}?", text, sections, "Import")
        if agreed and await self._may_drop_work():
            open_imported_test(self._workbench, imported, path)

    async def _import_environment(self, path: Path) -> None:
        from retrylab.suite.importing import import_environment
        from retrylab.workbench.editing.importing import add_imported_environment

        imported = await in_thread(lambda: import_environment(path))
        variables = imported.environment.variables
        secrets = [each.name for each in variables if each.source != "plain"]
        sections = {
            "Variables": [f"{v.name} = {v.value}" for v in variables if v.source == "plain"],
            "Secrets": secrets,
            "Left out": list(_sentences(imported.left_out)),
        }
        text = "It becomes the chosen environment." + f" {SECRETS_NOTE}" * bool(secrets)
        if await review(self._window, f"Import {path.name}?", text, sections, "Import"):
            name = add_imported_environment(self._workbench, imported)
            notify(self._window, f"The environment is now {name}.")


def _sentences(left_out: Iterable[tuple[str, str]]) -> Iterator[str]:
    return (f"{step}: {what}" if step else what for step, what in left_out)
