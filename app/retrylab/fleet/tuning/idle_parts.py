"""Leaving out the parts of a policy that never acted."""

from typing import Literal

from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.tally import Tally
from retrylab.policy.checker.rule import changed
from retrylab.policy.model import Policy

PolicyPart = Literal["breaker", "budget", "wait for the network"]


def parts_that_acted(tally: Tally, fleet: Fleet) -> frozenset[PolicyPart]:
    """A breaker acts only by rejecting a call, and a budget only by ending one."""
    acted: dict[PolicyPart, bool] = {
        "breaker": any(outcome == "rejected" for outcome, _, _ in tally.endings),
        "budget": any(reason == "budget" for _, reason, _ in tally.endings),
        "wait for the network": any(period.offline for period in fleet.schedule().periods),
    }
    return frozenset(part for part, did in acted.items() if did)


def idle_parts(policy: Policy, acted: frozenset[PolicyPart]) -> list[PolicyPart]:
    present: dict[PolicyPart, object] = {
        "breaker": policy.breaker,
        "budget": policy.budget,
        "wait for the network": policy.device.when_offline == "wait",
    }
    return [part for part, is_there in present.items() if is_there and part not in acted]


def without(policy: Policy, parts: list[PolicyPart]) -> Policy:
    """The runs in which these parts were idle come out exactly the same without them."""
    if "wait for the network" in parts:
        policy = changed(policy, "device", when_offline="retry")
    return policy.model_copy(update={part: None for part in ("breaker", "budget") if part in parts})
