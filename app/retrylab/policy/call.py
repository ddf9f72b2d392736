"""One call's decisions, from its start to its outcome.

A driver loops: `gate` when an attempt falls due, make the attempt, `settle` it, wait.
"""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

from retrylab.formats.http import is_error_status
from retrylab.policy.backoff import delay_ms, jitter_of
from retrylab.policy.breaker import Breaker, BreakerState
from retrylab.policy.budget import Budget
from retrylab.policy.model import ErrorKind, Policy

Outcome = Literal["success", "failed", "rejected", "cancelled"]
Reason = Literal["notRetryable", "unsafe", "exhausted", "retryAfter", "budget", "deadline"]
Gate = Literal["go", "hold", "ended"]

IDEMPOTENT_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"})
_new_tuple = tuple.__new__  # twice as quick as calling a named tuple's class


def needs_key(policy: Policy, method: str) -> bool:
    """Whether calls carry the policy's key header, from their first attempt."""
    return policy.retry.unsafe_methods == "keyed" and method not in IDEMPOTENT_METHODS


class Wait(NamedTuple):
    """A wait before a retry, with the figures it was made from."""

    ms: float
    delay_ms: float
    jittered_ms: float
    retry_after_ms: float | None


class CallRules:
    """What every attempt needs of a policy, as plain values. A model's fields are slow to read."""

    def __init__(self, policy: Policy) -> None:
        retry = policy.retry
        self.total_ms = policy.timeouts.total_ms or math.inf
        self.attempt_ms = float(policy.timeouts.attempt_ms)
        self.on_status, self.on_error = retry.on_status, retry.on_error
        self.max_retries = retry.max_retries
        self.base_delay_ms = retry.base_delay_ms
        self.delays_ms = [delay_ms(retry, number + 1) for number in range(retry.max_retries)]
        self.has_jitter = retry.jitter is not None
        self.jittered_ms = jitter_of(retry)


