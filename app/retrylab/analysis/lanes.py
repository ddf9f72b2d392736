"""The network and the breaker as stretches of time, for any timeline to draw."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple, TypeVar

from retrylab.analysis.explain import BREAKER_TITLES
from retrylab.formats.units import counted, rough_duration
from retrylab.network.wording import lane_label_of
from retrylab.policy.breaker import STATES_WORST_FIRST
from retrylab.record.model.entries import BreakerChange, NetworkChange, PolicyChange
from retrylab.record.model.run import Run

Change = TypeVar("Change", NetworkChange, BreakerChange, PolicyChange)
_MAX_HOSTS_NAMED = 3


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
    """With a breaker per host, a span names the hosts that are not closed."""
    changes = in_force(run.breaker, since_ms, until_ms)
    starts = [] if changes and changes[0].at_ms <= since_ms else [(0.0, "No breaker", "off")]
    tripped = tripped_breakers(run, since_ms)
    for change in changes:
        if change.at_ms > since_ms:
            _note_change(tripped, change)
        starts.append((change.at_ms, *_breaker_label(run, change, list(tripped.values()))))
    return _joined(starts)


def tripped_breakers(run: Run, at_ms: float = math.inf) -> dict[str, BreakerChange]:
    """The latest change of each breaker that is open or half open, by its origin."""
    last = first = bisect_right(run.breaker, at_ms, key=attrgetter("at_ms"))
    while first and run.breaker[first - 1].origin:
        first -= 1
    tripped: dict[str, BreakerChange] = {}
    for change in run.breaker[max(0, first - 1) : last]:
        _note_change(tripped, change)
    return tripped


def latest_opening(run: Run, at_ms: float = math.inf) -> BreakerChange | None:
    """Of the breakers that are open, the change that opened the last one."""
    tripped = tripped_breakers(run, at_ms).values()
    opened = (change for change in tripped if change.state == "open")
    return max(opened, key=attrgetter("at_ms"), default=None)


def _note_change(tripped: dict[str, BreakerChange], change: BreakerChange) -> None:
    if not change.origin:
        tripped.clear()
    if change.state in ("open", "halfOpen"):
        tripped[change.origin] = change
    else:
        tripped.pop(change.origin, None)


def _breaker_label(
    run: Run, change: BreakerChange, tripped: list[BreakerChange]
) -> tuple[str, str]:
    settings = run.breaker_settings_at(change.at_ms)
    if not tripped:
        if change.state == "off":
            return "No breaker", "off"
        per_host = settings and settings.per == "host"
        return "Closed for every host" if per_host else "Closed", "closed"
    states = [state for state in STATES_WORST_FIRST if any(each.state == state for each in tripped)]
    parts = []
    for state in states:
        text = BREAKER_TITLES[state]
        origins = [each.origin for each in tripped if each.state == state and each.origin]
        # The breaker of a step's own policy is named in words, and has settings of its own.
        of_steps = any(" " in origin for origin in origins)
        if state == "open" and settings and not of_steps:
            text += f" for {rough_duration(settings.open_ms)}"
        if origins:  # the count comes first, since a narrow span shows only the text's start
            text = f"{counted(len(origins), 'breaker' if of_steps else 'host')} {text.lower()}"
        if 0 < len(origins) <= _MAX_HOSTS_NAMED:
            text += f" ({', '.join(origins)})"
        parts.append(text)
    return " · ".join(parts), states[0]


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
