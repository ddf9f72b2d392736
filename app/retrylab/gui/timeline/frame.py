"""One frame of a timeline: a run as of some moment, laid out in pixels."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import attrgetter

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QFont

from retrylab.analysis.naming import rows_are_named
from retrylab.gui.widgets.theme import colours
from retrylab.record.model.run import Run
from retrylab.workbench.views.viewport import Viewport

_BASE_FONT_PX = 13


class Frame:
    """Sizes grow with the font. Nothing later than `now_ms` shows, so any run can be replayed."""

    def __init__(
        self,
        run: Run,
        now_ms: float,
        view: Viewport,
        size: QSize,
        font: QFont,
        shown: Sequence[int] | None = None,
    ) -> None:
        """`shown` holds the indices of the calls that get a row, if not all do."""
        self.run, self.now_ms, self.view = run, now_ms, view
        self.named = view.named_rows or rows_are_named(run)
        self.is_record = False  # the run is over, so an attempt that has not ended never will
        self.colours = colours()
        unit = self.unit = max(font.pixelSize(), 1) / _BASE_FONT_PX
        self.font = _sized(font, 11.5 * unit, QFont.Weight.Normal)
        self.bold = _sized(font, 11 * unit, QFont.Weight.DemiBold)
        self.width = size.width()
        left = min(max(80 * unit, size.width() / 5), 210 * unit) if self.named else 80 * unit
        width = max(1.0, size.width() - left - 14 * unit)
        self.network_lane = QRectF(left, 4 * unit, width, 22 * unit)
        self.breaker_lane = self.network_lane.translated(0, 26 * unit)
        if run.inferred:  # the proxy cannot see an app's breaker
            self.breaker_lane = QRectF(left, self.network_lane.bottom(), width, 0)
        top = self.breaker_lane.bottom() + 5 * unit
        self.rows = QRectF(left, top, width, max(1.0, size.height() - top - 20 * unit))
        started = bisect_right(run.calls, now_ms, key=attrgetter("start_ms"))
        self.shown = range(started) if shown is None else shown
        self.calls = bisect_left(self.shown, started)  # how many rows there are
        self.least_readable_row = 14 * unit
        least = 2 if view.thin_rows else self.least_readable_row
        even_share = self.rows.height() / max(self.calls, view.least_rows)
        self.row_height = min(max(even_share, least), 26 * unit)
        self.rows_in_view = self.rows.height() / self.row_height + 1e-6
        view.track(now_ms)
        view.track_rows(self.calls, self.rows_in_view)
        self._left, self._px_per_ms = left, width / view.span_ms

    @property
    def visible_calls(self) -> Sequence[int]:
        first = self.view.first_row
        return self.shown[int(first) : min(self.calls, math.ceil(first + self.rows_in_view))]

    def x(self, ms: float) -> float:
        """Kept near the widget, as Qt is slow to dash a line that is miles long."""
        return min(
            max(self._left + (ms - self.view.start_ms) * self._px_per_ms, 0), self.width + 99
        )

    def ms(self, x: float) -> float:
        return self.view.start_ms + (x - self._left) / self._px_per_ms

    def row_of(self, call: int) -> int:
        """For a call that has no row, that of the next call that has one."""
        return bisect_left(self.shown, call)

    def has_row(self, call: int) -> bool:
        return (row := self.row_of(call)) < self.calls and self.shown[row] == call

    def row_top(self, call: int) -> float:
        return self.rows.top() + (self.row_of(call) - self.view.first_row) * self.row_height

    def call_at(self, y: float) -> int | None:
        row = math.floor(self.view.first_row + (y - self.rows.top()) / self.row_height)
        inside = self.rows.top() <= y <= self.rows.bottom() and row < self.calls
        return self.shown[row] if inside else None


def _sized(font: QFont, pixels: float, weight: QFont.Weight) -> QFont:
    sized = QFont(font)
    sized.setPixelSize(round(pixels))
    sized.setWeight(weight)
    return sized
