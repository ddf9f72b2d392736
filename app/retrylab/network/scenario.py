"""The scenario file: conditions that change on a schedule."""

from typing import Any, ClassVar, Literal

from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer
from pydantic.alias_generators import to_camel

from retrylab.formats.bundled import BundledDocuments
from retrylab.formats.document import Document
from retrylab.formats.model import Duration, Model, Text, Whole
from retrylab.formats.storage import MIB
from retrylab.network.conditions import Conditions

MAX_STEPS = 10_000


class Step(Conditions):
    """Changes the conditions that it names, and leaves the rest."""

    at_ms: Duration = 0

    @property
    def changes(self) -> dict[str, Any]:
        named = self.model_fields_set
        return {key: getattr(self, key) for key in Conditions.model_fields if key in named}

    def __eq__(self, other: object) -> bool:
        # A key set to its default differs from a key left out.
        return isinstance(other, Step) and (self.at_ms, self.changes) == (
            other.at_ms,
            other.changes,
        )

    def __hash__(self) -> int:
        return hash((self.at_ms, *self.changes.items()))

    @model_serializer(mode="wrap")
    def _write_only_what_it_names(self, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
        written = write(self)
        return {key: written[key] for key in map(to_camel, ("at_ms", *self.changes))}


class Load(Model):
    """Call i starts at i times everyMs, whether or not earlier calls have ended."""

    calls: Whole = Field(default=1, ge=1)
    every_ms: Duration = 0


class Scenario(Document):
    """Network conditions over time. Times are in milliseconds."""

    max_bytes: ClassVar[int] = 8 * MIB

    format: Literal["retrylab.scenario"] = "retrylab.scenario"
    version: Literal[1, 2, 3] = 3
    name: Text = "Untitled"
    description: Text = ""
    suggests: Load | None = Field(default=None, description="The calls that show it best.")
    steps: tuple[Step, ...] = Field(default=(), json_schema_extra={"maxItems": MAX_STEPS})

    @field_validator("steps", mode="before")
    @classmethod
    def _check_count(cls, steps: object) -> object:
        if isinstance(steps, list | tuple) and len(steps) > MAX_STEPS:
            raise ValueError(f"has {len(steps):,} steps, and the limit is {MAX_STEPS:,}")
        return steps

    @field_validator("steps")
    @classmethod
    def _sort(cls, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        return tuple(sorted(steps, key=lambda step: step.at_ms))

    @property
    def steps_that_may_release(self) -> int:
        """Once this many steps have played, none is left to end a wait for a lost signal."""
        releases = [
            number
            for number, step in enumerate(self.steps, 1)
            if step.changes.get("signal", "lost") != "lost" or step.app == "background"
        ]
        return max(releases, default=0)


SCENARIOS = BundledDocuments("scenarios", Scenario)
