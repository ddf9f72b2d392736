"""Reading what is new in a growing run, at a cost that does not grow with it."""

from collections.abc import Iterator

from retrylab.record.model.run import Run


class Tail:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._attempts_read: list[int] = []  # of each call
        self._reopened_read = 0
        self._open: dict[int, None] = {}

    def news(self) -> Iterator[tuple[int, int | None]]:
        """(call, attempt) for each attempt that has ended, and (call, None) for each call.

        A call that was reopened comes again when it ends again.
        """
        calls, reopened = self.run.calls, self.run.reopened
        self._open |= dict.fromkeys(reopened[self._reopened_read :])
        self._open |= dict.fromkeys(range(len(self._attempts_read), len(calls)))
        self._reopened_read = len(reopened)
        self._attempts_read += [0] * (len(calls) - len(self._attempts_read))
        for index in list(self._open):
            call = calls[index]
            read, self._attempts_read[index] = self._attempts_read[index], len(call.attempts)
            yield from ((index, attempt) for attempt in range(read, len(call.attempts)))
            if call.outcome:
                del self._open[index]
                yield index, None
