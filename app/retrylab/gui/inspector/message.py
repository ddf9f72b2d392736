"""A request or a response as text: pretty or raw, and searchable."""

from collections.abc import Callable

from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QCheckBox, QPlainTextEdit, QWidget

from retrylab.analysis.explain import result_text
from retrylab.formats.units import rough_size
from retrylab.gui.widgets.basics import STRETCH, Grow, column, describe, label, restyle, row
from retrylab.gui.widgets.inputs import text_field
from retrylab.gui.widgets.theme import code_font
from retrylab.record.model.entries import Headers, RecordedBody
from retrylab.workbench.views.focus import CHOOSE_A_CALL, Focus
from retrylab.workbench.views.indent_json import pretty

Writer = Callable[[Focus, bool], str]


class MessageTab(QWidget):
    def __init__(self, name: str, write: Writer) -> None:
        super().__init__()
        self._write = write
        self.focus: Focus | None = None
        self.text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.text.setFont(code_font())
        self.text.setProperty("role", "bare")
        self.text.setAccessibleName(name)
        self.pretty = QCheckBox("Pretty")
        self.pretty.setChecked(True)
        describe(self.pretty, "Pretty", "Indent JSON, and put the body before the headers.")
        self.pretty.toggled.connect(self._fill)
        self.search = text_field("Find")
        self.search.setFixedWidth(150)
        describe(self.search, f"Find in the {name.lower()}", "Enter goes to the next match.")
        self.search.textChanged.connect(lambda: self._find(from_start=True))
        self.search.returnPressed.connect(self._find)
        self.matches = label(role="muted")
        self._tools = tools = column(
            self.search, row(self.pretty, STRETCH, self.matches), STRETCH, gap=6
        )
        self.setLayout(row(Grow(self.text), tools, margin=(4, 4, 8, 0)))

    def add_tool(self, tool: QWidget) -> None:
        self._tools.insertWidget(self._tools.count() - 1, tool)

    def show_focus(self, focus: Focus) -> None:
        if self.focus is None or any(
            new is not old for new, old in zip(focus[:3], self.focus[:3], strict=True)
        ):
            self.focus = focus
            self._fill()

    def _fill(self) -> None:
        if self.focus:
            self.text.setPlainText(self._write(self.focus, self.pretty.isChecked()))
            self._find(from_start=True)

    def _find(self, *, from_start: bool = False) -> None:
        wanted = self.search.text()
        if from_start or not self.text.find(wanted):
            self.text.moveCursor(QTextCursor.MoveOperation.Start)
            self.text.find(wanted)
        found = self.text.toPlainText().lower().count(wanted.lower())
        self.matches.setText(f"{found:,} found" if wanted else "")
        restyle(self.search, "invalid", not found)


def response_text(focus: Focus, prettily: bool) -> str:
    call, attempt = focus.call, focus.attempt
    if call is None:
        return f"{CHOOSE_A_CALL} to see its responses."
    if attempt is None:
        return "No attempt of this call has ended, so there is no response."
    response = attempt.response
    if response is None:
        return f"No response: {result_text(attempt)}."
    lead = ""
    if attempt.status is None:
        lead = f"[The app never got this in full: {result_text(attempt)}.]\n"
    elif attempt.injected:
        lead = "[Injected by RetryLab, which did not pass the request on.]\n"
    first_line = f"{response.status} {response.phrase}".strip()
    return lead + _message(first_line, response.headers, response.body, prettily)


def request_text(focus: Focus, prettily: bool) -> str:
    call, attempt = focus.call, focus.attempt
    if call is None:
        return f"{CHOOSE_A_CALL} to see its request as it was sent."
    if attempt and attempt.before_request:
        return f"The connection to {call.host or 'the host'} was cut before the app sent a request."
    if (request := call.request_of(attempt) if attempt else call.request) is None:
        return "This run does not hold the request."
    lead = "" if attempt and attempt.sent else "[Not sent.]\n"
    if attempt and attempt.sent and not attempt.reached:
        lead = "[Sent, but it did not reach the endpoint in full.]\n"
    elif attempt is None and call.outcome is None:
        lead = ""
    return lead + _message(
        f"{request.method} {request.url}", request.headers, request.body, prettily
    )


def _message(first_line: str, headers: Headers, body: RecordedBody, prettily: bool) -> str:
    head = "\n".join(f"{name}: {value}" for name, value in headers)
    note = f"[{rough_size(body.size)} in all. {body.note}]" if body.note else ""
    if prettily and body.text:
        parts = (f"{first_line}\n{pretty(body.text)}", note, head)
    else:
        parts = (f"{first_line}\n{head}", body.text, note)
    return "\n\n".join(filter(None, parts))
