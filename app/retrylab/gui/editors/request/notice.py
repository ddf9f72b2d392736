"""A message in a box of its own. A long one scrolls, so that none of it is lost."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame

from retrylab.gui.widgets.basics import STRETCH, button, column, label, row, scrolling
from retrylab.gui.widgets.theme import icon

TALLEST_TEXT = 86
MIN_HEIGHT = 22
BESIDE_TEXT = 60


class Notice(QFrame):
    def __init__(self, role: str) -> None:
        super().__init__()
        self.setProperty("role", role)
        self._message = label(wrap=True)
        self._message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._area = scrolling(column(self._message))
        dismiss = button("", self.hide, "icon")
        dismiss.setIcon(icon("close"))
        dismiss.setAccessibleName("Dismiss the message")
        self.setLayout(row(self._area, column(dismiss, STRETCH), margin=(10, 4, 4, 4)))
        self.hide()

    def text(self) -> str:
        return "" if self.isHidden() else self._message.text()

    def say(self, lines: Iterable[str]) -> None:
        """With no lines, it hides."""
        self._message.setText("\n".join(lines))
        self.setVisible(bool(self._message.text()))
        self._fit()

    def resizeEvent(self, _event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        needed = self._message.heightForWidth(max(self.width() - BESIDE_TEXT, 100))
        self._area.setFixedHeight(min(max(needed, MIN_HEIGHT), TALLEST_TEXT))
