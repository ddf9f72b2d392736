"""Saving the window's state as it changes, and bringing it back."""

from PySide6.QtCore import QByteArray, QObject, QTimer
from PySide6.QtWidgets import QWidget

from retrylab.formats.errors import InputError
from retrylab.gui.widgets import theme
from retrylab.gui.widgets.toast import notify
from retrylab.gui.workspace import Workspace
from retrylab.workbench.state import StateStore

SAVED_WITHIN_MS = 500


class StateSaver(QObject):
    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        super().__init__(window)
        self._window = window
        self._store = StateStore(workspace)
        self.failure = ""
        """Why the last save failed, if it did."""
        self._timer = QTimer(self, singleShot=True, interval=SAVED_WITHIN_MS)
        self._timer.timeout.connect(self.save)
        workspace.changed.connect(self.save_soon)

    def restore(self) -> None:
        try:
            state = self._store.restore()
        except InputError as error:
            notify(self._window, str(error), error=True)
            return
        theme.set_appearance(state.appearance)
        self._window.restoreGeometry(QByteArray.fromBase64(state.geometry.encode()))
        self._timer.stop()

    def save_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def save(self) -> bool:
        self._timer.stop()
        geometry = bytes(self._window.saveGeometry().toBase64().data()).decode()
        try:
            self._store.save(theme.appearance(), geometry)
            self.failure = ""
        except InputError as error:
            failure = f"This work will not come back after a restart: {error}"
            if not self.failure:
                notify(self._window, failure, error=True)
            self.failure = failure
        return not self.failure
