"""What a rule of the checker is, and what rules build their fixes with."""

from collections.abc import Callable
from typing import Any, NamedTuple

from retrylab.formats.units import listed
from retrylab.policy.model import Policy, ScaleJitter


class Flaw(NamedTuple):
    title: str
    consequence: str
    fix_label: str
    fixed: Policy
    field: str = ""  # where it is not the rule's usual one


class CheckerRule(NamedTuple):
    find: Callable[[Policy], Flaw | None]
    field: str
    needs_retries: bool = True
    needs_write: bool = False  # it is about the request in hand, if that is not idempotent


def changed(policy: Policy, section: str, **changes: Any) -> Policy:
    return policy.model_copy(update={section: getattr(policy, section).model_copy(update=changes)})


def starting_at_one_second(policy: Policy, cap_ms: float) -> Policy:
    """With jitter, and with exponential delays in place of a list."""
    if policy.retry.backoff == "list":
        policy = changed(policy, "retry", backoff="exponential", delays_ms=())
    return changed(policy, "retry", base_delay_ms=1000, max_delay_ms=cap_ms, jitter=ScaleJitter())


def without_statuses(policy: Policy, unwanted: frozenset[int], consequence: str) -> Flaw | None:
    found = sorted(unwanted.intersection(policy.retry.on_status))
    if not found:
        return None
    kept = tuple(status for status in policy.retry.on_status if status not in unwanted)
    fix_label = f"Stop retrying {'them' if found[1:] else 'it'}"
    fixed = changed(policy, "retry", on_status=kept)
    return Flaw(f"Retries {listed(found)}", consequence, fix_label, fixed)
