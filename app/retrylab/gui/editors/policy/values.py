"""Between a policy and the flat values of its form. No Qt here."""

from typing import Any

from retrylab.formats.document import validate
from retrylab.policy.model import (
    PRESETS,
    BreakerSettings,
    BudgetSettings,
    Policy,
    RetryAfter,
    ScaleJitter,
)

Values = dict[str, Any]
EDITED = " (edited)"
_NAMED_RANGES = {"half": (0.5, 1.5), "full": (0, 1), "equal": (0.5, 1)}


def values_of(policy: Policy) -> Values:
    """Parts that are off get their defaults, ready for when they are switched on."""
    retry = policy.retry
    return {
        **_flat("retry.jitter", ScaleJitter().model_dump() | {"maxMs": 1000}),
        **_flat("retry.retryAfter", RetryAfter().model_dump() | {"combine": None}),
        **_flat("breaker", BreakerSettings().model_dump()),
        **_flat("budget", BudgetSettings().model_dump()),
        **_flat("", policy.model_dump(mode="json")),
        "retry.onStatus": retry.on_status,
        "jitter": _jitter_choice(policy),
        "breaker": policy.breaker is not None,
        "budget": policy.budget is not None,
    }


def switched_off(values: Values) -> set[str]:
    """Rows that are no part of the policy as it stands."""
    off = set()
    if values["jitter"] != "custom":
        off |= {"retry.jitter.min", "retry.jitter.max"}
    if values["jitter"] != "add":
        off.add("retry.jitter.maxMs")
    if values["retry.retryAfter.combine"] is None:
        off.add("retry.retryAfter.maxMs")
    for part, model in (("breaker", BreakerSettings), ("budget", BudgetSettings)):
        if not values[part]:
            off |= _flat(part, model().model_dump()).keys()
    return off


def without_effect(values: Values) -> set[str]:
    """Rows that are written to the file, but change nothing."""
    idle = set()
    if values["jitter"] == "decorrelated":
        idle |= {"retry.backoff", "retry.multiplier"}
    if values["retry.backoff"] != "exponential":
        idle.add("retry.multiplier")
    if values["retry.unsafeMethods"] != "keyed":
        idle.add("retry.keyHeader")
    return idle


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


def honestly_named(policy: Policy) -> Policy:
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
