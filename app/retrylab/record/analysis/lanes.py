"""The network and the breaker as stretches of time, for any timeline to draw."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple, TypeVar

from retrylab.formats.units import rough_duration
from retrylab.network.wording import lane_label_of
from retrylab.record.analysis.explain import BREAKER_TITLES
from retrylab.record.model.entries import BreakerChange, NetworkChange, PolicyChange
from retrylab.record.model.run import Run

Change = TypeVar("Change", NetworkChange, BreakerChange, PolicyChange)


class Span(NamedTuple):
    """The last of a lane ends at infinity: clip it to the present."""

    start_ms: float
    end_ms: float
    text: str
    tone: str  # a network Tone, or the breaker's state


def network_spans(run: Run, since_ms: float = 0, until_ms: float = math.inf) -> list[Span]:
    changes = in_force(run.network, since_ms, until_ms)
    return _joined(
        (each.at_ms, *lane_label_of(each.conditions, each.switching)) for each in changes
    )


def breaker_spans(run: Run, since_ms: float = 0, until_ms: float = math.inf) -> list[Span]:
    changes = in_force(run.breaker, since_ms, until_ms)
    starts = [] if changes and changes[0].at_ms <= since_ms else [(0.0, "No breaker", "off")]
    for change in changes:
        text = "No breaker" if change.state == "off" else BREAKER_TITLES[change.state]
        if change.state == "open" and (settings := run.breaker_settings_at(change.at_ms)):
            text += f" for {rough_duration(settings.open_ms)}"
        starts.append((change.at_ms, text, change.state))
    return _joined(starts)


def in_force(changes: list[Change], since_ms: float, until_ms: float) -> list[Change]:
    """Those that hold at some time in a stretch, found without reading the rest."""
    first, last = (
        bisect_right(changes, ms, key=attrgetter("at_ms")) for ms in (since_ms, until_ms)
    )
    return changes[max(0, first - 1) : last]


def _joined(starts: Iterable[tuple[float, str, str]]) -> list[Span]:
    spans: list[Span] = []
    for at_ms, text, tone in starts:
        if spans and spans[-1][2:] == (text, tone):
            continue
        if spans:
            spans[-1] = spans[-1]._replace(end_ms=at_ms)
        spans.append(Span(at_ms, math.inf, text, tone))
    return [span for span in spans if span.end_ms > span.start_ms]
