"""Saving the window's state as it changes, and bringing it back."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QByteArray, QObject, QTimer
from PySide6.QtWidgets import QWidget

from retrylab.formats.errors import InputError
from retrylab.gui.shell.files.documents import Documents
from retrylab.gui.shell.files.drafts import draft_of, file_of
from retrylab.gui.shell.files.state import State, load_state, state_path
from retrylab.gui.widgets import theme
from retrylab.gui.widgets.toast import notify
from retrylab.gui.workspace import Workspace
from retrylab.suite.model import TestFile

SAVED_WITHIN_MS = 500


class StateSaver(QObject):
    def __init__(self, window: QWidget, workspace: Workspace, documents: Documents) -> None:
        super().__init__(window)
        self._window = window
        self._workspace = workspace
        self._documents = documents
        self._failing = False
        self._timer = QTimer(self, singleShot=True, interval=SAVED_WITHIN_MS)
        self._timer.timeout.connect(self.save)
        documents.changed.connect(self.save_soon)

    def restore(self) -> None:
        try:
            state = load_state()
            self._restore_work(state)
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
        path = self._workspace.path
        state = State.model_construct(
            appearance=theme.appearance(),
            geometry=bytes(self._window.saveGeometry().toBase64().data()).decode(),
            recent=self._documents.recent,
            path=str(path) if path else None,
            unsaved=self._documents.unsaved,
            test=file_of(self._workspace.draft),
        )
        try:
            state.save(state_path())
            self._failing = False
        except InputError as error:
            if not self._failing:
                notify(
                    self._window,
                    f"This work will not come back after a restart: {error}",
                    error=True,
                )
            self._failing = True
        return not self._failing

    def _restore_work(self, state: State) -> None:
        self._documents.recent = state.recent
        if state.test is None:
            return
        path = Path(state.path) if state.path else None
        draft = draft_of(state.test, Path())
        saved = None if state.unsaved or path else draft
        if path:
            # The file may have been changed, or removed, since.
            with suppress(InputError):
                saved = draft_of(TestFile.load(path), path.parent)
        self._documents.saved = saved
        self._workspace.open(saved if saved and not state.unsaved else draft, path)
