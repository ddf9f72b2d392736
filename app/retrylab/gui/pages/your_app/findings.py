"""The list of findings, which stays in view under the panels."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QWidget

from retrylab.analysis.calls.findings import AnyFinding, finding_label
from retrylab.formats.units import counted
from retrylab.gui.widgets.basics import (
    STRETCH,
    Grow,
    ShrinkingLabel,
    button,
    column,
    describe,
    framed,
    label,
    menu_button,
    remove_widgets,
    row,
    scrolling,
)

MAX_LISTED = 50
_CARD_HEIGHT = 54


class FindingsList(QFrame):
    shown = Signal(object)
    """The user wants to see this finding's calls."""
    accepted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.findings: list[AnyFinding] = []
        self._may_accept = False
        self.title = label("No findings so far", "strong")
        self.rules_button, self.rules_menu = menu_button("Rules", "link")
        self._cards = column(gap=4)
        self._list = scrolling(column(self._cards, STRETCH, gap=0))
        self._list.hide()
        head = row(self.title, STRETCH, self.rules_button)
        self.setLayout(column(head, self._list, gap=4, margin=(11, 8, 11, 8)))

    def show_findings(
        self, findings: Sequence[AnyFinding], *, may_accept: bool, at_most: int
    ) -> None:
        """It is high enough for `at_most` of them."""
        self._list.setFixedHeight(min(len(findings), at_most) * (_CARD_HEIGHT + 4))
        before, self.findings = self.findings, list(findings)
        if may_accept == self._may_accept and _headings(before) == _headings(findings):
            return  # so that no button is replaced under the pointer
        self._may_accept = may_accept
        self.title.setText(counted(len(findings), "finding") if findings else "No findings so far")
        self._list.setVisible(bool(findings))
        remove_widgets(self._cards)
        for place in range(min(len(findings), MAX_LISTED)):
            self._cards.addWidget(self._card(place))

    def _card(self, place: int) -> QWidget:
        finding = self.findings[place]
        show = button("Show", lambda: self.shown.emit(self.findings[place]), "link")
        accept = button("Accept…", lambda: self.accepted.emit(self.findings[place]), "link")
        head = row(Grow(ShrinkingLabel(finding_label(finding), "strong")), show, gap=0)
        foot = row(Grow(ShrinkingLabel(finding.operation, "muted")), accept, gap=0)
        role = (
            "well" if finding.accepted else "danger" if finding.severity == "error" else "warning"
        )
        card = framed(column(head, foot, gap=0, margin=(8, 2, 2, 2)), role)
        card.setFixedHeight(_CARD_HEIGHT)
        accept.setVisible(self._may_accept and not finding.accepted)
        describe(card, finding_label(finding), finding.summary)
        return card


def _headings(findings: Sequence[AnyFinding]) -> list[tuple[str, str]]:
    return [(finding_label(each), each.operation) for each in findings]
