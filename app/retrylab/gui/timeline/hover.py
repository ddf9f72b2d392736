"""What is under the pointer, in words."""

import math

from PySide6.QtCore import QPointF

from retrylab.analysis.endings import ending_at
from retrylab.analysis.explain import explain
from retrylab.analysis.lanes import breaker_spans, network_spans
from retrylab.analysis.naming import call_host, call_title
from retrylab.formats.units import rough_duration
from retrylab.gui.timeline.frame import Frame

_REACH_PX = 8
_LONGEST_TITLE = 300


def hover_text(frame: Frame, point: QPointF) -> str:
    at_ms = frame.ms(point.x())
    for lane, spans_of in (
        (frame.network_lane, network_spans),
        (frame.breaker_lane, breaker_spans),
    ):
        if lane.contains(point) and at_ms <= frame.now_ms:
            for span in spans_of(frame.run, 0, frame.now_ms):
                if span.start_ms <= at_ms < span.end_ms:
                    lasted = rough_duration(min(span.end_ms, frame.now_ms) - span.start_ms)
                    return f"{span.text}\nFrom {span.start_ms / 1000:.2f} s, for {lasted}"
    index = frame.call_at(point)
    if index is None:
        return ""
    call = frame.run.calls[index]
    title = call_title(index, call, named=frame.named)[:_LONGEST_TITLE]
    if point.x() < frame.rows.left() - _REACH_PX:
        ended = call.end_ms is not None and call.end_ms <= frame.now_ms
        ending = ending_at(frame.run, index).text if ended else ""
        return "\n".join(filter(None, (title, call_host(call)[:_LONGEST_TITLE], ending)))
    if call.end_ms is not None and frame.ms(point.x() - _REACH_PX) > call.end_ms:
        return ""
    latest_ms = min(frame.ms(point.x() + _REACH_PX), frame.now_ms)
    lines = [line for line in explain(call, frame.run.policy_of(call)) if line.at_ms <= latest_ms]
    if not lines:
        return ""
    return f"{title}, at {lines[-1].when}\n{lines[-1].text}"


def attempt_at(frame: Frame, call: int, x: float) -> int | None:
    """The index of the call's attempt whose mark is nearest, if one is within reach."""
    distances = [
        (max(frame.x(attempt.start_ms) - x, x - frame.x(attempt.end_ms), 0), -index)
        for index, attempt in enumerate(frame.run.calls[call].attempts)
        if attempt.end_ms <= frame.now_ms
    ]
    # Of marks that overlap, the later is on top.
    distance, negated = min(distances, default=(math.inf, 0))
    return -negated if distance <= 1.5 * _REACH_PX * frame.unit else None
