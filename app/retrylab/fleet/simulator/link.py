"""One virtual device's side of the network: its clock, connections, pipes and fault counts."""

import math

from retrylab.analysis.energy import EnergyMeter
from retrylab.fleet.simulator.context import SimulationContext
from retrylab.network.faults.rule import FaultCounter, FaultRule
from retrylab.network.timing import Pipe


class VirtualLink:
    """Steps act on it only when its clock passes them, however many there were."""

    __slots__ = (
        "context",
        "counter",
        "down",
        "idle",
        "meter",
        "now_ms",
        "period",
        "queued_ms",
        "traffic_bytes",
        "turns",
        "undisturbed_until_ms",
        "up",
    )

    def __init__(self, context: SimulationContext, now_ms: float) -> None:
        self.context = context
        self.now_ms = now_ms
        self.undisturbed_until_ms = math.inf  # when another of the device's calls is next due
        self.period = context.schedule.at(now_ms)
        self.idle: list[int] = []  # for each connection, the period in which it was last used
        self.up, self.down = Pipe(), Pipe()
        self.counter: FaultCounter | None = None  # most devices never need one
        self.queued_ms: float | None = 0.0  # for its latest request at the server; None if shed
        self.traffic_bytes = 0
        self.meter = EnergyMeter()
        self.turns = 0  # handed out so far, to order what is due at the same time

    def clear_until_ms(self, limit_ms: float) -> float:
        """Until then, no step and no other call can come between an attempt's legs."""
        if self.period.flows_until_ms < limit_ms:  # `min` is slow enough to show
            limit_ms = self.period.flows_until_ms
        return limit_ms if limit_ms < self.undisturbed_until_ms else self.undisturbed_until_ms

    def move_to(self, now_ms: float) -> None:
        self.now_ms = now_ms
        if now_ms < self.period.end_ms:
            return
        before = self.period.number
        period = self.period = self.context.schedule.at(now_ms)
        if period.dropped_idle > before:
            self.idle.clear()
        if period.flushed_pipes > before:
            self.up.flush()
            self.down.flush()

    def choose(self, rules: tuple[FaultRule, ...], key: int, attempt: int) -> FaultRule | None:
        if rules[0].hits_always:
            return rules[0]
        if self.counter is None:
            self.counter = FaultCounter()
        return self.counter.choose(rules, key, attempt)
