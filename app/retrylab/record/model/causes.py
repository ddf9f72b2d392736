"""Why an attempt or a call ended, in the words that a live run and a simulated one both record."""

from typing import Literal

from retrylab.formats.units import counted, rough_duration
from retrylab.network.conditions import Conditions
from retrylab.policy.breaker import Breaker

Phase = Literal["dns", "connect", "tls", "send", "waiting", "download"]

BACKGROUNDED = "the app was in the background"
STRANDED = "the signal is lost, and no step or timer is left to end its wait"
_DOING: dict[Phase, str] = {
    "dns": "looking up the host",
    "connect": "connecting",
    "tls": "setting up TLS",
    "send": "sending",
    "waiting": "waiting for the answer",
    "download": "receiving the answer",
}


def timed_out(
    after_ms: float, phase: Phase, conditions: Conditions, *, hung: bool
) -> tuple[str, bool]:
    """The cause, and whether a condition brought it about."""
    return _gave_up("timed out", after_ms, phase, conditions, hung=hung)


def hung_up(
    after_ms: float, phase: Phase, conditions: Conditions, *, hung: bool
) -> tuple[str, bool]:
    """The same for somebody else's app, whose reason for closing cannot be seen."""
    return _gave_up("the app hung up", after_ms, phase, conditions, hung=hung)


def _gave_up(
    how: str, after_ms: float, phase: Phase, conditions: Conditions, *, hung: bool
) -> tuple[str, bool]:
    hindrance = ""
    if hung:
        hindrance = " on a connection that the change of network left hanging"
    elif conditions.signal == "dead":
        hindrance = " in a dead zone"
    elif phase == "waiting" and conditions.server_delay_ms:
        hindrance = f", which was delayed by {rough_duration(conditions.server_delay_ms)}"
    cause = f"{how} after {rough_duration(after_ms)}, {_DOING[phase]}{hindrance}"
    return cause, bool(hindrance)


def rejected_by(breaker: Breaker, now_ms: float, which: str = "the breaker") -> str:
    if breaker.state == "halfOpen":
        return f"{which} is half open, and its probes are taken"
    left_ms = max(0, breaker.half_opens_at_ms - now_ms)
    return f"{which} is open for another {rough_duration(left_ms)}"


def steps_unplayed(steps: int) -> str:
    return f"The run ended before the scenario's last {counted(steps, 'step')}."
