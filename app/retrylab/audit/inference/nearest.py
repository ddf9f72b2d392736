"""The whole policy that is nearest to what was observed, and what the checker says of it."""

import re
from typing import Any

from retrylab.audit.inference.behaviour import Behaviour
from retrylab.audit.inference.exact_fit import DelayBounds
from retrylab.audit.inference.time_limits import TimeRange
from retrylab.audit.model import ENDLESS_AFTER_RETRIES
from retrylab.formats.document import validate
from retrylab.formats.model import DAY_MS
from retrylab.policy.checker import PolicyFinding, check
from retrylab.policy.checker.rule import changed
from retrylab.policy.model import Policy, Retry

_DELAY_FIELDS = ("backoff", "baseDelayMs", "delaysMs")


def nearest_policy(seen: Behaviour, name: str) -> Policy:
    """A field that was not observed gets its default, or a value that has no effect."""
    limits, breaker = seen.limits, seen.breaker
    data: dict[str, Any] = {"name": name, "retry": _retry(seen)}
    total_ms = _rounded(limits.total) if limits.total else None
    data["timeouts"] = {"totalMs": total_ms}
    if attempt_ms := limits.hang_up_ms or seen.evidence.hedge_ms:
        data["timeouts"]["attemptMs"] = _rounded(TimeRange(attempt_ms, attempt_ms))
    elif limits.outwaited_ms:
        data["timeouts"]["attemptMs"] = DAY_MS
    if breaker and breaker.opened:
        data["breaker"] = {"failureThreshold": breaker.failure_threshold, "counts": breaker.counts}
        if breaker.open_for:
            data["breaker"]["openMs"] = _rounded(breaker.open_for)
    if seen.evidence.withholds_retries:
        data["budget"] = {"maxTokens": max(10, 2 * seen.evidence.most_retries + 2)}
    return validate(Policy, data)


def observed_fields(seen: Behaviour, policy: Policy) -> set[str]:
    """The paths in `policy` whose values rest on what was observed."""
    fitted, breaker, retry = seen.waits.is_shape_clear, seen.breaker, policy.retry
    growing = fitted and retry.backoff in ("exponential", "incremental")
    capped = growing and max(seen.waits.medians_ms) > 0.6 * retry.max_delay_ms
    opened = breaker is not None and breaker.opened
    resent = seen.resending_by_policy
    known = {
        "retry.maxRetries": seen.max_retries is not None or seen.endless,
        **{f"retry.{name}": fitted for name in _DELAY_FIELDS},
        "retry.multiplier": growing and retry.backoff == "exponential",
        "retry.maxDelayMs": capped,
        "retry.jitter": seen.waits.jitter is not None,
        "retry.onStatus": seen.statuses(retried=True) or seen.statuses(retried=False),
        "retry.onError": seen.on_reset is not None or seen.on_timeout is not None,
        "retry.retryAfter": seen.retry_after is not None,
        "retry.unsafeMethods": seen.resends_writes == "never" or resent,
        "retry.keyHeader": resent == "keyed" and retry.key_header == seen.key_name,
        "timeouts.attemptMs": seen.limits.attempt_ms,
        "timeouts.totalMs": seen.limits.total,
        "breaker": breaker,
        "breaker.failureThreshold": opened,
        "breaker.counts": breaker and breaker.counts == "attempts",
        "breaker.openMs": breaker and breaker.open_for,
    }
    return {path for path, is_known in known.items() if is_known}


def policy_fields(policy: Policy) -> dict[str, Any]:
    """Each setting by its path. A section that is off counts as one."""
    fields: dict[str, Any] = {}
    for section, values in policy.model_dump(mode="json").items():
        if isinstance(values, dict):
            fields |= {f"{section}.{name}": value for name, value in values.items()}
        elif values is None:
            fields[section] = None
    return fields


def unobserved_fields(seen: Behaviour, policy: Policy) -> list[str]:
    known = observed_fields(seen, policy)
    return [path for path in policy_fields(policy) if path not in known]


def findings_on(seen: Behaviour, policy: Policy) -> list[PolicyFinding]:
    """The checker's, but only on what was observed."""
    known = observed_fields(seen, policy)
    if seen.resends_writes == "never" and policy.retry.unsafe_methods != "never":
        known.discard("retry.unsafeMethods")  # it resends only writes that were refused
    elif seen.resends_writes in ("unkeyed", "newKey"):
        known.add("retry.unsafeMethods")
        policy = changed(policy, "retry", unsafe_methods="always")  # even if its transport resent
    elif seen.resends_writes is None:
        known.discard("retry.unsafeMethods")
    if seen.evidence.most_retries == policy.retry.max_retries > 0:
        known.add("retry.maxRetries")  # it makes at least these
    # The policy's retries are those that were seen, so they did fit in the app's deadline.
    findings = check(policy, seen.operation.policy_method)
    return [each for each in findings if each.field in known and each.code != "cannot-fit"]


def _retry(seen: Behaviour) -> dict[str, Any]:
    evidence = seen.evidence
    retry = (seen.waits.fitted or Retry()).model_dump(mode="json")
    retry["maxDelayMs"] = min(retry["maxDelayMs"], DAY_MS)
    retry["maxRetries"] = min(evidence.most_retries, ENDLESS_AFTER_RETRIES) or len(
        evidence.retried[:1]
    )
    retry["onStatus"] = seen.statuses(retried=True)
    # No probe stops a connection from being made, so those errors go with a reset.
    retry["onError"] = [
        *(("offline", "dns", "connect") if seen.on_reset else ()),
        *(("timeout",) if seen.on_timeout else ()),
        *(("reset",) if seen.on_reset else ()),
    ]
    if seen.retry_after is False:
        retry["retryAfter"] = None
    elif seen.refused_wait_ms and not seen.limits.total:
        retry["retryAfter"]["maxMs"] = seen.refused_wait_ms / 2
    if resent := seen.resending_by_policy:
        retry["unsafeMethods"] = "keyed" if resent == "keyed" else "always"
        if resent == "keyed" and re.fullmatch(r"[\w-]+", seen.key_name or ""):  # not a body's field
            retry["keyHeader"] = seen.key_name
    return retry


def _rounded(measured: TimeRange) -> float:
    bounds = DelayBounds(measured.low_ms * 0.97, measured.middle_ms, measured.high_ms * 1.03)
    return min(max(1, round(bounds.roundest_ms())), DAY_MS)
