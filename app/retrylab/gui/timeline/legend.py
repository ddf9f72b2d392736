"""The key to a timeline's marks."""

from PySide6.QtCore import QLineF, QPointF, QRectF, QSize
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from retrylab.gui.timeline.marks import paint_mark, paint_stretch
from retrylab.gui.widgets.theme import colours
from retrylab.workbench.views.call_row import Mark

_KEY: tuple[tuple[Mark | None, str], ...] = (
    ("success", "Success"),
    ("http", "HTTP error"),
    ("network", "Network error"),
    (None, "Waiting"),
    ("rejected", "Rejected"),
    ("cancelled", "Cancelled"),
)


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__(accessibleName="Legend")
        self.has_breaker = True
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(100, round(self.font().pixelSize() * 1.6))

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            paint_legend(painter, self.font(), self.size(), has_breaker=self.has_breaker)


def paint_legend(painter: QPainter, base_font: QFont, room: QSize, *, has_breaker: bool) -> None:
    scheme, font = colours(), QFont(base_font)
    size = round(font.pixelSize() * 0.85)
    font.setPixelSize(size)
    painter.setFont(font)
    x, middle = 0.0, room.height() // 2 + 0.5
    for mark, text in _KEY:
        if mark == "rejected" and not has_breaker:
            continue
        key_width = size if mark else 2 * size
        right = x + key_width + size / 2 + painter.fontMetrics().horizontalAdvance(text)
        if right > room.width():
            break
        if mark:
            paint_mark(painter, mark, QRectF(x, middle - size / 2, size, size), scheme)
        else:
            paint_stretch(painter, "wait", QLineF(x, middle, x + key_width, middle), scheme)
        painter.setPen(QColor(scheme.muted))
        painter.drawText(QPointF(x + key_width + size / 2, middle + size * 0.35), text)
        x = right + 1.4 * size
