"""The policy that new calls get, with the breaker and budget that a device's calls share."""

import math
from collections.abc import Callable

from retrylab.policy.breaker import Breaker, BreakerState, DeviceBreakers
from retrylab.policy.budget import Budget
from retrylab.policy.model import BreakerSettings, Policy
from retrylab.record.model.entries import BreakerChange, PolicyChange
from retrylab.record.model.events import Event
from retrylab.shaping.clock import Clock, Timer


class ActivePolicy:
    """A breaker or budget outlives a change of policy unless its own settings change.

    Running calls keep the ones they started with.
    """

    def __init__(self, policy: Policy, clock: Clock, emit: Callable[[Event], None]) -> None:
        self.policy = policy
        self.breakers: DeviceBreakers | None = None
        self.budget: Budget | None = None
        self._step_breakers: dict[BreakerSettings, DeviceBreakers] = {}
        self._step_budgets: dict[object, Budget] = {}
        self._shown_origins: dict[str, str] = {}
        self._clock = clock
        self._emit = emit
        self._half_opening = Timer(clock, self.catch_up)
        self._adopt(policy)

    def set_policy(self, policy: Policy) -> None:
        if policy != self.policy:
            self._adopt(policy)

    def breaker_for(self, policy: Policy, origin: str, shown_origin: str) -> Breaker | None:
        """`shown_origin` is the origin as the run may hold it, with any secret masked."""
        self._shown_origins[origin] = shown_origin
        own = policy.breaker != self.policy.breaker
        breakers = self._breakers_of_step(policy) if own else self.breakers
        return breakers.for_origin(origin) if breakers else None

    def budget_for(self, policy: Policy) -> Budget | None:
        if policy.budget == self.policy.budget:
            return self.budget
        settings = policy.budget
        return self._step_budgets.setdefault(settings, Budget(settings)) if settings else None

    def all_breakers(self) -> list[Breaker]:
        groups = (self.breakers or (), *self._step_breakers.values())
        return [breaker for group in groups for breaker in group]

    def catch_up(self) -> None:
        for breaker in sorted(self.all_breakers(), key=lambda each: each.half_opens_at_ms):
            breaker.advance(self._clock.now_ms())

    def close(self) -> None:
        self.catch_up()
        self._half_opening.cancel()

    def _adopt(self, policy: Policy) -> None:
        self.catch_up()
        self.policy = policy
        self._emit(PolicyChange(self._clock.now_ms(), policy))
        if policy.budget != (self.budget and self.budget.settings):
            self.budget = Budget(policy.budget) if policy.budget else None
        if policy.breaker != (self.breakers and self.breakers.settings):
            self._replace_breakers()

    def _replace_breakers(self) -> None:
        def announce(origin: str, at_ms: float, state: BreakerState) -> None:
            if breakers is self.breakers:
                self._emit(BreakerChange(at_ms, state, self._shown_origins.get(origin, "")))
                self._set_timer()

        settings = self.policy.breaker
        breakers = self.breakers = DeviceBreakers(settings, announce) if settings else None
        self._emit(BreakerChange(self._clock.now_ms(), "closed" if breakers else "off"))

    def _breakers_of_step(self, policy: Policy) -> DeviceBreakers | None:
        """Steps whose policies have the same breaker settings share one breaker."""

        def announce(origin: str, at_ms: float, state: BreakerState) -> None:
            name = f"{self._shown_origins.get(origin, '')} under {policy.name}".strip()
            self._emit(BreakerChange(at_ms, state, name if origin else f"steps {name}"))
            self._set_timer()

        if policy.breaker and policy.breaker not in self._step_breakers:
            self._step_breakers[policy.breaker] = DeviceBreakers(policy.breaker, announce)
        return self._step_breakers[policy.breaker] if policy.breaker else None

    def _set_timer(self) -> None:
        opened = (breaker for breaker in self.all_breakers() if breaker.state == "open")
        self._half_opening.set(min((each.half_opens_at_ms for each in opened), default=math.inf))
