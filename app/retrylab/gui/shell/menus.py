"""The menus of the window's top bar."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.shell.files.documents import Documents
from retrylab.gui.shell.files.exports import PolicyExports, RunExports
from retrylab.gui.shell.files.history import HistorySaver
from retrylab.gui.shell.files.memory import StateSaver
from retrylab.gui.widgets import theme
from retrylab.gui.widgets.basics import literal, menu_button
from retrylab.gui.widgets.menus import add_action
from retrylab.workbench.editing.state import Appearance, work_set_aside

if TYPE_CHECKING:
    from retrylab.importers.curl import Shell

_APPEARANCES: dict[Appearance, str] = {
    "system": "Same as the system",
    "light": "Light",
    "dark": "Dark",
}


class UndoActions:
    """Undo and Redo act on the tab in view."""

    def __init__(self, window: QWidget, in_view: Callable[[], QtWorkbench]) -> None:
        self._in_view = in_view
        add = partial(add_action, window, None)
        self.undo = add("Undo", lambda: in_view().undo(), "Ctrl+Z")
        self.redo = add("Redo", lambda: in_view().redo(), "Ctrl+Shift+Z", "Ctrl+Y")
        self.refresh()

    def refresh(self) -> None:
        self.undo.setEnabled(self._in_view().can_undo)
        self.redo.setEnabled(self._in_view().can_redo)


def file_button(
    window: QWidget,
    workbench: QtWorkbench,
    documents: Documents,
    runs: HistorySaver,
    memory: StateSaver,
    policies: PolicyExports,
    edits: UndoActions,
    environments: QMenu,
) -> QPushButton:
    opener, menu = menu_button("File", "quiet")
    add = partial(add_action, window, menu)
    add("New test", documents.new, "Ctrl+N")
    add("Open…", documents.choose_and_open, "Ctrl+O")
    recent = menu.addMenu("Open recent")
    recent.aboutToShow.connect(partial(_list_recent, window, recent, workbench, documents))
    examples = menu.addMenu("Open an example")
    examples.aboutToShow.connect(partial(_list_examples, window, examples, documents))
    add("History of runs…", runs.choose, "Ctrl+Shift+H")
    menu.addSeparator()
    add("Import Postman, OpenAPI, HAR or .env…", documents.imports.choose_and_import, "Ctrl+I")
    add("Import a policy…", policies.import_file)
    add("Import a policy from the clipboard", policies.paste)
    menu.addSeparator()
    add("Save test", documents.save, "Ctrl+S")
    add("Save test as…", documents.save_as, "Ctrl+Shift+S")
    menu.addSeparator()
    menu.addActions([edits.undo, edits.redo])
    menu.addSeparator()
    menu.addMenu(environments)
    _add_appearances(window, menu.addMenu("Appearance"), memory)
    add("Quit", window.close, "Ctrl+Q")
    return opener


def policy_button(window: QWidget, exports: PolicyExports) -> QPushButton:
    opener, menu = menu_button("Export policy")
    add = partial(add_action, window, menu)
    add("Save as JSON…", exports.save, "Ctrl+E")
    add("Copy as JSON", exports.copy, "Ctrl+Shift+E")
    add("Code for an app or a load test…", exports.preview_code)
    return opener


def run_button(
    window: QWidget, exports: RunExports, copy_as_curl: Callable[["Shell"], None]
) -> QPushButton:
    opener, menu = menu_button("Export run")
    add = partial(add_action, window, menu)
    add("HTML report…", exports.html)
    add("Run file…", exports.run_file)
    add("HAR…", exports.har)
    add("CSV…", exports.csv)
    add("PNG…", exports.png)
    menu.addSeparator()
    add("Copy request as curl (bash)", partial(copy_as_curl, "bash"))
    add("Copy request as curl (cmd)", partial(copy_as_curl, "cmd"))
    return opener


def _list_recent(
    window: QWidget, menu: QMenu, workbench: QtWorkbench, documents: Documents
) -> None:
    menu.clear()
    for name in workbench.recent:
        add_action(window, menu, literal(name), partial(documents.open, Path(name)))
    for path in work_set_aside():
        text = f"Unsaved work from {datetime.fromtimestamp(path.stat().st_mtime):%Y-%m-%d %H:%M:%S}"
        add_action(window, menu, text, partial(documents.recover, path))
    if menu.isEmpty():
        menu.addAction("Nothing yet").setEnabled(False)


def _list_examples(window: QWidget, menu: QMenu, documents: Documents) -> None:
    from retrylab.suite.examples import EXAMPLES

    menu.clear()
    for test in EXAMPLES.by_key.values():
        add_action(window, menu, literal(test.name), partial(documents.open_example, test))


def _add_appearances(window: QWidget, menu: QMenu, memory: StateSaver) -> None:
    def choose(appearance: Appearance) -> None:
        theme.set_appearance(appearance)
        memory.save_soon()

    group = QActionGroup(menu)
    actions = {
        appearance: group.addAction(add_action(window, menu, title, partial(choose, appearance)))
        for appearance, title in _APPEARANCES.items()
    }
    for action in actions.values():
        action.setCheckable(True)
    menu.aboutToShow.connect(lambda: actions[theme.appearance()].setChecked(True))
