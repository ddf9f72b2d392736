"""A picture of the waits that a policy will produce, and the longest that a call can take."""

import math

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QWidget

from retrylab.formats.units import rough_duration
from retrylab.gui.widgets.basics import column, describe, label
from retrylab.gui.widgets.theme import colours
from retrylab.policy.envelope import WaitRange, longest_call_ms, wait_ranges
from retrylab.policy.model import Policy

MAX_ROWS = 4
ROW_PX = 16


class WaitPicture(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "well")
        self.total = label(role="muted", wrap=True)
        self.longest = label(role="muted", wrap=True)
        self._bars = _Bars()
        self.setLayout(column(self.total, self._bars, self.longest, gap=3, margin=(10, 7, 10, 7)))

    def show_policy(self, policy: Policy) -> None:
        waits = wait_ranges(policy.retry)
        _, typical, most = (
            rough_duration(sum(each)) for each in zip((0, 0, 0), *waits, strict=True)
        )
        spread = "in all" if typical == most else f"typical, {most} at most"
        self.total.setText(f"Waits: {typical} {spread}" if waits else "No retries, so no waits")
        longest_ms = longest_call_ms(policy)
        self.longest.setText(
            f"A call ends within {rough_duration(longest_ms)}"
            if longest_ms < math.inf
            else "A call can wait for the network for ever"
        )
        self._bars.show_waits(waits)


class _Bars(QWidget):
    """Each bar runs from the least wait to the most, with a tick at the typical one."""

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[tuple[int, WaitRange]] = []

    def show_waits(self, waits: list[WaitRange]) -> None:
        rows = list(enumerate(waits, 1))
        self._rows = rows if len(rows) <= MAX_ROWS else [*rows[: MAX_ROWS - 1], rows[-1]]
        told = (
            f"Retry {number}: {rough_duration(wait.least_ms)} to {rough_duration(wait.most_ms)}"
            for number, wait in self._rows
        )
        describe(self, "Waits before each retry", "\n".join(told))
        self.setFixedHeight(len(self._rows) * ROW_PX)
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(100, len(self._rows) * ROW_PX)

    def paintEvent(self, _event: QPaintEvent) -> None:
        scheme, font = colours(), QFont(self.font())
        font.setPixelSize(11)
        left, longest_ms = 56, max((wait.most_ms for _, wait in self._rows), default=0)
        scale = (self.width() - left - 62) / (longest_ms or 1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(font)
            for line, (number, wait) in enumerate(self._rows):
                box = QRectF(0, line * ROW_PX, self.width(), ROW_PX)
                painter.setPen(QColor(scheme.muted))
                painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, f"Retry {number}")
                right = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight
                painter.drawText(box, right, rough_duration(wait.typical_ms))
                least, typical, most = (left + ms * scale for ms in wait)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(scheme.accent_soft))
                painter.drawRoundedRect(QRectF(least, box.top() + 4, most - least, 8), 4, 4)
                painter.setBrush(QColor(scheme.accent))
                painter.drawRoundedRect(QRectF(typical - 1.5, box.top() + 2, 3, 12), 1.5, 1.5)
