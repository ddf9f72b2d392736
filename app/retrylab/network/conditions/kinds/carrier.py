"""A cellular carrier that blocks the app's connections."""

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

CARRIER_RESETS = NetworkFailure("reset", "the carrier reset the connection")
CARRIER_REFUSES = NetworkFailure("connect", "the carrier blocked the connection")


class CarrierCondition(ChoiceCondition):
    key = "carrier"
    title = "Carrier"
    help_text = "On cellular only, open connections are reset and new ones are refused."
    position = 50
    precedence = 40
    states: ClassVar = {
        "ok": ConditionState("Lets through", step_text="Carrier lets through"),
        "blocked": ConditionState("Carrier block", headline="The carrier blocks the connection."),
    }

    def is_on(self, conditions: Conditions) -> bool:
        return super().is_on(conditions) and conditions.profile.kind == "cellular"

    def refusal(self, conditions: Conditions) -> NetworkFailure | None:
        return CARRIER_REFUSES if self.is_on(conditions) else None

    def effect_of(self, change: LinkChange) -> ConnectionEffect | None:
        if self.came_on(change):
            return ConnectionEffect("drop", CARRIER_RESETS, CARRIER_REFUSES)
        return None


CONDITION = CarrierCondition()
