"""A themed plot. It is told what to show, and redraws that when the appearance or font changes.

    plot = Plot("Server load", x_text=TIME, hint="Send a request to see its load.")
    plot.show_marks(Band(2000, 9000, "Outage"), Line(times_ms, rates, 0))

A colour is the name of a field of `theme.Colours`. Set a larger font to enlarge all of it.
"""

import math
from collections.abc import Callable, Sequence

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QKeyEvent, QMouseEvent, QPainter, QPen, QWheelEvent
from PySide6.QtWidgets import QGraphicsView, QToolTip

from retrylab.formats.units import exact_duration
from retrylab.gui.charts.marks import (
    Canvas,
    Dots,
    PlotMark,
)
from retrylab.gui.widgets.basics import tooltip
from retrylab.gui.widgets.theme import colours
from retrylab.reports.ticks import round_ticks
from retrylab.workbench.views.viewport import Viewport, tick_text

TickText = Callable[[float], str]
AxisSpan = tuple[float, float]


def _time_text(ms: float) -> str:
    return exact_duration(ms) if ms and not ms % _HOUR_MS else tick_text(ms)


TIME: TickText = _time_text
"""Of milliseconds."""
COUNT: TickText = "{:,.10g}".format
SHARE: TickText = lambda share: f"{share * 100:.6g}%"  # noqa: E731

_BASE_FONT_PX = 13
_HOUR_MS = 3_600_000
_HEADROOM = 1.12
_CURSOR_STEPS = 60


def _ticks(span: AxisSpan, most: float, text: TickText) -> list[float]:
    (low, high), most = span, max(most, 2)
    if text is TIME:
        return list(Viewport(low, high - low).ticks_ms(most))
    return round_ticks(low, min(high, 1) if text is SHARE else high, most, whole=text is COUNT)


