"""The entries of a run, as they are kept in memory and written to the run file.

Their text is masked before they are made, so that no view or report can leak a credential.
"""

from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter, eq, is_, not_
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PlainSerializer
from pydantic.alias_generators import to_camel, to_snake

from retrylab.formats.http import is_error_status
from retrylab.network.conditions import Conditions
from retrylab.network.scenario import Load, Scenario, Step
from retrylab.policy.breaker import BreakerState
from retrylab.policy.call import Outcome, Reason
from retrylab.policy.model import ErrorKind, Policy
from retrylab.protocols.messages import STREAM_PROTOCOLS
from retrylab.request.model import Request


def _to_whole_microseconds(ms: float) -> float:
    return (ms * 1000 + 0.5) // 1 / 1000  # several times as fast as round(ms, 3)


Ms = Annotated[
    float, Field(ge=0, allow_inf_nan=False), PlainSerializer(_to_whole_microseconds, float)
]
_START_MS = attrgetter("start_ms")
Headers = tuple[tuple[str, str], ...]
# `abandoned` and `gaveUp` are seen from outside an app. No policy names or decides them.
AttemptErrorKind = Literal[ErrorKind, "abandoned"]
EndReason = Literal[Reason, "gaveUp"]
HttpVersion = Literal["HTTP/1.0", "HTTP/1.1", "HTTP/2"]
DuplicateVerdict = Literal[
    "resendRefused",
    "unconfirmed",
    "refused",
    "keyHonoured",
    "keyIgnored",
    "keyUnproven",
    "repeated",
]
TransportName = Literal["browser", "okhttp", "go"]
FAILS_NO_DUPLICATES = frozenset({"repeated", "keyIgnored", "keyUnproven"})
# What a comparison of the server's answers showed.
AnswerComparison = Literal["differentIds", "different", "replay", "sameId", "noId", "incomplete"]
# Why a separate call counts as a repeat of an earlier one.
RepeatOccasion = Literal["whileWaiting", "withRetry", "afterFailure", "afterRedirect"]
# A rare field is written only when it is in use. These conditions are built-in functions, because
# a save calls them a dozen times for each attempt.
_IF_SET = Field(exclude_if=not_)
_IF_NOT_NULL = Field(exclude_if=partial(is_, None))
_IF_NOT_PLAIN = Field(exclude_if=partial(eq, "http"))
_IF_NOT_HTTP_1_1 = Field(exclude_if=partial(eq, "HTTP/1.1"))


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
    trailers: Annotated[Headers, _IF_SET] = ()


@dataclass(frozen=True, slots=True)
class Redirect:
    """One that RetryLab's own client followed."""

    status: int
    url: str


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
class FaultMark:
    """A fault of the conditions hit an attempt."""

    at_ms: Ms
    condition: Annotated[str, AfterValidator(to_snake), PlainSerializer(to_camel, str)]
    index: Annotated[int, _IF_SET] = 0  # in that condition's list


@dataclass(frozen=True, slots=True)
class Attempt:
    start_ms: Ms
    end_ms: Ms
    status: int | None = None
    error: AttemptErrorKind | None = None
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
    request: Annotated[SentRequest | None, _IF_SET] = None  # if it differs from its call's
    before_request: Annotated[bool, _IF_SET] = False  # it ended before a request could be read
    http_version: Annotated[HttpVersion, _IF_NOT_HTTP_1_1] = "HTTP/1.1"
    led_to_refresh: Annotated[bool, _IF_SET] = False  # a 401, after which a flow logged in again
    failed_body: Annotated[str, _IF_SET] = ""  # the text of `retry.onBody` that the answer holds
    wait_header: Annotated[str, _IF_SET] = ""  # what gave `retry_after_ms`, if not Retry-After
    failure: Annotated[str, _IF_SET] = ""  # how it failed inside a good status
    # What the app met through the proxy, if that differs from `error`.
    app_saw: Annotated[AttemptErrorKind | None, _IF_SET] = None
    # Set if it was not the app that sent this attempt, but the HTTP stack beneath it.
    resent_by: Annotated[TransportName | None, _IF_SET] = None
    redirects: Annotated[tuple[Redirect, ...], _IF_SET] = ()
    faults: Annotated[tuple[FaultMark, ...], _IF_SET] = ()

    @property
    def succeeded(self) -> bool:
        good_status = self.status is not None and not is_error_status(self.status)
        return good_status and not (self.failed_body or self.failure)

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


@dataclass(frozen=True, slots=True)
class StepCheck:
    """One of a step's expectations, judged on its call's last answer."""

    passed: bool
    text: str


@dataclass(frozen=True, slots=True)
class QuotedAnswer:
    """What the server really said to one attempt of a write."""

    status: int | None  # null if no answer was seen
    lost: bool = False  # the app never got it
    value: str = ""  # of the evidence's `field`. It is empty if it may be a secret


@dataclass(frozen=True, slots=True)
class DuplicateEvidence:
    """What a call's `duplicate` verdict rests on."""

    arrivals: int  # how often the write reached the server
    key: Literal["none", "same", "changed"] = "none"
    comparison: AnswerComparison | None = None
    field: str = ""  # in which the answers differ, or name the same ID
    answers: tuple[QuotedAnswer, ...] = ()
    occasion: RepeatOccasion | None = None

    def masked(self, hide: Callable[[str], str]) -> Self:
        answers = tuple(replace(each, value=hide(each.value)) for each in self.answers)
        return replace(self, field=hide(self.field), answers=answers)


