"""The policies that the tuner may propose, as points with one coordinate for each choice."""

from collections.abc import Sequence
from random import Random
from typing import Any

from retrylab.policy.checker import check
from retrylab.policy.checker.risks import CLIENT_ERRORS
from retrylab.policy.model import (
    BreakerSettings,
    BudgetSettings,
    DecorrelatedJitter,
    DeviceSettings,
    Policy,
    Retry,
    RetryAfter,
    ScaleJitter,
    Timeouts,
)
from retrylab.policy.retry_after import wait_headers

Point = tuple[int, ...]

# Round values that a person might have typed, each list in order of size where it has one.
CHOICES: dict[str, Sequence[Any]] = {
    "retries": range(6),
    "base_ms": (100, 250, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000, 8000, 12_000, 20_000),
    "multiplier": (1, 1.25, 1.5, 2, 3, 4),
    "cap_ms": (2000, 4000, 8000, 15_000, 30_000, 60_000),
    "jitter": (
        ScaleJitter(min=0.8, max=1.2),
        ScaleJitter(min=0.5, max=1),
        ScaleJitter(min=0.5, max=1.5),
        ScaleJitter(min=0, max=1),
        DecorrelatedJitter(),
    ),
    "retry_after": ("max", "add"),
    "attempt_ms": (2000, 3000, 5000, 8000, 10_000, 15_000, 20_000, 30_000),
    "total_ms": (10_000, 15_000, 20_000, 30_000, 45_000, 60_000, 90_000, 120_000),
    "breaker_failures": (2, 3, 5, 10, None),
    "breaker_open_ms": (2000, 5000, 10_000, 30_000),
    "budget_tokens": (6, 12, 20, 50, None),
    "when_offline": ("retry", "wait"),
}
_SIZES = [len(values) for values in CHOICES.values()]


def random_point(chance: Random) -> Point:
    return tuple(chance.randrange(size) for size in _SIZES)


def near(point: Point, other: Point, chance: Random) -> Point:
    """`point` with a few choices moved a notch or two, drawn afresh, or taken from `other`."""
    moved = list(point)
    for axis in chance.sample(range(len(moved)), chance.choice((1, 2, 2, 3, 4))):
        how = chance.random()
        if how < 0.25 and other[axis] != point[axis]:
            moved[axis] = other[axis]
        elif how < 0.45:
            moved[axis] = chance.randrange(_SIZES[axis])
        else:
            moved[axis] = min(max(0, point[axis] + chance.choice((-2, -1, 1, 2))), _SIZES[axis] - 1)
    return tuple(moved)


def point_of(policy: Policy) -> Point:
    """The point that is most like `policy`."""
    retry, breaker = policy.retry, policy.breaker
    wanted = {
        "retries": retry.max_retries,
        "base_ms": retry.delays_ms[0] if retry.delays_ms else retry.base_delay_ms,
        "multiplier": {"fixed": 1, "incremental": 1.5}.get(retry.backoff, retry.multiplier),
        "cap_ms": retry.max_delay_ms,
        "jitter": retry.jitter if retry.jitter in CHOICES["jitter"] else ScaleJitter(),
        "retry_after": retry.retry_after.combine if retry.retry_after else "max",
        "attempt_ms": policy.timeouts.attempt_ms,
        "total_ms": policy.timeouts.total_ms or CHOICES["total_ms"][-1],
        "breaker_failures": breaker and _failures_to_open(breaker),
        "breaker_open_ms": (breaker or BreakerSettings()).open_ms,
        "budget_tokens": policy.budget and policy.budget.max_tokens,
        "when_offline": policy.device.when_offline,
    }
    return tuple(_nearest(values, wanted[name]) for name, values in CHOICES.items())


def policy_at(point: Point, base: Policy) -> Policy:
    """`base` gives what only its owner can know: which failures and methods are safe to retry."""
    pick = {
        name: values[index] for (name, values), index in zip(CHOICES.items(), point, strict=True)
    }
    total_ms = pick["total_ms"]
    retry = base.retry.model_copy(
        update={
            "max_retries": pick["retries"],
            "backoff": "fixed" if pick["multiplier"] == 1 else "exponential",
            "delays_ms": (),
            "base_delay_ms": pick["base_ms"],
            "multiplier": pick["multiplier"],
            "max_delay_ms": max(pick["cap_ms"], pick["base_ms"]),
            "jitter": pick["jitter"],
            "retry_after": RetryAfter(
                max_ms=total_ms, combine=pick["retry_after"], headers=wait_headers(base.retry)
            ),
        }
    )
    failures, tokens = pick["breaker_failures"], pick["budget_tokens"]
    per = (base.breaker or BreakerSettings()).per
    return Policy(
        name="Tuned",
        retry=retry,
        timeouts=Timeouts(attempt_ms=min(pick["attempt_ms"], total_ms), total_ms=total_ms),
        breaker=failures
        and BreakerSettings(failure_threshold=failures, open_ms=pick["breaker_open_ms"], per=per),
        budget=tokens and BudgetSettings(max_tokens=tokens, token_ratio=0.5),
        device=DeviceSettings(when_offline=pick["when_offline"]),
    )


def is_sound(policy: Policy, method: str) -> bool:
    return not any(finding.warns for finding in check(policy, method))


def made_safe(base: Policy, *, keyed: bool) -> Policy:
    """A plain policy that retries what `base` does, less what the checker warns of."""
    retry = Retry(
        on_status=tuple(status for status in base.retry.on_status if status not in CLIENT_ERRORS),
        on_error=base.retry.on_error,
        on_body=base.retry.on_body,
        retry_after=RetryAfter(headers=wait_headers(base.retry)),
        unsafe_methods="keyed" if keyed or base.retry.unsafe_methods != "never" else "never",
        key_header=base.retry.key_header,
    )
    per_host = base.breaker and base.breaker.per == "host"
    return Policy(retry=retry, breaker=BreakerSettings(per="host") if per_host else None)


def _failures_to_open(breaker: BreakerSettings) -> float:
    if breaker.failure_percent:
        return breaker.min_results * breaker.failure_percent / 100
    return breaker.failure_threshold


def _nearest(values: Sequence[Any], wanted: Any) -> int:
    if wanted in values:
        return values.index(wanted)
    numbers = [index for index, value in enumerate(values) if value is not None]
    return min(numbers, key=lambda index: abs(values[index] - wanted))
