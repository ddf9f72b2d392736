"""How one of up to six series is known: by its letter, its dashes and its colour."""

from PySide6.QtCore import QLineF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from retrylab.gui.widgets.theme import colours

LETTERS = "ABCDEF"
_DASHES = ((), (4, 1.5), (1, 1.5), (5, 1.5, 1, 1.5), (2.5, 3.5), (4, 1, 1, 1, 1, 1))


def series_pen(series: int, unit: float = 1) -> QPen:
    pen = QPen(QColor(colours().series[series]), 2 * unit)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    if _DASHES[series]:
        pen.setDashPattern(_DASHES[series])
    return pen


def paint_tag(painter: QPainter, box: QRectF, series: int, font: QFont) -> None:
    scheme, bold = colours(), QFont(font)
    bold.setPixelSize(round(box.height() * 0.62))
    bold.setWeight(QFont.Weight.DemiBold)
    painter.setPen(QPen(QColor(scheme.card), 1))
    painter.setBrush(QColor(scheme.series[series]))
    painter.drawEllipse(box)
    painter.setFont(bold)
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, LETTERS[series])


class Swatch(QWidget):
    """A series' letter and a piece of its line, to put before its name."""

    def __init__(self, series: int) -> None:
        super().__init__()
        self.set_series(series)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)

    def set_series(self, series: int) -> None:
        self.series = series
        self.setAccessibleName(f"Line {LETTERS[series]}")
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(round(3.1 * self.font().pixelSize()), round(1.4 * self.font().pixelSize()))

    def paintEvent(self, _event: QPaintEvent) -> None:
        size = self.height()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(series_pen(self.series, size / 18))
            painter.drawLine(QLineF(size + 1, size / 2, self.width(), size / 2))
            paint_tag(painter, QRectF(0.5, 0.5, size - 1, size - 1), self.series, self.font())
