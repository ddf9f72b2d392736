"""A probe is one call of the app, with a planned reply to each of its attempts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from retrylab.policy.call import IDEMPOTENT_METHODS

STATUSES = (400, 401, 403, 404, 408, 409, 422, 429, 500, 502, 503, 504)
ENDLESS_AFTER_RETRIES = 100
# The HTTP status that a policy names for each gRPC code.
GRPC_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ABORTED": 409,
    "RESOURCE_EXHAUSTED": 429,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}

Failure = int | str  # an HTTP status, one of ERRORS, or a code in the operation's own protocol
ERRORS: tuple[Failure, ...] = ("reset", "timeout")
ERROR_IN_200 = "an error inside a 200"
Purpose = Literal[
    "clean", "once", "twice", "schedule", "layers", "retryAfter", "slow", "rest", "breaker"
]


def status_of(failure: Failure | None) -> int | None:
    """The status that stands for this failure in a policy, if one does."""
    return failure if isinstance(failure, int) else GRPC_STATUSES.get(failure or "")


class AuditedOperation(NamedTuple):
    name: str  # masked, and fit to show
    method: str
    writes: bool
    answers: tuple[Failure, ...] = STATUSES  # the failing answers that it is probed with
    is_stream: bool = False
    transport: str = ""  # a browser or library that resends by itself, if its User-Agent names one

    @property
    def failures(self) -> tuple[Failure, ...]:
        return (*self.answers, *ERRORS)

    @property
    def is_grpc(self) -> bool:
        return "UNAVAILABLE" in self.answers

    @property
    def is_unsafe(self) -> bool:
        """Whether sending it twice could do its work twice."""
        return self.writes and self.method not in ("PUT", "DELETE")

    @property
    def policy_method(self) -> str:
        """A method that a policy treats as this operation should be treated."""
        agrees = self.is_unsafe != (self.method in IDEMPOTENT_METHODS)
        return self.method if agrees else "POST" if self.is_unsafe else "GET"

    def answers_for(self, *statuses: int) -> list[Failure]:
        return [each for status in statuses for each in self.answers if status_of(each) == status]

    @property
    def failures_after_work(self) -> list[Failure]:
        """Those that a server may give, or a network cause, after a write was carried out."""
        unknown = (each for each in self.answers if each in ("UNKNOWN", ERROR_IN_200))
        return [*ERRORS, *self.answers_for(500, 502, 504), *unknown]


class Reply(NamedTuple):
    """With no failure, it is a replay of the server's good answer. A timeout is no reply at all."""

    failure: Failure | None = None
    delay_ms: float = 0
    retry_after_s: int | None = None


GOOD = Reply()


@dataclass(frozen=True)
class Probe:
    purpose: Purpose
    replies: tuple[Reply, ...] = (GOOD,)  # one for each attempt; the last repeats
    pause_ms: float = 0  # before it starts
    limit_ms: float | None = None  # where it is cut off sooner than other probes

    @property
    def failure(self) -> Failure | None:
        return self.replies[0].failure

    @property
    def retry_after_ms(self) -> int:
        return 1000 * (self.replies[0].retry_after_s or 0)

    def reply_to(self, retry: int) -> Reply:
        """`retry` is 0 for the first attempt. An endless call is let go with a good answer."""
        if retry > ENDLESS_AFTER_RETRIES:
            return GOOD
        return self.replies[min(retry, len(self.replies) - 1)]


def failing_once(failure: Failure) -> Probe:
    return Probe("once", (Reply(failure), GOOD))


def failing_twice(failure: Failure) -> Probe:
    return Probe("twice", (Reply(failure), Reply(failure), GOOD))


def failing_for_ever(failure: Failure, purpose: Purpose = "schedule") -> Probe:
    return Probe(purpose, (Reply(failure),))


class IdempotencyKey(NamedTuple):
    name: str  # of its header or field
    digest: str  # of its value, which is not kept


@dataclass(frozen=True)
class SeenAttempt:
    start_ms: float  # when it connected, or its request arrived on an open connection
    end_ms: float  # when it got its reply, or the app hung up
    reply: Reply
    abandoned: bool = False  # the app hung up first
    key: IdempotencyKey | None = None
    call: int | None = None  # its call's index in the run
    authorization: str = ""  # a digest of that header
    setup_ms: float = 0  # from its start until its request came, as for a TLS handshake
    reused: bool = False  # its connection was open before the app needed it

    @property
    def took_ms(self) -> float:
        return self.end_ms - self.start_ms

    @property
    def failed(self) -> bool:
        return self.abandoned or self.reply.failure not in (None, "timeout")


@dataclass(frozen=True)
class ProbeResult:
    probe: Probe
    start_ms: float
    attempts: tuple[SeenAttempt, ...] = ()
    ending: Literal["finished", "cutOff", "skipped"] = "finished"
    command_end_ms: float | None = None
    lateness_ms: float = 0  # how late this machine ran a timer meanwhile
    stays_running: bool = False  # the app is known to outlive the probe
    quiet_ms: float = 0  # how long nothing had come when it was taken to be over
    resends: int = 0  # by the transport. Each is merged into the attempt that it repeats
    doubtful: bool = False  # it holds a resend that could be the transport's or the app's

    @property
    def retries(self) -> int:
        return max(0, len(self.attempts) - 1)

    @property
    def blocked(self) -> bool:
        """The app was asked to make its call, and sent nothing."""
        return self.ending != "skipped" and not self.attempts

    @property
    def gave_up(self) -> bool:
        return self.ending == "finished" and bool(self.attempts) and self.attempts[-1].failed

    @property
    def endless(self) -> bool:
        return self.retries > ENDLESS_AFTER_RETRIES

    @cached_property
    def mixed_up(self) -> bool:
        """A request came after the good answer, so this holds more than one call."""
        return any(each.reply == GOOD and not each.abandoned for each in self.attempts[:-1])

    @cached_property
    def waits_ms(self) -> list[float]:
        """They stop at a retry that began while the attempt before it was still open."""
        waits = []
        for before, after in pairwise(self.attempts):
            if not before.failed or after.start_ms < before.end_ms - _OVERLAP_MS:
                break
            waits.append(max(0, after.start_ms - before.end_ms))
        return waits

    @property
    def overlap_ms(self) -> float:
        """How long the first attempt stayed open after the second had begun."""
        return self.attempts[0].end_ms - self.attempts[1].start_ms if self.retries else 0

    @property
    def changed_authorization(self) -> bool:
        return len({each.authorization for each in self.attempts}) > 1

    def elapsed_ms(self, at_ms: float) -> float:
        return at_ms - self.attempts[0].start_ms

    @property
    def took_ms(self) -> float:
        return self.elapsed_ms(self.attempts[-1].end_ms) if self.attempts else 0


_OVERLAP_MS = 20  # a hang-up and an immediate retry can be noticed in either order
