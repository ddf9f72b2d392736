"""Painting what is behind and above the calls: the axis, the two lanes and changes of policy."""

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPen

from retrylab.analysis.lanes import (
    Span,
    breaker_spans,
    in_force,
    latest_opening,
    network_spans,
)
from retrylab.gui.timeline.frame import Frame
from retrylab.gui.widgets.theme import Colours
from retrylab.workbench.views.call_row import countdown
from retrylab.workbench.views.viewport import tick_text

_SHADED_TONES = ("outage", "dead", "switch")


def _fill_and_ink(tone: str, scheme: Colours) -> tuple[str, str]:
    return {
        "wifi": (scheme.wifi, scheme.text),
        "cellular": (scheme.cellular, scheme.text),
        "switch": (scheme.switch, scheme.text),
        "fault": (scheme.fault, scheme.text),
        "outage": (scheme.outage, scheme.on_outage),
        "dead": (scheme.dead, scheme.on_outage),
        "closed": (scheme.closed, scheme.text),
        "open": (scheme.http_error, scheme.on_outage),
        "halfOpen": (scheme.half_open, scheme.text),
        "off": (scheme.grid, scheme.muted),
    }[tone]


def paint_backdrop(painter: QPainter, frame: Frame) -> None:
    view, until_ms = frame.view, min(frame.view.end_ms, frame.now_ms)
    network = network_spans(frame.run, view.start_ms, until_ms)
    _shade_outages(painter, frame, network)
    _paint_axis(painter, frame)
    _paint_lane(painter, frame, frame.network_lane, "Network", network)
    if frame.breaker_lane.height():
        breaker = breaker_spans(frame.run, view.start_ms, until_ms)
        _paint_lane(painter, frame, frame.breaker_lane, "Breaker", breaker)
        _paint_reopening(painter, frame)
    _paint_pauses(painter, frame)
    _paint_policy_changes(painter, frame)


def paint_now(painter: QPainter, frame: Frame) -> None:
    if frame.now_ms and frame.view.start_ms <= frame.now_ms <= frame.view.end_ms:
        line = QRectF(frame.x(frame.now_ms), 0, 1.5 * frame.unit, frame.rows.bottom())
        painter.fillRect(line, QColor(frame.colours.accent_soft))  # captions run across it
        line.setBottom(frame.rows.top())
        painter.fillRect(line, QColor(frame.colours.accent))


def _box(frame: Frame, lane: QRectF, start_ms: float, end_ms: float) -> QRectF:
    left = max(frame.x(start_ms), lane.left())
    # Before a run starts, the lanes show the state that it would start in.
    right = min(frame.x(min(end_ms, frame.now_ms)), lane.right()) if frame.now_ms else lane.right()
    return QRectF(left, lane.top(), right - left, lane.height())


def _shade_outages(painter: QPainter, frame: Frame, spans: list[Span]) -> None:
    shade = QColor(frame.colours.outage)
    shade.setAlpha(20)
    for span in spans if frame.now_ms else ():
        box = _box(frame, frame.rows, span.start_ms, span.end_ms)
        if span.tone in _SHADED_TONES and box.width() > 0:
            painter.fillRect(box, shade)


def _paint_axis(painter: QPainter, frame: Frame) -> None:
    painter.setFont(frame.font)
    painter.setPen(QColor(frame.colours.muted))
    rows, grid = frame.rows, QColor(frame.colours.grid)
    for ms in frame.view.ticks_ms(rows.width() / (96 * frame.unit)):
        x, text = frame.x(ms), tick_text(ms)
        painter.fillRect(QRectF(round(x), rows.top(), 1, rows.height()), grid)
        width = painter.fontMetrics().horizontalAdvance(text)
        left = min(x - width / 2, frame.width - width - 2)
        painter.drawText(QPointF(left, rows.bottom() + 15 * frame.unit), text)


