"""What a plot can show. Each mark makes its own item, and paints its own label over the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen

from retrylab.gui.charts.series import paint_tag, series_pen
from retrylab.gui.widgets.theme import Colours

Values = Sequence[float]


@dataclass
class Canvas:
    """One frame of a plot. It keeps its labels from covering each other."""

    box: QRectF
    x_span: tuple[float, float]
    y_span: tuple[float, float]
    colours: Colours
    unit: float
    font: QFont
    taken: list[QRectF] = field(default_factory=list)

    def point(self, x: float, y: float) -> QPointF:
        (left, right), (low, high), box = self.x_span, self.y_span, self.box
        return QPointF(
            box.left() + box.width() * (x - left) / (right - left),
            box.bottom() - box.height() * (y - low) / (high - low),
        )

    def values(self, point: QPointF) -> tuple[float, float]:
        (left, right), (low, high), box = self.x_span, self.y_span, self.box
        return (
            left + (right - left) * (point.x() - box.left()) / box.width(),
            low + (high - low) * (box.bottom() - point.y()) / box.height(),
        )

    def colour(self, name: str, opacity: float = 1) -> QColor:
        colour = QColor(getattr(self.colours, name))
        colour.setAlphaF(opacity)
        return colour

    def text_width(self, text: str) -> float:
        return QFontMetricsF(self.font).horizontalAdvance(text)

    def place(self, width: float, height: float, middles: Sequence[QPointF]) -> QRectF:
        """The first of these spots that is free, moved inside the plot; or else the first."""
        spots, box = [], self.box.adjusted(0, -5 * self.unit, 0, 0)
        for middle in middles:
            left = max(min(middle.x() - width / 2, box.right() - width), box.left())
            top = max(min(middle.y() - height / 2, box.bottom() - height), box.top())
            spots.append(QRectF(left, top, width, height))
        free = (spot for spot in spots if not any(map(spot.intersects, self.taken)))
        self.taken.append(next(free, spots[0]))
        return self.taken[-1]

    def write(self, painter: QPainter, text: str, colour: str, middles: Sequence[QPointF]) -> None:
        if not text:
            return
        spot = self.place(self.text_width(text) + 6 * self.unit, 14 * self.unit, middles)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self.colour("card", 0.8))
        painter.drawRoundedRect(spot, 3, 3)
        painter.setFont(self.font)
        painter.setPen(self.colour(colour))
        painter.drawText(spot, Qt.AlignmentFlag.AlignCenter, text)


class _Curve(pg.PlotCurveItem):  # type: ignore[misc]
    """Its pen counts the device's pixels, so it would be a hairline on a dense screen."""

    def __init__(self, xs: Values, ys: Values, pen: QPen) -> None:
        super().__init__(np.array(xs), np.array(ys), pen=pen, antialias=True)
        self.opts["pen"].setCosmetic(True)
        self._width = pen.widthF()

    def paint(self, painter: QPainter, *rest: object) -> None:
        self.opts["pen"].setWidthF(
            self._width * painter.paintEngine().paintDevice().devicePixelRatio()
        )
        super().paint(painter, *rest)


@dataclass(frozen=True)
class Line:
    """In the colour and dashes of a series. With `tag_near`, an x, it bears the series' letter."""

    xs: Values
    ys: Values
    series: int = 0
    tag_near: float | None = None
    colour: str = ""  # makes it a thin, plain line that is no series
    dotted: bool = False  # each of its points is marked

    def reach(self) -> tuple[float, float]:
        return max(self.xs, default=0), max(self.ys, default=0)

    def item(self, canvas: Canvas) -> Any:
        series = series_pen(self.series, canvas.unit)
        pen = _thin_pen(canvas, self.colour) if self.colour else series
        return _Curve(self.xs, self.ys, pen)

    def paint_label(self, painter: QPainter, canvas: Canvas) -> None:
        if self.dotted:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(canvas.colours.series[self.series]))
            for point in map(canvas.point, self.xs, self.ys):
                painter.drawEllipse(point, 3 * canvas.unit, 3 * canvas.unit)
        if self.tag_near is None or not len(self.xs):
            return
        size = 16 * canvas.unit
        step = (canvas.x_span[1] - canvas.x_span[0]) * size / max(canvas.box.width(), 1) / 2
        xs = self.tag_near + step * np.array(sorted(range(-14, 15), key=abs))
        xs = xs.clip(max(self.xs[0], canvas.x_span[0]), min(self.xs[-1], canvas.x_span[1]))
        points = list(map(canvas.point, xs, np.interp(xs, self.xs, self.ys)))
        paint_tag(painter, canvas.place(size, size, points), self.series, canvas.font)


