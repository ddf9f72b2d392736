"""Where an attempt's time went."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from retrylab.analysis.explain import result_text
from retrylab.formats.units import rough_duration, rough_size
from retrylab.gui.widgets.basics import STRETCH, Grow, column, label, row
from retrylab.gui.widgets.theme import colours
from retrylab.record.model.entries import Attempt
from retrylab.workbench.views.focus import CHOOSE_A_CALL, Focus

_TITLES = ("DNS", "Connect", "TLS", "Send", "Waiting", "Download")


def phases_of(attempt: Attempt) -> list[tuple[str, float | None]]:
    return [(title, getattr(attempt.timing, f"{title.lower()}_ms")) for title in _TITLES]


class TimingTab(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.summary = label(wrap=True)
        self.summary.setFixedWidth(300)
        self._waterfall = _Waterfall()
        self.setLayout(
            row(column(self.summary, STRETCH), Grow(self._waterfall), gap=16, margin=(12, 6, 12, 2))
        )

    def show_focus(self, focus: Focus) -> None:
        self.summary.setText(_summary(focus))
        self._waterfall.show_phases(phases_of(focus.attempt) if focus.attempt else [])


def _summary(focus: Focus) -> str:
    call, attempt = focus.call, focus.attempt
    if call is None:
        return f"{CHOOSE_A_CALL} to see where its time went."
    if attempt is None:
        return "No attempt of this call has ended."
    took = rough_duration(attempt.end_ms - attempt.start_ms)
    version = "" if attempt.before_request else f", over {attempt.http_version}"
    reused = attempt.sent and attempt.timing.connect_ms is None and not focus.run.inferred
    return (
        f"After {took}: {result_text(attempt)}.\n"
        f"{rough_size(attempt.bytes_up)} up, {rough_size(attempt.bytes_down)} down"
        f"{', on a reused connection' if reused else ''}{version}."
    )


class _Waterfall(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Time in each phase")
        self._phases: list[tuple[str, float | None]] = []

    def show_phases(self, phases: list[tuple[str, float | None]]) -> None:
        if phases != self._phases:
            self._phases = phases
            told = (f"{title} {rough_duration(ms)}" for title, ms in phases if ms is not None)
            self.setAccessibleDescription(", ".join(told))
            self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        scheme, font = colours(), self.font()
        font.setPixelSize(12)
        height, left = min(24, self.height() / len(_TITLES)), 140.0
        scale = (self.width() - left - 2) / (sum(ms or 0 for _, ms in self._phases) or 1)
        middle = Qt.AlignmentFlag.AlignVCenter
        with QPainter(self) as painter:
            painter.setFont(font)
            for index, (title, ms) in enumerate(self._phases):
                box = QRectF(0, index * height, 128, height)
                painter.setPen(QColor(scheme.faint if ms is None else scheme.text))
                painter.drawText(box, middle, title)
                text = "–" if ms is None else rough_duration(ms)
                painter.drawText(box, middle | Qt.AlignmentFlag.AlignRight, text)
                if ms is not None:
                    bar = QRectF(left, box.center().y() - 4, max(ms * scale, 1.5), 8)
                    painter.fillRect(bar, QColor(scheme.accent))
                    left += ms * scale
