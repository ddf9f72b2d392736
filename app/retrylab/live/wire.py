"""What an HTTP/1 and an HTTP/2 exchange have in common."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from retrylab.wire.response_head import ResponseHead

MAX_BYTES_AT_ONCE = 16 * 1024


class WireRequest(NamedTuple):
    method: str
    target: bytes
    headers: list[tuple[bytes, bytes]]
    content: bytes = b""


class Pace(Protocol):
    """Holds bytes up for as long as the modelled link takes to carry them."""

    def slice_bytes(self, *, up: bool) -> int: ...
    async def carry_up(self, size: int) -> None: ...
    def request_written(self) -> None: ...
    async def carry_down(self, size: int) -> None: ...


class RoundTrip(Protocol):
    """One request and its response. Both methods raise OSError or BadAnswerError."""

    answered_early: bool  # the server answered before it had the whole request
    refused: bool  # the server said that it did nothing with the request

    async def send(self, request: WireRequest) -> ResponseHead: ...
    async def read_body(self, on_data: Callable[[bytes], None]) -> None: ...
    def finish(self, *, silently: bool) -> None:
        """Gives up what is left of it, and closes a connection that cannot be used again.

        `silently` is for a connection that has died, on which nothing can reach the server.
        """


def slice_bytes(pace: Pace | None, *, up: bool) -> int:
    return min(pace.slice_bytes(up=up), MAX_BYTES_AT_ONCE) if pace else MAX_BYTES_AT_ONCE
