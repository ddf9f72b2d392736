"""A server that takes longer to answer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Discriminator, Tag

from retrylab.formats.model import Duration
from retrylab.formats.units import exact_duration, rough_duration
from retrylab.network.conditions.aim import Aim, RequestTarget, bracketed
from retrylab.network.conditions.definition import (
    Condition,
    Toggle,
)

if TYPE_CHECKING:
    from retrylab.network.conditions import Conditions


class AimedDelay(Aim):
    """A delay of the answers to some requests only."""

    ms: Duration


ServerDelay = Annotated[
    Annotated[Duration, Tag("<all>")] | Annotated[AimedDelay, Tag("<aimed>")],
    Discriminator(lambda value: "<aimed>" if isinstance(value, dict | AimedDelay) else "<all>"),
]


def delay_and_aim(value: float | AimedDelay) -> tuple[float, str]:
    return (value.ms, value.aim_text) if isinstance(value, AimedDelay) else (value, "")


class ServerDelayCondition(Condition):
    key = "server_delay_ms"
    title = "Slow server"
    help_text = "This time is added before each answer."
    input_kind = "delay"
    position = 80
    precedence = 70

    @property
    def field(self) -> tuple[Any, Any]:
        return ServerDelay, 0

    @property
    def toggles(self) -> list[Toggle]:
        return [Toggle(self.title, 2000, self.help_text, has_settings=True)]

    def step_text(self, value: float | AimedDelay) -> str:
        ms, aim = delay_and_aim(value)
        if not ms:
            return "No server delay"
        return f"Server +{exact_duration(ms)}{bracketed('', aim, brief=False)}"

    def toggle_text(self, toggle: Toggle, value: float | AimedDelay) -> str:
        return _rough_text(value, brief=True)

    def lane_text(self, conditions: Conditions) -> str:
        value = conditions.server_delay_ms
        return _rough_text(value, brief=False) if delay_and_aim(value)[0] else ""

    def headline(self, conditions: Conditions) -> str:
        ms, aim = delay_and_aim(conditions.server_delay_ms)
        return f"The server takes {rough_duration(ms)} longer{aim and f' to answer {aim}'}."

    def value_for(self, value: float | AimedDelay, target: RequestTarget) -> float:
        if isinstance(value, AimedDelay):
            return value.ms if value.matches(target) else 0
        return value


def _rough_text(value: float | AimedDelay, *, brief: bool) -> str:
    ms, aim = delay_and_aim(value)
    return f"Server +{rough_duration(ms)}{bracketed('', aim, brief=brief)}"


CONDITION = ServerDelayCondition()
