"""Conditions in words, the same in the window, on the command line and in reports."""

from typing import Literal, NamedTuple

from retrylab.formats.units import rough_duration
from retrylab.network.conditions import Conditions, RequestShare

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
    server, lose = conditions.server, conditions.lose_responses
    delay_ms = conditions.server_delay_ms
    faults = (
        {"ok": "", "lost": "No signal", "dead": "Dead zone"}[conditions.signal],
        "DNS fails" if conditions.dns == "fail" else "",
        "Carrier block" if conditions.carrier_blocks else "",
        f"Server {server.status}{share_text(server)}" if server and _hits_any(server) else "",
        f"Lose response{share_text(lose)}" if lose and _hits_any(lose) else "",
        f"Server +{rough_duration(delay_ms)}" if delay_ms else "",
        "Background" if conditions.app == "background" else "",
    )
    return [fault for fault in faults if fault]


def _hits_any(share: RequestShare) -> bool:
    return 0 not in (share.next, share.percent)


def share_text(share: RequestShare) -> str:
    if share.percent is not None:
        return f" ({share.percent:g}%)"
    return "" if share.next is None else f" (next {share.next:,})"
