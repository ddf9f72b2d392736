"""The faults that Explore tries, and the operations that each is tried on."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from retrylab.network.faults.action import FaultAction, GivenAnswer

if TYPE_CHECKING:  # a test file names faults, and the first window must not wait for the analysis
    from retrylab.explore.reference import JourneyOperation

FaultName = Literal[
    "lost-answer", "gateway-timeout", "hang", "cut-body", "busy", "outage", "dropped-stream"
]
OUTAGE_ATTEMPTS = 30
_STREAM_LASTS_MS = 300


class ExploreFault(NamedTuple):
    title: str
    what_happens: str  # a sentence, in which {} is the operation
    suits: Callable[[JourneyOperation], bool]
    action: FaultAction


def _answer(status: int, *headers: tuple[str, str]) -> GivenAnswer:
    return GivenAnswer(status, headers)


FAULTS: dict[FaultName, ExploreFault] = {
    "lost-answer": ExploreFault(
        "Lost answer",
        "The server carries out {}, and the connection breaks before its answer arrives.",
        lambda operation: not operation.is_stream,
        FaultAction(breaks="reset"),
    ),
    "gateway-timeout": ExploreFault(
        "Gateway timeout",
        "The server carries out {}, and the app gets 504 in place of its answer.",
        lambda operation: operation.writes,
        FaultAction(answer=_answer(504)),
    ),
    "hang": ExploreFault(
        "Hang",
        "The server carries out {}, and its answer is held back.",
        lambda operation: not (operation.is_stream or operation.is_long_poll),
        FaultAction(),
    ),
    "cut-body": ExploreFault(
        "Cut body",
        "The server carries out {}, and the connection breaks halfway through its answer.",
        lambda operation: operation.has_body and not operation.is_stream,
        FaultAction(keep_percent=50, breaks="reset"),
    ),
    "busy": ExploreFault(
        "Busy",
        "{} gets 503 once, and is asked to come back after 1 s.",
        lambda _: True,
        FaultAction(reaches_server=False, answer=_answer(503, ("Retry-After", "1"))),
    ),
    "outage": ExploreFault(
        "Outage",
        "{} gets 503, and so does each retry.",
        lambda _: True,
        FaultAction(reaches_server=False, answer=_answer(503)),
    ),
    "dropped-stream": ExploreFault(
        "Dropped stream",
        "{} breaks soon after it has opened.",
        lambda operation: operation.is_stream,
        FaultAction(breaks="reset"),
    ),
}


class FaultPair(NamedTuple):
    """One cell of the grid."""

    operation: JourneyOperation
    fault: FaultName

    @property
    def what_happens(self) -> str:
        return FAULTS[self.fault].what_happens.format(self.operation.name)

    @property
    def may_duplicate(self) -> bool:
        """Whether the server carries out a write, and the app cannot know that."""
        return self.operation.writes and FAULTS[self.fault].action.reaches_server

    @property
    def is_safe_to_retry(self) -> bool:
        """If so, the journey has to survive it."""
        return self.fault != "outage" and (self.operation.repeats_safely or not self.may_duplicate)

    def action(self, patience_ms: float) -> FaultAction:
        if self.fault == "hang":
            return FaultAction(delay_ms=patience_ms)
        if self.fault == "dropped-stream":
            stream_ms = min(_STREAM_LASTS_MS, self.operation.lasts_ms / 3)
            return FaultAction(stream_ms=stream_ms, breaks="reset")
        return FAULTS[self.fault].action
