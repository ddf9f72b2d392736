"""Painting the calls. Only rows in view are read, so a long run costs no more than a short one."""

import math

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from retrylab.gui.timeline.call_row import CallRow, call_row_of, verdict_on
from retrylab.gui.timeline.frame import Frame
from retrylab.gui.timeline.marks import colour_of, paint_mark, paint_stretch


def paint_rows(painter: QPainter, frame: Frame, selected: int | None, hovered: int | None) -> None:
    rows = frame.rows
    painter.save()
    painter.setClipRect(QRectF(0, rows.top(), frame.width, rows.height()))
    _highlight(painter, frame, hovered, 12)
    _highlight(painter, frame, selected, 34)
    _paint_numbers(painter, frame)
    overhang = 8 * frame.unit  # a mark at the very edge is centred on it
    painter.setClipRect(rows.adjusted(-overhang, 0, overhang, 0))
    readable = frame.row_height >= frame.least_readable_row
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, readable)
    for index in frame.visible_calls:
        story = call_row_of(frame.run.calls[index], frame.now_ms)
        middle = frame.row_top(index) + frame.row_height / 2
        if readable:
            _paint_story(painter, frame, story, round(middle) + 0.5)
            _paint_caption(painter, frame, story, index, middle)
        else:
            _paint_thin(painter, frame, story, middle)
    painter.restore()


def _highlight(painter: QPainter, frame: Frame, call: int | None, alpha: int) -> None:
    if call is not None:
        colour = QColor(frame.colours.accent)
        colour.setAlpha(alpha)
        painter.fillRect(QRectF(0, frame.row_top(call), frame.width, frame.row_height), colour)


def _paint_numbers(painter: QPainter, frame: Frame) -> None:
    needed = frame.least_readable_row / frame.row_height
    every = next(step for step in (1, 2, 5, 10, 20, 50, math.ceil(needed)) if step >= needed)
    painter.setFont(frame.font)
    painter.setPen(QColor(frame.colours.muted))
    for index in frame.visible_calls:
        if (index + 1) % every == 0:
            baseline = frame.row_top(index) + frame.row_height / 2 + 4 * frame.unit
            painter.drawText(QPointF(12 * frame.unit, baseline), f"Call {index + 1}")


def _paint_story(painter: QPainter, frame: Frame, story: CallRow, middle: float) -> None:
    since_ms, until_ms = frame.view.start_ms, frame.view.end_ms
    for stretch, start_ms, end_ms in story.stretches:
        if end_ms >= since_ms and start_ms <= until_ms:
            line = QLineF(frame.x(start_ms), middle, frame.x(end_ms), middle)
            paint_stretch(painter, stretch, line, frame.colours)
    size = min(frame.row_height - 2.5 * frame.unit, 14 * frame.unit)
    painter.setFont(frame.bold)
    for mark, start_ms, end_ms, result in story.marks:
        if end_ms < since_ms or start_ms > until_ms:
            continue
        left, right = frame.x(start_ms), frame.x(end_ms)
        width = max(right - left, size)
        box = QRectF((left + right - width) / 2, middle - size / 2, width, size)
        paint_mark(painter, mark, box, frame.colours)
        if width > size + 8 * frame.unit * len(result):
            painter.setPen(QColor(frame.colours.on_outage))
            painter.drawText(box.adjusted(0, -9, 0, 8), Qt.AlignmentFlag.AlignCenter, result)


def _paint_caption(
    painter: QPainter, frame: Frame, story: CallRow, index: int, middle: float
) -> None:
    call, view, scheme = frame.run.calls[index], frame.view, frame.colours
    text, tone = verdict_on(call, story, frame.run.policy_of(call))
    inks = {"plain": scheme.muted, "good": scheme.success_text, "alarm": scheme.danger}
    painter.setFont(frame.font if tone == "plain" else frame.bold)
    painter.setPen(QColor(inks[tone]))
    last_ms = max(
        call.start_ms, *(part[2] for part in story.marks), *(part[2] for part in story.stretches), 0
    )
    gap = 13 * frame.unit
    if last_ms < view.start_ms:
        text, left = f"← {text}", frame.rows.left()
    elif call.start_ms > view.end_ms:
        text = f"{text} →"
        left = frame.rows.right() - painter.fontMetrics().horizontalAdvance(text)
    else:
        width, left = painter.fontMetrics().horizontalAdvance(text), frame.x(last_ms) + gap
        if left + width > frame.rows.right():
            left = frame.x(call.start_ms) - gap - width
        if left < frame.rows.left():
            left = frame.rows.right() - width
            behind = QRectF(left - 4, middle - 7 * frame.unit, width + 99, 14 * frame.unit)
            painter.fillRect(behind, QColor(scheme.card))
    painter.drawText(QPointF(left, middle + 4 * frame.unit), text)


def _paint_thin(painter: QPainter, frame: Frame, story: CallRow, middle: float) -> None:
    since_ms, until_ms = frame.view.start_ms, frame.view.end_ms
    if story.stretches:
        start_ms, end_ms = min(part[1] for part in story.stretches), story.stretches[-1][2]
        left, right = frame.x(start_ms), frame.x(end_ms)
        painter.fillRect(QRectF(left, middle - 0.5, right - left, 1), QColor(frame.colours.border))
    height = max(2, frame.row_height - 1)
    for mark, start_ms, end_ms, _ in story.marks:
        if end_ms >= since_ms and start_ms <= until_ms:
            left = frame.x(start_ms)
            box = QRectF(left, middle - height / 2, max(frame.x(end_ms) - left, 4), height)
            if height >= 6:
                box.setWidth(max(box.width(), height))
                paint_mark(painter, mark, box, frame.colours)
            else:
                painter.fillRect(box, colour_of(mark, frame.colours))
