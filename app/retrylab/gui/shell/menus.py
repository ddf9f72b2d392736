"""The window's menus and keys."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from retrylab.gui.shell.files.exports import PolicyExports, RunExports
from retrylab.gui.widgets import theme
from retrylab.gui.widgets.basics import literal, menu_button
from retrylab.gui.widgets.tasks import spawn

if TYPE_CHECKING:
    from retrylab.gui.shell.window import MainWindow

_APPEARANCES: dict[theme.Appearance, str] = {
    "system": "As the system",
    "light": "Light",
    "dark": "Dark",
}


def add_action(
    window: QWidget, menu: QMenu | None, text: str, act: Callable[[], object], *keys: str
) -> QAction:
    """`act` may be a coroutine function."""

    def trigger() -> None:
        if inspect.iscoroutine(work := act()):
            spawn(window, work)

    action = QAction(text, menu or window)
    action.setShortcuts([QKeySequence(key) for key in keys])
    action.setAutoRepeat(False)
    action.triggered.connect(trigger)
    if menu:
        menu.addAction(action)
    if keys:
        window.addAction(action)
    return action


def file_button(window: "MainWindow") -> QPushButton:
    opener, menu = menu_button("File", "quiet")
    add, documents = partial(add_action, window, menu), window.documents
    add("New test", documents.new, "Ctrl+N")
    add("Open…", documents.choose_and_open, "Ctrl+O")
    recent = menu.addMenu("Open recent")
    recent.aboutToShow.connect(partial(_list_recent, window, recent))
    add("History of runs…", window.runs.choose, "Ctrl+Shift+H")
    menu.addSeparator()
    add("Save test", documents.save, "Ctrl+S")
    add("Save test as…", documents.save_as, "Ctrl+Shift+S")
    menu.addSeparator()
    undo = add("Undo", window.workspace.undo, "Ctrl+Z")
    redo = add("Redo", window.workspace.redo, "Ctrl+Shift+Z", "Ctrl+Y")

    def enable() -> None:
        undo.setEnabled(window.workspace.can_undo)
        redo.setEnabled(window.workspace.can_redo)

    window.workspace.changed.connect(enable)
    enable()
    menu.addSeparator()
    _add_appearances(window, menu.addMenu("Appearance"))
    add("Quit", window.close, "Ctrl+Q")
    return opener


def policy_button(window: "MainWindow") -> QPushButton:
    opener, menu = menu_button("Export policy")
    add, exports = partial(add_action, window, menu), PolicyExports(window, window.workspace)
    add("Save as JSON…", exports.save, "Ctrl+E")
    add("Copy as JSON", exports.copy, "Ctrl+Shift+E")
    add("Kotlin, Swift or Locust…", exports.preview_code)
    menu.addSeparator()
    add("Import from a file…", exports.import_file)
    add("Import from the clipboard", exports.paste)
    return opener


def run_button(window: "MainWindow") -> QPushButton:
    opener, menu = menu_button("Export run")
    exports = RunExports(window, window.workspace, lambda: window.live.run)
    add = partial(add_action, window, menu)
    add("HTML report…", exports.html)
    add("Run file…", exports.run_file)
    add("HAR…", exports.har)
    add("CSV…", exports.csv)
    add("PNG…", exports.png)
    menu.addSeparator()
    add("Copy request as curl (bash)", lambda: window.live.request.copy_as_curl("bash"))
    add("Copy request as curl (cmd)", lambda: window.live.request.copy_as_curl("cmd"))
    return opener


def add_keys(window: "MainWindow") -> None:
    add = partial(add_action, window, None)
    add("Go to the URL", window.focus_url, "Ctrl+L")
    add("Send", window.send, "Ctrl+Return", "Ctrl+Enter")
    add("Stop", window.stop, "Esc")
    add("Clear", window.live.clear, "Ctrl+K")
    add("Present", window.present, "F5")
    for index in range(window.pages.tabs.count()):
        show = partial(window.pages.tabs.setCurrentIndex, index)
        add(window.pages.tabs.tabText(index), show, f"Ctrl+{index + 1}")


def _list_recent(window: "MainWindow", menu: QMenu) -> None:
    menu.clear()
    for path in window.documents.recent:
        add_action(window, menu, literal(path), partial(window.documents.open, Path(path)))
    if menu.isEmpty():
        menu.addAction("Nothing yet").setEnabled(False)


def _add_appearances(window: "MainWindow", menu: QMenu) -> None:
    def choose(appearance: theme.Appearance) -> None:
        theme.set_appearance(appearance)
        window.memory.save_soon()

    group = QActionGroup(menu)
    actions = {
        appearance: group.addAction(add_action(window, menu, title, partial(choose, appearance)))
        for appearance, title in _APPEARANCES.items()
    }
    for action in actions.values():
        action.setCheckable(True)
    menu.aboutToShow.connect(lambda: actions[theme.appearance()].setChecked(True))
