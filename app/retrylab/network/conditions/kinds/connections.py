"""A server's port that is closed, as while it restarts."""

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

PORT_CLOSED = NetworkFailure("reset", "the connection was reset as the port closed")
REFUSED = NetworkFailure("connect", "the connection was refused")


class ConnectionsCondition(ChoiceCondition):
    key = "connections"
    title = "Connections"
    help_text = "Open connections are reset, and new ones are refused before anything is sent."
    position = 55
    precedence = 45
    states: ClassVar = {
        "ok": ConditionState("Accepted", step_text="Connections accepted"),
        "refused": ConditionState("Connections refused", headline="Every connection is refused."),
    }

    def refusal(self, conditions: Conditions) -> NetworkFailure | None:
        return REFUSED if self.is_on(conditions) else None

    def effect_of(self, change: LinkChange) -> ConnectionEffect | None:
        return ConnectionEffect("drop", PORT_CLOSED, REFUSED) if self.came_on(change) else None


CONDITION = ConnectionsCondition()