@dataclass(slots=True, kw_only=True)
class CallRecord:
    """Its attempts are those that have ended, in the order of their starts. They may overlap."""

    operation: str = ""  # empty until a request is seen
    protocol: Annotated[str, _IF_NOT_PLAIN] = "http"
    writes: bool = False
    poll: Annotated[bool, _IF_SET] = False  # the app makes this call at a steady pace
    in_audit: Annotated[bool, _IF_SET] = False  # so it is left out of the run's figures
    duplicate: DuplicateVerdict | None = None
    evidence: Annotated[DuplicateEvidence | None, _IF_SET] = None
    repeat_of: Annotated[int | None, _IF_NOT_NULL] = None  # the earlier call of the same write
    outcome: Outcome | None = None  # null while it runs, or if its ending was not recorded
    reason: EndReason | None = None
    start_ms: Ms
    end_ms: Ms | None = None
    attempts: list[Attempt] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    running_since_ms: Ms | None = None  # of an attempt that has not ended
    cause: str = ""  # of a rejection or a cancellation, in words
    moved_breaker_to: BreakerState | None = None  # if no attempt's end did
    policy: int = 0  # how many policy changes came before it
    request: SentRequest | None = None
    step: Annotated[str, _IF_SET] = ""  # the name of the flow's step that made it
    step_policy: Annotated[int | None, _IF_NOT_NULL] = None  # its index in the run's stepPolicies
    checks: Annotated[tuple[StepCheck, ...], _IF_SET] = ()
    host: Annotated[str, _IF_SET] = ""  # names the call until a request is seen
    client: Annotated[str, _IF_SET] = ""  # the IP address that it came from
    also_running_since_ms: Annotated[tuple[Ms, ...], _IF_SET] = ()  # of overlapping attempts

    @property
    def running(self) -> tuple[float, ...]:
        """The start of each attempt that has not ended."""
        if self.running_since_ms is None:
            return ()
        return self.running_since_ms, *self.also_running_since_ms

    @property
    def attempts_started(self) -> int:
        running = self.running_since_ms is not None
        return len(self.attempts) + running + len(self.also_running_since_ms)

    @property
    def retries(self) -> int:
        """The attempt that follows a refresh is not a retry."""
        started = self.attempts_started
        if not self.step:
            return started - 1 if started else 0
        followed = self.attempts[: started - 1]
        return max(0, started - 1 - sum(attempt.led_to_refresh for attempt in followed))

    @property
    def is_stream(self) -> bool:
        return self.protocol in STREAM_PROTOCOLS

    @property
    def saved_by_retry(self) -> bool:
        """A write that may have been carried out twice was not saved."""
        harmed = self.duplicate in FAILS_NO_DUPLICATES
        return self.outcome == "success" and self.retries > 0 and not harmed

    def request_of(self, attempt: Attempt) -> SentRequest | None:
        return None if attempt.before_request else attempt.request or self.request

    def copy(self) -> Self:
        return replace(self, attempts=list(self.attempts), holds=list(map(replace, self.holds)))

    def start_attempt(self, at_ms: float, request: SentRequest | None) -> None:
        self.request = self.request or request
        if at_ms < self.start_ms:
            self.start_ms = at_ms
        if self.running_since_ms is None:
            self.running_since_ms = at_ms
        else:
            self._set_running(sorted((*self.running, at_ms)))

    def finish_attempt(self, attempt: Attempt) -> None:
        if self.also_running_since_ms:
            running = list(self.running)
            running.remove(min(running, key=lambda start_ms: abs(start_ms - attempt.start_ms)))
            self._set_running(running)
        else:
            self.running_since_ms = None
        if attempt.request:
            # The first request to be read whole is the call's, since it now has its body.
            earliest = self.running_since_ms is None or self.running_since_ms > attempt.start_ms
            if earliest and all(ended.before_request for ended in self.attempts):
                self.request = attempt.request
            if attempt.request == self.request:
                attempt = replace(attempt, request=None)
        insort(self.attempts, attempt, key=_START_MS)

    def measure_waits(self) -> None:
        """Gives the latest attempts the gap that followed them. One that overlaps has none."""
        if len(self.attempts) < 2 and self.running_since_ms is None:
            return
        first = max(0, len(self.attempts) - 2)
        starts = [*(attempt.start_ms for attempt in self.attempts[first:]), *self.running]
        for index, attempt in enumerate(self.attempts[first:], first):
            later = [start_ms for start_ms in starts if start_ms > attempt.start_ms]
            if attempt.wait_ms is None and later and min(later) >= attempt.end_ms:
                self.attempts[index] = replace(attempt, wait_ms=min(later) - attempt.end_ms)

    def _set_running(self, starts: list[float]) -> None:
        self.running_since_ms, self.also_running_since_ms = starts[0], tuple(starts[1:])


@dataclass(frozen=True, slots=True)
class RunFinding:
    """A bug in the app that a run showed. An operation has at most one finding of each code."""

    code: str
    severity: Literal["error", "warning"]
    operation: str
    summary: str  # one sentence
    accepted: bool = False  # by the user's rules
    calls: tuple[int, ...] = ()  # the index of each call that shows it
    evidence: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class IgnoredOperation:
    """The user's rules ignore it, so its requests were passed on and only counted."""

    operation: str
    requests: int = 1


@dataclass(frozen=True, slots=True)
class BreakerChange:
    """With an `origin`, it is that host's breaker that changed. Without, it holds for all hosts."""

    at_ms: Ms
    state: BreakerState | Literal["off"]
    origin: Annotated[str, _IF_SET] = ""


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
    # RetryLab itself stood still for this long before `at_ms`, as when the computer slept.
    pause_ms: Annotated[Ms | None, _IF_NOT_NULL] = None


@dataclass(frozen=True, slots=True)
class UnreadHost:
    """The tunnels to one host. They were shaped but never read, so they hold no calls."""

    at_ms: Ms  # when the first was opened
    host: str
    connections: int = 0
    bytes_up: int = 0  # of those that have closed
    bytes_down: int = 0
