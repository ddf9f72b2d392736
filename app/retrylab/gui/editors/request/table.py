"""A table that is typed in like a form: a click edits, Tab moves on, and each key counts."""

from collections.abc import Sequence
from contextlib import suppress

from PySide6.QtCore import QEvent, QModelIndex, QObject, Qt
from PySide6.QtGui import QFocusEvent, QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QCompleter,
    QHeaderView,
    QLineEdit,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from retrylab.formats.errors import InputError
from retrylab.gui.editors.request.rows import PairRows
from retrylab.gui.widgets.inputs import text_field
from retrylab.gui.widgets.tables import DELETE_KEYS, Index
from retrylab.request.model import parse_header

KEYS_HELP = "Tab moves on. Outside a cell, Space switches a row off or on, and Delete removes it."
ROW_HEIGHT = 28
NAME = 1
# A cell’s editor with this property stays open while a dialog has the focus.
KEEP_OPEN = "keepOpen"


class RowTable(QTableView):
    def __init__(self, title: str, rows: PairRows, header_names: Sequence[str] = ()) -> None:
        """With `header_names` to suggest, it also takes pasted `Name: value` lines as rows."""
        super().__init__(showGrid=False, wordWrap=False)
        self.rows = rows
        self.header_names = header_names
        self.setModel(rows)
        self.setItemDelegate(_Cells(self))
        self.setAccessibleName(title)
        self.setAccessibleDescription(KEYS_HELP)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setEditTriggers(self.EditTrigger.AnyKeyPressed | self.EditTrigger.EditKeyPressed)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        head = self.horizontalHeader()
        head.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        head.setHighlightSections(False)
        head.setDefaultSectionSize(140)
        head.setSectionResizeMode(NAME + 1, QHeaderView.ResizeMode.Stretch)
        for section, width in ((0, ROW_HEIGHT), (NAME, 200), (len(rows.columns) - 1, ROW_HEIGHT)):
            head.resizeSection(section, width)
        self.clicked.connect(self._take_click)

    def mark_faulty(self, numbers: list[int]) -> None:
        self.rows.mark_faulty(numbers)
        self.viewport().update()
        if numbers:
            self.scrollTo(self.rows.index(numbers[0], NAME))

    def moveCursor(
        self, action: QTableView.CursorAction, modifiers: Qt.KeyboardModifier
    ) -> QModelIndex:
        """Tab visits only the texts, and leaves the table after the last."""
        step = {self.CursorAction.MoveNext: 1, self.CursorAction.MovePrevious: -1}.get(action)
        current, texts = self.currentIndex(), len(self.rows.columns) - 2
        if step is None:
            return super().moveCursor(action, modifiers)
        if not current.isValid():
            return self.rows.index(0, NAME)
        number, text = divmod(current.row() * texts + current.column() - NAME + step, texts)
        leaving = step > 0 and current.row() == len(self.rows.rows)
        return QModelIndex() if leaving else self.rows.index(number, text + NAME)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        current = self.currentIndex()
        if self.state() == self.State.EditingState:
            super().keyPressEvent(event)
        elif event.key() == Qt.Key.Key_Space:
            self.rows.toggle(current.row())
        elif event.key() in DELETE_KEYS:
            self.rows.remove(current.row())
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._take_click(current)
        elif event.matches(QKeySequence.StandardKey.Paste):
            self._paste(current)
        else:
            super().keyPressEvent(event)

    def paste_header_lines(self) -> bool:
        """Whether the clipboard held such lines."""
        current, text = self.currentIndex(), QGuiApplication.clipboard().text()
        if self.header_names and current.column() == NAME:
            lines = [line for line in text.lstrip("\ufeff").split("\n") if line.strip()]
            with suppress(InputError):
                if headers := tuple(map(parse_header, lines)):
                    self.rows.insert(current.row(), headers)
                    return True
        return False

    def _paste(self, index: QModelIndex) -> None:
        if not self.paste_header_lines():
            self._edit(index)
            if isinstance(editor := self.indexWidget(index), QLineEdit):
                editor.paste()

    def _take_click(self, index: QModelIndex) -> None:
        if index.column() == len(self.rows.columns) - 1:
            self.rows.remove(index.row())
        else:
            self._edit(index)

    def _edit(self, index: QModelIndex) -> None:
        if NAME <= index.column() < len(self.rows.columns) - 1 and not self.indexWidget(index):
            self.edit(index)


class _Cells(QStyledItemDelegate):
    def __init__(self, table: RowTable) -> None:
        super().__init__(table)
        self._table = table

    def createEditor(self, parent: QWidget, _option: QStyleOptionViewItem, index: Index) -> QWidget:
        editor = text_field()
        editor.setParent(parent)
        editor.setAccessibleName(self._table.rows.columns[index.column()].replace("_", " "))
        if index.column() == NAME and self._table.header_names:
            names = QCompleter(list(self._table.header_names), editor)
            names.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            editor.setCompleter(names)
        return editor

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        assert isinstance(editor, QLineEdit)
        if editor.text() != (text := index.data(Qt.ItemDataRole.EditRole) or ""):
            editor.setText(text)
        if not editor.property("live"):
            # Send, Save and Undo have keys of their own, which never close the editor first.
            editor.setProperty("live", True)
            editor.textChanged.connect(lambda: self.commitData.emit(editor))

    def updateEditorGeometry(self, editor: QWidget, option: QStyleOptionViewItem, _: Index) -> None:
        editor.setGeometry(option.rect)

    def eventFilter(self, editor: QObject, event: QEvent) -> bool:
        if isinstance(event, QFocusEvent):
            for_menu = event.reason() == Qt.FocusReason.PopupFocusReason
            if for_menu or editor.property(KEEP_OPEN):
                return False
        if isinstance(event, QKeyEvent):
            if event.type() == QEvent.Type.ShortcutOverride:
                return False  # Esc must stay the window's Stop
            pasting = event.type() == QEvent.Type.KeyPress and event.matches(
                QKeySequence.StandardKey.Paste
            )
            if pasting and self._table.paste_header_lines():
                return True
        return super().eventFilter(editor, event)
