"""Actions for menus and keys."""

import inspect
from collections.abc import Callable

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from retrylab.formats.errors import InputError
from retrylab.gui.widgets.tasks import spawn
from retrylab.gui.widgets.toast import notify


def add_action(
    window: QWidget, menu: QMenu | None, text: str, act: Callable[[], object], *keys: str
) -> QAction:
    """`act` may be a coroutine function."""

    def trigger() -> None:
        try:
            if inspect.iscoroutine(work := act()):
                spawn(window, work)
        except InputError as error:
            notify(window, str(error), error=True)

    action = QAction(text, menu or window)
    action.setShortcuts([QKeySequence(key) for key in keys])
    action.setAutoRepeat(False)
    action.triggered.connect(trigger)
    if menu:
        menu.addAction(action)
    if keys:
        window.addAction(action)
    return action
