"""One device's side of the network: its conditions, acting on its real connections."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable

from retrylab.network.conditions import REQUEST_FAULTS
from retrylab.network.conditions.definition import ConnectionEffect
from retrylab.network.faults.aim import RequestTarget
from retrylab.network.faults.rule import FaultCounter, FaultRule, Stage
from retrylab.network.link import Link
from retrylab.network.scenario import Step
from retrylab.record.model.entries import NetworkChange
from retrylab.shaping.clock import Clock, Timer
from retrylab.shaping.pipe import LivePipe


class Shaper:
    def __init__(self, clock: Clock, on_change: Callable[[NetworkChange], None]) -> None:
        self.clock = clock
        self.link = Link()
        self.adds_no_time = True  # the link has no delay, rate or loss, and is not stalled
        self.up, self.down = LivePipe(), LivePipe()
        self._counter = FaultCounter()
        # Each is told what a change does to connections, in the order in which it was added.
        self.listeners: dict[Callable[[ConnectionEffect], None], None] = {}
        self._on_change = on_change
        self._waiters: dict[asyncio.Event, None] = {}

    def apply(
        self, step: Step, due_ms: float, *, starting: bool = False, by_hand: bool = False
    ) -> None:
        """A gap counts from `due_ms`, so that a late timer does not push its end past a call."""
        effect = self.link.apply(step.changes, due_ms, starting=starting)
        self.adds_no_time = _adds_no_time(self.link)
        profile, link_ms = self.link.profile, self.link.link_ms(self.clock.now_ms())
        self.up.set_rate(profile.up_kbps, link_ms)
        self.down.set_rate(profile.down_kbps, link_ms)
        if effect.connected:
            self.up.flush()
            self.down.flush()
        for listener in list(self.listeners):
            listener(effect)
        self._announce(step, by_hand)

    def end_gap(self) -> None:
        self.link.end_gap()
        self._announce()

    def choose_rule(
        self, stage: Stage, target: RequestTarget, key: int, attempt: int, *, counts: bool = True
    ) -> FaultRule | None:
        """The rule that hits a request at this stage. A condition goes off once it is used up."""
        matching = (rule for rule in self.link.rules[stage] if rule.matches(target))
        rule = self._counter.choose(matching, key, attempt, counts=counts)
        if rule and self._counter.used_up(self.link.rules_by_key[rule.condition]):
            off = REQUEST_FAULTS[rule.condition].value_of(())
            self.link.apply({rule.condition: off}, self.clock.now_ms())
            self._announce()
        return rule

    async def next_change(self, until_ms: float = math.inf) -> None:
        """Returns when conditions change, or at `until_ms`."""
        changed = asyncio.Event()
        timer = Timer(self.clock, changed.set)
        timer.set(until_ms)
        self._waiters[changed] = None
        try:
            await changed.wait()
        finally:
            del self._waiters[changed]
            timer.cancel()

    def _announce(self, step: Step | None = None, by_hand: bool = False) -> None:
        for waiter in self._waiters:
            waiter.set()
        switching = self.link.gap_ends_ms is not None
        now_ms = self.clock.now_ms()
        self._on_change(NetworkChange(now_ms, self.link.conditions, switching, step, by_hand))


def _adds_no_time(link: Link) -> bool:
    profile = link.profile
    delays = profile.rtt_ms or profile.jitter_ms or profile.loss_percent
    return not (link.stalled or delays or profile.up_kbps or profile.down_kbps)
