"""The steps in order of time, with their undo history."""

from bisect import bisect_right
from operator import attrgetter
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal

from retrylab.formats.errors import InputError
from retrylab.formats.units import exact_duration
from retrylab.gui.widgets.tables import Index
from retrylab.network.scenario import MAX_STEPS, Step
from retrylab.workbench.editing.undo import UndoStack
from retrylab.workbench.views.scenario_steps import summary_of

_TIME = attrgetter("at_ms")
_DISPLAY = Qt.ItemDataRole.DisplayRole


class _State(NamedTuple):
    steps: tuple[Step, ...]
    chosen: int


class StepList(QAbstractTableModel):
    changed = Signal(bool)
    """Whether the form must show the chosen step anew."""

    def __init__(self, steps: tuple[Step, ...]) -> None:
        super().__init__()
        self.steps, self.chosen = steps, 0
        self.edits = UndoStack[_State]()

    def choose(self, number: int) -> None:
        self.chosen = number
        self.edits.end_edit()

    def last_by(self, at_ms: float) -> int:
        return max(0, bisect_right(self.steps, at_ms, key=_TIME) - 1)

    def add(self, step: Step) -> None:
        if len(self.steps) >= MAX_STEPS:
            raise InputError(f"A scenario has at most {MAX_STEPS:,} steps.")
        self._edit(_inserted(self.steps, step))

    def replace(self, step: Step, key: str) -> None:
        """Steps at one time keep their order, which decides which of them wins."""
        before, after = self.steps[: self.chosen], self.steps[self.chosen + 1 :]
        if step.at_ms != self.steps[self.chosen].at_ms:
            self._edit(_inserted(before + after, step), key)
        elif step != self.steps[self.chosen]:
            self._edit(_State((*before, step, *after), self.chosen), key)

    def remove(self) -> None:
        steps = self.steps[: self.chosen] + self.steps[self.chosen + 1 :]
        self._edit(_State(steps, max(0, min(self.chosen, len(steps) - 1))))

    def undo(self) -> None:
        if self.edits.can_undo:
            self._show(self.edits.undo(_State(self.steps, self.chosen)), "")

    def redo(self) -> None:
        if self.edits.can_redo:
            self._show(self.edits.redo(_State(self.steps, self.chosen)), "")

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008 - as in Qt
        return 0 if parent.isValid() else len(self.steps)

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008 - as in Qt
        return 0 if parent.isValid() else 2

    def headerData(self, section: int, way: Qt.Orientation, role: int = _DISPLAY) -> Any:
        across = way == Qt.Orientation.Horizontal
        return ("Time", "Changes")[section] if across and role == _DISPLAY else None

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role != _DISPLAY:
            return None
        step = self.steps[index.row()]
        if index.column():
            return summary_of(step)
        return exact_duration(step.at_ms) if step.at_ms else "Start"

    def _edit(self, state: _State, key: str = "") -> None:
        self.edits.record(_State(self.steps, self.chosen), key or None)
        self._show(state, key)

    def _show(self, state: _State, key: str) -> None:
        self.beginResetModel()
        self.steps, self.chosen = state
        self.endResetModel()
        self.changed.emit(not key)


def _inserted(steps: tuple[Step, ...], step: Step) -> _State:
    at = bisect_right(steps, step.at_ms, key=_TIME)
    return _State((*steps[:at], step, *steps[at:]), at)
