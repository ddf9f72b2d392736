"""What happens to a request that a fault hits. Live runs, the proxy and the simulator all do it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from retrylab.network.failures import NetworkFailure

TextHeaders = tuple[tuple[str, str], ...]  # decoded as Latin-1, which loses no byte

RESET_AFTER_READING = NetworkFailure(
    "reset", "RetryLab reset the connection once it had the request"
)
RESPONSE_LOST = NetworkFailure("reset", "the server answered, but the response was lost")
RESPONSE_CUT = NetworkFailure("reset", "the response was cut off partway through its body")
STREAM_DROPPED = NetworkFailure("reset", "the stream was dropped")


class GivenAnswer(NamedTuple):
    """An answer that RetryLab gives in the server's place."""

    status: int
    headers: TextHeaders = ()
    body: bytes = b""  # as on the wire, so still in its Content-Encoding
    trailers: TextHeaders = ()
    verbatim: bool = False  # otherwise the proxy adapts it to the request's protocol and origin


@dataclass(frozen=True, slots=True)
class FaultAction:
    """Its fields apply in this order. With none set, the request is only watched."""

    reaches_server: bool = True  # if not, it needs an `answer` or `breaks`
    keeps_answer: bool = False  # the proxy hands the server's answer to whoever set the rule
    delay_ms: float = 0
    answer: GivenAnswer | None = None  # the app gets this in place of the server's
    keep_percent: float | None = None  # it breaks after the head and this share of the body
    stream_ms: float | None = None  # it breaks this long after a stream has opened
    breaks: Literal["reset", "silent"] | None = None

    @property
    def fails(self) -> bool:
        """A given body under a good status is there to stand for a failure, as with GraphQL."""
        answer = self.answer
        return bool(self.breaks or (answer and (answer.status >= 400 or answer.body)))

    @property
    def withholds_answer(self) -> bool:
        """Whether the app gets no part of the server's answer."""
        partly = self.keep_percent is not None or self.stream_ms is not None
        return self.answer is not None or (self.breaks is not None and not partly)

    @property
    def failure(self) -> NetworkFailure:
        """How it `breaks`."""
        if self.keep_percent is not None:
            return RESPONSE_CUT
        if self.stream_ms is not None:
            return STREAM_DROPPED
        return RESPONSE_LOST if self.reaches_server else RESET_AFTER_READING

    def kept_bytes(self, body_bytes: int) -> int:
        """The last byte never arrives, or the body would be whole."""
        return max(0, min(body_bytes - 1, int(body_bytes * (self.keep_percent or 0) / 100)))


PASS_ON = FaultAction()
