"""What a device is told to do: one request, or a flow that makes its own calls."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol, TypeVar, runtime_checkable

from retrylab.masking import Masker
from retrylab.network.scenario import Step
from retrylab.policy.call import Outcome
from retrylab.policy.model import Policy
from retrylab.record.messages import PREFIX_BYTES
from retrylab.record.model.entries import StepCheck
from retrylab.request.cookies import CookieJar
from retrylab.request.model import Request

if TYPE_CHECKING:
    from retrylab.live.messages import PartialResponse
    from retrylab.request.prepare import Prepared

Returned = TypeVar("Returned")


class AnswerMasking(NamedTuple):
    masker: Masker
    hides_body: bool = False  # it may hold a secret that cannot be found in it


@dataclass(frozen=True)
class CallPlan:
    prepared: Prepared
    step: str = ""
    policy: Policy | None = None  # in place of the device's
    cookies: CookieJar | None = None
    calls_each: ClassVar[int] = 1
    kept_body_bytes: int = PREFIX_BYTES
    masking_for: Callable[[PartialResponse], AnswerMasking] | None = None
    """Sees each answer before it is recorded, so that a secret in it is masked there too."""
    refresh: Callable[[], Awaitable[Prepared | None]] | None = None
    """Logs in again after a 401. Gives the request with its new credentials, if that worked."""


class CallEnding(NamedTuple):
    call: int
    outcome: Outcome
    response: PartialResponse | None  # the last attempt's, if it came whole
    cause: str  # why there is no response, already masked


class Caller(Protocol):
    """The side of a device that a flow uses."""

    async def call(self, plan: CallPlan) -> CallEnding: ...
    def set_conditions(self, step: Step) -> None: ...
    def note(self, text: str) -> None: ...
    def report_checks(self, call: int, checks: tuple[StepCheck, ...]) -> None: ...
    def mask_again(self, calls: tuple[int, ...], hide: Callable[[str], str]) -> None: ...
    def start(self, work: Coroutine[None, None, Returned]) -> asyncio.Task[Returned]:
        """A task that ends when the device is stopped."""


@runtime_checkable
class CallSequence(Protocol):
    @property
    def stored(self) -> Request:
        """The request that stands for it in the run, with credentials masked."""

    @property
    def calls_each(self) -> int: ...

    async def perform(self, caller: Caller, repetition: int) -> None: ...