def _paint_lane(
    painter: QPainter, frame: Frame, lane: QRectF, title: str, spans: list[Span]
) -> None:
    painter.setFont(frame.bold)
    painter.setPen(QColor(frame.colours.muted))
    gutter = QRectF(12 * frame.unit, lane.top(), lane.left(), lane.height())
    painter.drawText(gutter, Qt.AlignmentFlag.AlignVCenter, title)
    for span in spans:
        box = _box(frame, lane, span.start_ms, span.end_ms)
        if box.width() < 0:
            continue
        fill, ink = _fill_and_ink(span.tone, frame.colours)
        if box.width() < 6:
            box.setWidth(max(box.width(), 1))
            painter.fillRect(box, QColor(fill))
            continue
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(fill))
        painter.drawRoundedRect(box.adjusted(0, 0, -1, 0), 4, 4)
        _write_inside(painter, box, span.text, ink)


def _write_inside(painter: QPainter, box: QRectF, text: str, ink: str) -> None:
    """The whole text, else its start, else nothing: hovering tells the rest."""
    metrics = painter.fontMetrics()
    starts = (text.split(cut)[0] for cut in (" · ", " (", " for ", " open"))
    for shorter in (text, *starts, text.split(" ")[0] + "…"):
        if metrics.horizontalAdvance(shorter) <= box.width() - 4:
            painter.setPen(QColor(ink))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, shorter)
            return


def _paint_reopening(painter: QPainter, frame: Frame) -> None:
    """The time that an open breaker has left."""
    opening = latest_opening(frame.run, frame.now_ms)
    settings = frame.run.breaker_settings_at(frame.now_ms)
    if not opening or not settings:
        return
    lane, ends_ms = frame.breaker_lane, opening.at_ms + settings.open_ms
    left, right = max(frame.x(frame.now_ms), lane.left()), min(frame.x(ends_ms), lane.right())
    if right > left + 2:
        box = QRectF(left, lane.top() + 0.5, right - left, lane.height() - 1)
        painter.setPen(QPen(QColor(frame.colours.http_error), 1, Qt.PenStyle.DashLine))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(box, 4, 4)
        _write_inside(
            painter, box, f"{countdown(ends_ms - frame.now_ms)} left", frame.colours.muted
        )


def _paint_policy_changes(painter: QPainter, frame: Frame) -> None:
    view, rows = frame.view, frame.rows
    painter.setFont(frame.bold)
    painter.setPen(QPen(QColor(frame.colours.accent), 1, Qt.PenStyle.DashLine))
    free_until = rows.right()
    changes = in_force(frame.run.policy_changes, view.start_ms, min(view.end_ms, frame.now_ms))
    for change in reversed(changes):
        if change.at_ms < view.start_ms:
            continue
        x, text = round(frame.x(change.at_ms)) + 0.5, "Policy changed"
        painter.drawLine(QLineF(x, rows.top(), x, rows.bottom()))
        _write_on_axis(painter, frame, x, free_until, text)
        free_until = x


def _paint_pauses(painter: QPainter, frame: Frame) -> None:
    """The stretches in which RetryLab itself stood still, and so measured nothing."""
    for note in frame.run.notes:
        if note.pause_ms and note.at_ms <= frame.now_ms:
            box = _box(frame, frame.rows, note.at_ms - note.pause_ms, note.at_ms)
            if box.width() > 0:
                hatch = QBrush(QColor(frame.colours.outline), Qt.BrushStyle.BDiagPattern)
                painter.fillRect(box, hatch)
                painter.setFont(frame.bold)
                painter.setPen(QColor(frame.colours.text))
                _write_on_axis(painter, frame, box.left(), frame.width, "RetryLab was paused")


def _write_on_axis(painter: QPainter, frame: Frame, x: float, right: float, text: str) -> None:
    """Below the rows, where it covers no mark."""
    width = painter.fontMetrics().horizontalAdvance(text)
    if x + width + 4 < right:
        box = QRectF(x - 16 * frame.unit, frame.rows.bottom() + 1, 0, 19 * frame.unit)
        box.setRight(x + width + 20 * frame.unit)
        painter.fillRect(box, QColor(frame.colours.card))
        painter.drawText(QPointF(x, frame.rows.bottom() + 15 * frame.unit), text)


def paint_network_alone(painter: QPainter, frame: Frame, spans: list[Span]) -> None:
    _paint_axis(painter, frame)
    _paint_lane(painter, frame, frame.network_lane, "Network", spans)
