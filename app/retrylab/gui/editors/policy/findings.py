"""The checker's findings, one at a time, each with its fix."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from retrylab.gui.widgets.basics import STRETCH, button, column, label, literal, restyle, row
from retrylab.policy.checker import PolicyFinding
from retrylab.policy.model import Policy


class FindingsBox(QFrame):
    """Advice gives its reason only when asked, which leaves room for the form."""

    fixed = Signal(Policy)

    def __init__(self) -> None:
        super().__init__()
        self._findings: list[PolicyFinding] = []
        self._index = 0
        self.title = label(role="strong", wrap=True)
        self.consequence = label(role="muted", wrap=True)
        self.fix = button("", lambda: self.fixed.emit(self._findings[self._index].fixed), "link")
        self.next = button("", self._show_next, "link", "Show the next finding")
        self.next.setAccessibleName("Next finding")
        self.why = button("Why?", self._explain, "link", "Show what this will cost")
        self._explained = ""  # the code of the advice whose reason was asked for
        text = column(self.title, self.consequence, gap=2, margin=(5, 0, 5, 0))
        self.setLayout(
            column(text, row(self.fix, STRETCH, self.why, self.next, gap=0), gap=3, margin=6)
        )

    def show_findings(self, findings: list[PolicyFinding]) -> None:
        if [each.code for each in findings] != [each.code for each in self._findings]:
            self._index = 0
        self._findings = findings
        self.setVisible(bool(findings))
        if findings:
            finding = findings[self._index]
            restyle(self, "role", "warning" if finding.warns else "well")
            self.title.setText(f"{'Warning' if finding.warns else 'Advice'}: {finding.title}")
            self.consequence.setText(finding.consequence)
            explained = finding.warns or finding.code == self._explained
            self.consequence.setVisible(explained)
            self.why.setVisible(not explained)
            self.fix.setText(literal(finding.fix_label))
            self.fix.setAccessibleName(finding.fix_label)
            self.next.setText(f"{self._index + 1}/{len(findings)} ›")
            self.next.setVisible(len(findings) > 1)

    def _explain(self) -> None:
        self._explained = self._findings[self._index].code
        self.fix.setFocus()
        self.show_findings(self._findings)

    def _show_next(self) -> None:
        self._index = (self._index + 1) % len(self._findings)
        self.show_findings(self._findings)