class Plot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(
        self, name: str, *, x_text: TickText = TIME, y_text: TickText = COUNT, hint: str = ""
    ) -> None:
        super().__init__(enableMenu=False)
        self.x_text, self.y_text = x_text, y_text
        self.x_labels: Sequence[str] = ()
        """If set, these stand at x = 0, 1, 2 and so on, in place of the usual ticks."""
        self.hint = hint
        self.readout: Callable[[float, float], str] | None = None
        """What to say of the point under the pointer, or of the x that the arrow keys chose."""
        self._cursor_x: float | None = None
        self._x_span: AxisSpan = (0, 1)
        self._y_span: AxisSpan = (0, 1)
        self.marks: tuple[PlotMark, ...] = ()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.plotItem.hideButtons()
        self.plotItem.setMouseEnabled(False, False)
        self.plotItem.showAxes(False)  # they drop the ticks at their ends, and draw over the data
        self._redraw()

    def show_marks(
        self, *marks: PlotMark, x: AxisSpan | None = None, y: AxisSpan | None = None
    ) -> None:
        """Replaces the marks. By default, the axes run from 0 to the furthest mark."""
        self.marks = marks
        reaches = [mark.reach() for mark in marks] or [(0, 0)]
        self._x_span = x or (0, max(reach[0] for reach in reaches) or 1)
        self._y_span = y or (0, _HEADROOM * max(reach[1] for reach in reaches) or 1)
        self._cursor_x = None
        self._redraw()

    def set_readout(self, readout: Callable[[float, float], str]) -> None:
        self.readout = readout
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def canvas(self) -> Canvas:
        box = self.plotItem.vb.sceneBoundingRect()
        return Canvas(box, self._x_span, self._y_span, colours(), self._unit(), self._small_font())

    def sizeHint(self) -> QSize:
        return QSize(320, 180)

    def minimumSizeHint(self) -> QSize:
        return QSize(160, 90)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        restyled = event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange)
        if restyled and "marks" in vars(self) and self.plotItem:  # not yet made, or closed
            self._redraw()

    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:
        canvas = self.canvas()
        painter.fillRect(rect, canvas.colour("card"))
        if self.marks:
            self._paint_axes(painter, canvas)

    def drawForeground(self, painter: QPainter, _rect: QRectF) -> None:
        canvas = self.canvas()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for dots in (mark for mark in self.marks if isinstance(mark, Dots)):
            canvas.taken += dots.boxes(canvas)  # so that no label hides one
        for mark in self.marks:
            mark.paint_label(painter, canvas)
        if not self.marks:
            painter.setFont(self.font())
            painter.setPen(QColor(canvas.colours.muted))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.sceneRect().adjusted(16, 0, -16, 0), flags, self.hint)
        elif self._cursor_x is not None:
            x = canvas.point(self._cursor_x, 0).x()
            painter.setPen(QPen(QColor(canvas.colours.faint), 1))
            painter.drawLine(QPointF(x, canvas.box.top()), QPointF(x, canvas.box.bottom()))
        if self.hasFocus():
            painter.fillRect(QRectF(0, 0, 2, self.height()), QColor(canvas.colours.accent))

    def viewportEvent(self, event: QEvent) -> bool:
        # The scene would answer with an empty tooltip, and so hide the readout.
        return event.type() == QEvent.Type.ToolTip or bool(super().viewportEvent(event))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        canvas = self.canvas()
        inside = canvas.box.contains(event.position())
        self._point_at(canvas.values(event.position()) if inside else None)

    def leaveEvent(self, _event: QEvent) -> None:
        self._point_at(None)

    def focusOutEvent(self, _event: QEvent) -> None:
        self._point_at(None)
        self.viewport().update()

    def focusInEvent(self, _event: QEvent) -> None:
        self.viewport().update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the page around it scrolls

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            event.ignore()
            return
        low, high = self._x_span
        step = 1 if self.x_labels else (high - low) / _CURSOR_STEPS
        step *= 1 if event.key() == Qt.Key.Key_Right else -1
        x = low if self._cursor_x is None else min(max(self._cursor_x + step, low), high)
        self._point_at((x, sum(self._y_span) / 2))

    def _point_at(self, values: tuple[float, float] | None) -> None:
        if self.readout is None:
            return
        text = self.readout(*values) if values and self.marks else ""
        if values and text:
            at = self.mapToGlobal(self.canvas().point(*values).toPoint())
            QToolTip.showText(at, tooltip(text), self)
        elif self._cursor_x is not None:
            QToolTip.hideText()
        self._cursor_x = values[0] if values and text else None
        self.viewport().update()

    def _paint_axes(self, painter: QPainter, canvas: Canvas) -> None:
        box, unit, align = canvas.box, canvas.unit, Qt.AlignmentFlag
        painter.setFont(canvas.font)
        painter.setPen(canvas.colour("muted"))
        for value in _ticks(self._y_span, box.height() / (26 * unit), self.y_text):
            y = round(canvas.point(0, value).y())
            painter.fillRect(QRectF(box.left(), y, box.width(), 1), canvas.colour("grid"))
            beside = QRectF(0, y - 10 * unit, box.left() - 6 * unit, 20 * unit)
            painter.drawText(beside, align.AlignRight | align.AlignVCenter, self.y_text(value))
        painter.fillRect(QRectF(box.left(), box.bottom(), box.width(), 1), canvas.colour("outline"))
        for value, text in self._x_ticks(box.width() / (68 * unit)):
            width = canvas.text_width(text)
            x = min(canvas.point(value, 0).x() - width / 2, self.width() - width - 1)
            painter.drawText(QPointF(x, box.bottom() + 16 * unit), text)

    def _x_ticks(self, most: float) -> Sequence[tuple[float, str]]:
        if self.x_labels:
            return list(enumerate(self.x_labels))[:: math.ceil(len(self.x_labels) / max(most, 2))]
        return [(value, self.x_text(value)) for value in _ticks(self._x_span, most, self.x_text)]

    def _unit(self) -> float:
        return float(max(self.font().pixelSize(), 1) / _BASE_FONT_PX)

    def _small_font(self) -> QFont:
        font = QFont(self.font())
        font.setPixelSize(max(1, round(11 * self._unit())))
        return font

    def _redraw(self) -> None:
        canvas, item = self.canvas(), self.plotItem
        unit = canvas.unit
        self.setBackground(canvas.colours.card)
        labels = map(self.y_text, _ticks(self._y_span, 10, self.y_text))
        left = max(44 * unit, max(map(canvas.text_width, labels), default=0) + 10 * unit)
        item.layout.setContentsMargins(left, 8 * unit, 18 * unit, 22 * unit)
        item.layout.activate()
        item.clear()
        for mark in self.marks:
            item.addItem(mark.item(canvas), ignoreBounds=True)
        item.setRange(xRange=self._x_span, yRange=self._y_span, padding=0)
        self.viewport().update()
