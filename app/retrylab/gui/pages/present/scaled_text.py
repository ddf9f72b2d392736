"""Text for a projector: it grows with the screen, and shrinks before it would be cut off."""

import re
from dataclasses import asdict
from functools import cache
from string import Template

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

from retrylab.gui.widgets.basics import column, restyle, row
from retrylab.gui.widgets.theme import RESOURCES, colours
from retrylab.presentation.big_numbers import BigNumber

DESIGN_SIZE = QSize(1280, 720)
_MIN_FONT_PX = 9


def scale_for(size: QSize) -> float:
    return max(0.5, min(size.width() / DESIGN_SIZE.width(), size.height() / DESIGN_SIZE.height()))


def style_sheet(scale: float) -> str:
    sheet = _template().substitute(asdict(colours()))
    return re.sub(r"(\d+)px", lambda length: f"{max(1, round(int(length[1]) * scale))}px", sheet)


@cache
def _template() -> Template:
    return Template((RESOURCES / "styles" / "stage.qss").read_text(encoding="utf-8"))


class ScaledText(QLabel):
    """Always as high as its lines, so that a new text never moves what is around it."""

    def __init__(self, role: str, text: str = "", lines: int = 1) -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._lines = lines
        if lines > 1:
            self.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop)

    def sizeHint(self) -> QSize:
        self.ensurePolished()
        return QSize(0, self._lines * self.fontMetrics().lineSpacing() + 2)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def fitted_font(self) -> QFont:
        font, room = QFont(self.font()), self.contentsRect()
        while font.pixelSize() > _MIN_FONT_PX and not self._fits(font, room):
            font.setPixelSize(font.pixelSize() - 1)
        return font

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setFont(self.fitted_font())
            painter.drawText(self.contentsRect(), self._flags(), self.text())

    def _flags(self) -> int:
        return int(self.alignment()) | (Qt.TextFlag.TextWordWrap if self._lines > 1 else 0)

    def _fits(self, font: QFont, room: QRect) -> bool:
        needed = QFontMetrics(font).boundingRect(room, self._flags(), self.text())
        return needed.width() <= room.width() and needed.height() <= room.height()


class FigureStrip(QWidget):
    def __init__(self, *widths: int) -> None:
        """One figure for each width, which is its share of the strip."""
        super().__init__()
        self.cells = [(ScaledText("number"), ScaledText("muted")) for _ in widths]
        strip = row(gap=12)
        for cell, width in zip(self.cells, widths, strict=True):
            strip.addLayout(column(*cell, gap=0), width)
        self.setLayout(strip)

    def show_figures(self, figures: list[BigNumber]) -> None:
        for (value, name), figure in zip(self.cells, figures, strict=True):
            value.setText(figure.value)
            name.setText(figure.label)
            restyle(value, "tone", "alarm" if figure.alarming else "")
