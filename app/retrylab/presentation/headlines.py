"""What the network is doing at some moment, in one sentence."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter

from retrylab.formats.names import one_line
from retrylab.network.conditions import WORST_FIRST, Conditions
from retrylab.record.model.entries import NetworkChange, Note
from retrylab.record.model.run import Run

_LONGEST_NAME = 30


def headline_at(run: Run, now_ms: float, cues: Sequence[Note] = ()) -> str:
    """A story's cue stands until the network next changes."""
    place = max(1, bisect_right(run.network, now_ms, key=attrgetter("at_ms")))
    change, before = run.network[place - 1], run.network[max(0, place - 2)]
    due = [cue.text for cue in cues if change.at_ms <= cue.at_ms <= now_ms]
    return due[-1] if due else _trouble(change) or _all_clear(before, change)


def _trouble(change: NetworkChange) -> str:
    """The worst of what is on."""
    now = change.conditions
    if change.switching and not any(each.offline(now) for each in WORST_FIRST):
        return f"The phone is switching to {_link(now)}."
    return next((each.headline(now) for each in WORST_FIRST if each.lane_text(now)), "")


def _all_clear(before: NetworkChange, change: NetworkChange) -> str:
    was, link = before.conditions, _link(change.conditions)
    if was.signal != "ok":
        return f"The signal is back, on {link}."
    if before.switching or not _trouble(before):
        return f"The phone is on {link}."
    if was.server or was.server_delay_ms:
        return "The server is back to normal."
    if was.lose_responses and change.step is None:
        return "The request arrived, but its answer was lost."
    return "The app is back in front." if was.app == "background" else "The network works again."


def _link(conditions: Conditions) -> str:
    if conditions.network == "direct":
        return "a direct link"
    return one_line(conditions.profile.title, _LONGEST_NAME)
