"""A policy as a gRPC service config. Every statement here is tested against grpcio."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from retrylab.codegen.limitations import Limitation
from retrylab.codegen.native.expressions import attempt_limit_ms, makes_retries, whole_ms
from retrylab.codegen.native.http_libraries import NO_BREAKER, NOT_CANCELLED
from retrylab.formats.errors import InputError, Problem, quoted
from retrylab.formats.http import format_statuses
from retrylab.formats.model import DAY_MS
from retrylab.formats.units import exact_number
from retrylab.policy.backoff import delay_ms
from retrylab.policy.model import BudgetSettings, ErrorKind, Policy, Retry, ScaleJitter

MAX_RETRIES = 4
MAX_TOKENS = 1000
MIN_DELAY_MS = 5  # gRPC refuses 0, and with 1 ms most of grpcio's retries never happen
JITTER = ScaleJitter(min=0.8, max=1.2)
# The code that a gRPC server gives where an HTTP server gives the status.
STATUS_CODES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    408: "DEADLINE_EXCEEDED",
    409: "ABORTED",
    429: "RESOURCE_EXHAUSTED",
    499: "CANCELLED",
    500: "INTERNAL",
    501: "UNIMPLEMENTED",
    502: "UNAVAILABLE",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}
_METHOD = re.compile(r"/?(?P<service>\w+(?:\.\w+)*)(?:/(?:(?P<method>\w+)|\*)?)?", re.ASCII)
_UNAVAILABLE_ERRORS: tuple[ErrorKind, ...] = ("offline", "dns", "connect", "tls", "reset")


def service_config(policy: Policy, methods: Sequence[str]) -> str:
    """Only `methods` are retried. With none, every method is. Raises InputError."""
    others = _method_config(policy, [{}], attempt_limit_ms(policy))
    config: dict[str, Any] = {"methodConfig": [others]}
    if makes_retries(policy):
        retried = _method_config(policy, _names(policy, methods), policy.timeouts.total_ms)
        retried["retryPolicy"] = _retry_policy(policy.retry)
        config["methodConfig"] = [retried, others] if methods else [retried]
        if policy.budget:
            config["retryThrottling"] = policy.budget.model_dump(mode="json")
    return json.dumps(config, indent=2) + "\n"


def _method_config(
    policy: Policy, names: list[dict[str, str]], timeout_ms: float | None
) -> dict[str, Any]:
    config: dict[str, Any] = {"name": names}
    if timeout_ms:
        config["timeout"] = _duration(timeout_ms)
    if policy.device.when_offline == "wait":
        config["waitForReady"] = True
    return config


def _names(policy: Policy, methods: Sequence[str]) -> list[dict[str, str]]:
    """An empty name stands for every method. gRPC refuses a config that repeats a name."""
    if not methods and policy.retry.unsafe_methods != "always":
        raise InputError(
            "gRPC cannot tell a write from a read, and this policy does not resend every write. "
            "Name the gRPC methods that are safe to repeat, such as shop.Orders/Get, or a whole "
            "service. On the command line, give each with --grpc-method."
        )
    names: list[dict[str, str]] = []
    for method in methods:
        if not (found := _METHOD.fullmatch(method.strip())):
            raise InputError(f"{quoted(method)} is not a gRPC method, such as shop.Orders/Get.")
        name = {part: text for part, text in found.groupdict().items() if text}
        if name not in names:
            names.append(name)
    return names or [{}]


def _timeout_ms(policy: Policy) -> float | None:
    """It bounds the whole call."""
    return policy.timeouts.total_ms if makes_retries(policy) else attempt_limit_ms(policy)


def _retry_policy(retry: Retry) -> dict[str, Any]:
    first_ms, grows = max(delay_ms(retry, 1), MIN_DELAY_MS), _grows(retry)
    # No delay changes if a larger multiplier is lowered to this, and gRPC reads it as a float.
    multiplier = min(retry.multiplier, DAY_MS) if grows else 1
    return {
        "maxAttempts": min(retry.max_retries, MAX_RETRIES) + 1,
        "initialBackoff": _duration(first_ms),
        "maxBackoff": _duration(max(retry.max_delay_ms, first_ms) if grows else first_ms),
        "backoffMultiplier": int(multiplier) if multiplier % 1 == 0 else multiplier,
        "retryableStatusCodes": _codes(retry),
    }


def _grows(retry: Retry) -> bool:
    return retry.backoff == "exponential" and retry.base_delay_ms > 0


def _codes(retry: Retry) -> list[str]:
    codes = {STATUS_CODES[status] for status in retry.on_status if status in STATUS_CODES}
    if any(kind in retry.on_error for kind in _UNAVAILABLE_ERRORS):
        codes.add("UNAVAILABLE")
    return sorted(codes)


def _duration(ms: float) -> str:
    return f"{exact_number(whole_ms(ms) / 1000)}s"


def refusals(policy: Policy) -> Iterator[Problem]:
    retry = policy.retry
    if retry.on_body:
        yield Problem("retry.onBody", "gRPC retries by status code alone; remove the texts")
    if not makes_retries(policy):
        return
    if retry.jitter and retry.jitter.kind == "decorrelated":
        yield Problem("retry.jitter", "gRPC has no decorrelated jitter; choose another")
    if retry.backoff in ("incremental", "list"):
        where = " (retry.delaysMs)" if retry.used_delays_ms else ""
        yield Problem(
            "retry.backoff",
            f'must be "fixed" or "exponential" for gRPC (got "{retry.backoff}"){where}',
        )
    if not (_codes(retry) or retry.on_body):
        field = "retry.onStatus" if retry.on_status else "retry.onError"
        yield Problem(field, "lists nothing that gRPC can retry; add a status such as 503")
    if policy.budget:
        yield from _budget_refusals(policy.budget)


def _budget_refusals(budget: BudgetSettings) -> Iterator[Problem]:
    if budget.max_tokens % 1 or budget.max_tokens > MAX_TOKENS:
        yield Problem("budget.maxTokens", f"must be a whole number up to {MAX_TOKENS:,} for gRPC")
    ratio = budget.token_ratio
    if not 0 < ratio <= MAX_TOKENS or round(ratio, 3) != ratio:
        cause = f"must be from 0.001 to {MAX_TOKENS:,} for gRPC, with at most three decimals"
        yield Problem("budget.tokenRatio", cause)


def limitations(policy: Policy) -> Iterator[Limitation]:
    if makes_retries(policy):
        yield from _of_waits(policy.retry)
        yield from _of_what_is_retried(policy.retry)
        yield from _of_timeouts(policy)
    if _timeout_ms(policy):
        is_total = _timeout_ms(policy) == policy.timeouts.total_ms
        yield Limitation(
            "timeouts.totalMs" if is_total else "timeouts.attemptMs",
            "Python's grpcio ends a service config's timeout up to 2 s early. Give a short "
            "timeout with each call instead.",
        )
    if policy.breaker:
        yield NO_BREAKER
    if policy.device.when_offline == "wait":
        yield Limitation(
            "device.whenOffline",
            "waitForReady also holds a call while the server refuses connections.",
        )
    if policy.device.when_backgrounded == "cancel":
        yield NOT_CANCELLED


def _of_waits(retry: Retry) -> Iterator[Limitation]:
    if retry.max_retries > MAX_RETRIES:
        yield Limitation("retry.maxRetries", f"gRPC makes at most {MAX_RETRIES} retries.")
    if delay_ms(retry, 1) < MIN_DELAY_MS:
        yield Limitation("retry.baseDelayMs", f"The first delay is raised to {MIN_DELAY_MS} ms.")
    if retry.jitter != JITTER:
        yield Limitation("retry.jitter", "Each wait is the delay times a draw from 0.8 to 1.2.")
    yield Limitation(
        "retry.retryAfter",
        "Retry-After is ignored. The trailer grpc-retry-pushback-ms always replaces the wait.",
    )


def _of_what_is_retried(retry: Retry) -> Iterator[Limitation]:
    mapped = [f"{s} as {STATUS_CODES[s]}" for s in sorted(STATUS_CODES.keys() & retry.on_status)]
    sentences = [f"gRPC retries {', '.join(mapped)}."] if mapped else []
    if others := tuple(sorted(set(retry.on_status) - STATUS_CODES.keys())):
        sentences.append(f"It has no code for {format_statuses(others)}.")
    if sentences:
        yield Limitation("retry.onStatus", " ".join(sentences))
    if "UNAVAILABLE" in _codes(retry):
        yield Limitation(
            "retry.onError",
            "Every network error is UNAVAILABLE, so all of them are retried, and so is that code "
            "from a server. After a failed connection, retries fail unsent for about 1 s.",
        )
    if retry.unsafe_methods != "always":
        yield Limitation(
            "retry.unsafeMethods",
            "Only the methods that you named are retried, and no key is added to them.",
        )


def _of_timeouts(policy: Policy) -> Iterator[Limitation]:
    total_ms = policy.timeouts.total_ms
    if total_ms is None or policy.timeouts.attempt_ms < total_ms:
        lasts = "until totalMs" if total_ms else "until the app ends it"
        yield Limitation(
            "timeouts.attemptMs", f"An attempt that hangs is not retried, and lasts {lasts}."
        )
    if total_ms:
        yield Limitation(
            "timeouts.totalMs",
            "A call whose next wait is too long lasts until then, and ends as DEADLINE_EXCEEDED.",
        )
