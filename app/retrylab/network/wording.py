"""Conditions in words, the same in the window, on the command line and in reports."""

from typing import Literal, NamedTuple

from retrylab.network.conditions import WORST_FIRST, Conditions

Tone = Literal["wifi", "cellular", "switch", "outage", "dead", "fault"]


class LaneLabel(NamedTuple):
    """A stretch of the network lane."""

    text: str
    tone: Tone


def lane_label_of(conditions: Conditions, switching: bool) -> LaneLabel:
    faults = faults_of(conditions)
    if conditions.signal != "ok":
        return LaneLabel(" · ".join(faults), "outage" if conditions.signal == "lost" else "dead")
    if switching:
        return LaneLabel(" · ".join(["Switch", *faults]), "switch")
    profile = conditions.profile
    return LaneLabel(" · ".join([*faults, profile.title]), "fault" if faults else profile.kind)


def faults_of(conditions: Conditions) -> list[str]:
    """Everything that is on and has an effect, worst first."""
    return [text for each in WORST_FIRST if (text := each.lane_text(conditions))]
