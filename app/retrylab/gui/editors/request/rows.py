"""Names and values as a table's model. A blank row always follows them, ready to be typed in."""

from collections.abc import Iterable
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtGui import QColor

from retrylab.gui.editors.request.inputs import is_only_a_variable
from retrylab.gui.widgets.tables import Index
from retrylab.gui.widgets.theme import colours, icon
from retrylab.masking import MASK, is_credential_parameter
from retrylab.request.model import Pair

Role = Qt.ItemDataRole
LONGEST_SHOWN = 300
HIDDEN = "•" * 12
_TITLES = {"name": "Name", "value": "Value", "file": "Or a file", "content_type": "Content type"}


class PairRows(QAbstractTableModel):
    edited = Signal()

    def __init__(self, noun: str, blank: Pair, texts: tuple[str, ...]) -> None:
        """`texts` are the fields that get a column. A row keeps its others as they are."""
        super().__init__()
        self.columns = ("enabled", *texts, "remove")
        self.rows: tuple[Pair, ...] = ()
        self._noun = noun
        self._blank = blank
        self._faulty: set[int] = set()
        self._remove_icon = icon("close")

    def show_rows(self, rows: tuple[Pair, ...]) -> None:
        if rows != self.rows:
            self.beginResetModel()
            self.rows, self._faulty = rows, set()
            self.endResetModel()

    def mark_faulty(self, numbers: Iterable[int]) -> None:
        self._faulty = set(numbers)

    def insert(self, at: int, rows: tuple[Pair, ...]) -> None:
        self.beginInsertRows(QModelIndex(), at, at + len(rows) - 1)
        self.rows = (*self.rows[:at], *rows, *self.rows[at:])
        self.endInsertRows()
        self.edited.emit()

    def remove(self, number: int) -> None:
        if 0 <= number < len(self.rows):
            self.beginRemoveRows(QModelIndex(), number, number)
            self.rows = self.rows[:number] + self.rows[number + 1 :]
            self.endRemoveRows()
            self.edited.emit()

    def toggle(self, number: int) -> None:
        if 0 <= number < len(self.rows):
            self._change(number, "enabled", not self.rows[number].enabled)

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008 - as in Qt
        return 0 if parent.isValid() else len(self.rows) + 1

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008 - as in Qt
        return 0 if parent.isValid() else len(self.columns)

    def headerData(self, section: int, way: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        across = way == Qt.Orientation.Horizontal
        return _TITLES.get(self.columns[section]) if across and role == Role.DisplayRole else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        if self.columns[index.column()] in _TITLES:
            return flags | Qt.ItemFlag.ItemIsEditable
        return flags if index.column() else flags | Qt.ItemFlag.ItemIsUserCheckable

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        field = self.columns[index.column()]
        if index.row() >= len(self.rows):
            hint = f"Add a {self._noun}" if field == "name" else None
            return {Role.ForegroundRole: _faint(), Role.DisplayRole: hint}.get(Role(role))
        row = self.rows[index.row()]
        if role == Role.BackgroundRole and index.row() in self._faulty:
            return QColor(colours().danger_fill)
        if field in _TITLES:
            return _text_cell(row, field, role)
        if role == Role.AccessibleTextRole:
            return "Send this row" if field == "enabled" else "Remove this row"
        if field == "enabled" and role == Role.CheckStateRole:
            return Qt.CheckState.Checked if row.enabled else Qt.CheckState.Unchecked
        return self._remove_icon if field == "remove" and role == Role.DecorationRole else None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if role == Role.CheckStateRole:
            self.toggle(index.row())
        elif value != (self.data(index, Role.EditRole) or ""):
            if index.row() == len(self.rows):
                # The blank row becomes a real one, and keeps its open editor.
                self.beginInsertRows(QModelIndex(), index.row() + 1, index.row() + 1)
                self.rows += (self._blank,)
                self.endInsertRows()
            self._change(index.row(), self.columns[index.column()], value)
        return True

    def _change(self, number: int, field: str, value: object) -> None:
        changed = self.rows[number].model_copy(update={field: value})
        self.rows = (*self.rows[:number], changed, *self.rows[number + 1 :])
        self.dataChanged.emit(self.index(number, 0), self.index(number, len(self.columns) - 1))
        self.edited.emit()


def _text_cell(row: Pair, field: str, role: int) -> object:
    text: str = getattr(row, field)
    if role == Role.ForegroundRole and not row.enabled:
        return _faint()
    if role == Role.DisplayRole:
        readable = not text or MASK in text or is_only_a_variable(text)
        hide = field == "value" and not readable and is_credential_parameter(row.name.strip())
        return HIDDEN if hide else " ".join(text[:LONGEST_SHOWN].splitlines())
    return text if role == Role.EditRole else None


def _faint() -> QColor:
    return QColor(colours().faint)
