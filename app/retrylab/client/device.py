"""What the asyncio client and the gevent client share, which is all but waiting and sending."""

from collections.abc import Callable
from datetime import UTC, datetime
from random import random
from typing import Self

import httpx

from retrylab.client.attempt import ClientAttempt
from retrylab.client.events import AttemptEnded, BreakerChanged, CallEnded, Event
from retrylab.policy.body import failure_text
from retrylab.policy.breaker import Breaker, BreakerState, DeviceBreakers, origin_of
from retrylab.policy.budget import Budget
from retrylab.policy.call import Call, Gate
from retrylab.policy.model import ErrorKind, Policy, Retry
from retrylab.policy.retry_after import asked_wait


class ClientDevice:
    def __init__(
        self, policy: Policy, now_ms: Callable[[], float], log: Callable[[Event], object]
    ) -> None:
        self.policy = policy
        self.now_ms = now_ms
        self.log = log
        self.chance: Callable[[], float] = random
        self.date: Callable[[], datetime] = lambda: datetime.now(UTC)
        self.online = True
        self.foreground = True
        self.breakers = (
            DeviceBreakers(policy.breaker, self._log_breaker) if policy.breaker else None
        )
        self.budget = Budget(policy.budget) if policy.budget else None

    def breaker_for(self, url: httpx.URL) -> Breaker | None:
        if self.breakers is None:
            return None
        return self.breakers.for_origin(origin_of(url.scheme, url.host, url.port))

    def _log_breaker(self, origin: str, at_ms: float, state: BreakerState) -> None:
        self.log(BreakerChanged(at_ms, state, origin))


class RunningCall:
    """Leaving the `with` block before the policy has ended the call cancels it."""

    def __init__(self, device: ClientDevice, method: str, url: httpx.URL, label: str) -> None:
        self._device = device
        self._label = label
        self._start_ms = self._reached_ms = device.now_ms()
        self._unsettled: ClientAttempt | None = None
        self.engine = Call(
            device.policy,
            method,
            self._start_ms,
            lambda _retry: device.chance(),
            device.breaker_for(url),
            device.budget,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        engine = self.engine
        if engine.outcome is None:
            engine.cancel()
        if self._unsettled:
            self._log_attempt(self._unsettled, self._now_ms(), None, None, None)
        assert engine.outcome
        self._device.log(
            CallEnded(self._label, self._start_ms, self._now_ms(), engine.outcome, engine.reason)
        )

    def reached(self, at_ms: float) -> None:
        """A timer for `at_ms` fired. A clock in other units may still read a hair less."""
        self._reached_ms = max(self._reached_ms, at_ms)

    def gate(self) -> Gate:
        device = self._device
        return self.engine.gate(self._now_ms(), not device.online, not device.foreground)

    def begin_attempt(self) -> ClientAttempt:
        now_ms = self._now_ms()
        self._unsettled = ClientAttempt(now_ms, self.engine.attempt_ends_by_ms(now_ms))
        return self._unsettled

    def settle(self, attempt: ClientAttempt) -> float | None:
        """When the next attempt is due, or None if the call has ended."""
        self._unsettled = None
        status, error, asked_ms, found = None, attempt.error, None, None
        if response := attempt.response:
            retry = self._device.policy.retry
            status, found = response.status_code, _failure_in_body(retry, response)
            if asked := asked_wait(retry, response.headers.get, self._device.date()):
                asked_ms = asked.ms
        elif attempt.cause is None:
            self.reached(attempt.ends_by_ms)
        elif not self._device.online:
            error = "offline"
        now_ms = self._now_ms()
        wait = self.engine.settle(now_ms, status, error, attempt.sent, asked_ms, bool(found))
        self._log_attempt(attempt, now_ms, status, error, wait.ms if wait else None, found)
        return now_ms + wait.ms if wait else None

    def _now_ms(self) -> float:
        return max(self._device.now_ms(), self._reached_ms)

    def _log_attempt(
        self,
        attempt: ClientAttempt,
        end_ms: float,
        status: int | None,
        error: ErrorKind | None,
        wait_ms: float | None,
        found: str | None = None,
    ) -> None:
        number, start_ms = self.engine.attempts, attempt.start_ms
        self._device.log(
            AttemptEnded(
                self._label, number, start_ms, end_ms, status, error, attempt.sent, wait_ms, found
            )
        )


def _failure_in_body(retry: Retry, response: httpx.Response) -> str | None:
    if not retry.on_body:
        return None
    content_type = response.headers.get("Content-Type", "")
    if response.is_stream_consumed:  # by httpx's client, which has decompressed it
        return failure_text(retry, response.content, content_type)
    assert isinstance(response.stream, httpx.ByteStream)
    coding = response.headers.get("Content-Encoding", "")
    return failure_text(retry, b"".join(response.stream), content_type, coding)
