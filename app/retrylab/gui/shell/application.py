"""The window's process, from its start to an exit that leaves nothing running."""

import asyncio
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import qasync
from PySide6.QtCore import QSocketNotifier
from PySide6.QtWidgets import QApplication

from retrylab.formats.errors import InputError
from retrylab.gui.shell.collector import Collector
from retrylab.gui.shell.window import MainWindow
from retrylab.gui.widgets import tasks, theme
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy
from retrylab.runtime.collector import exempt_existing_objects
from retrylab.runtime.signals import on_ending_signals


def open_window(
    file: Path | None = None,
    policy: Policy | None = None,
    scenario: Scenario | None = None,
    when_open: Callable[[MainWindow], object] | None = None,
) -> int:
    """Returns the exit code: 0, or a shell's code for the signal that ended it."""
    _check_for_a_screen()
    app = QApplication(["RetryLab"])
    app.setDesktopFileName("retrylab")
    theme.install(app)
    loop = qasync.QEventLoop(app)
    asyncio.set_event_loop(loop)
    with theme.styled_afterwards():
        window = MainWindow()
    Collector(window, lambda: window.is_timing)
    _report_bugs_to(window.bugs.report, loop)
    caught: list[int] = []

    def quit_for(number: int) -> None:
        caught.append(number)
        window.close_now()

    with loop, _on_signals(quit_for):
        try:
            window.start(file, policy, scenario)
            window.show()
            # A collection over all of the libraries would stall a request.
            exempt_existing_objects()
            window.session.sandbox_started.connect(exempt_existing_objects)
            if when_open:
                loop.call_soon(when_open, window)
            loop.run_forever()
        finally:
            window.close_now()
            loop.run_until_complete(tasks.cancel_all())
    exempt_existing_objects()  # or the exit would collect every cancelled call
    return 128 + caught[0] if caught else 0


def _check_for_a_screen() -> None:
    """Qt would abort, and blame a missing library."""
    ways = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, ways)):
        raise InputError(
            "The window needs a screen, and DISPLAY is not set. "
            "The commands in retrylab --help work without one."
        )


def _report_bugs_to(
    report: Callable[[BaseException | None], None], loop: asyncio.AbstractEventLoop
) -> None:
    sys.excepthook = lambda _kind, error, _trace: report(error)
    threading.excepthook = lambda details: report(details.exc_value)
    loop.set_exception_handler(lambda _, context: report(context.get("exception")))


@contextmanager
def _on_signals(handle: Callable[[int], None]) -> Iterator[None]:
    """Python runs no handler while Qt sleeps, so the signal's number comes through a socket."""
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: handle(reader.recv(1)[0]))
        signal.set_wakeup_fd(writer.fileno())
        on_ending_signals(lambda _number: None)
        try:
            yield
        finally:
            notifier.setEnabled(False)
            signal.set_wakeup_fd(-1)
