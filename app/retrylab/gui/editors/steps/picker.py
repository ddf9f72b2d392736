"""Clicking a value in a response, to capture it or to expect it."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QTextCursor
from PySide6.QtWidgets import QTextEdit, QWidget

from retrylab.gui.inspector.message import MessageTab
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import (
    STRETCH,
    button,
    column,
    describe,
    follow_in_tab_order,
    label,
    row,
)
from retrylab.gui.widgets.dialogs import submit
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import text_field
from retrylab.gui.widgets.tasks import spawn
from retrylab.gui.widgets.theme import colours
from retrylab.record.model.entries import Response
from retrylab.workbench.drafts.picking import (
    PickedValue,
    picked_header,
    picked_in_body,
    picked_status,
)
from retrylab.workbench.editing import answers
from retrylab.workbench.views.indent_json import pretty

HINT = "Click a value to capture it or expect it."
_BY_KEYBOARD = Qt.TextInteractionFlag.TextSelectableByKeyboard


class ValuePicker(QWidget):
    """It follows the text's cursor, so the arrow keys pick a value as a click does."""

    def __init__(self, tab: MessageTab, workbench: QtWorkbench) -> None:
        super().__init__()
        self._tab = tab
        self._workbench = workbench
        self._picked: PickedValue | None = None
        self.hint = label(HINT, "small", wrap=True)
        self.capture = button("Capture…", lambda: spawn(self, self._capture()), "link")
        self.expect = button("Expect", lambda: spawn(self, self._expect()), "link")
        self.setLayout(column(self.hint, row(self.capture, self.expect, STRETCH, gap=4), gap=0))
        self.setFixedWidth(tab.search.width())
        tab.add_tool(self)
        follow_in_tab_order(tab.text, self)
        tab.text.setTextInteractionFlags(tab.text.textInteractionFlags() | _BY_KEYBOARD)
        tab.text.cursorPositionChanged.connect(self._pick)
        tab.text.selectionChanged.connect(self._pick)
        tab.text.textChanged.connect(lambda: self._show(None))
        self._show(None)

    @property
    def _response(self) -> Response | None:
        focus = self._tab.focus
        return focus.attempt.response if focus and focus.attempt else None

    def _pick(self) -> None:
        if response := self._response:
            shown = self._tab.text.document().toRawText().replace("\u2029", "\n")
            cursor = self._tab.text.textCursor()
            start, end = (
                _index(shown, at) for at in (cursor.selectionStart(), cursor.selectionEnd())
            )
            self._show(_picked(response, shown, start, end) if end else None, shown)

    def _show(self, picked: PickedValue | None, shown: str = "") -> None:
        self._picked = picked
        self.hint.setVisible(picked is None and self._response is not None)
        self.capture.setVisible(bool(picked and picked.capture))
        self.expect.setVisible(bool(picked and picked.check))
        highlights = []
        if picked:
            source = picked.capture.expression if picked.capture else "the status"
            describe(self.capture, "Capture…", f"Keep {source} as a variable for later steps.")
            describe(self.expect, "Expect", f"Make the step check {source}.")
            cursor = self._tab.text.textCursor()
            cursor.setPosition(_position(shown, picked.start))
            cursor.setPosition(_position(shown, picked.end), QTextCursor.MoveMode.KeepAnchor)
            highlights.append(QTextEdit.ExtraSelection())
            highlights[0].cursor = cursor
            highlights[0].format.setBackground(QColor(colours().accent_soft))
        self._tab.text.setExtraSelections(highlights)

    async def _capture(self) -> None:
        picked, focus = self._picked, self._tab.focus
        if not (picked and (capture := picked.capture) and focus and focus.call_index is not None):
            return
        place = answers.origin_of(self._workbench, focus.run, focus.call_index)
        form = Form()
        form.add("name", "Variable name", text_field())
        form.show_values({"name": picked.name})
        await submit(
            self,
            "Capture this value",
            f"Each time this step runs, {capture.expression} is kept for later steps to use.",
            form,
            "Capture",
            lambda values: answers.add_capture(self._workbench, place, values["name"], capture),
        )

    async def _expect(self) -> None:
        picked, focus = self._picked, self._tab.focus
        if picked and picked.check and focus and focus.call_index is not None:
            place = answers.origin_of(self._workbench, focus.run, focus.call_index)
            answers.add_check(self._workbench, place, picked.check)


def _picked(response: Response, shown: str, start: int, end: int) -> PickedValue | None:
    status_line = f"{response.status} {response.phrase}".strip()
    status_at = f"\n{shown}".find(f"\n{status_line}")
    after_status = status_at + len(status_line)
    if status_at <= start <= after_status:
        return picked_status(response.status, status_at, after_status)
    for text in filter(None, (pretty(response.body.text), response.body.text)):
        body = text.replace("\r\n", "\n").replace("\r", "\n")
        # Pretty puts the body before the headers, and plain text puts it after them.
        directly_after = shown.startswith(f"\n{body}\n", after_status)
        body_at = after_status + 1 if directly_after else shown.rfind(body)
        if body_at > 0 and body_at <= start <= body_at + len(body):
            picked = picked_in_body(body, start - body_at, min(end - body_at, len(body)))
            return picked and picked._replace(
                start=picked.start + body_at, end=picked.end + body_at
            )
    line_at = shown.rfind("\n", 0, start) + 1
    line = shown[line_at:].partition("\n")[0]
    for name, value in response.headers:
        if line == f"{name}: {value}":
            return picked_header(name, value, line_at + len(name) + 2, line_at + len(line))
    return None


def _index(text: str, position: int) -> int:
    """Qt counts UTF-16 units, where Python counts characters."""
    return len(text.encode("utf-16-le", "replace")[: 2 * position].decode("utf-16-le", "ignore"))


def _position(text: str, index: int) -> int:
    return len(text[:index].encode("utf-16-le", "replace")) // 2
