"""A bug in RetryLab itself: it is logged and shown, and the window goes on."""

import platform
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal, qVersion
from PySide6.QtWidgets import QWidget

from retrylab import __version__
from retrylab.formats.errors import InputError
from retrylab.formats.home import home
from retrylab.formats.storage import save_atomically
from retrylab.gui.widgets.toast import notify

MAX_LOGGED = 20
# Other messages can quote a value, and so a credential.
_MESSAGES_WITHOUT_VALUES = (AttributeError, IndexError, NameError, ZeroDivisionError)


class BugReporter(QObject):
    """`report` may be called on any thread, and in the middle of painting."""

    _reported = Signal(object)

    def __init__(self, window: QWidget, keep_work: Callable[[], object]) -> None:
        super().__init__(window)
        self._window = window
        self._keep_work = keep_work
        self._traces: list[str] = []
        self._log_name = f"fault-{time.strftime('%Y%m%d-%H%M%S')}.log"
        self._reported.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def report(self, error: BaseException | None) -> None:
        self._reported.emit(error or RuntimeError())

    def _show(self, error: BaseException) -> None:
        if isinstance(error, InputError):
            notify(self._window, str(error), error=True)
            return
        # A bug in painting comes again with every frame.
        if (trace := trace_of(error)) in self._traces or len(self._traces) >= MAX_LOGGED:
            return
        self._traces.append(trace)
        try:
            where = f"Please attach this log to a bug report:\n{self._write_log()}"
        except InputError as unsaved:
            where = str(unsaved)
        told = f"RetryLab met a bug of its own ({type(error).__name__}), so this run may be wrong."
        notify(self._window, f"{told} Your work is kept, and Stop still works. {where}", error=True)
        self._keep_work()

    def _write_log(self) -> Path:
        path = home() / self._log_name
        setting = f"Python {platform.python_version()}, Qt {qVersion()}, {platform.platform()}"
        save_atomically(
            path, "\n\n".join([f"RetryLab {__version__}, {setting}", *self._traces]).encode()
        )
        return path


def trace_of(error: BaseException) -> str:
    frames = "".join(traceback.format_tb(error.__traceback__))
    message = f": {error}" if isinstance(error, _MESSAGES_WITHOUT_VALUES) else ""
    cause = f"{trace_of(error.__cause__)}\nwhich led to\n" if error.__cause__ else ""
    return f"{cause}{frames}{type(error).__qualname__}{message}\n"
