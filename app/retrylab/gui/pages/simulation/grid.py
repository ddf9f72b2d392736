"""A small table of labels, which grows to show all of its rows."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QWidget

from retrylab.gui.widgets.basics import column, describe, framed, label


class Grid(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__(accessibleName=name)
        self.rows: list[Sequence[QWidget]] = []
        self._body = QWidget()
        self.setLayout(column(self._body))

    def show_rows(self, rows: Sequence[Sequence[QWidget]], *, ruled: bool = True) -> None:
        """The first column, which names each row, gets more room than the others."""
        self.rows = list(rows)
        old, self._body = self._body, QWidget()
        grid = QGridLayout(self._body)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(4)
        grid.setVerticalSpacing(2)
        for line, cells in enumerate(rows):
            if line and ruled:
                rule = QFrame()
                rule.setFixedHeight(1)
                rule.setProperty("role", "rule")
                grid.addWidget(rule, 2 * line - 1, 0, 1, len(cells))
            for place, cell in enumerate(cells):
                grid.addWidget(cell, 2 * line, place)
                grid.setColumnStretch(place, 2 if place else 3)
        if layout := self.layout():
            layout.replaceWidget(old, self._body)
        old.hide()
        old.deleteLater()
        self._body.show()


def heading(title: str, meaning: str = "") -> QWidget:
    widget = label(title, "muted", wrap=True)
    widget.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom)
    widget.setContentsMargins(5, 0, 0, 2)
    describe(widget, title, meaning)
    return widget


def figure(text: str, beneath: str, spoken: str, role: str = "") -> QWidget:
    """A value over its interval. `spoken` says both in full."""
    small = [label(beneath, "small")] if beneath else []
    lines = column(label(text, role), *small, gap=0, margin=(5, 1, 3, 1))
    cell = framed(lines, f"{role}-cell")
    describe(cell, spoken, spoken)
    return cell
