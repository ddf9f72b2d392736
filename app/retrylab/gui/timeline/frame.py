"""One frame of a timeline: a run as of some moment, laid out in pixels."""

import math
from bisect import bisect_right
from operator import attrgetter

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QFont

from retrylab.gui.timeline.viewport import Viewport
from retrylab.gui.widgets.theme import colours
from retrylab.record.model.run import Run

_BASE_FONT_PX = 13


class Frame:
    """Sizes grow with the font. Nothing later than `now_ms` shows, so any run can be replayed."""

    def __init__(self, run: Run, now_ms: float, view: Viewport, size: QSize, font: QFont) -> None:
        self.run, self.now_ms, self.view = run, now_ms, view
        self.colours = colours()
        unit = self.unit = max(font.pixelSize(), 1) / _BASE_FONT_PX
        self.font = _sized(font, 11.5 * unit, QFont.Weight.Normal)
        self.bold = _sized(font, 11 * unit, QFont.Weight.DemiBold)
        self.width = size.width()
        left, width = 80 * unit, max(1.0, size.width() - 94 * unit)
        self.network_lane = QRectF(left, 4 * unit, width, 22 * unit)
        self.breaker_lane = self.network_lane.translated(0, 26 * unit)
        top = self.breaker_lane.bottom() + 5 * unit
        self.rows = QRectF(left, top, width, max(1.0, size.height() - top - 20 * unit))
        self.calls = bisect_right(run.calls, now_ms, key=attrgetter("start_ms"))
        self.least_readable_row = 14 * unit
        least = 2 if view.thin_rows else self.least_readable_row
        even_share = self.rows.height() / max(self.calls, view.least_rows)
        self.row_height = min(max(even_share, least), 26 * unit)
        self.rows_in_view = self.rows.height() / self.row_height + 1e-6
        view.track(now_ms)
        view.track_rows(self.calls, self.rows_in_view)
        self._left, self._px_per_ms = left, width / view.span_ms

    @property
    def visible_calls(self) -> range:
        first = self.view.first_row
        return range(int(first), min(self.calls, math.ceil(first + self.rows_in_view)))

    def x(self, ms: float) -> float:
        """Kept near the widget, as Qt is slow to dash a line that is miles long."""
        return min(
            max(self._left + (ms - self.view.start_ms) * self._px_per_ms, 0), self.width + 99
        )

    def ms(self, x: float) -> float:
        return self.view.start_ms + (x - self._left) / self._px_per_ms

    def row_top(self, call: int) -> float:
        return self.rows.top() + (call - self.view.first_row) * self.row_height

    def call_at(self, y: float) -> int | None:
        call = math.floor(self.view.first_row + (y - self.rows.top()) / self.row_height)
        return call if self.rows.top() <= y <= self.rows.bottom() and call < self.calls else None


def _sized(font: QFont, pixels: float, weight: QFont.Weight) -> QFont:
    sized = QFont(font)
    sized.setPixelSize(round(pixels))
    sized.setWeight(weight)
    return sized
