"""What the user chooses before Explore starts."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from retrylab.explore.faults import FAULTS, FaultName, FaultPair
from retrylab.formats.model import Model, Timeout, omittable
from retrylab.protocols import patterns
from retrylab.protocols.rules import Line

if TYPE_CHECKING:
    from retrylab.explore.reference import JourneyOperation


class ExploreSettings(Model):
    only: tuple[Line, ...] = omittable((), description="Patterns for the operations to explore.")
    faults: tuple[FaultName, ...] = omittable((), description="The faults to try, if not all.")
    patience_ms: Timeout = omittable(65_000, description="How long a hang or an outage lasts.")
    strict: bool = Field(default=False, strict=True, description="A warning fails the test too.")

    def pairs_in(self, operations: Sequence["JourneyOperation"]) -> Iterator[FaultPair]:
        for operation in operations:
            if any(patterns.matches(each, operation.name) for each in self.only or ["*"]):
                suited = (name for name in self.faults or FAULTS if FAULTS[name].suits(operation))
                yield from (FaultPair(operation, name) for name in dict.fromkeys(suited))
