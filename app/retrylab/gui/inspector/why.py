"""Why each thing happened to the selected call."""

from html import escape
from typing import NamedTuple

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QFrame, QTextEdit

from retrylab.analysis.calls.duplicates import duplicate_of, evidence_lines
from retrylab.analysis.endings import FAILED, PASSED, EndingTone
from retrylab.analysis.explain import explain
from retrylab.analysis.naming import INFERRED_GROUPING
from retrylab.gui.widgets.theme import colours
from retrylab.record.model.run import Run
from retrylab.workbench.views.focus import CHOOSE_A_CALL, Focus

_CHOSEN = "chosen"  # the anchor of the attempt that was clicked


class WhyRow(NamedTuple):
    label: str
    text: str
    tone: EndingTone = "plain"
    chosen: bool = False


class WhyTab(QTextEdit):
    def __init__(self) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Why")
        self._rows: list[WhyRow] = []
        self._state: object = None
        self._chosen: object = None

    def show_focus(self, focus: Focus) -> None:
        run, call = focus.run, focus.call
        progress = call and (len(call.attempts), call.running, len(call.holds), call.outcome)
        chosen = focus.call_index, focus.chosen_attempt
        state = (id(run), id(call), progress, chosen, len(run.notes), len(run.calls) > 0)
        if state != self._state:
            self._state, self._rows = state, _rows_of(focus)
            self._write()
        if chosen != self._chosen:
            self._chosen = chosen
            self.verticalScrollBar().setValue(0)
            self.scrollToAnchor(_CHOSEN)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.isVisible():
            self._write()
        super().changeEvent(event)

    def _write(self) -> None:
        scrolled = self.verticalScrollBar().value()
        cells = "".join(map(_markup, self._rows))
        self.setHtml(f"<table cellpadding=2 cellspacing=0 style='margin-left: 4px'>{cells}</table>")
        self.verticalScrollBar().setValue(scrolled)


def _markup(row: WhyRow) -> str:
    scheme = colours()
    inks = {"good": scheme.success_text, "doubt": scheme.doubt, "alarm": scheme.danger}
    style = (
        f"color: {inks[row.tone]}; font-weight: 600"
        if row.tone in inks
        else f"color: {scheme.muted}"
    )
    label = f"<a name={_CHOSEN}>{escape(row.label)}</a>" if row.chosen else escape(row.label)
    return (
        f"<tr{f' bgcolor={scheme.selection}' * row.chosen}>"
        f"<td style='{style}; white-space: pre; padding-right: 14px'>{label}</td>"
        f"<td>{escape(row.text)}</td></tr>"
    )


def _rows_of(focus: Focus) -> list[WhyRow]:
    run, call = focus.run, focus.call
    if call is None or focus.call_index is None:
        return _rows_of_run(run)
    policy = run.policy_of(call)
    rows = [
        WhyRow(PASSED, check.text, "good") if check.passed else WhyRow(FAILED, check.text, "alarm")
        for check in sorted(call.checks, key=lambda check: check.passed)
    ]
    for line in explain(call, policy):
        chosen = line.attempt is not None and line.attempt == focus.chosen_attempt
        rows.append(WhyRow(line.when, line.text, chosen=chosen))
    if duplicate := duplicate_of(run.calls[focus.call_index]):
        tone: EndingTone = (
            "alarm" if duplicate.harmful else "plain" if duplicate.harmless else "doubt"
        )
        rows.insert(
            0, WhyRow(duplicate.title, " ".join((duplicate.sentence, *evidence_lines(call))), tone)
        )
    if policy and call.step_policy is not None:
        rows.append(WhyRow("Policy", f"This step has a policy of its own, {policy.name}."))
    elif policy and run.policy_changes:
        text = f"This call ran under {policy.name}, as it was when the call began."
        rows.append(WhyRow("Policy", text))
    if run.inferred and call.attempts_started > 1:
        rows.append(WhyRow("Grouping", INFERRED_GROUPING))
    return rows


def _rows_of_run(run: Run) -> list[WhyRow]:
    notes = [WhyRow(f"{note.at_ms / 1000:.2f} s", note.text) for note in run.notes]
    first = "Use your app" if run.inferred else "Press Send"
    start = CHOOSE_A_CALL if run.calls else f"{first}, then click a call on the timeline,"
    return [*notes, WhyRow("Tip", f"{start} to read why each thing happened.")]
