"""A run's timeline as inline SVG, coloured by the page's style sheet."""

from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup

from retrylab.analysis.attention import calls_to_show
from retrylab.analysis.endings import ending_at
from retrylab.analysis.explain import result_text
from retrylab.analysis.lanes import Span, breaker_spans, network_spans
from retrylab.analysis.naming import call_name, call_title, rows_are_named
from retrylab.formats.units import rough_duration
from retrylab.record.model.run import Run
from retrylab.reports.page import render
from retrylab.reports.ticks import time_ticks

MAX_ROWS = 100
WIDTH, LEFT, RIGHT = 1080, 84, 930  # captions have the room to the right
LEFT_OF_NAMED_ROWS = 230
_LONGEST_NAME = 32
_LETTER_WIDTH = 6.9
_MIN_WIDTHS = {"success": 12, "http": 7, "network": 7, "cancelled": 7, "unended": 7}


class Shape(NamedTuple):
    x: float
    width: float
    kind: str
    title: str
    label: str = ""


class SvgRow(NamedTuple):
    name: str
    title: str
    lines: list[Shape]
    marks: list[Shape]
    end_x: float
    outcome: str
    tone: str
    caption: str


class _Axis(NamedTuple):
    end_ms: float
    left: float

    def x(self, at_ms: float) -> float:
        return self.left + (RIGHT - self.left) * min(at_ms, self.end_ms) / self.end_ms

    def shape(self, start_ms: float, end_ms: float, kind: str, title: str) -> Shape:
        width = max(self.x(end_ms) - self.x(start_ms), _MIN_WIDTHS.get(kind, 0))
        return Shape(self.x(start_ms), width, kind, title)


def timeline_svg(
    run: Run, *, end_ms: float | None = None, most_rows: int = MAX_ROWS, named: bool = False
) -> Markup:
    """Give several runs one `end_ms` and one `named` to put them on the same scale."""
    named = named or rows_are_named(run)
    axis = _Axis(max(end_ms or run.calls_end_ms(), 1), LEFT_OF_NAMED_ROWS if named else LEFT)
    pauses = [(note.at_ms - note.pause_ms, note) for note in run.notes if note.pause_ms]
    svg = render(
        "timeline.svg.j2",
        width=WIDTH,
        named=named,
        ticks=[(axis.x(at_ms), text) for at_ms, text in time_ticks(axis.end_ms, 9)],
        network=list(_lane(network_spans(run), axis, run.end_ms)),
        breaker=[] if run.inferred else list(_lane(breaker_spans(run), axis, run.end_ms)),
        pauses=[axis.shape(max(0, ms), note.at_ms, "pause", note.text) for ms, note in pauses],
        rows=[_row(run, index, axis, named) for index in calls_to_show(run, most_rows)],
        calls=len(run.calls),
        policy_changes=[(axis.x(each.at_ms), each.policy.name) for each in run.policy_changes],
    )
    return Markup(svg)


def _lane(spans: list[Span], axis: _Axis, end_ms: float) -> Iterator[Shape]:
    for span in (span for span in spans if span.start_ms <= axis.end_ms):
        title = f"{span.text}, from {rough_duration(span.start_ms)}"
        x, right = axis.x(span.start_ms), axis.x(min(span.end_ms, end_ms))
        worst = span.text.partition(" · ")[0]
        choices = (span.text, worst, worst.partition(" (")[0], worst.partition(" for ")[0])
        fitting = (text for text in choices if len(text) * _LETTER_WIDTH + 4 < right - x)
        yield Shape(x, max(right - x, 1), span.tone, title, next(fitting, ""))


def _row(run: Run, index: int, axis: _Axis, named: bool) -> SvgRow:
    call, ending = run.calls[index], ending_at(run, index)
    end_ms = run.end_ms if call.end_ms is None else call.end_ms
    lines = [
        axis.shape(hold.start_ms, hold.end_ms or end_ms, "hold", "Waiting for the network")
        for hold in call.holds
    ]
    marks = []
    for number, attempt in enumerate(call.attempts, 1):
        took = rough_duration(attempt.end_ms - attempt.start_ms)
        title = f"Attempt {number}: {result_text(attempt)}, {took}"
        marks.append(axis.shape(attempt.start_ms, attempt.end_ms, attempt.kind, title))
        if attempt.wait_ms is not None:
            until_ms = min(attempt.end_ms + attempt.wait_ms, end_ms)
            title = f"Waiting {rough_duration(attempt.wait_ms)}"
            lines.append(axis.shape(attempt.end_ms, until_ms, "wait", title))
    marks += (axis.shape(ms, end_ms, "unended", "Its ending is unknown") for ms in call.running)
    end_x = max([axis.x(end_ms), *(mark.x + mark.width for mark in marks)])
    fits = end_x + 11 + len(ending.text) * _LETTER_WIDTH < WIDTH
    name = (call_name(call) if named else "") or f"Call {index + 1:,}"
    return SvgRow(
        name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…",
        f"{call_title(index, call, named=named)}: {ending.text}",
        lines,
        marks,
        end_x,
        call.outcome or "unknown",
        ending.tone,
        ending.text if fits else ending.brief or ending.text.partition(", ")[0],
    )
