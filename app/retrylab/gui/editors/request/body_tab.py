"""The Body tab."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QWidget

from retrylab.formats.errors import Problem
from retrylab.formats.units import rough_size
from retrylab.gui.editors.request.body_text import BodyText
from retrylab.gui.editors.request.inputs import ANY_FILE, FileInput
from retrylab.gui.editors.request.rows import PairRows
from retrylab.gui.editors.request.table import RowTable
from retrylab.gui.editors.request.tabs import MARGIN, RequestTab, faulty_rows
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import (
    STRETCH,
    Grow,
    ShrinkingLabel,
    button,
    column,
    describe,
    framed,
    label,
    restyle,
    row,
)
from retrylab.gui.widgets.dialogs import file_to_open
from retrylab.gui.widgets.inputs import Choice
from retrylab.gui.widgets.tasks import spawn
from retrylab.request.model import Part

KINDS = {
    "none": "None",
    "text": "Text",
    "json": "JSON",
    "form": "Form",
    "multipart": "Multipart",
    "file": "File",
    "base64": "Bytes in base64",
}
_HINTS = {
    "text": "Sent as it is.",
    "json": "Checked when you send.",
    "form": "Sent URL-encoded.",
    "multipart": "A field holds a value or a file.",
    "file": "Read once when you send. A relative path starts beside the test file.",
    "base64": "Decoded when you send.",
}


class BodyTab(RequestTab):
    def __init__(self, workbench: QtWorkbench) -> None:
        super().__init__(workbench)
        self.kind = Choice(KINDS.items())
        self.kind.setFixedWidth(150)
        describe(self.kind, "Type of body")
        self.hint = ShrinkingLabel(role="muted")
        self.text = BodyText()
        self.file = FileInput("File to send", "A file's path")
        self.form = self._table("Form fields", ("name", "value"))
        self.multipart = self._table("Multipart fields", ("name", "value", "file", "content_type"))
        self._add_file = button("Add a file…", lambda: spawn(self, self._choose_file()), "link")
        self._clear = button("Clear", lambda: self._change(None, text=""), "link")
        nothing = label("No body is sent. Choose a type above to add one.", "muted")
        nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages: dict[str, QWidget] = {
            "none": nothing,
            "form": self.form,
            "multipart": self.multipart,
            "file": framed(column(self.file, STRETCH), ""),
        }
        self._stack = QStackedWidget()
        for page in (*self._pages.values(), self.text):
            self._stack.addWidget(page)
        head = row(self.kind, Grow(self.hint), self._add_file, self._clear)
        self.setLayout(column(head, self._stack, margin=MARGIN))
        self.setFocusProxy(self.kind)
        self.kind.edited.connect(lambda: self._change(self.kind, kind=self.kind.value()))
        self.text.edited.connect(lambda: self._change(self.text, text=self.text.value()))
        self.file.edited.connect(lambda: self._change(self.file, file=self.file.value()))

    def show_request(self, origin: object) -> None:
        body = self.request.body
        self.kind.show_value(body.kind)
        self.text.show_value(body.text)
        self.file.show_value(body.file)
        self.form.rows.show_rows(body.parts)
        self.multipart.rows.show_rows(body.parts)
        self._stack.setCurrentWidget(self._pages.get(body.kind, self.text))
        too_long = body.kind not in self._pages and self.text.isReadOnly()
        self._clear.setVisible(too_long)
        self._add_file.setVisible(body.kind == "multipart")
        self.hint.setText(self._hint(too_long))

    def mark(self, problems: list[Problem]) -> None:
        for table in (self.form, self.multipart):
            table.mark_faulty(faulty_rows(problems))
        for widget in (self.text, self.file.field):
            restyle(widget, "invalid", bool(problems))

    def _hint(self, too_long: bool) -> str:
        body = self.request.body
        if too_long:
            size = rough_size(len(body.text.encode(errors="replace")))
            return f"{size} is too much to edit here. This is its start, and all of it is sent."
        hint = _HINTS.get(body.kind, "")
        if body.kind not in self._pages and "\r\n" in body.text:
            hint += " Its CRLF line ends are kept."
        if body.kind != "none" and self.request.method in ("GET", "HEAD"):
            hint += f" Many servers ignore the body of a {self.request.method}."
        return hint

    def _table(self, title: str, texts: tuple[str, ...]) -> RowTable:
        table = RowTable(title, PairRows("field", Part(), texts))
        table.rows.edited.connect(lambda: self._change(table, parts=table.rows.rows))
        return table

    def _change(self, origin: object, **fields: object) -> None:
        self.change(origin, body=self.request.body.model_copy(update=fields))

    async def _choose_file(self) -> None:
        if path := await file_to_open(self, "Choose a file to send", ANY_FILE):
            self._change(None, parts=(*self.request.body.parts, Part(name="file", file=str(path))))
