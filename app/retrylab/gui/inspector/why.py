"""Why each thing happened to the selected call."""

from html import escape

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QFrame, QTextEdit

from retrylab.gui.inspector.focus import CHOOSE_A_CALL, Focus
from retrylab.gui.widgets.theme import colours
from retrylab.record.analysis.duplicates import duplicate_of
from retrylab.record.analysis.explain import explain

Rows = list[tuple[str, str]]


class WhyTab(QTextEdit):
    def __init__(self) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Why")
        self._rows: Rows = []
        self._state: object = None

    def show_focus(self, focus: Focus) -> None:
        run, call, _ = focus
        progress = call and (
            len(call.attempts),
            call.running_since_ms,
            len(call.holds),
            call.outcome,
        )
        state = (id(run), id(call), progress, len(run.notes), len(run.calls) > 0)
        if state != self._state:
            self._state, self._rows = state, _rows_of(focus)
            self._write()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.isVisible():
            self._write()
        super().changeEvent(event)

    def _write(self) -> None:
        scrolled = self.verticalScrollBar().value()
        cells = (
            f"<tr><td width=72 style='color: {colours().muted}'>{escape(when)}</td>"
            f"<td>{escape(text)}</td></tr>"
            for when, text in self._rows
        )
        self.setHtml(f"<table cellpadding=2 style='margin-left: 4px'>{''.join(cells)}</table>")
        self.verticalScrollBar().setValue(scrolled)


def _rows_of(focus: Focus) -> Rows:
    run, call, _ = focus
    if call is None:
        notes = [(_seconds(note.at_ms), note.text) for note in run.notes]
        start = CHOOSE_A_CALL if run.calls else "Press Send, then click a call on the timeline,"
        return [*notes, ("Tip", f"{start} to read why each thing happened.")]
    policy = run.policy_of(call)
    rows = [(_seconds(line.at_ms), line.text) for line in explain(call, policy)]
    if duplicate := duplicate_of(call, policy):
        rows.append(("Write" if duplicate.harmless else "Duplicate", duplicate.sentence))
    if run.policy_changes:
        rows.append(
            ("Policy", f"This call ran under {policy.name}, as it was when the call began.")
        )
    return rows


def _seconds(ms: float) -> str:
    return f"{ms / 1000:.2f} s"
