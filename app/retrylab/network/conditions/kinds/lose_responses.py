"""Answers that the server gives and the device never gets."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from retrylab.network.conditions.aim import RequestShare, RequestTarget
from retrylab.network.conditions.definition import (
    Condition,
    Toggle,
)
from retrylab.network.failures import NetworkFailure

if TYPE_CHECKING:
    from retrylab.network.conditions import Conditions

RESPONSE_LOST = NetworkFailure("reset", "the server answered, but the response was lost")


class LoseResponsesCondition(Condition):
    key = "lose_responses"
    title = "Lose response"
    help_text = "The server gets the request, but its answer never arrives."
    input_kind = "share"
    position = 60
    precedence = 60

    @property
    def field(self) -> tuple[Any, Any]:
        return RequestShare | None, None

    @property
    def toggles(self) -> list[Toggle]:
        return [Toggle(self.title, RequestShare(), self.help_text, has_settings=True)]

    def step_text(self, value: RequestShare | None) -> str:
        return f"{self.title}{value.in_brackets()}" if value else "Responses arrive"

    def toggle_text(self, toggle: Toggle, value: RequestShare) -> str:
        return f"{self.title}{value.in_brackets(brief=True)}"

    def lane_text(self, conditions: Conditions) -> str:
        share = conditions.lose_responses
        return self.step_text(share) if share and share.hits_any else ""

    def headline(self, conditions: Conditions) -> str:
        return f"The network loses the answer to {conditions.lose_responses.in_words}."

    def value_for(self, value: RequestShare | None, target: RequestTarget) -> RequestShare | None:
        return value if value and value.matches(target) else None


CONDITION = LoseResponsesCondition()
