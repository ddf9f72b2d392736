"""Why an attempt or a call ended, in the words that a live run and a simulated one both record."""

from typing import Literal, NamedTuple

from retrylab.formats.units import counted, rough_duration
from retrylab.network.faults.action import FaultAction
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

BYPASS_ADVICE = (
    "The app's HTTP client connects straight to the server when its proxy refuses it, and the "
    "proxy's port was closed. RetryLab may have missed requests, so it cannot tell whether a write "
    "was repeated. Use a reverse proxy (--upstream) for connections: refused."
)


class Hindrances(NamedTuple):
    """What the conditions are doing to one attempt."""

    hung: bool
    in_dead_zone: bool
    delay_ms: float
    action: FaultAction

    def in_words(self, phase: Phase) -> str:
        if self.hung:
            return " on a connection that had gone silent"
        if self.in_dead_zone:
            return " in a dead zone"
        if self.action.breaks == "silent" and phase in ("waiting", "download"):
            return ", which was lost" if self.action.withholds_answer else ", which went silent"
        if self.delay_ms and phase == "waiting":
            return f", which was delayed by {rough_duration(self.delay_ms)}"
        return ""


def timed_out(after_ms: float, phase: Phase, hindrances: Hindrances) -> tuple[str, bool]:
    """The cause, and whether a condition brought it about."""
    return _gave_up("timed out", after_ms, phase, hindrances.in_words(phase))


def hung_up(after_ms: float, phase: Phase, hindrances: Hindrances) -> tuple[str, bool]:
    """The same for somebody else's app, whose reason for closing cannot be seen."""
    return _gave_up("the app hung up", after_ms, phase, hindrances.in_words(phase))


def _gave_up(how: str, after_ms: float, phase: Phase, hindrance: str) -> tuple[str, bool]:
    return f"{how} after {rough_duration(after_ms)}, {_DOING[phase]}{hindrance}", bool(hindrance)


def rejected_by(breaker: Breaker, now_ms: float, which: str = "the breaker") -> str:
    if breaker.state == "halfOpen":
        return f"{which} is half open, and its probes are taken"
    left_ms = max(0, breaker.half_opens_at_ms - now_ms)
    return f"{which} is open for another {rough_duration(left_ms)}"


def steps_unplayed(steps: int) -> str:
    return f"The run ended before the scenario's last {counted(steps, 'step')}."
