"""A timeline's rows: one for each call, or one for each operation that opens into its calls."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from retrylab.analysis.attention import is_healthy, is_page_or_asset
from retrylab.analysis.naming import call_name
from retrylab.formats.units import counted
from retrylab.record.model.entries import FAILS_NO_DUPLICATES
from retrylab.record.model.run import Run
from retrylab.workbench.views.row_filter import RowFilter

ROUTINE = "Assets and healthy polls"


@dataclass(eq=False)
class CallGroup:
    name: str
    calls: list[int] = field(default_factory=list)
    failed: set[int] = field(default_factory=set)
    duplicated: set[int] = field(default_factory=set)
    is_open: bool = False

    @property
    def rows(self) -> int:
        return 1 + len(self.calls) if self.is_open and self.folds else 1

    @property
    def folds(self) -> bool:
        """A lone call needs no row above it."""
        return len(self.calls) > 1 or self.name == ROUTINE

    @property
    def worst_call(self) -> int:
        return max(self.duplicated or self.failed or self.calls[-1:])

    @property
    def summary(self) -> str:
        counts = (len(self.duplicated), "duplicated"), (len(self.failed), "failed")
        trouble = (f", {number:,} {word}" for number, word in counts if number)
        return counted(len(self.calls), "call") + "".join(trouble)


class TimelineRow(NamedTuple):
    call: int  # for a group's own row, the call that choosing it selects
    group: CallGroup | None = None  # set if this is that group's own row
    is_inside: bool = False  # it is under an open group's row


class CallRows:
    """A row for each of these calls."""

    def __init__(self, calls: Sequence[int], started: int) -> None:
        self._calls = calls
        self._count = bisect_left(calls, started)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, row: int) -> TimelineRow:
        return TimelineRow(self._calls[row])

    def row_of(self, call: int) -> int | None:
        row = bisect_left(self._calls, call)
        return row if row < self._count and self._calls[row] == call else None


class OperationRows:
    """It reads only the calls that have changed, so a frame's cost does not grow with the run."""

    def __init__(self, run: Run, row_filter: RowFilter) -> None:
        self.run = run
        self._filter = row_filter
        self._groups: dict[tuple[str, str], CallGroup] = {}  # by host and operation
        self._routine = CallGroup(ROUTINE)
        self._polls: set[tuple[str, str]] = set()
        self._places: dict[int, CallGroup] = {}
        self._running: list[int] = []
        self._calls_read = self._reopened_read = 0
        self._lay_out()

    def __len__(self) -> int:
        return self._first_rows[-1]

    def __getitem__(self, row: int) -> TimelineRow:
        place = bisect_right(self._first_rows, row) - 1
        group, within = self._shown[place], row - self._first_rows[place]
        if within:
            return TimelineRow(group.calls[within - 1], is_inside=True)
        return TimelineRow(group.worst_call, group if group.folds else None)

    def row_of(self, call: int) -> int | None:
        if (group := self._places.get(call)) is None:
            return None
        row = self._first_rows[self._shown.index(group)]
        return row + 1 + bisect_left(group.calls, call) if group.rows > 1 else row

    def set_open(self, call: int, is_open: bool | None = None) -> None:
        """Opens or closes the call's group. With None, it does whichever makes a change."""
        if group := self._places.get(call):
            group.is_open = not group.is_open if is_open is None else is_open
            self._lay_out()

    def catch_up(self) -> None:
        calls, reopened = self.run.calls, self.run.reopened
        changed = {
            *self._running,
            *reopened[self._reopened_read :],
            *range(self._calls_read, len(calls)),
        }
        self._calls_read, self._reopened_read = len(calls), len(reopened)
        self._running = [index for index in changed if calls[index].outcome is None]
        for index in sorted(changed):
            self._place(index)
        if changed:
            self._lay_out()

    def _place(self, index: int) -> None:
        call = self.run.calls[index]
        if before := self._places.pop(index, None):
            del before.calls[bisect_left(before.calls, index)]
            before.failed.discard(index)
            before.duplicated.discard(index)
        if not self._filter.passes(call):
            return
        key = call.host, call.operation
        group = self._groups.setdefault(key, CallGroup(call_name(call)))
        if call.poll and key not in self._polls:
            self._polls.add(key)
            for earlier in list(group.calls):  # they came before its pace was known
                self._place(earlier)
        if is_healthy(call) and (key in self._polls or is_page_or_asset(call)):
            group = self._routine
        self._places[index] = group
        insort(group.calls, index)
        if call.duplicate in FAILS_NO_DUPLICATES:
            group.duplicated.add(index)
        elif call.outcome == "failed":
            group.failed.add(index)

    def _lay_out(self) -> None:
        self._shown = [each for each in (*self._groups.values(), self._routine) if each.calls]
        self._first_rows = [0, *accumulate(each.rows for each in self._shown)]
