"""Host names that cannot be looked up."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from retrylab.network.conditions.definition import (
    ChoiceCondition,
    ConditionState,
    ConnectionEffect,
    LinkChange,
)
from retrylab.network.failures import NetworkFailure

if TYPE_CHECKING:
    from retrylab.network.conditions import Conditions

DNS_FAILS = NetworkFailure("dns", "the host's name could not be looked up")


class DnsCondition(ChoiceCondition):
    key = "dns"
    title = "DNS"
    help_text = "Idle connections are dropped, and no new one can be made."
    position = 40
    precedence = 30
    states: ClassVar = {
        "ok": ConditionState("Works", step_text="DNS works"),
        "fail": ConditionState("DNS fails"),
    }

    def refusal(self, conditions: Conditions) -> NetworkFailure | None:
        return DNS_FAILS if self.is_on(conditions) else None

    def effect_of(self, change: LinkChange) -> ConnectionEffect | None:
        return ConnectionEffect("drop") if self.came_on(change) else None


CONDITION = DnsCondition()
