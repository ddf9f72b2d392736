"""What a driver reports. Every view, figure and report is built from these."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self

from retrylab.network.scenario import Scenario
from retrylab.policy.breaker import BreakerState
from retrylab.policy.call import Outcome
from retrylab.policy.model import Policy
from retrylab.protocols.messages import Operation
from retrylab.record.model.entries import (
    Attempt,
    BreakerChange,
    CallRecord,
    DuplicateEvidence,
    DuplicateVerdict,
    EndReason,
    IgnoredOperation,
    NetworkChange,
    Note,
    PolicyChange,
    RunFinding,
    Send,
    SentRequest,
    StepCheck,
)


@dataclass(frozen=True, slots=True)
class RunStarted:
    started_at: datetime
    seed: int
    at_ms: float = 0
    scenario: Scenario | None = None  # for a run that has no `Send`


@dataclass(frozen=True, slots=True)
class CallStarted:
    """Calls are numbered from 0, in the order of these events."""

    at_ms: float
    request: SentRequest | None = None
    step: str = ""
    policy: Policy | None = None  # a step's own, in place of the run's
    host: str = ""  # names a call whose connection was cut before any request
    client: str = ""
    operation: Operation | None = None  # with its name masked
    poll: bool = False
    in_audit: bool = False


@dataclass(frozen=True, slots=True)
class CallHeld:
    at_ms: float
    call: int


@dataclass(frozen=True, slots=True)
class AttemptStarted:
    """It may overlap others of its call. If the call had ended, this reopens it."""

    at_ms: float
    call: int
    request: SentRequest | None = None  # for a call that has none yet


@dataclass(frozen=True, slots=True)
class AttemptFinished:
    """`attempt.start_ms` says which of the running attempts it is."""

    at_ms: float
    call: int
    attempt: Attempt


class WriteVerdict(NamedTuple):
    """The fields of a call that are known once it has ended."""

    writes: bool  # a login proves to be no write only by its answer
    duplicate: DuplicateVerdict | None = None
    evidence: DuplicateEvidence | None = None
    repeat_of: int | None = None

    def masked(self, hide: Callable[[str], str]) -> "WriteVerdict":
        return self._replace(evidence=self.evidence.masked(hide)) if self.evidence else self


@dataclass(frozen=True, slots=True)
class CallFinished:
    at_ms: float
    call: int
    outcome: Outcome
    reason: EndReason | None = None
    cause: str = ""
    moved_breaker_to: BreakerState | None = None
    verdict: WriteVerdict | None = None

    @classmethod
    def as_observed(
        cls, at_ms: float, call: int, last: Attempt, verdict: WriteVerdict | None = None
    ) -> Self:
        """The ending of somebody else's call, which only its last attempt can tell."""
        if last.succeeded:
            return cls(at_ms, call, "success", verdict=verdict)
        if last.cancelled:
            return cls(at_ms, call, "cancelled", cause=last.cause, verdict=verdict)
        return cls(at_ms, call, "failed", "gaveUp", verdict=verdict)


@dataclass(frozen=True, slots=True)
class CallChecked:
    at_ms: float
    call: int
    checks: tuple[StepCheck, ...]


@dataclass(frozen=True, slots=True)
class CallRevised:
    """Replaces a call whole, as when a value in it has proved to be a secret."""

    at_ms: float
    call: int
    record: CallRecord


@dataclass(frozen=True, slots=True)
class FindingsChanged:
    at_ms: float
    findings: tuple[RunFinding, ...]  # all of them


@dataclass(frozen=True, slots=True)
class IgnoredChanged:
    at_ms: float
    ignored: tuple[IgnoredOperation, ...]  # all of them


@dataclass(frozen=True, slots=True)
class TunnelOpened:
    at_ms: float
    host: str


@dataclass(frozen=True, slots=True)
class TunnelClosed:
    at_ms: float
    host: str
    bytes_up: int = 0
    bytes_down: int = 0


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
    | CallChecked
    | CallRevised
    | FindingsChanged
    | IgnoredChanged
    | BreakerChange
    | NetworkChange
    | PolicyChange
    | Note
    | TunnelOpened
    | TunnelClosed
    | ActivityChanged
)
