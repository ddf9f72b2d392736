"""An audit's result, topic by topic, each with a way to the attempts that show it."""

from functools import partial
from itertools import cycle

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from retrylab.audit.result import AuditResult
from retrylab.audit.wording.topics import Topic
from retrylab.formats.units import counted
from retrylab.gui.widgets.basics import STRETCH, button, column, framed, label, remove_widgets, row


class AuditResultView(QWidget):
    call_wanted = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._cards = column(gap=5)
        self.setLayout(self._cards)

    def show_result(self, result: AuditResult | None, *, on_timeline: bool = True) -> None:
        """`on_timeline` is whether the run that it was made in is still shown."""
        remove_widgets(self._cards)
        if result is None:
            return
        if result.expected:
            self._cards.addWidget(_verdict(result))
        observed = [each for each in result.topics if each.observed or each.differences]
        for topic in sorted(observed, key=lambda each: not each.differences):
            self._cards.addWidget(self._card(topic, on_timeline=on_timeline))
        unseen = ", ".join(each.title for each in result.topics if each not in observed)
        for note in (unseen and f"Not observed: {unseen}.", *result.notes):
            if note:
                self._cards.addWidget(label(note, "muted", wrap=True))

    def _card(self, topic: Topic, *, on_timeline: bool) -> QWidget:
        head = row(label(topic.title, "strong"), STRETCH)
        firsts = (probe.attempts[0].call for probe in topic.probes)
        if on_timeline and (calls := [call for call in firsts if call is not None]):
            help_text = f"Select the next of the {counted(len(calls), 'call')} that show this."
            show = button("Show", partial(self._show_next, cycle(calls)), "link", help_text)
            show.setAccessibleName(f"Show {topic.title}")
            head.addWidget(show)
        body = column(head, label(topic.sentence, wrap=True), gap=1, margin=(9, 4, 6, 6))
        if topic.differences:
            body.addWidget(label(f"✗ Expected: {topic.expected}", "missed", wrap=True))
        elif topic.expected:
            body.addWidget(label(f"✓ Expected: {topic.expected}", "muted", wrap=True))
        return framed(body, "danger" if topic.differences else "well")

    def _show_next(self, calls: "cycle[int]") -> None:
        self.call_wanted.emit(next(calls))


def _verdict(result: AuditResult) -> QWidget:
    assert result.expected
    name = result.expected.name[:80]
    if result.differences:
        return label(f"✗ The app does not follow {name}.", "missed", wrap=True)
    return label(f"✓ All that was observed fits {name}.", "met", wrap=True)
