"""Saving the window's state as it changes, and bringing it back."""

import asyncio
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from PySide6.QtCore import QByteArray, QObject, QTimer
from PySide6.QtWidgets import QWidget

from retrylab.formats.errors import InputError
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets import theme
from retrylab.gui.widgets.tasks import spawn
from retrylab.gui.widgets.toast import notify
from retrylab.workbench.editing.state import StateStore

SAVED_WITHIN_MS = 500
SET_ASIDE = "Another window’s unsaved work is kept under File > Open recent."


class StateSaver(QObject):
    def __init__(self, window: QWidget, workbench: QtWorkbench) -> None:
        super().__init__(window)
        self._window = window
        self._store = StateStore(workbench)
        self._writer = ThreadPoolExecutor(1)
        self._saving: Future[bool] | None = None
        self.failure = ""
        """Why the last save failed, if it did."""
        self._timer = QTimer(self, singleShot=True, interval=SAVED_WITHIN_MS)
        self._timer.timeout.connect(self._save_in_background)
        workbench.changed.connect(self.save_soon)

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
        """Waits until it is written."""
        self._report(self._start_saving())
        return not self.failure

    def _save_in_background(self) -> None:
        """A test of many steps takes long enough to hold up typing."""
        if self._saving and not self._saving.done():
            self._timer.start()
        else:
            spawn(self._window, self._report_when_done(self._start_saving()))

    def _start_saving(self) -> Future[bool]:
        self._timer.stop()
        geometry = bytes(self._window.saveGeometry().toBase64().data()).decode()
        snapshot = self._store.snapshot(theme.appearance(), geometry)
        self._saving = self._writer.submit(self._store.save, snapshot)
        return self._saving

    async def _report_when_done(self, saving: Future[bool]) -> None:
        with suppress(InputError):
            await asyncio.shield(asyncio.wrap_future(saving))
        if saving is self._saving:
            self._report(saving)

    def _report(self, saving: Future[bool]) -> None:
        try:
            if saving.result():
                notify(self._window, SET_ASIDE)
            self.failure = ""
        except InputError as error:
            failure = f"This work will not come back after a restart: {error}"
            if not self.failure:
                notify(self._window, failure, error=True)
            self.failure = failure
