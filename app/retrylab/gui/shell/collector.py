"""Garbage collection on the window's thread, in place of Python's own.

Python collects on whichever thread happens to allocate. A Qt object that dies on another thread
than its own leaves its timers behind, and the next of them to fire crashes the process.
"""

import gc
from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer

EVERY_MS = 200
NEW_OBJECTS = 2000
ROUNDS_PER_GENERATION = 10
MAX_PUT_OFF = 20  # times the usual interval, which is some minutes


class Collector(QObject):
    def __init__(self, parent: QObject, is_timing: Callable[[], bool]) -> None:
        """A full collection would make attempts late, so it waits while `is_timing`."""
        super().__init__(parent)
        self._is_timing = is_timing
        gc.disable()
        timer = QTimer(self, interval=EVERY_MS)
        timer.timeout.connect(self._collect)
        timer.start()

    def _collect(self) -> None:
        new, young_rounds, middle_rounds = gc.get_count()
        full_after = ROUNDS_PER_GENERATION * (MAX_PUT_OFF if self._is_timing() else 1)
        if middle_rounds >= full_after:
            gc.collect()
        elif new >= NEW_OBJECTS:
            gc.collect(1 if young_rounds >= ROUNDS_PER_GENERATION else 0)
