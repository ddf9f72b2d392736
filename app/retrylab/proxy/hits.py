"""Fault rules that the audit or Explore gives a running proxy, and the reports of what they hit."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from retrylab.network.faults.action import FaultAction, GivenAnswer
from retrylab.network.faults.aim import RequestTarget
from retrylab.network.faults.rule import FaultCounter, FaultRule
from retrylab.protocols.messages import HttpRequest, Operation
from retrylab.record.model.entries import Attempt

MAX_KEPT_ANSWER_BYTES = 32 * 1024 * 1024
EndingKind = Literal["answered", "reset", "abandoned", "cancelled"]


@dataclass(frozen=True)
class RequestEnding:
    attempt: Attempt  # as the run keeps it
    how: EndingKind
    call: int | None  # its index in the run's calls. None if the run was full
    answer: GivenAnswer | None  # the server's, if it was to be kept, whole, and within the limit
    applied: bool = True  # False if, say, the server was down, or there was no body to cut


@dataclass(frozen=True, repr=False)
class FaultHit:
    """Nothing in it is masked, so none of it may be saved or shown as it is."""

    rule: FaultRule
    number: int  # among that rule's hits, from 0
    target: RequestTarget
    request: HttpRequest
    operation: Operation
    key_name: str  # what the user's rules say holds its idempotency key
    client: str
    body_complete: bool  # False past about 1 MiB, or if the app stopped sending it
    reused_connection: bool
    at_ms: float  # in the run: when its head arrived
    start_ms: float  # when its attempt began, which is earlier on a new connection
    ended: asyncio.Future[RequestEnding]
    call: int | None  # its index in the run's calls, if enough of it has come to tell

    @property
    def action(self) -> FaultAction:
        return self.rule.action_of(self.number)


OnHit = Callable[[FaultHit], Awaitable[FaultAction] | None]
"""It may decide on another action, while the request waits."""


class ProxyFaults:
    def __init__(self, rules: Iterable[FaultRule] = (), on_hit: OnHit = lambda _: None) -> None:
        self.rules = tuple(rules)
        self.on_hit = on_hit
        self.counter = FaultCounter()
