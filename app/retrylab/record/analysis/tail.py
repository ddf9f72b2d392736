"""Reading a growing run a piece at a time, at a cost that does not grow with it."""

from collections.abc import Iterator

from retrylab.record.model.run import Run


class Tail:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._calls_met = 0
        self._attempts_read: dict[int, int] = {}  # of each call that had not ended

    def news(self) -> Iterator[tuple[int, int | None]]:
        """(call, attempt) for each attempt that has ended, and (call, None) for each call."""
        calls = self.run.calls
        self._attempts_read |= dict.fromkeys(range(self._calls_met, len(calls)), 0)
        self._calls_met = len(calls)
        for index, read in list(self._attempts_read.items()):
            call = calls[index]
            self._attempts_read[index] = len(call.attempts)
            yield from ((index, attempt) for attempt in range(read, len(call.attempts)))
            if call.outcome:
                del self._attempts_read[index]
                yield index, None
