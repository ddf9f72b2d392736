"""A message in a box of its own. A long one scrolls, so that none of it is lost."""

from collections.abc import Callable, Iterable

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame

from retrylab.gui.widgets.basics import (
    STRETCH,
    button,
    column,
    icon_button,
    paragraph,
    row,
    scrolling,
)

TALLEST_TEXT = 86
MIN_HEIGHT = 22
BESIDE_TEXT = 60


class Notice(QFrame):
    def __init__(self, role: str) -> None:
        super().__init__()
        self.setProperty("role", role)
        self._message = paragraph()
        self._area = scrolling(column(self._message))
        dismiss = icon_button("close", self.hide, "Dismiss the message")
        self._act: Callable[[], object] | None = None
        self._offer = button("", lambda: self._act and self._act(), "link")
        tools = column(row(self._offer, dismiss), STRETCH)
        self.setLayout(row(self._area, tools, margin=(10, 4, 4, 4)))
        self.hide()

    def text(self) -> str:
        return "" if self.isHidden() else self._message.text()

    def say(self, lines: Iterable[str]) -> None:
        """With no lines, it hides."""
        self._message.setText("\n".join(lines))
        self.setVisible(bool(self._message.text()))
        self._offer.hide()
        self._fit()

    def offer(self, text: str, act: Callable[[], object]) -> None:
        """Adds a button to the present message."""
        self._act = act
        self._offer.setText(text)
        self._offer.setAccessibleName(text)
        self._offer.show()
        self._fit()

    def resizeEvent(self, _event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        beside = BESIDE_TEXT + (0 if self._offer.isHidden() else self._offer.sizeHint().width() + 8)
        needed = self._message.heightForWidth(max(self.width() - beside, 100))
        self._area.setFixedHeight(min(max(needed, MIN_HEIGHT), TALLEST_TEXT))
