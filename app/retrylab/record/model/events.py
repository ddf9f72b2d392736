"""What a driver reports. Every view, figure and report is built from these."""

from dataclasses import dataclass
from datetime import datetime

from retrylab.policy.breaker import BreakerState
from retrylab.policy.call import Outcome, Reason
from retrylab.record.model.entries import (
    Attempt,
    BreakerChange,
    NetworkChange,
    Note,
    PolicyChange,
    Send,
    SentRequest,
)


@dataclass(frozen=True, slots=True)
class RunStarted:
    started_at: datetime
    seed: int
    at_ms: float = 0


@dataclass(frozen=True, slots=True)
class CallStarted:
    """Calls are numbered from 0, in the order of these events."""

    at_ms: float
    request: SentRequest | None = None


@dataclass(frozen=True, slots=True)
class CallHeld:
    at_ms: float
    call: int


@dataclass(frozen=True, slots=True)
class AttemptStarted:
    at_ms: float
    call: int


@dataclass(frozen=True, slots=True)
class AttemptFinished:
    at_ms: float
    call: int
    attempt: Attempt


@dataclass(frozen=True, slots=True)
class CallFinished:
    at_ms: float
    call: int
    outcome: Outcome
    reason: Reason | None = None
    cause: str = ""
    moved_breaker_to: BreakerState | None = None


@dataclass(frozen=True, slots=True)
class ActivityChanged:
    at_ms: float
    calling: bool  # calls are running, or are yet to start
    playing: bool  # a scenario has steps left


CallEvent = CallHeld | AttemptStarted | AttemptFinished | CallFinished
Event = (
    RunStarted
    | Send
    | CallStarted
    | CallEvent
    | BreakerChange
    | NetworkChange
    | PolicyChange
    | Note
    | ActivityChanged
)
