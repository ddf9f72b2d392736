"""The steps in order of time, with their undo history."""

from bisect import bisect_right
from operator import attrgetter
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal

from retrylab.formats.errors import InputError
from retrylab.formats.units import exact_duration
from retrylab.gui.editors.scenarios.steps import summary_of
from retrylab.gui.widgets.tables import Index
from retrylab.gui.workspace import MAX_UNDOS
from retrylab.network.scenario import MAX_STEPS, Step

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
        self.undos: list[_State] = []
        self.redos: list[_State] = []
        self._typing_in = ""

    def choose(self, number: int) -> None:
        self.chosen, self._typing_in = number, ""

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
        self._go_back(self.undos, self.redos)

    def redo(self) -> None:
        self._go_back(self.redos, self.undos)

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
        if not key or key != self._typing_in:
            self.undos = [*self.undos[1 - MAX_UNDOS :], _State(self.steps, self.chosen)]
        self.redos = []
        self._show(state, key)

    def _go_back(self, source: list[_State], target: list[_State]) -> None:
        if source:
            target.append(_State(self.steps, self.chosen))
            self._show(source.pop(), "")

    def _show(self, state: _State, key: str) -> None:
        self.beginResetModel()
        (self.steps, self.chosen), self._typing_in = state, key
        self.endResetModel()
        self.changed.emit(not key)


def _inserted(steps: tuple[Step, ...], step: Step) -> _State:
    at = bisect_right(steps, step.at_ms, key=_TIME)
    return _State((*steps[:at], step, *steps[at:]), at)