class Call:
    """`breaker` and `budget` are the device's. `draw(n)` is the chance, 0 to 1, for retry n.

    A driver that makes very many calls with one policy can make its `rules` once.
    """

    __slots__ = (
        "_breaker",
        "_budget",
        "_draw",
        "_last_failed",
        "_may_resend",
        "_previous_ms",
        "_rules",
        "_ticket",
        "attempts",
        "deadline_ms",
        "is_probe",
        "moved_breaker_to",
        "outcome",
        "policy",
        "reason",
    )

    def __init__(
        self,
        policy: Policy,
        method: str,
        start_ms: float,
        draw: Callable[[int], float],
        breaker: Breaker | None = None,
        budget: Budget | None = None,
        rules: CallRules | None = None,
    ) -> None:
        self.policy = policy
        self._rules = rules = rules or CallRules(policy)
        self.deadline_ms = start_ms + rules.total_ms
        self.attempts = 0
        self.outcome: Outcome | None = None
        self.reason: Reason | None = None
        self.is_probe = False
        self.moved_breaker_to: BreakerState | None = None  # by the latest `gate` or `settle`
        self._draw = draw
        self._breaker = breaker
        self._budget = budget
        self._may_resend = method in IDEMPOTENT_METHODS or policy.retry.unsafe_methods != "never"
        self._previous_ms = rules.base_delay_ms
        self._ticket: int | None = None
        self._last_failed = False

    def gate(self, now_ms: float, offline: bool = False, backgrounded: bool = False) -> Gate:
        """An attempt is due. After "hold", ask again once online, or at the deadline."""
        self.moved_breaker_to = None
        if backgrounded and self.policy.device.when_backgrounded == "cancel":
            self.cancel()
            return "ended"
        if now_ms >= self.deadline_ms:
            self._end("failed", "deadline", now_ms)
            return "ended"
        held = offline and self.policy.device.when_offline == "wait"
        breaker = self._breaker
        if breaker and self._ticket is None and not (held and breaker.settings.counts != "calls"):
            self._ticket = breaker.ask(now_ms)
            if self._ticket is None:
                self.outcome = "rejected"
                return "ended"
            self.is_probe = breaker.state == "halfOpen"
        if held:
            return "hold"
        self.attempts += 1
        return "go"

    def attempt_ends_by_ms(self, start_ms: float) -> float:
        """When an attempt that starts at `start_ms` is cut off with the error `timeout`."""
        ends_ms = start_ms + self._rules.attempt_ms
        return ends_ms if ends_ms <= self.deadline_ms else self.deadline_ms

    def settle(
        self,
        now_ms: float,
        status: int | None,
        error: ErrorKind | None = None,
        sent: bool = True,
        retry_after_ms: float | None = None,
        failed_body: bool = False,
    ) -> Wait | None:
        """An attempt ended. Returns the wait before the next, or None once `outcome` is set.

        `failed_body` says that the answer holds one of the texts in `retry.onBody`.
        """
        if status is None:
            listed = error in self._rules.on_error
        else:
            listed = failed_body or status in self._rules.on_status
        self._last_failed = status is None or status >= 500 or listed
        if self._breaker and self._breaker.settings.counts == "attempts":
            self._report(now_ms)
        if status is not None and not is_error_status(status) and not failed_body:
            if self._budget:
                self._budget.refund()
            self._end("success", None, now_ms)
            return None
        if listed and self._budget:
            self._budget.take()
        if error == "timeout" and now_ms >= self.deadline_ms:
            reason: Reason | None = "deadline"
        else:
            reason = self._reason_to_stop(listed, sent, retry_after_ms)
        if reason is None:
            wait = self._next_wait(retry_after_ms)
            if now_ms + wait.ms < self.deadline_ms:
                return wait
        self._end("failed", reason or "deadline", now_ms)
        return None

    def settle_for_refresh(self, now_ms: float) -> None:
        """In place of `settle`, for a 401 after which the app logs in again. It uses no retry.

        The ticket is not kept, or a half-open breaker could refuse the login.
        """
        self.attempts -= 1
        self._last_failed = False
        self._report(now_ms)

    def give_up(self) -> None:
        """The login that followed `settle_for_refresh` failed, so the 401 stands."""
        self.outcome, self.reason = "failed", "notRetryable"

    def cancel(self) -> None:
        self.outcome = "cancelled"
        self._give_back()

    def _reason_to_stop(
        self, listed: bool, sent: bool, retry_after_ms: float | None
    ) -> Reason | None:
        if not listed:
            return "notRetryable"
        if sent and not self._may_resend:
            return "unsafe"
        if self.attempts > self._rules.max_retries:
            return "exhausted"
        asked = retry_after_ms and self.policy.retry.retry_after
        if asked and retry_after_ms and retry_after_ms > asked.max_ms:
            return "retryAfter"
        if self._budget and not self._budget.allows_retry:
            return "budget"
        return None

    def _next_wait(self, retry_after_ms: float | None) -> Wait:
        rules, attempts = self._rules, self.attempts
        # Calling an attribute as if it were a method is slow, so each is read first.
        draw, jittered_ms = self._draw, rules.jittered_ms
        delay = rules.delays_ms[attempts - 1]
        chance = draw(attempts) if rules.has_jitter else 0.0
        jittered = self._previous_ms = jittered_ms(delay, self._previous_ms, chance)
        if retry_after_ms is None or (honoured := self.policy.retry.retry_after) is None:
            return _new_tuple(Wait, (jittered, delay, jittered, None))
        if honoured.combine == "add":
            return Wait(jittered + retry_after_ms, delay, jittered, retry_after_ms)
        return Wait(max(jittered, retry_after_ms), delay, jittered, retry_after_ms)

    def _end(self, outcome: Outcome, reason: Reason | None, now_ms: float) -> None:
        self.outcome = outcome
        self.reason = reason
        if self.attempts:
            self._report(now_ms)
        else:
            self._give_back()

    def _report(self, now_ms: float) -> None:
        if self._breaker and self._ticket is not None:
            self.moved_breaker_to = self._breaker.report(self._ticket, self._last_failed, now_ms)
            self._ticket = None

    def _give_back(self) -> None:
        if self._breaker and self._ticket is not None:
            self._breaker.give_back(self._ticket)
            self._ticket = None
