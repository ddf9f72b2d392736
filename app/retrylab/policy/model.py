"""The policy file."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from retrylab.formats.bundled import BundledDocuments
from retrylab.formats.document import Document, field_error
from retrylab.formats.http import is_token
from retrylab.formats.model import Duration, Model, Number, Text, Timeout, Whole, omittable, respell

ErrorKind = Literal["offline", "dns", "connect", "tls", "timeout", "reset"]
Status = Annotated[Whole, Field(ge=400, le=599)]
Backoff = Literal["fixed", "incremental", "exponential", "list"]

MAX_LIST_ENTRIES = 100
MAX_BODY_TEXT_LENGTH = 1000
DEFAULT_WAIT_HEADERS = ("Retry-After",)


class ScaleJitter(Model):
    """The wait is the delay times a uniform draw from min to max."""

    kind: Literal["scale"] = "scale"
    min: Number = Field(default=0.5, ge=0, le=1000)
    max: Number = Field(default=1.5, ge=0, le=1000)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min:g}) must not be above max ({self.max:g})")
        return self


class AddJitter(Model):
    """The wait is the delay plus a uniform draw from 0 to maxMs."""

    kind: Literal["add"] = "add"
    max_ms: Duration


class DecorrelatedJitter(Model):
    """The wait is drawn between the base and three times the previous wait, then capped."""

    kind: Literal["decorrelated"] = "decorrelated"


def _jitter_tag(jitter: object) -> str:
    if isinstance(jitter, dict):
        kind = {respell(key, ["kind"]): value for key, value in jitter.items()}.get("kind", "scale")
    else:
        kind = getattr(jitter, "kind", None)
    return f"<{str(kind).strip().casefold()}>"


Jitter = Annotated[
    Annotated[ScaleJitter, Tag("<scale>")]
    | Annotated[AddJitter, Tag("<add>")]
    | Annotated[DecorrelatedJitter, Tag("<decorrelated>")],
    Discriminator(
        _jitter_tag,
        custom_error_type="jitter_kind",
        custom_error_message="must be null, or have the kind 'scale', 'add' or 'decorrelated'",
    ),
]


def _header_name(name: str) -> str:
    if not is_token(name.strip()):
        raise ValueError("must be a header name: letters, digits and hyphens")
    if name.strip().casefold() in ("host", "content-length", "transfer-encoding", "connection"):
        raise ValueError("must not be a header that HTTP itself relies on")
    return name.strip()


def _body_text(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank, since nearly every answer would match")
    return text


def _short_list(entries: tuple[object, ...]) -> tuple[object, ...]:
    if len(entries) > MAX_LIST_ENTRIES:
        raise ValueError(f"must have at most {MAX_LIST_ENTRIES} entries (got {len(entries):,})")
    return entries


HeaderName = Annotated[str, AfterValidator(_header_name)]
BodyText = Annotated[str, Field(max_length=MAX_BODY_TEXT_LENGTH), AfterValidator(_body_text)]
_SHORT_LIST = AfterValidator(_short_list)


class RetryAfter(Model):
    """How a response's Retry-After header is honoured."""

    max_ms: Duration = Field(default=30_000, description="A longer Retry-After ends the call.")
    combine: Literal["max", "add"] = Field(
        default="max", description="Wait for the longer of it and the delay, or for their sum."
    )
    headers: Annotated[tuple[HeaderName, ...], _SHORT_LIST] = omittable(
        DEFAULT_WAIT_HEADERS,
        description="The first that is present and readable counts. A name that ends in -ms holds "
        "milliseconds, and one that ends in -Reset holds seconds or a Unix time.",
    )


