"""The policy that new calls get, with the breaker and budget that a device's calls share."""

from collections.abc import Callable

from retrylab.policy.breaker import Breaker, BreakerState
from retrylab.policy.budget import Budget
from retrylab.policy.model import Policy
from retrylab.record.model.entries import BreakerChange, PolicyChange
from retrylab.record.model.events import Event
from retrylab.shaping.clock import Clock, Timer


class ActivePolicy:
    """A breaker or budget outlives a change of policy unless its own settings change.

    Running calls keep the ones they started with.
    """

    def __init__(self, policy: Policy, clock: Clock, emit: Callable[[Event], None]) -> None:
        self.policy = policy
        self.breaker: Breaker | None = None
        self.budget: Budget | None = None
        self._clock = clock
        self._emit = emit
        self._half_opening = Timer(clock, self.catch_up)
        self._adopt(policy)

    def set_policy(self, policy: Policy) -> None:
        if policy != self.policy:
            self._adopt(policy)

    def catch_up(self) -> None:
        if self.breaker:
            self.breaker.advance(self._clock.now_ms())

    def close(self) -> None:
        self.catch_up()
        self._half_opening.cancel()

    def _adopt(self, policy: Policy) -> None:
        self.catch_up()
        self.policy = policy
        self._emit(PolicyChange(self._clock.now_ms(), policy))
        if policy.budget != (self.budget and self.budget.settings):
            self.budget = Budget(policy.budget) if policy.budget else None
        if policy.breaker != (self.breaker and self.breaker.settings):
            self._replace_breaker()

    def _replace_breaker(self) -> None:
        def announce(at_ms: float, state: BreakerState) -> None:
            if breaker and breaker is self.breaker:
                self._emit(BreakerChange(at_ms, state))
                if state == "open":
                    self._half_opening.set(breaker.half_opens_at_ms)

        settings = self.policy.breaker
        breaker = self.breaker = Breaker(settings, announce) if settings else None
        self._emit(BreakerChange(self._clock.now_ms(), "closed" if breaker else "off"))
