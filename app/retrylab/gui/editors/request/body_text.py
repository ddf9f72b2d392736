"""An editor for a body's text that changes no character which the user did not."""

import re
from itertools import takewhile, zip_longest
from uuid import uuid4

from PySide6.QtCore import QEvent, QMimeData, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QKeySequence, QTextOption
from PySide6.QtWidgets import QPlainTextEdit

from retrylab.gui.widgets.basics import open_text_menu
from retrylab.gui.widgets.theme import code_font

# Qt lays a long line out anew at each key, and a pasted body is often one line.
MAX_EDITABLE = 100_000
PREVIEWED = 4000
# Qt turns each of these into a new paragraph.
_LINE_END = re.compile("\r\n|[\r\n\u2029\ufdd0\ufdd1]")


class BodyText(QPlainTextEdit):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True, undoRedoEnabled=False)
        self._text = ""
        self._showing = False
        self.setAccessibleName("Body text")
        self.setFont(code_font())
        self.setWordWrapMode(QTextOption.WrapMode.WrapAnywhere)
        self.textChanged.connect(self._take_edit)

    def value(self) -> str:
        return self._text

    def show_value(self, text: str) -> None:
        if text != self._text:
            self._show(text)

    def insertFromMimeData(self, source: QMimeData) -> None:
        """Through the text itself, so that what is pasted keeps its own line ends."""
        if not source.text():
            return
        mark = uuid4().hex  # Qt's positions count other units than Python's
        self._showing = True
        self.textCursor().insertText(mark)
        before, _, after = self._typed().partition(mark)
        self._show(before + source.text() + after)
        shown = _LINE_END.sub("\n", before + source.text()).encode("utf-16-le", "replace")
        cursor = self.textCursor()
        cursor.setPosition(0 if self.isReadOnly() else len(shown) // 2)
        self.setTextCursor(cursor)
        self.edited.emit()

    def event(self, event: QEvent) -> bool:
        keys = QKeySequence.StandardKey
        if isinstance(event, QKeyEvent) and (event.matches(keys.Undo) or event.matches(keys.Redo)):
            return False  # the window's undo restores the very characters
        return super().event(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        open_text_menu(self, self.createStandardContextMenu(), event.globalPos())

    def _show(self, text: str) -> None:
        self._text, self._showing = text, True
        self.setReadOnly(len(text) > MAX_EDITABLE)
        self.setPlainText(text[:PREVIEWED] + "…" if self.isReadOnly() else text)
        self._showing = False

    def _take_edit(self) -> None:
        if not self._showing:
            self._text = self._typed()
            self.edited.emit()

    def _typed(self) -> str:
        # toPlainText would turn no-break spaces into spaces.
        return with_line_ends_of(self._text, self.document().toRawText().split("\u2029"))


def with_line_ends_of(before: str, lines: list[str]) -> str:
    """Joins the lines of an edited text. A new one ends as its neighbour does."""
    ends, old_lines = _LINE_END.findall(before), _LINE_END.split(before)
    same = len(
        list(takewhile(lambda pair: pair[0] == pair[1], zip(old_lines, lines, strict=False)))
    )
    at, added = min(same, len(ends), len(lines) - 1), len(lines) - len(old_lines)
    neighbour = ends[min(at, len(ends) - 1)] if ends else "\n"
    ends[at : at + max(0, -added)] = ["\r\n" if neighbour == "\r\n" else "\n"] * added
    return "".join(line + end for line, end in zip_longest(lines, ends, fillvalue=""))