class Retry(Model):
    """What is tried again, how often, and after how long."""

    max_retries: Whole = Field(default=3, ge=0, le=100, description="Attempts after the first.")
    backoff: Backoff = "exponential"
    delays_ms: Annotated[tuple[Duration, ...], _SHORT_LIST] = omittable(
        (), description="With the backoff list: each retry's delay. The last repeats."
    )
    base_delay_ms: Duration = Field(default=1000, description="The delay before the first retry.")
    multiplier: Number = Field(default=2, ge=1, description="Growth of an exponential delay.")
    max_delay_ms: Duration = Field(default=30_000, description="The cap, applied before jitter.")
    jitter: Jitter | None = Field(default_factory=ScaleJitter)
    on_status: tuple[Status, ...] = (408, 429, 502, 503, 504)
    on_error: tuple[ErrorKind, ...] = ("offline", "dns", "connect", "timeout", "reset")
    on_body: Annotated[tuple[BodyText, ...], _SHORT_LIST] = omittable(
        (), description="An answer whose first 64 KiB hold one of these has failed."
    )
    retry_after: RetryAfter | None = Field(default_factory=RetryAfter)
    unsafe_methods: Literal["never", "keyed", "always"] = Field(
        default="never", description="Whether a POST or PATCH that was sent is sent again."
    )
    key_header: HeaderName = "Idempotency-Key"

    @property
    def used_delays_ms(self) -> tuple[float, ...]:
        """The list of delays, which has no effect with any other backoff."""
        return self.delays_ms if self.backoff == "list" else ()

    @property
    def lists_failures(self) -> bool:
        """Whether any status, error or body text is listed as worth a retry."""
        return bool(self.on_status or self.on_error or self.on_body)


class Timeouts(Model):
    """Bounds on one attempt, body included, and on the whole call, waits included."""

    attempt_ms: Timeout = 10_000
    total_ms: Timeout | None = 60_000


class BreakerSettings(Model):
    """A circuit breaker, shared by all of a device's calls, or by its calls to one host."""

    failure_threshold: Whole = Field(default=3, ge=1, description="Failures that open it.")
    window: Annotated[Whole, Field(ge=1)] | None = Field(
        default=None, description="Count among this many results; null counts failures in a row."
    )
    open_ms: Duration = 30_000
    probes: Whole = Field(default=1, ge=1, description="Successes that close it when half open.")
    counts: Literal["calls", "attempts"] = "calls"
    failure_percent: Annotated[Number, Field(gt=0, le=100)] | None = omittable(
        None, description="Open at this share of failures, not at failureThreshold."
    )
    min_results: Whole = omittable(
        10, ge=1, description="The results that failurePercent needs in the window."
    )
    window_ms: Timeout | None = omittable(
        None, description="Count among the results of this last stretch of time."
    )
    per: Literal["device", "host"] = omittable(
        "device", description="With host, each scheme, host and port has a breaker."
    )

    @property
    def never_opens(self) -> bool:
        """Whether its window is too small to hold the results that its rate needs."""
        return bool(self.failure_percent and self.window and self.window < self.min_results)

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        if self.window and not self.failure_percent and self.window < self.failure_threshold:
            raise ValueError(
                f"window ({self.window}) must be at least "
                f"failureThreshold ({self.failure_threshold})"
            )
        return self


class BudgetSettings(Model):
    """Retries stop while half of the tokens or fewer are left."""

    max_tokens: Number = Field(default=10, gt=0, le=1e9)
    token_ratio: Number = Field(default=0.1, ge=0, le=1e9, description="What a success earns.")


class DeviceSettings(Model):
    """What calls do when the device has no network, or the app is out of sight."""

    when_offline: Literal["retry", "wait"] = "retry"
    when_backgrounded: Literal["cancel", "continue"] = "cancel"


class Policy(Document):
    """A retry and circuit-breaker policy. Times are in milliseconds."""

    format: Literal["retrylab.policy"] = "retrylab.policy"
    version: Literal[1, 2] = 2
    name: Text = "Example"
    retry: Retry = Field(default_factory=Retry)
    timeouts: Timeouts = Field(default_factory=Timeouts)
    breaker: BreakerSettings | None = None
    budget: BudgetSettings | None = None
    device: DeviceSettings = Field(default_factory=DeviceSettings)

    @model_validator(mode="after")
    def _check_fields_agree(self) -> Self:
        for path, cause in _conflicts(self.retry, self.breaker):
            raise field_error(path, cause)
        return self


def _conflicts(retry: Retry, breaker: BreakerSettings | None) -> Iterator[tuple[str, str]]:
    if retry.backoff == "list" and not retry.delays_ms:
        yield "retry.delaysMs", 'must hold at least one delay when backoff is "list"'
    if retry.retry_after and not retry.retry_after.headers:
        yield "retry.retryAfter.headers", "must name a header; to read none, set retryAfter to null"
    if breaker is None:
        return
    if breaker.window and breaker.window_ms:
        yield "breaker.windowMs", "cannot be used together with window; set one of them to null"
    if breaker.failure_percent and not (breaker.window or breaker.window_ms):
        yield "breaker.failurePercent", "needs window or windowMs, to say which results count"


PRESETS = BundledDocuments("policies", Policy)
DEFAULT_PRESET = "mobile-default"
