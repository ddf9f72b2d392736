"""Converting a policy to the flat values of its form, and back."""

from typing import Any

from retrylab.formats.document import validate
from retrylab.policy.backoff import delay_ms
from retrylab.policy.model import (
    DEFAULT_PRESET,
    DEFAULT_WAIT_HEADERS,
    PRESETS,
    BreakerSettings,
    BudgetSettings,
    Policy,
    RetryAfter,
    ScaleJitter,
)
from retrylab.policy.retry_after import wait_headers

Values = dict[str, Any]
EDITED = " (edited)"
_NAMED_RANGES = {"half": (0.5, 1.5), "full": (0, 1), "equal": (0.5, 1)}


def values_of(policy: Policy) -> Values:
    """Parts that are off get values to start from, ready for when they are switched on.

    A key with no dot, other than the name, is a choice that decides which rows apply.
    """
    retry, breaker = policy.retry, policy.breaker or BreakerSettings()
    has_window = breaker.window or breaker.window_ms
    return {
        **_flat("retry.jitter", ScaleJitter().model_dump() | {"maxMs": 1000}),
        **_flat("retry.retryAfter", RetryAfter().model_dump() | {"combine": None}),
        **_flat("breaker", breaker.model_dump()),
        **_flat("budget", BudgetSettings().model_dump()),
        **_flat("", policy.model_dump(mode="json")),
        "retry.delaysMs": list(retry.delays_ms),
        "retry.onStatus": retry.on_status,
        "retry.onBody": list(retry.on_body),
        "retry.retryAfter.headers": list(wait_headers(retry)),
        "breaker.failurePercent": breaker.failure_percent or 50,
        "breaker.minResults": breaker.min_results,
        "breaker.window": breaker.window or max(20, breaker.failure_threshold),
        "breaker.windowMs": breaker.window_ms or 60_000,
        "breaker.per": breaker.per,
        "jitter": _jitter_choice(policy),
        "body": bool(retry.on_body),
        "otherHeaders": wait_headers(retry) != DEFAULT_WAIT_HEADERS,
        "breaker": policy.breaker is not None,
        "opensOn": "rate" if breaker.failure_percent else "count" if has_window else "row",
        "timedWindow": breaker.window_ms is not None,
        "budget": policy.budget is not None,
    }


def delays_of(policy: Policy) -> list[float]:
    """The list that a switch to the backoff "list" starts from."""
    retries = range(1, max(1, policy.retry.max_retries) + 1)
    return [round(delay_ms(policy.retry, number)) for number in retries]


def switched_off(values: Values) -> set[str]:
    """Rows that are no part of the policy as it stands."""
    waits = values["retry.retryAfter.combine"] is not None
    windowed, by_rate = values["opensOn"] != "row", values["opensOn"] == "rate"
    applies = {
        "retry.delaysMs": values["retry.backoff"] == "list",
        "retry.jitter.min": values["jitter"] == "custom",
        "retry.jitter.max": values["jitter"] == "custom",
        "retry.jitter.maxMs": values["jitter"] == "add",
        "retry.onBody": values["body"],
        "retry.retryAfter.maxMs": waits,
        "otherHeaders": waits,
        "retry.retryAfter.headers": waits and values["otherHeaders"],
        "opensOn": values["breaker"],
        "timedWindow": values["breaker"] and windowed,
        "breaker.window": windowed and not values["timedWindow"],
        "breaker.windowMs": windowed and values["timedWindow"],
        "breaker.failurePercent": by_rate,
        "breaker.minResults": by_rate,
    }
    parts_off = tuple(f"{part}." for part in ("breaker", "budget") if not values[part])
    return {key for key in values if not applies.get(key, True) or key.startswith(parts_off)}


def without_effect(values: Values) -> set[str]:
    """Rows that are written to the file, but change nothing."""
    backoff, decorrelated = values["retry.backoff"], values["jitter"] == "decorrelated"
    is_idle = {
        "retry.backoff": decorrelated and backoff != "list",
        "retry.multiplier": decorrelated or backoff != "exponential",
        "retry.baseDelayMs": backoff == "list" and not decorrelated,
        "retry.keyHeader": values["retry.unsafeMethods"] != "keyed",
        "breaker.failureThreshold": values["opensOn"] == "rate",
    }
    return {key for key, idle in is_idle.items() if idle}


def not_at_default(values: Values) -> set[str]:
    """The rows that differ from those of the policy that a new test starts with."""
    defaults = values_of(PRESETS.by_key[DEFAULT_PRESET])
    return {key for key in values if values[key] != defaults.get(key)} - {"name"}


def policy_of(values: Values) -> Policy:
    """Raises InputError, with paths as in the file."""
    data: dict[str, Any] = {"name": values["name"]}
    off = switched_off(values)
    for path, value in values.items():
        if "." in path and path not in off:
            *parents, key = path.split(".")
            target = data
            for parent in parents:
                target = target.setdefault(parent, {})
            target[key] = value
    retry = data["retry"]
    retry["jitter"] = _jitter(values["jitter"], retry.get("jitter", {}))
    if retry["retryAfter"]["combine"] is None:
        retry["retryAfter"] = None
    return validate(Policy, data)


def named_as_edited(policy: Policy) -> Policy:
    """A changed preset must not be exported, or shown to a room, under the preset's name."""
    for preset in PRESETS.by_key.values():
        if policy.name in (preset.name, preset.name + EDITED):
            if policy.model_copy(update={"name": preset.name}) == preset:
                return preset
            return policy.model_copy(update={"name": preset.name + EDITED})
    return policy


def _jitter(choice: str, typed: dict[str, Any]) -> dict[str, Any] | None:
    if choice in _NAMED_RANGES:
        return dict(zip(("min", "max"), _NAMED_RANGES[choice], strict=True))
    return None if choice == "none" else typed | {"kind": "scale" if choice == "custom" else choice}


def _jitter_choice(policy: Policy) -> str:
    jitter = policy.retry.jitter
    if jitter is None or jitter.kind != "scale":
        return jitter.kind if jitter else "none"
    named = (name for name, span in _NAMED_RANGES.items() if span == (jitter.min, jitter.max))
    return next(named, "custom")


def _flat(path: str, value: object) -> Values:
    if not isinstance(value, dict):
        return {path: value}
    flat: Values = {}
    for key, inner in value.items():
        flat |= _flat(f"{path}.{key}" if path else key, inner)
    return flat
