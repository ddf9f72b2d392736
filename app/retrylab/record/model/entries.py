"""The entries of a run, as they are kept in memory and written to the run file.

Their text is masked before they are made, so that no view or report can leak a credential.
"""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field, PlainSerializer

from retrylab.network.conditions import Conditions
from retrylab.network.scenario import Load, Scenario, Step
from retrylab.policy.breaker import BreakerState
from retrylab.policy.call import Outcome, Reason
from retrylab.policy.model import ErrorKind, Policy
from retrylab.request.model import Request

Ms = Annotated[
    float, Field(ge=0, allow_inf_nan=False), PlainSerializer(lambda ms: round(ms, 3), float)
]
Headers = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class RecordedBody:
    text: str = ""
    size: int = 0  # of the whole body, as it was sent
    note: str = ""  # why `text` is not all of it


@dataclass(frozen=True, slots=True)
class SentRequest:
    method: str
    url: str
    headers: Headers = ()
    body: RecordedBody = RecordedBody()


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    phrase: str = ""
    headers: Headers = ()
    body: RecordedBody = RecordedBody()


@dataclass(frozen=True, slots=True)
class Timing:
    """Time in each phase. Null for one that never began, as when a connection was reused."""

    dns_ms: Ms | None = None
    connect_ms: Ms | None = None
    tls_ms: Ms | None = None
    send_ms: Ms | None = None
    waiting_ms: Ms | None = None
    download_ms: Ms | None = None


@dataclass(frozen=True, slots=True)
class Attempt:
    start_ms: Ms
    end_ms: Ms
    status: int | None = None
    error: ErrorKind | None = None
    sent: bool = False
    wait_ms: Ms | None = None
    cause: str = ""  # the error, in words
    injected: bool = False  # the status or error came from a condition
    reached: bool = False  # the whole request was handed to the real endpoint
    probe: bool = False
    delay_ms: Ms | None = None  # the wait before jitter
    jittered_ms: Ms | None = None
    retry_after_ms: Ms | None = None
    moved_breaker_to: BreakerState | None = None
    bytes_up: int = 0
    bytes_down: int = 0
    timing: Timing = Timing()
    response: Response | None = None  # with an error, what the client never got whole
    notes: tuple[str, ...] = ()

    @property
    def succeeded(self) -> bool:
        return self.status is not None and self.status < 400

    @property
    def cancelled(self) -> bool:
        return self.status is None and self.error is None

    @property
    def kind(self) -> Literal["success", "http", "network", "cancelled"]:
        """Which mark it gets on a timeline."""
        if self.status is not None:
            return "success" if self.succeeded else "http"
        return "network" if self.error else "cancelled"


@dataclass(slots=True)
class Hold:
    """A wait for the network."""

    start_ms: Ms
    end_ms: Ms | None = None


@dataclass(slots=True, kw_only=True)
class CallRecord:
    outcome: Outcome | None = None  # null while it runs
    reason: Reason | None = None
    start_ms: Ms
    end_ms: Ms | None = None
    attempts: list[Attempt] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    running_since_ms: Ms | None = None  # of an attempt that has not ended
    cause: str = ""  # of a rejection or a cancellation, in words
    moved_breaker_to: BreakerState | None = None  # if no attempt's end did
    policy: int = 0  # how many policy changes came before it
    request: SentRequest | None = None


@dataclass(frozen=True, slots=True)
class BreakerChange:
    at_ms: Ms
    state: BreakerState | Literal["off"]


@dataclass(frozen=True, slots=True)
class NetworkChange:
    at_ms: Ms
    conditions: Conditions
    switching: bool = False  # in a handover's gap
    step: Step | None = None  # null when a gap or a `next` count ran out
    by_hand: bool = False


@dataclass(frozen=True, slots=True)
class PolicyChange:
    at_ms: Ms
    policy: Policy


@dataclass(frozen=True, slots=True)
class Send:
    """One press of Send. `scenario` is null unless it started one."""

    at_ms: Ms
    request: Request
    load: Load
    scenario: Scenario | None = None


@dataclass(frozen=True, slots=True)
class Note:
    at_ms: Ms
    text: str
