"""What is under the pointer, in words."""

from PySide6.QtCore import QPointF

from retrylab.formats.units import rough_duration
from retrylab.gui.timeline.frame import Frame
from retrylab.record.analysis.explain import explain
from retrylab.record.analysis.lanes import breaker_spans, network_spans

_REACH_PX = 8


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
    index = frame.call_at(point.y())
    if index is None or not frame.rows.adjusted(-_REACH_PX, 0, 0, 0).contains(point):
        return ""
    call = frame.run.calls[index]
    if call.end_ms is not None and frame.ms(point.x() - _REACH_PX) > call.end_ms:
        return ""
    latest_ms = min(frame.ms(point.x() + _REACH_PX), frame.now_ms)
    lines = [line for line in explain(call, frame.run.policy_of(call)) if line.at_ms <= latest_ms]
    if not lines:
        return ""
    return f"Call {index + 1}, at {lines[-1].at_ms / 1000:.2f} s\n{lines[-1].text}"
