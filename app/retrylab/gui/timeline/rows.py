"""Painting the calls. Only rows in view are read, so a long run costs no more than a short one."""

import math
from itertools import pairwise

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from retrylab.analysis.endings import EndingCaption, EndingTone, ending_at
from retrylab.analysis.naming import call_name
from retrylab.gui.timeline.frame import Frame
from retrylab.gui.timeline.marks import colour_of, paint_mark, paint_stretch
from retrylab.gui.widgets.theme import icon
from retrylab.protocols.messages import split_url
from retrylab.record.model.entries import CallRecord
from retrylab.workbench.views.call_row import CallRow, Mark, call_row_of
from retrylab.workbench.views.rows import CallGroup, OperationRows

_LONGEST_NAME = 200
_MARK_FOR_TONE: dict[EndingTone, Mark] = {"alarm": "suspect", "doubt": "doubtful"}


def paint_rows(painter: QPainter, frame: Frame, selected: int | None, hovered: int | None) -> None:
    """`selected` is a call, and `hovered` is a row."""
    rows = frame.rows
    painter.save()
    painter.setClipRect(QRectF(0, rows.top(), frame.width, rows.height()))
    _highlight(painter, frame, hovered, 12)
    _highlight(painter, frame, None if selected is None else frame.shown.row_of(selected), 34)
    _paint_names(painter, frame)
    overhang = 8 * frame.unit  # a mark at the very edge is centred on it
    painter.setClipRect(rows.adjusted(-overhang, 0, 2 * overhang, 0))
    readable = frame.row_height >= frame.least_readable_row
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, readable)
    for number in frame.visible_rows:
        row, middle = frame.shown[number], frame.row_top(number) + frame.row_height / 2
        indices = frame.calls_in_view(row.group) if row.group else [row.call]
        drawn = [_call_row_and_ending(frame, index) for index in indices]
        for call_row, _ in drawn:
            if readable:
                _paint_call_row(painter, frame, call_row, round(middle) + 0.5)
            else:
                _paint_thin(painter, frame, call_row, middle)
        if readable:
            captioned = _as_one(row.group, [each for each, _ in drawn]) if row.group else drawn[0]
            _paint_caption(painter, frame, *captioned, middle)
    painter.restore()


def _highlight(painter: QPainter, frame: Frame, row: int | None, alpha: int) -> None:
    if row is not None:
        colour = QColor(frame.colours.accent)
        colour.setAlpha(alpha)
        painter.fillRect(QRectF(0, frame.row_top(row), frame.width, frame.row_height), colour)


def _call_row_and_ending(frame: Frame, index: int) -> tuple[CallRow, EndingCaption]:
    call_row = call_row_of(frame.run.calls[index], frame.now_ms, frame.run.network)
    ending = _ending_of(frame, index, call_row)
    return _with_tone(call_row, ending), ending


def _as_one(group: CallGroup, call_rows: list[CallRow]) -> tuple[CallRow, EndingCaption]:
    stretches = [stretch for each in call_rows for stretch in each.stretches]
    marks = [mark for each in call_rows for mark in each.marks]
    tone: EndingTone = "alarm" if group.duplicated else "doubt" if group.failed else "plain"
    return CallRow(stretches, marks, "", True), EndingCaption(group.summary, tone)


def _ending_of(frame: Frame, index: int, call_row: CallRow) -> EndingCaption:
    if call_row.ended or (frame.is_record and frame.run.calls[index].outcome is None):
        return ending_at(frame.run, index)
    return EndingCaption(call_row.caption, "plain")


def _with_tone(call_row: CallRow, ending: EndingCaption) -> CallRow:
    """A success that duplicated a write or missed an expectation is not drawn green."""
    if (instead := _MARK_FOR_TONE.get(ending.tone)) is None:
        return call_row
    marks = [(instead if each[0] == "success" else each[0], *each[1:]) for each in call_row.marks]
    return call_row._replace(marks=marks)


def _paint_names(painter: QPainter, frame: Frame) -> None:
    needed = frame.least_readable_row / frame.row_height
    every = next(step for step in (1, 2, 5, 10, 20, 50, math.ceil(needed)) if step >= needed)
    painter.setFont(frame.font)
    painter.setPen(QColor(frame.colours.text if frame.named else frame.colours.muted))
    is_grouped = isinstance(frame.shown, OperationRows)
    for number in frame.visible_rows:
        if (number + 1) % every:
            continue
        row, left = frame.shown[number], (20 if is_grouped else 12) * frame.unit
        middle, text = frame.row_top(number) + frame.row_height / 2, f"Call {row.call + 1}"
        name = row.group.name if row.group else call_name(frame.run.calls[row.call])
        if row.is_inside:
            left += 10 * frame.unit
            text = _target_of(frame.run.calls[row.call]) or name
        elif frame.named and name:
            text = name
        if frame.named:
            room = round(frame.rows.left() - left - 10 * frame.unit)
            text = painter.fontMetrics().elidedText(
                text[:_LONGEST_NAME], Qt.TextElideMode.ElideMiddle, room
            )
        if row.group:
            arrow = icon("down" if row.group.is_open else "right")
            arrow.paint(
                painter,
                QRectF(
                    5 * frame.unit, middle - 6 * frame.unit, 12 * frame.unit, 12 * frame.unit
                ).toRect(),
            )
        painter.drawText(QPointF(left, middle + 4 * frame.unit), text)


