"""Whether a policy could have produced the observed waits and, if not, which field is to blame."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from retrylab.audit.inference.behaviour import Behaviour
from retrylab.policy.backoff import delay_ms, jittered_ms
from retrylab.policy.model import Policy, Retry

_UNLIKELY = 0.0007  # for each of the few tests, so that a true policy fails under 1 audit in 100
_SLACK = 0.1  # of a wait with no jitter; a change of 30% must still stand out
_JITTER_SLACK = 0.02  # of a jittered one, whose ends are all there is to go by
_SCALES = [1.04**step for step in range(-90, 91)]


class _Wait(NamedTuple):
    retry: int
    ms: float
    low_ms: float
    high_ms: float
    noise_ms: float
    capped: bool
    uniform: bool  # neither the cap nor the deadline has cut off part of its range


def fields_to_blame(policy: Policy, seen: Behaviour) -> dict[str, Any]:
    """By their Python names in `Retry`, with the observed values. None is one that is not known."""
    expected, fitted, jitter = policy.retry, seen.waits.fitted, seen.waits.jitter
    if fitted is None or _could_produce(expected, policy, seen):
        return {}
    blamed: dict[str, Any] = {}
    if expected.jitter and not jitter:
        # Some other delay with that jitter could often explain steady waits too, so this is first.
        steady = expected.model_copy(update={"jitter": None})
        is_enough = _could_produce(steady, policy, seen)
        if is_enough or jitter is False:
            expected, blamed = steady, {"jitter": jitter}
        if is_enough:
            return blamed
    found = _one_field(expected, fitted, policy, seen) or _all_that_differ(expected, fitted)
    return (found if seen.waits.is_shape_clear else dict.fromkeys(found)) | blamed


def _one_field(expected: Retry, fitted: Retry, policy: Policy, seen: Behaviour) -> dict[str, Any]:
    """A field that explains the waits alone: by its observed value, or else by some other."""

    def explains(field: str, value: Any) -> bool:
        return _could_produce(expected.model_copy(update={field: value}), policy, seen)

    for field in _suspects(expected, fitted):
        if explains(field, observed := getattr(fitted, field)):
            return {field: observed}
        if any(explains(field, value) for value in _alternatives(expected, field)):
            return {field: None}
    return {}


def _suspects(expected: Retry, fitted: Retry) -> list[str]:
    if expected.backoff == "list":
        return ["jitter", *(["delays_ms"] if fitted.delays_ms else []), "max_delay_ms"]
    shape = [] if fitted.backoff == "list" else ["backoff"]
    return ["base_delay_ms", "jitter", *shape, "multiplier", "max_delay_ms"]


def _alternatives(expected: Retry, field: str) -> list[float]:
    value = getattr(expected, field)
    if field == "multiplier":
        return [round(value * scale, 2) for scale in _SCALES if value * scale >= 1]
    return [round(value * scale) for scale in _SCALES] if field.endswith("delay_ms") else []


def _all_that_differ(expected: Retry, fitted: Retry) -> dict[str, Any]:
    blamed: dict[str, Any] = {}
    if fitted.jitter and not expected.jitter:
        blamed["jitter"] = fitted.jitter
    if expected.backoff == "list":
        count = len(fitted.delays_ms or expected.delays_ms)
        return blamed | {"delays_ms": [delay_ms(fitted, n + 1) for n in range(count)]}
    if expected.backoff != fitted.backoff:
        blamed["backoff"] = fitted.backoff
    elif fitted.backoff == "exponential" and expected.multiplier != fitted.multiplier:
        blamed["multiplier"] = fitted.multiplier
    first_ms = delay_ms(fitted, 1)
    if not blamed or abs(delay_ms(expected, 1) - first_ms) > _SLACK * first_ms:
        blamed["base_delay_ms"] = first_ms
    return blamed


def _could_produce(retry: Retry, policy: Policy, seen: Behaviour) -> bool:
    noise_ms = seen.waits.noise_ms
    waits = list(_waits_under(retry, policy, seen))
    if seen.waits.jitter and all(each.high_ms - each.low_ms < 1 for each in waits):
        return False
    by_retry = defaultdict(list)
    for wait in waits:
        by_retry[wait.retry].append(_side(wait, noise_ms))
    # Noise only ever lengthens a wait, so one long wait proves nothing.
    if any(set(sides) == {-1} or (set(sides) == {1} and sides[1:]) for sides in by_retry.values()):
        return False
    jittered = [each for each in waits if each.high_ms - each.low_ms > 2 * noise_ms]
    sides = [_side(each, noise_ms) for each in jittered]
    if sides.count(-1) >= 2 or sides.count(1) >= max(2, 0.06 * len(sides)):
        return False
    uniform = [each for each in jittered if each.uniform]
    groups = (uniform, [each for each in uniform if each.capped])
    return all(_fills_its_range(group, noise_ms) for group in groups)


def _waits_under(retry: Retry, policy: Policy, seen: Behaviour) -> Iterator[_Wait]:
    totals = [policy.timeouts.total_ms, seen.limits.total and seen.limits.total.low_ms]
    total_ms = min((ms for ms in totals if ms), default=float("inf"))
    decorrelated = retry.jitter is not None and retry.jitter.kind == "decorrelated"
    for call in seen.evidence.timed:
        previous_ms = retry.base_delay_ms
        for number, (ms, attempt) in enumerate(zip(call.waits_ms, call.attempts, strict=False), 1):
            delay = delay_ms(retry, number)
            low_ms, high_ms = (jittered_ms(retry, delay, previous_ms, chance) for chance in (0, 1))
            in_time = call.elapsed_ms(attempt.end_ms) + high_ms < total_ms
            uniform = in_time and not (decorrelated and high_ms >= retry.max_delay_ms)
            noise_ms, capped = seen.evidence.most_noise_ms(call), delay >= retry.max_delay_ms
            yield _Wait(number, ms, low_ms, high_ms, noise_ms, capped, uniform)
            previous_ms = ms


def _side(wait: _Wait, noise_ms: float) -> int:
    """-1 for a wait that is too short, 1 for one that is too long, and otherwise 0."""
    slack = _JITTER_SLACK if wait.high_ms - wait.low_ms > 2 * noise_ms else _SLACK
    loading_ms = min(0.08 * wait.high_ms, 150) if wait.retry == 1 and slack == _SLACK else 0
    if wait.ms < wait.low_ms * (1 - slack) - noise_ms / 4:
        return -1
    return int(wait.ms > wait.high_ms * (1 + slack) + wait.noise_ms + loading_ms)


def _fills_its_range(waits: list[_Wait], noise_ms: float) -> bool:
    """Uniform draws come near both ends of their range, and do not bunch together."""
    if len(waits) < 2:
        return True
    count = len(waits)

    def place(wait: _Wait, less_ms: float) -> float:
        return min(1, max(0, (wait.ms - less_ms - wait.low_ms) / (wait.high_ms - wait.low_ms)))

    highest = max(place(each, 0) for each in waits)
    lowest = min(place(each, noise_ms / 2) for each in waits)
    span = highest - lowest
    bunched = count * span ** (count - 1) - (count - 1) * span**count
    return min(highest**count, (1 - lowest) ** count, bunched) > _UNLIKELY
