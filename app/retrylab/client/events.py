"""What a client's log hook is told. Times are milliseconds on a monotonic clock.

A label is the method and the path. The query is left out, since it may hold a credential.
"""

from dataclasses import dataclass

from retrylab.policy.breaker import BreakerState
from retrylab.policy.call import Outcome, Reason
from retrylab.policy.model import ErrorKind


@dataclass(frozen=True, slots=True)
class AttemptEnded:
    """A cancelled attempt has neither status nor error. `wait_ms` is None if no retry follows."""

    label: str
    number: int
    start_ms: float
    end_ms: float
    status: int | None
    error: ErrorKind | None
    sent: bool
    wait_ms: float | None
    failed_body: str | None = None  # the text of `retry.onBody` that the answer holds


@dataclass(frozen=True, slots=True)
class CallEnded:
    label: str
    start_ms: float
    end_ms: float
    outcome: Outcome
    reason: Reason | None


@dataclass(frozen=True, slots=True)
class BreakerChanged:
    at_ms: float
    state: BreakerState
    origin: str = ""  # with a breaker per host, such as "https://api.example.com"


Event = AttemptEnded | CallEnded | BreakerChanged
