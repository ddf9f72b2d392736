"""A conformance case: a policy, and everything that happens to a device that runs it."""

from base64 import b64encode
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime

from retrylab.formats.document import validate
from retrylab.policy.model import Policy

# The date when a case's clock reads 0: a Wednesday.
EPOCH = datetime(2031, 1, 1, tzinfo=UTC)
NEVER_MS = 1e12
TYPED_KEY = "typed-by-the-user"
API_KEY = "only-for-the-first-origin"


@dataclass(frozen=True)
class Answer:
    """What an attempt gets, `after_ms` after its start. With no status or error, it hangs."""

    status: int | None = None
    error: str | None = None
    sent: bool = True
    retry_after: str | None = None
    after_ms: float = 125
    wire: str = ""
    """How the loopback server brings this about."""
    headers: tuple[tuple[str, str], ...] = ()
    body: bytes = b""

    @property
    def all_headers(self):
        return dict(self.headers) | ({"Retry-After": self.retry_after} if self.retry_after else {})

    def header(self, name):
        return {key.lower(): text for key, text in self.all_headers.items()}.get(name.lower())

    def to_data(self):
        return {**asdict(self), "headers": self.all_headers, "body": b64encode(self.body).decode()}


def fails(error, **more):
    return Answer(error=error, sent=error not in ("dns", "connect", "tls"), **more)


def hangs(sent=True, **more):
    return Answer(sent=sent, after_ms=NEVER_MS, **more)


@dataclass(frozen=True)
class Script:
    """One call. Its last answer repeats."""

    answers: tuple[Answer, ...]
    method: str = "GET"
    start_ms: float = 0
    cancel_at_ms: float | None = None
    key: str | None = None
    url: str = ""
    origin: str = "http://127.0.0.1"
    """Where a scripted call pretends to go. Nothing connects to it."""
    api_key: str | None = None
    """Sent as X-Api-Key."""

    def to_data(self):
        return {**vars(self), "answers": [answer.to_data() for answer in self.answers]}


def call(*answers, **more):
    return Script(tuple(Answer(one) if isinstance(one, int) else one for one in answers), **more)


@dataclass(frozen=True)
class Step:
    at_ms: float
    hook: str
    """One of "online", "foreground" and "policy"."""
    value: bool | Policy

    def to_data(self):
        value = self.value.to_json() if self.hook == "policy" else self.value
        return {**vars(self), "value": value}


@dataclass(frozen=True)
class Case:
    name: str
    policy: Policy
    calls: tuple[Script, ...]
    steps: tuple[Step, ...] = ()
    draws: tuple[float, ...] = (0.25, 0.875, 0.0, 0.5)
    """Handed out in turn, over and over, to whichever call asks."""
    ends: tuple[str, ...] = field(default=(), compare=False)
    """Each call's reason or outcome as the contract gives it, to hold the engine to."""
    end_ms: float = 1e10
    follow_redirects: bool = True
    """A driver turns redirects off for False, and otherwise leaves an export as it comes."""

    @property
    def timed(self):
        """Whether a request must beat a short timer. Over sockets, a driver plays such cases last,
        once it has loaded its classes and the burst of the other cases is over.
        """
        limits = self.policy.timeouts
        timers = limits.attempt_ms, limits.total_ms, *(each.cancel_at_ms for each in self.calls)
        return any(ms and ms < 10_000 for ms in timers)

    def to_data(self):
        return {
            "name": self.name,
            "policy": self.policy.to_json(),
            "follow_redirects": self.follow_redirects,
            "timed": self.timed,
            "epoch_ms": EPOCH.timestamp() * 1000,
            "end_ms": self.end_ms,
            "draws": self.draws,
            "steps": [step.to_data() for step in self.steps],
            "calls": [script.to_data() for script in self.calls],
        }


def policy(timeouts=None, breaker=None, budget=None, device=None, name="Example", **retry):
    """The file format's defaults, but with no jitter unless asked for."""
    return validate(
        Policy,
        {
            "name": name,
            "retry": {"jitter": None, **retry},
            "timeouts": timeouts or {},
            "breaker": breaker,
            "budget": budget,
            "device": device or {},
        },
    )
