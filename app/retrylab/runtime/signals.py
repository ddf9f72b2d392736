"""The signals that ask RetryLab to end. It keeps the run so far before it does."""

import os
import signal
from collections.abc import Callable

# The terminal was closed. Windows has no such signal, and sends SIGBREAK for Ctrl-Break.
_HANGUP = getattr(signal, "SIGHUP", None)
_BREAK = getattr(signal, "SIGBREAK", None)


def on_ending_signals(handle: Callable[[int], None]) -> None:
    """Calls `handle` with the signal's number, in place of ending the process."""
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def take(number: int, _frame: object) -> None:
        if number == _HANGUP:
            _discard_output(terminals)
        handle(number)

    for number in (signal.SIGINT, signal.SIGTERM, _HANGUP, _BREAK):
        under_nohup = number and number == _HANGUP and signal.getsignal(number) == signal.SIG_IGN
        if number and not under_nohup:
            signal.signal(number, take)


def _discard_output(descriptors: list[int]) -> None:
    """Printing to a closed terminal raises an error, which could cost the run."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for descriptor in descriptors:
        os.dup2(nowhere, descriptor)
    os.close(nowhere)
