"""A policy in one line of plain words."""

import math

from retrylab.formats.units import counted, listed, rough_duration
from retrylab.policy.backoff import delay_ms
from retrylab.policy.model import AddJitter, BreakerSettings, DecorrelatedJitter, Policy, Retry

_MAX_DELAYS_TOLD = 5


def describe_policy(policy: Policy) -> str:
    retry, timeouts = policy.retry, policy.timeouts
    retries = "No retry"
    if retry.max_retries:
        retries = f"{counted(retry.max_retries, 'retry', 'retries')} {_waits_text(retry)}"
    limits = f"{rough_duration(timeouts.attempt_ms)} for an attempt"
    if timeouts.total_ms:
        limits += f" and {rough_duration(timeouts.total_ms)} in all"
    parts = [retries, limits]
    if policy.device.when_offline == "wait":
        parts.append("waits for the network")
    if policy.breaker:
        parts.append(_breaker_text(policy.breaker))
    if policy.budget:
        parts.append(f"a budget of {policy.budget.max_tokens:g} tokens")
    return "; ".join(parts)


def _waits_text(retry: Retry) -> str:
    jitter = retry.jitter
    if isinstance(jitter, DecorrelatedJitter):
        base, cap = rough_duration(retry.base_delay_ms), rough_duration(retry.max_delay_ms)
        return f"after {base} to {cap}, with decorrelated jitter"
    delays = [rough_duration(delay_ms(retry, n)) for n in range(1, retry.max_retries + 1)]
    if len(set(delays)) == 1:
        text = f"after {delays[0]}{' each' if delays[1:] else ''}"
    elif len(delays) <= _MAX_DELAYS_TOLD:
        text = f"after {listed(delays)}"
    else:
        text = f"after waits from {delays[0]} to {delays[-1]}"
    if jitter is None:
        return f"{text}, with no jitter"
    if isinstance(jitter, AddJitter):
        return f"{text}, plus up to {rough_duration(jitter.max_ms)} of jitter"
    if math.isclose(jitter.min + jitter.max, 2):
        return f"{text}, with ±{jitter.max - 1:.0%} jitter"
    return f"{text}, with jitter × {jitter.min:g} to {jitter.max:g}"


def _breaker_text(breaker: BreakerSettings) -> str:
    when = f"after {counted(breaker.failure_threshold, 'failure')}"
    if breaker.failure_percent:
        when = f"when {breaker.failure_percent:g}% fail"
    which = "a breaker per host" if breaker.per == "host" else "a breaker"
    return f"{which} that opens for {rough_duration(breaker.open_ms)} {when}"
