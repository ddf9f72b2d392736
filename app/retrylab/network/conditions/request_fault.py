"""A condition that hits chosen requests. It holds one fault or a list, and makes a rule of each."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from retrylab.formats.model import Percent, Whole, omittable
from retrylab.formats.units import counted
from retrylab.network.conditions.definition import Condition, Toggle
from retrylab.network.faults.action import FaultAction
from retrylab.network.faults.aim import Aim
from retrylab.network.faults.rule import FaultRule, Stage

if TYPE_CHECKING:
    from retrylab.network.conditions import Conditions

MAX_LISTED_FAULTS = 100


class AimedFault(Aim):
    """A fault, and which of the matching requests it hits. By default it hits all."""

    skip: Whole = omittable(0, ge=0, description="How many matching requests to spare first.")
    next: Annotated[Whole, Field(ge=0)] | None = None
    percent: Percent | None = None

    @model_validator(mode="after")
    def _check_one_of(self) -> Self:
        if self.next is not None and self.percent is not None:
            raise ValueError("may have next or percent, but not both")
        return self

    @property
    def action(self) -> FaultAction:
        raise NotImplementedError

    @property
    def name(self) -> str:
        """What it does in a few words, such as `Server 503`."""
        raise NotImplementedError

    @property
    def headline(self) -> str:
        """A sentence for an audience."""
        raise NotImplementedError

    @property
    def hits_any(self) -> bool:
        return 0 not in (self.next, self.percent)

    @property
    def is_aimed(self) -> bool:
        """Whether it is meant for certain requests, and not for whatever comes at the time."""
        return bool(self.aim_text) or self.next is not None

    @property
    def requests_in_words(self) -> str:
        """Such as `the next 2 requests to POST /orders`."""
        if self.percent is not None:
            which = f"{self.percent:g}% of requests"
        elif self.next is None:
            which = "every request"
        else:
            which = "the next " + ("request" if self.next == 1 else counted(self.next, "request"))
        aim = f" to {self.aim_text}" if self.aim_text else ""
        return which + aim + (f", after sparing {self.skip:,}" if self.skip else "")

    def label(self, *, brief: bool = False) -> str:
        """Such as `Server 503 (next 2, POST /orders)`. The `brief` form fits a toggle."""
        share = "" if self.next is None else f"next {self.next:,}"
        share = share if self.percent is None else f"{self.percent:g}%"
        parts = [f"skip {self.skip:,}" * bool(self.skip), share, self.aim_text]
        if brief:
            parts = [share or "some" * any(parts)]
        details = ", ".join(filter(None, parts))
        return f"{self.name} ({details})" if details else self.name


def shape_of(value: object) -> str:
    """The tag that tells a list of faults from one, so that an error names only the right field."""
    return "<list>" if isinstance(value, list | tuple) else "<one>"


def list_of(model: Any) -> Any:
    def check_length(faults: tuple[AimedFault, ...]) -> tuple[AimedFault, ...]:
        if len(faults) > MAX_LISTED_FAULTS:
            raise ValueError(f"lists {len(faults):,} faults, and the limit is {MAX_LISTED_FAULTS}")
        return faults

    return Annotated[tuple[model, ...], AfterValidator(check_length), Tag("<list>")]


class RequestFaultCondition(Condition):
    model: ClassVar[type[AimedFault]]
    stage: ClassVar[Stage]
    off_text: ClassVar[str]  # what a step does that turns it off

    @property
    def field(self) -> tuple[Any, Any]:
        one = Annotated[self.model, Tag("<one>")]  # type: ignore[name-defined]
        return Annotated[one | list_of(self.model), Discriminator(shape_of)] | None, None

    @property
    def example(self) -> AimedFault:
        """The fault that a toggle or a form starts with."""
        return self.model()

    @property
    def toggles(self) -> list[Toggle]:
        return [Toggle(self.title, self.value_of((self.example,)), self.help_text, True)]

    def faults_in(self, value: Any) -> tuple[AimedFault, ...]:
        return value if isinstance(value, tuple) else (value,) if value else ()

    def value_of(self, faults: tuple[AimedFault, ...]) -> Any:
        """The simplest value that holds these faults."""
        return faults[0] if len(faults) == 1 else faults or None

    def rules(self, value: Any) -> tuple[FaultRule, ...]:
        return tuple(
            FaultRule(
                fault.matches,
                (fault.action,),
                fault.skip,
                fault.next,
                fault.percent,
                stage=self.stage,
                condition=self.key,
                index=index,
                names_operation=bool(fault.operation),
            )
            for index, fault in enumerate(self.faults_in(value))
        )

    def step_text(self, value: Any) -> str:
        return _summary(self.faults_in(value)) or self.off_text

    def toggle_text(self, toggle: Toggle, value: Any) -> str:
        faults = self.faults_in(value)
        if len(faults) == 1:
            return faults[0].label(brief=True)
        return f"{self.title} ({len(faults)} rules)" if faults else self.title

    def lane_text(self, conditions: Conditions) -> str:
        return _summary(self._that_hit(conditions))

    def headline(self, conditions: Conditions) -> str:
        return self._that_hit(conditions)[0].headline

    def _that_hit(self, conditions: Conditions) -> tuple[AimedFault, ...]:
        faults = self.faults_in(getattr(conditions, self.key))
        return tuple(fault for fault in faults if fault.hits_any)


def _summary(faults: tuple[AimedFault, ...]) -> str:
    if len(faults) > 2:
        return f"{faults[0].label()} and {len(faults) - 1} more"
    return " and ".join(fault.label() for fault in faults)
