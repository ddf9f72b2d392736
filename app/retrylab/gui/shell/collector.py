"""Runs the garbage collector on the window's thread."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer

from retrylab.runtime.collector import collect_by_hand, collect_if_due

EVERY_MS = 200


class Collector(QObject):
    def __init__(self, parent: QObject, is_timing: Callable[[], bool]) -> None:
        """A full collection would make attempts late, so it waits while `is_timing`."""
        super().__init__(parent)
        self._is_timing = is_timing
        collect_by_hand()
        timer = QTimer(self, interval=EVERY_MS)
        timer.timeout.connect(self._collect)
        timer.start()

    def _collect(self) -> None:
        collect_if_due(postpone_full=self._is_timing())
