"""One frame of a timeline: a run as of some moment, laid out in pixels."""

import heapq
import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter

from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QFont

from retrylab.analysis.naming import rows_are_named
from retrylab.gui.widgets.theme import colours
from retrylab.record.model.run import Run
from retrylab.workbench.views.rows import CallGroup, CallRows, OperationRows
from retrylab.workbench.views.viewport import Viewport

_BASE_FONT_PX = 13
_MAX_CALLS_IN_A_ROW = 80
_EARLIER_CALLS = 8  # that began before the view, and may reach into it


class Frame:
    """Sizes grow with the font. Nothing later than `now_ms` shows, so any run can be replayed."""

    def __init__(
        self,
        run: Run,
        now_ms: float,
        view: Viewport,
        size: QSize,
        font: QFont,
        shown: Sequence[int] | OperationRows | None = None,
    ) -> None:
        """`shown` holds the rows, or the indices of the calls that get one, if not all do."""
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
        shown = range(started) if shown is None else shown
        self.shown = shown if isinstance(shown, OperationRows) else CallRows(shown, started)
        self.calls = len(self.shown)  # how many rows there are
        self.least_readable_row = 14 * unit
        least = 2 if view.thin_rows else self.least_readable_row
        even_share = self.rows.height() / max(self.calls, view.least_rows)
        self.row_height = min(max(even_share, least), 26 * unit)
        self.rows_in_view = self.rows.height() / self.row_height + 1e-6
        view.track(now_ms)
        view.track_rows(self.calls, self.rows_in_view)
        self._left, self._px_per_ms = left, width / view.span_ms

    @property
    def visible_rows(self) -> range:
        first = self.view.first_row
        return range(int(first), min(self.calls, math.ceil(first + self.rows_in_view)))

    def x(self, ms: float) -> float:
        """Kept near the widget, as Qt is slow to dash a line that is miles long."""
        return min(
            max(self._left + (ms - self.view.start_ms) * self._px_per_ms, 0), self.width + 99
        )

    def ms(self, x: float) -> float:
        return self.view.start_ms + (x - self._left) / self._px_per_ms

    def row_top(self, row: int) -> float:
        return self.rows.top() + (row - self.view.first_row) * self.row_height

    def row_at(self, y: float) -> int | None:
        row = math.floor(self.view.first_row + (y - self.rows.top()) / self.row_height)
        return row if self.rows.top() <= y <= self.rows.bottom() and row < self.calls else None

    def calls_in_view(self, group: CallGroup) -> list[int]:
        """Of a great many, an even sample. Those in trouble come last, to be painted on top."""
        calls = self.run.calls
        last = bisect_right(group.calls, self.view.end_ms, key=lambda i: calls[i].start_ms)
        first = bisect_right(group.calls, self.view.start_ms, key=lambda i: calls[i].start_ms)
        first = max(0, first - _EARLIER_CALLS)
        sample = group.calls[first : last : 1 + (last - first) // _MAX_CALLS_IN_A_ROW]
        troubled = (
            heapq.nlargest(_MAX_CALLS_IN_A_ROW, e) for e in (group.failed, group.duplicated)
        )
        return [*sample, *chain(*troubled)]

    def call_at(self, point: QPointF) -> int | None:
        """In the row of a group, the call that is nearest in time."""
        if (at := self.row_at(point.y())) is None:
            return None
        row, at_ms = self.shown[at], self.ms(point.x())
        if row.group is None or point.x() < self.rows.left():
            return row.call

        def distance_ms(index: int) -> float:
            call = self.run.calls[index]
            return max(call.start_ms - at_ms, at_ms - (call.end_ms or self.now_ms))

        return min(self.calls_in_view(row.group), key=distance_ms, default=row.call)


def _sized(font: QFont, pixels: float, weight: QFont.Weight) -> QFont:
    sized = QFont(font)
    sized.setPixelSize(round(pixels))
    sized.setWeight(weight)
    return sized
