"""Which calls of a growing run have a row."""

from bisect import insort
from collections.abc import Sequence

from retrylab.analysis.naming import call_host, call_name
from retrylab.record.model.entries import CallRecord
from retrylab.record.model.run import Run


class RowFilter:
    """Keeps the calls whose name or host holds every word, and none that starts with a minus."""

    def __init__(self, text: str = "") -> None:
        words = text.casefold().split()
        self._wanted = [word for word in words if not word.startswith("-")]
        self._unwanted = [word[1:] for word in words if word.startswith("-") and word[1:]]
        self._run: Run | None = None
        self._rows: list[int] = []
        self._unnamed: list[int] = []  # calls that a later request may still rename
        self._calls_read = 0

    def rows_of(self, run: Run) -> Sequence[int] | None:
        """The indices of the calls that pass, in order. None if there is no filter."""
        if not (self._wanted or self._unwanted):
            return None
        if run is not self._run:
            self._run, self._rows, self._unnamed, self._calls_read = run, [], [], 0
        for index in [index for index in self._unnamed if run.calls[index].request]:
            self._unnamed.remove(index)
            if index in self._rows:
                self._rows.remove(index)
            if self.passes(run.calls[index]):
                insort(self._rows, index)
        for index in range(self._calls_read, len(run.calls)):
            if run.calls[index].request is None:
                self._unnamed.append(index)
            if self.passes(run.calls[index]):
                self._rows.append(index)
        self._calls_read = len(run.calls)
        return self._rows

    def passes(self, call: CallRecord) -> bool:
        text = f"{call_name(call)} {call_host(call)}".casefold()
        return all(word in text for word in self._wanted) and not any(
            word in text for word in self._unwanted
        )
