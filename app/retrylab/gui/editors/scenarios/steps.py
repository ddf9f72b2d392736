"""A scenario's steps in words, and as the network that they make. No Qt here."""

from collections.abc import Iterable
from typing import Any

from retrylab.fleet.simulator.schedule import LinkSchedule
from retrylab.formats.units import exact_duration
from retrylab.network.profiles import profile_of
from retrylab.network.scenario import Scenario, Step
from retrylab.network.wording import share_text
from retrylab.record.model.entries import NetworkChange

_WORDS = {
    "signal": {"ok": "Signal back", "lost": "Signal lost", "dead": "Dead zone"},
    "dns": {"ok": "DNS works", "fail": "DNS fails"},
    "carrier": {"ok": "Carrier lets through", "blocked": "Carrier block"},
    "app": {"foreground": "Foreground", "background": "Background"},
}


def summary_of(step: Step) -> str:
    return ", ".join(_phrase(*change) for change in step.changes.items()) or "Changes nothing yet"


def _phrase(key: str, value: Any) -> str:
    match key:
        case "network":
            return profile_of(value).title
        case "handover":
            kind = "Silent handovers" if value.silent else "Handovers"
            return f"{kind} take {exact_duration(value.gap_ms)}"
        case "lose_responses":
            return f"Lose response{share_text(value)}" if value else "Responses arrive"
        case "server":
            return f"Server {value.status}{share_text(value)}" if value else "No server error"
        case "server_delay_ms":
            return f"Server +{exact_duration(value)}" if value else "No server delay"
    return _WORDS[key][value]


def network_of(steps: Iterable[Step]) -> list[NetworkChange]:
    """As a run records it, but that a `next` count never runs out: that depends on the calls."""
    periods = LinkSchedule(Scenario(steps=tuple(steps))).periods
    return [NetworkChange(each.start_ms, each.conditions, each.switching) for each in periods]
