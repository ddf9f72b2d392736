"""A crowd's load on the server against its capacity, as of one moment."""

import math
from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from retrylab.fleet.simulator.model import SLICE_MS
from retrylab.gui.charts.marks import Band, Bars, HorizontalLine, PlotMark, VerticalLine
from retrylab.gui.charts.plots import Plot
from retrylab.gui.pages.present.panels import ScenePanel, side_lettering
from retrylab.gui.widgets.theme import colours
from retrylab.presentation.big_numbers import BigNumber
from retrylab.presentation.crowd import BarPart, CrowdView, LoadBar, top_rps
from retrylab.presentation.playhead import Playhead

_COLOURS: dict[BarPart, str] = {"down": "faint", "within": "accent", "over": "http_error"}

FiguresAt = Callable[[CrowdView, float], list[BigNumber]]
CaptionAt = Callable[[CrowdView, float], str]


class LoadPanel(ScenePanel):
    def __init__(
        self,
        crowd: CrowdView,
        end_ms: float,
        height_rps: float,
        figures_at: FiguresAt,
        caption_at: CaptionAt,
    ) -> None:
        self.plot = Plot("Requests a second that reach the server", y_text="{:,.10g}/s".format)
        figures, caption = side_lettering()
        super().__init__(figures, self.plot, caption)
        self._crowd = crowd
        self._figures_at, self._caption_at = figures_at, caption_at
        self._x_span, self._y_span = (0, end_ms + crowd.bar_ms), (0, height_rps)
        self._drawn_ms: float | None = None

    def show_moment(self, playhead: Playhead, jumped: bool) -> None:
        now_ms = playhead.now_ms // SLICE_MS * SLICE_MS
        if now_ms != self._drawn_ms:
            self._drawn_ms = now_ms
            self.figures.show_figures(self._figures_at(self._crowd, now_ms))
            self.caption.setText(self._caption_at(self._crowd, now_ms))
            self._draw(now_ms)

    def _draw(self, now_ms: float) -> None:
        crowd = self._crowd
        bars = crowd.bars(now_ms) or [LoadBar(0, 0, 0)]
        edges_ms = range(0, (len(bars) + 1) * crowd.bar_ms, crowd.bar_ms)
        begun = (outage for outage in crowd.outages if outage.start_ms < now_ms)
        marks: list[PlotMark] = [
            *(Band(outage.start_ms, min(outage.end_ms, now_ms), "Outage") for outage in begun),
            Bars(edges_ms, [sum(bar) for bar in bars], _COLOURS["down"]),
            Bars(edges_ms, [bar.within + bar.over for bar in bars], _COLOURS["over"]),
            Bars(edges_ms, [bar.within for bar in bars], _COLOURS["within"]),
            VerticalLine(now_ms, colour="accent"),
        ]
        if crowd.capacity_rps < math.inf:
            marks.append(HorizontalLine(crowd.capacity_rps, "Capacity"))
        self.plot.show_marks(*marks, x=self._x_span, y=self._y_span)


def load_panels(
    crowds: list[CrowdView], end_ms: float, figures_at: FiguresAt, caption_at: CaptionAt
) -> list[ScenePanel]:
    """They all have the same axes."""
    height_rps = top_rps(crowds, end_ms)
    return [LoadPanel(crowd, end_ms, height_rps, figures_at, caption_at) for crowd in crowds]


class LoadKey(QWidget):
    """What the bars and their colours mean."""

    def __init__(self, crowd: CrowdView) -> None:
        super().__init__(accessibleName="Legend")
        self._note, self._key = f"{crowd.bars_note}:", crowd.key
        self.setAccessibleDescription(f"{self._note} {', '.join(self._key.values())}")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(100, round(self.font().pixelSize() * 1.6))

    def paintEvent(self, _event: QPaintEvent) -> None:
        scheme, size, middle = colours(), self.font().pixelSize() * 0.85, self.height() / 2
        entries = [("", self._note), *((_COLOURS[part], text) for part, text in self._key.items())]
        with QPainter(self) as painter:
            painter.setPen(QColor(scheme.muted))
            x = 0.0
            for colour, text in entries:
                if colour:
                    swatch = QRectF(x, middle - size / 2, size, size)
                    painter.fillRect(swatch, QColor(getattr(scheme, colour)))
                    x += 1.5 * size
                painter.drawText(QPointF(x, middle + size * 0.42), text)
                x += painter.fontMetrics().horizontalAdvance(text) + 1.4 * size
