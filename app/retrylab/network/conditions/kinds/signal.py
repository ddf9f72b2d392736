"""A signal that is lost, or one that shows full bars and carries nothing."""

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

NO_SIGNAL = NetworkFailure("offline", "no signal")


class SignalCondition(ChoiceCondition):
    key = "signal"
    title = "Signal"
    help_text = "With the signal lost, attempts fail at once. In a dead zone, nothing moves."
    position = 30
    precedence = 10
    states: ClassVar = {
        "ok": ConditionState("Fine", step_text="Signal back"),
        "lost": ConditionState(
            "Signal lost",
            lane_text="No signal",
            headline="The signal is lost.",
            help_text="Running and new attempts fail at once as offline.",
        ),
        "dead": ConditionState(
            "Dead zone",
            headline="A dead zone: full bars, but nothing moves.",
            help_text="The phone shows full bars, but nothing moves until a timeout fires.",
        ),
    }

    def offline(self, conditions: Conditions) -> NetworkFailure | None:
        return NO_SIGNAL if conditions.signal == "lost" else None

    def stalls(self, conditions: Conditions) -> bool:
        return bool(conditions.signal == "dead")

    def effect_of(self, change: LinkChange) -> ConnectionEffect | None:
        lost = self.offline(change.after)
        return ConnectionEffect("drop", lost, lost) if lost else None


CONDITION = SignalCondition()
