"""What a change between Wi-Fi and cellular does."""

from typing import Any

from pydantic import Field

from retrylab.formats.model import Duration, Model
from retrylab.formats.units import exact_duration
from retrylab.network.conditions.definition import Condition, ConnectionEffect, LinkChange
from retrylab.network.failures import NetworkFailure

SWITCHED = NetworkFailure("reset", "the change of network broke the connection")


class Handover(Model):
    """What a change between Wi-Fi and cellular does."""

    gap_ms: Duration = Field(default=1500, description="How long the device is offline.")
    silent: bool = Field(default=False, description="Old connections hang and are not reset.")


class HandoverCondition(Condition):
    key = "handover"
    title = "Handover"
    help_text = "What a change between Wi-Fi and cellular does."
    position = 20
    precedence = 20

    @property
    def field(self) -> tuple[Any, Any]:
        return Handover, Field(default_factory=Handover)

    def step_text(self, value: Handover) -> str:
        kind = "Silent handovers" if value.silent else "Handovers"
        return f"{kind} take {exact_duration(value.gap_ms)}"

    def effect_of(self, change: LinkChange) -> ConnectionEffect | None:
        if not change.switched:
            return None
        if change.after.handover.silent:
            return ConnectionEffect("hang", "hang", "hang")
        return ConnectionEffect("drop", SWITCHED, SWITCHED)


CONDITION = HandoverCondition()
