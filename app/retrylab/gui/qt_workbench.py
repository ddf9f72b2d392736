"""The open test, with Qt signals for the views that show it."""

from PySide6.QtCore import QObject, Signal

from retrylab.workbench.drafts.draft import Draft
from retrylab.workbench.editing.document import Workbench


class _WorkbenchSignals(QObject):
    changed = Signal(object, object)
    opened = Signal()
    noticed = Signal(str)


class QtWorkbench(Workbench):
    """Each signal carries the arguments of the Workbench method that emits it."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(draft)
        self._signals = _WorkbenchSignals()
        self.changed = self._signals.changed
        self.opened = self._signals.opened
        self.noticed = self._signals.noticed

    def on_change(self, names: set[str], origin: object) -> None:
        self.changed.emit(names, origin)

    def on_open(self) -> None:
        self.opened.emit()

    def on_notice(self, text: str) -> None:
        self.noticed.emit(text)
