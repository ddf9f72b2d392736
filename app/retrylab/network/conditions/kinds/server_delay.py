"""A server that takes longer to answer."""

from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag

from retrylab.formats.model import Duration
from retrylab.formats.units import exact_duration, rough_duration
from retrylab.network.conditions.request_fault import (
    AimedFault,
    RequestFaultCondition,
    list_of,
    shape_of,
)
from retrylab.network.faults.action import FaultAction


class DelayedAnswer(AimedFault):
    """Time that is added before an answer."""

    ms: Duration = Field(title="Delay")

    @property
    def action(self) -> FaultAction:
        return FaultAction(delay_ms=self.ms)

    @property
    def hits_any(self) -> bool:
        return super().hits_any and self.ms > 0

    @property
    def name(self) -> str:
        return f"Server +{exact_duration(self.ms)}"

    @property
    def headline(self) -> str:
        which = "" if self == DelayedAnswer(ms=self.ms) else f" to answer {self.requests_in_words}"
        return f"The server takes {rough_duration(self.ms)} longer{which}."


def _shape_of(value: object) -> str:
    return shape_of(value) if isinstance(value, dict | list | tuple | AimedFault) else "<all>"


class ServerDelayCondition(RequestFaultCondition):
    """Its value may also be a number, which delays every answer."""

    key = "server_delay_ms"
    title = "Slow server"
    help_text = "This time is added before each answer."
    off_text = "No server delay"
    model = DelayedAnswer
    stage = "answer"
    position = 80
    precedence = 70

    @property
    def field(self) -> tuple[Any, Any]:
        one = Annotated[Duration, Tag("<all>")] | Annotated[DelayedAnswer, Tag("<one>")]
        return Annotated[one | list_of(DelayedAnswer), Discriminator(_shape_of)], 0

    @property
    def example(self) -> AimedFault:
        return DelayedAnswer(ms=2000)

    def faults_in(self, value: Any) -> tuple[AimedFault, ...]:
        plain = value and isinstance(value, int | float)
        return super().faults_in(DelayedAnswer(ms=value) if plain else value)

    def value_of(self, faults: tuple[AimedFault, ...]) -> Any:
        value = super().value_of(faults) or 0
        plain = isinstance(value, DelayedAnswer) and value == DelayedAnswer(ms=value.ms)
        return getattr(value, "ms", 0) if plain else value


CONDITION = ServerDelayCondition()