def _target_of(call: CallRecord) -> str:
    """What tells the calls of one group apart."""
    return split_url(call.request.url)[1] if call.request and call.protocol == "http" else ""


def _paint_call_row(painter: QPainter, frame: Frame, call_row: CallRow, middle: float) -> None:
    since_ms, until_ms = frame.view.start_ms, frame.view.end_ms
    for stretch, start_ms, end_ms in call_row.stretches:
        if end_ms >= since_ms and start_ms <= until_ms:
            line = QLineF(frame.x(start_ms), middle, frame.x(end_ms), middle)
            paint_stretch(painter, stretch, line, frame.colours)
    size = min(frame.row_height - 2.5 * frame.unit, 14 * frame.unit)
    painter.setFont(frame.bold)
    overlapping = any(later[1] < earlier[2] for earlier, later in pairwise(call_row.marks))
    for mark, start_ms, end_ms, result in call_row.marks:
        if end_ms < since_ms or start_ms > until_ms:
            continue
        left, right = frame.x(start_ms), frame.x(end_ms)
        width = max(right - left, size)
        box = QRectF((left + right - width) / 2, middle - size / 2, width, size)
        if overlapping:  # a gap around each keeps them apart
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(frame.colours.card))
            painter.drawRoundedRect(box.adjusted(-2, -1, 2, 1), size / 2, size / 2)
        paint_mark(painter, mark, box, frame.colours)
        if not overlapping and width > 2 * size + 8 * frame.unit * len(result):
            painter.setPen(QColor(frame.colours.on_outage))
            painter.drawText(box.adjusted(0, -9, 0, 8), Qt.AlignmentFlag.AlignCenter, result)


def _paint_caption(
    painter: QPainter, frame: Frame, call_row: CallRow, ending: EndingCaption, middle: float
) -> None:
    """Only where no mark is. If the whole text fits nowhere, a shorter one is tried."""
    scheme, view = frame.colours, frame.view
    inks = {"good": scheme.success_text, "doubt": scheme.doubt, "alarm": scheme.danger}
    painter.setFont(frame.font if ending.tone == "plain" else frame.bold)
    painter.setPen(QColor(inks.get(ending.tone, scheme.muted)))
    if not (ending.text and (call_row.marks or call_row.stretches)):
        return
    first_ms, last_ms = call_row.extent_ms()
    for text in filter(None, (ending.text, ending.brief, ending.text.partition(", ")[0])):
        if last_ms < view.start_ms:
            text = f"← {text}"
        elif first_ms > view.end_ms:
            text = f"{text} →"
        width = painter.fontMetrics().horizontalAdvance(text)
        if (left := caption_place(frame, call_row, width)) is not None:
            if frame.x(first_ms) < left < frame.x(last_ms):  # on the line of a wait
                behind = QRectF(left - 3, middle - 3 * frame.unit, width + 6, 6 * frame.unit)
                painter.fillRect(behind, QColor(scheme.card))
            painter.drawText(QPointF(left, middle + 4 * frame.unit), text)
            return


def caption_place(frame: Frame, call_row: CallRow, width: float) -> float | None:
    """The left edge for a caption: after the call, else before it, else between two marks."""
    rows, gap = frame.rows, 13 * frame.unit
    first_ms, last_ms = call_row.extent_ms()
    after = rows.left() if last_ms < frame.view.start_ms else frame.x(last_ms) + gap
    if after + width <= frame.width - 2:
        return after
    if (before := min(frame.x(first_ms) - gap, rows.right()) - width) >= rows.left():
        return before
    taken_until, place = rows.left() - gap, None
    edges = sorted((frame.x(mark[1]), frame.x(mark[2])) for mark in call_row.marks)
    for left, right in (*edges, (rows.right() + gap, math.inf)):
        if (candidate := min(left - gap, rows.right()) - width) >= taken_until + gap:
            place = candidate
        taken_until = max(taken_until, right)
    return place


def _paint_thin(painter: QPainter, frame: Frame, call_row: CallRow, middle: float) -> None:
    since_ms, until_ms = frame.view.start_ms, frame.view.end_ms
    if call_row.stretches:
        start_ms, end_ms = min(part[1] for part in call_row.stretches), call_row.stretches[-1][2]
        left, right = frame.x(start_ms), frame.x(end_ms)
        painter.fillRect(QRectF(left, middle - 0.5, right - left, 1), QColor(frame.colours.border))
    height = max(2, frame.row_height - 1)
    for mark, start_ms, end_ms, _ in call_row.marks:
        if end_ms >= since_ms and start_ms <= until_ms:
            left = frame.x(start_ms)
            box = QRectF(left, middle - height / 2, max(frame.x(end_ms) - left, 4), height)
            if height >= 6:
                box.setWidth(max(box.width(), height))
                paint_mark(painter, mark, box, frame.colours)
            else:
                painter.fillRect(box, colour_of(mark, frame.colours))
