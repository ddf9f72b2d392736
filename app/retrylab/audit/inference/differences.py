"""The observed fields that an expected policy could not have produced."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from retrylab.audit.inference.behaviour import Behaviour
from retrylab.audit.inference.prediction import predictions
from retrylab.audit.inference.time_limits import TimeRange
from retrylab.audit.inference.wait_check import fields_to_blame
from retrylab.audit.model import ERRORS, STATUSES, Failure, failing_once, status_of
from retrylab.policy.call import Reason
from retrylab.policy.checker.rule import changed
from retrylab.policy.model import Policy
from retrylab.policy.retry_after import reads_retry_after

_SLACK = 0.15  # of a timeout; the app's clock starts before its request arrives
_FIELD_BY_REASON: dict[Reason | None, str] = {
    "unsafe": "retry.unsafeMethods",
    "exhausted": "retry.maxRetries",
    "budget": "budget",
    "deadline": "timeouts.totalMs",
    None: "breaker",
}
_SAME_IN_GRPC: dict[Failure, tuple[Failure, ...]] = {
    "UNAVAILABLE": (502, "reset"),
    "reset": (502, 503),
    "DEADLINE_EXCEEDED": (408,),
}
_Found = Iterator[tuple[str, Any]]  # a field's path, and what was observed


class Difference(NamedTuple):
    field: str
    expected: Any
    observed: Any


def differences(policy: Policy, seen: Behaviour) -> list[Difference]:
    checks = (_count, _waits, _first_retries, _retry_after, _keys, _attempt, _total, _breaker)
    found: dict[str, Any] = {}
    for each in checks:
        for field, observed in each(policy, seen):
            found.setdefault(field, observed)
    return [Difference(path, value_at(policy, path), _plain(got)) for path, got in found.items()]


def value_at(policy: Policy, path: str) -> Any:
    value: Any = policy.model_dump(mode="json")
    for key in path.split("."):
        value = (value or {}).get(key)
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _count(policy: Policy, seen: Behaviour) -> _Found:
    evidence = seen.evidence
    retrying_all = changed(policy, "retry", on_status=STATUSES, on_error=("reset", "timeout"))
    short_of_budget = policy.budget and evidence.remembers
    for call in (*evidence.schedules, *evidence.of("layers")):
        if not _is_in_policies(call.probe.failure):
            continue
        # Whether this failure is retried at all is a difference of its own.
        fewest, most = predictions(retrying_all, "GET", call.probe, evidence.noise_ms)
        if call.retries > policy.retry.max_retries:
            yield "retry.maxRetries", None if call.endless else call.retries
        elif call.retries > most.retries and most.stopped_by != "deadline":
            yield _FIELD_BY_REASON[most.stopped_by], None
        elif (
            call.retries == seen.max_retries
            and call.retries < fewest.retries
            and not short_of_budget
        ):
            yield "retry.maxRetries", call.retries


def _waits(policy: Policy, seen: Behaviour) -> _Found:
    for name, value in fields_to_blame(policy, seen).items():
        yield f"retry.{to_camel(name)}", value


def _first_retries(policy: Policy, seen: Behaviour) -> _Found:
    operation, noise_ms = seen.operation, seen.evidence.noise_ms
    for failure in filter(_is_in_policies, operation.failures):
        retried = seen.on_timeout if failure == "timeout" else seen.evidence.retries_after(failure)
        # A read that is sent by POST may be treated as either, and gRPC has one code for several.
        alike = (failure, *_SAME_IN_GRPC.get(failure, ())) if operation.is_grpc else (failure,)
        played = [
            prediction
            for method in {operation.method, operation.policy_method}
            for each in alike
            for prediction in predictions(policy, method, failing_once(each), noise_ms)
        ]
        fewest, most = (pick(played, key=lambda each: each.retries) for pick in (min, max))
        if retried and not most.retries:
            field = _FIELD_BY_REASON.get(most.stopped_by)
            yield (field, _observed(field, seen)) if field else _listed(failure, seen)
        elif retried is False and fewest.retries:
            if (failure in ERRORS or seen.never_retries) and _never_resends(seen):
                yield "retry.unsafeMethods", "never"
                continue
            if seen.never_retries:
                yield "retry.maxRetries", 0
            yield _listed(failure, seen)


def _is_in_policies(failure: Failure | None) -> bool:
    return failure in ERRORS or status_of(failure) is not None


def _never_resends(seen: Behaviour) -> bool:
    return seen.operation.is_unsafe and not seen.evidence.retried


def _listed(failure: Failure, seen: Behaviour) -> tuple[str, Any]:
    if failure not in ERRORS:
        return "retry.onStatus", seen.statuses(retried=True)
    return "retry.onError", [each for each in ("timeout", "reset") if each in seen.evidence.retried]


def _observed(field: str, seen: Behaviour) -> Any:
    if field == "retry.unsafeMethods":
        return "keyed" if seen.resending_by_policy == "keyed" else "always"
    return seen.max_retries if field == "retry.maxRetries" else None


def _retry_after(policy: Policy, seen: Behaviour) -> _Found:
    settings = policy.retry.retry_after if reads_retry_after(policy.retry) else None
    if seen.retry_after is not None and seen.retry_after != (settings is not None):
        yield "retry.retryAfter", seen.retry_after
    for call in seen.evidence.of("retryAfter"):
        asked_ms = call.probe.retry_after_ms
        if settings and seen.obeyed(call) and asked_ms > settings.max_ms:
            yield "retry.retryAfter.maxMs", asked_ms
    if settings and (refused_ms := seen.refused_wait_ms) and not seen.limits.total:
        wait_ms = refused_ms + seen.waits.longest_ms(1)
        in_time = wait_ms < (1 - _SLACK) * (policy.timeouts.total_ms or math.inf)
        if in_time and refused_ms <= settings.max_ms:
            yield "retry.retryAfter.maxMs", None


def _keys(policy: Policy, seen: Behaviour) -> _Found:
    retry, resent = policy.retry, seen.resending_by_policy
    if not resent or retry.unsafe_methods == "never":
        return
    if (resent == "keyed") != (retry.unsafe_methods == "keyed"):
        yield "retry.unsafeMethods", _observed("retry.unsafeMethods", seen)
    elif resent == "keyed" and (seen.key_name or "").lower() != retry.key_header.lower():
        yield "retry.keyHeader", seen.key_name


def _attempt(policy: Policy, seen: Behaviour) -> _Found:
    limits, attempt_ms = seen.limits, policy.timeouts.attempt_ms
    expected_ms = min(attempt_ms, policy.timeouts.total_ms or math.inf)
    hedge_ms = seen.evidence.hedge_ms
    if hedge_ms and not _within(expected_ms, TimeRange(0, hedge_ms), seen):
        yield "timeouts.attemptMs", round(hedge_ms)  # no policy resends before its timeout
    if limits.hang_up_ms:
        # Some libraries start their timer only when the request has been sent.
        firsts = [each.attempts[0] for each in seen.evidence.plain("timeout")]
        times = [ms for e in firsts if e.abandoned for ms in (e.took_ms - e.setup_ms, e.took_ms)]
        measured = TimeRange(min(times), max(times))
    elif limits.outwaited_ms:
        measured = TimeRange(limits.outwaited_ms, math.inf)
    else:
        return
    if _within(expected_ms, measured, seen):
        return
    if not _within(attempt_ms, TimeRange(measured.low_ms, math.inf), seen):
        yield "timeouts.attemptMs", limits.attempt_ms and round(limits.attempt_ms)
    elif limits.attempt_ms and expected_ms > limits.attempt_ms:
        yield "timeouts.attemptMs", round(limits.attempt_ms)
    else:
        yield "timeouts.totalMs", limits.total and round(limits.total.middle_ms)


def _total(policy: Policy, seen: Behaviour) -> _Found:
    limits, expected_ms = seen.limits, policy.timeouts.total_ms or math.inf
    if not _within(expected_ms, limits.total or TimeRange(limits.went_on_ms, math.inf), seen):
        yield "timeouts.totalMs", limits.total and round(limits.total.middle_ms)


def _breaker(policy: Policy, seen: Behaviour) -> _Found:
    settings, breaker = policy.breaker, seen.breaker
    if seen.evidence.withholds_retries and not (settings or policy.budget):
        yield "budget", True
    if breaker is None or settings is None:
        if breaker and breaker.opened:
            yield "breaker", {"failureThreshold": breaker.failure_threshold}
        return
    if breaker.open_for and not _within(settings.open_ms, breaker.open_for, seen):
        yield "breaker.openMs", round(breaker.open_for.middle_ms)
    if settings.window or settings.window_ms:
        return  # when it opens depends on earlier calls too
    failures = breaker.attempts if settings.counts == "attempts" else breaker.calls
    if breaker.opened and failures != settings.failure_threshold:
        same_number = breaker.failure_threshold == settings.failure_threshold
        if same_number:
            yield "breaker.counts", breaker.counts
        else:
            yield "breaker.failureThreshold", failures
    never_opened = not breaker.opened and breaker.calls > settings.failure_threshold
    # A breaker that opens for less than the time between two probes would not show.
    if never_opened and settings.open_ms > 2 * _longest_gap_ms(seen):
        yield "breaker", None


def _longest_gap_ms(seen: Behaviour) -> float:
    calls = seen.evidence.of("breaker")
    pairs = pairwise(calls)
    return max(after.attempts[0].start_ms - before.attempts[-1].end_ms for before, after in pairs)


def _within(expected_ms: float, measured: TimeRange, seen: Behaviour) -> bool:
    noise_ms = 2 * seen.evidence.noise_ms
    not_below = expected_ms * (1 + _SLACK) + noise_ms >= measured.low_ms
    return not_below and expected_ms * (1 - _SLACK) - noise_ms <= measured.high_ms
