"""What a call's row shows as of some moment."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter, itemgetter
from typing import Literal, NamedTuple

from retrylab.analysis.explain import caption
from retrylab.formats.http import is_error_status
from retrylab.formats.units import rough_duration
from retrylab.network.link import silences_streams
from retrylab.record.model.entries import Attempt, CallRecord, NetworkChange

Mark = Literal[
    "success", "suspect", "doubtful", "http", "network", "running", "cancelled", "rejected"
]
Stretch = Literal["wait", "to_come", "hold"]


class CallRow(NamedTuple):
    stretches: list[tuple[Stretch, float, float]]
    marks: list[tuple[Mark, float, float, str]]
    caption: str
    ended: bool

    def extent_ms(self) -> tuple[float, float]:
        """From its first mark or line to its last. It must have one."""
        spans = [mark[1:3] for mark in self.marks] + [line[1:] for line in self.stretches]
        return min(start for start, _ in spans), max(end for _, end in spans)


def countdown(ms: float) -> str:
    return f"{max(ms, 100) / 1000:.1f} s" if ms < 100_000 else rough_duration(ms)


def call_row_of(call: CallRecord, now_ms: float, network: Sequence[NetworkChange] = ()) -> CallRow:
    ended = call.end_ms is not None and call.end_ms <= now_ms
    until_ms = call.end_ms if ended and call.end_ms is not None else now_ms
    stretches: list[tuple[Stretch, float, float]] = []
    marks: list[tuple[Mark, float, float, str]] = []
    text, running, number = "", list(call.running), 0
    for attempt in call.attempts:
        if attempt.end_ms > now_ms:
            running.append(attempt.start_ms)
            continue
        own_marks, quiet = _drawing_of(attempt, call.is_stream, network)
        marks += own_marks
        stretches += quiet
        number += 1
        if attempt.wait_ms is not None:
            due_ms = attempt.end_ms + attempt.wait_ms
            stretches.append(("wait", attempt.end_ms, min(due_ms, until_ms)))
            if due_ms > now_ms and not ended:
                stretches.append(("to_come", now_ms, due_ms))
                text = f"Retry {number} in {countdown(due_ms - now_ms)}"
    for since_ms in sorted(start_ms for start_ms in running if start_ms <= now_ms):
        number += 1
        text = f"Attempt {number}, {countdown(now_ms - since_ms)}"
        quiet_ms = _quiet_since_ms(network if call.is_stream else (), since_ms, now_ms)
        marks.append(("running", since_ms, quiet_ms, ""))
        if quiet_ms < now_ms:
            stretches.append(("hold", quiet_ms, now_ms))
            text = f"Quiet for {countdown(now_ms - quiet_ms)}"
    # Of attempts that overlap, the later is painted over the earlier.
    marks.sort(key=itemgetter(1))
    for hold in call.holds:
        if hold.start_ms <= now_ms:
            held = hold.end_ms is None or hold.end_ms > now_ms
            stretches.append(("hold", hold.start_ms, now_ms if held else hold.end_ms or 0))
            text = "Waiting for the network" if held else text
    cut_short = call.outcome if ended and call.outcome in ("rejected", "cancelled") else None
    if cut_short and not (marks and marks[-1][0] == cut_short):
        marks.append((cut_short, until_ms, until_ms, ""))
    return CallRow(stretches, marks, caption(call) if ended else text, ended)


def _drawing_of(
    attempt: Attempt, is_stream: bool, network: Sequence[NetworkChange]
) -> tuple[list[tuple[Mark, float, float, str]], list[tuple[Stretch, float, float]]]:
    """A stream that opened is a bar, then its quiet stretch, and then its break."""
    start_ms, end_ms, result = (
        attempt.start_ms,
        attempt.end_ms,
        str(attempt.status or attempt.error or ""),
    )
    if not (is_stream and attempt.response) or is_error_status(attempt.response.status):
        return [(attempt.kind, start_ms, end_ms, result)], []
    quiet_ms = _quiet_since_ms(network, start_ms, end_ms)
    marks: list[tuple[Mark, float, float, str]] = [("success", start_ms, quiet_ms, "open")]
    if attempt.kind in ("http", "network"):
        marks.append((attempt.kind, end_ms, end_ms, result))
    return marks, [("hold", quiet_ms, end_ms)] if quiet_ms < end_ms else []


def _quiet_since_ms(network: Sequence[NetworkChange], start_ms: float, end_ms: float) -> float:
    """When a condition silenced a stream that was open for this stretch, or else its end."""
    first, last = (bisect_right(network, ms, key=attrgetter("at_ms")) for ms in (start_ms, end_ms))
    for before, change in pairwise(network[max(0, first - 1) : last]):
        if change.step and silences_streams(before.conditions, change.step.changes):
            return change.at_ms
    return end_ms