@dataclass(frozen=True)
class Bars:
    """A histogram, so there is one more edge than there are heights."""

    edges: Values
    heights: Values
    colour: str = "accent"

    def reach(self) -> tuple[float, float]:
        return max(self.edges, default=0), max(self.heights, default=0)

    def item(self, canvas: Canvas) -> Any:
        edges = np.array(self.edges, dtype=float)
        gap = np.diff(edges) * 0.06
        return pg.BarGraphItem(
            x0=edges[:-1] + gap,
            x1=edges[1:] - gap,
            height=np.array(self.heights, dtype=float),
            brush=canvas.colour(self.colour),
            pen=pg.mkPen(None),
        )

    def paint_label(self, painter: QPainter, canvas: Canvas) -> None:
        pass


@dataclass(frozen=True)
class Dots:
    """`symbol` is one of pyqtgraph's, such as o, s, d, x or star. The label goes by the first."""

    xs: Values
    ys: Values
    colour: str = "accent"
    symbol: str = "o"
    size: float = 7
    hollow: bool = False
    label: str = ""

    def reach(self) -> tuple[float, float]:
        return max(self.xs, default=0), max(self.ys, default=0)

    def item(self, canvas: Canvas) -> Any:
        colour = canvas.colour(self.colour)
        dots = pg.ScatterPlotItem(
            list(self.xs),
            list(self.ys),
            symbol=self.symbol,
            size=self.size * canvas.unit,
            pen=pg.mkPen(colour if self.hollow else canvas.colour("card"), width=1.2),
            brush=None if self.hollow else colour,
            antialias=True,
        )
        dots.setZValue(bool(self.label))  # one that is named must not be buried
        return dots

    def boxes(self, canvas: Canvas) -> list[QRectF]:
        half = QPointF(1, 1) * (self.size * canvas.unit / 2)
        return [QRectF(at - half, at + half) for at in map(canvas.point, self.xs, self.ys)]

    def paint_label(self, painter: QPainter, canvas: Canvas) -> None:
        if self.label:
            at, away = canvas.point(self.xs[0], self.ys[0]), (self.size / 2 + 9) * canvas.unit
            spots = [at + QPointF(0, rows * away) for rows in (-1, 1, 2, 3)]
            inside = [spot for spot in spots if canvas.box.top() <= spot.y() <= canvas.box.bottom()]
            canvas.write(painter, self.label, self.colour, inside or spots)


@dataclass(frozen=True)
class Band:
    """A shaded stretch of x. Its label is left out where it does not fit."""

    start: float
    end: float
    label: str = ""
    colour: str = "outage"

    def reach(self) -> tuple[float, float]:
        return 0, 0

    def item(self, canvas: Canvas) -> Any:
        brush = canvas.colour(self.colour, 0.12)
        return pg.LinearRegionItem(
            (self.start, self.end), brush=brush, pen=pg.mkPen(None), movable=False
        )

    def paint_label(self, painter: QPainter, canvas: Canvas) -> None:
        left, right = (canvas.point(x, 0).x() for x in (self.start, self.end))
        left, right = max(left, canvas.box.left()), min(right, canvas.box.right())
        width, height = canvas.text_width(self.label), 16 * canvas.unit
        if width < right - left:
            spot = canvas.place(width, height, [QPointF((left + right) / 2, canvas.box.top() + 9)])
            painter.setFont(canvas.font)
            painter.setPen(canvas.colour(self.colour))
            painter.drawText(spot, Qt.AlignmentFlag.AlignCenter, self.label)


@dataclass(frozen=True)
class HorizontalLine:
    y: float
    label: str = ""
    colour: str = "text"
    on_left: bool = False  # where its label goes

    def reach(self) -> tuple[float, float]:
        return 0, self.y

    def item(self, canvas: Canvas) -> Any:
        return pg.InfiniteLine(self.y, angle=0, pen=_thin_pen(canvas, self.colour))

    def paint_label(self, painter: QPainter, canvas: Canvas) -> None:
        y, away = canvas.point(0, self.y).y(), 9 * canvas.unit
        x = canvas.box.left() if self.on_left else canvas.box.right()
        spots = [QPointF(x, y + side * away) for side in (-1, 1)]
        canvas.write(painter, self.label, self.colour, spots)


@dataclass(frozen=True)
class VerticalLine:
    x: float
    label: str = ""
    colour: str = "text"

    def reach(self) -> tuple[float, float]:
        return self.x, 0

    def item(self, canvas: Canvas) -> Any:
        return pg.InfiniteLine(self.x, angle=90, pen=_thin_pen(canvas, self.colour))

    def paint_label(self, painter: QPainter, canvas: Canvas) -> None:
        x = canvas.point(self.x, 0).x() + canvas.text_width(self.label) / 2 + 5 * canvas.unit
        spots = [QPointF(x, canvas.box.top() + 15 * canvas.unit * row) for row in range(4)]
        canvas.write(painter, self.label, self.colour, spots)


PlotMark = Line | Bars | Dots | Band | HorizontalLine | VerticalLine


def _thin_pen(canvas: Canvas, colour: str) -> QPen:
    pen = QPen(canvas.colour(colour, 0.7), canvas.unit)
    pen.setCosmetic(True)
    return pen
