"""One virtual device's side of the network: its clock, connections, pipes and quotas."""

import math

from retrylab.fleet.simulator.context import World
from retrylab.network.draws import LOST_RESPONSE, STAND_IN
from retrylab.network.quota import Quota
from retrylab.network.timing import Pipe
from retrylab.record.analysis.energy import EnergyMeter


class VirtualRadio:
    """Steps act on it only when its clock passes them, however many there were."""

    __slots__ = (
        "down",
        "idle",
        "lose_quota",
        "meter",
        "now_ms",
        "server_quota",
        "stretch",
        "traffic_bytes",
        "turns",
        "undisturbed_until_ms",
        "up",
        "world",
    )

    def __init__(self, world: World, now_ms: float) -> None:
        self.world = world
        self.now_ms = now_ms
        self.undisturbed_until_ms = math.inf  # when another of the device's calls is next due
        self.stretch = world.timeline.at(now_ms)
        self.idle: list[int] = []  # for each connection, the stretch in which it was last used
        self.up, self.down = Pipe(), Pipe()
        self.server_quota: Quota | None = None
        self.lose_quota: Quota | None = None
        self.traffic_bytes = 0
        self.meter = EnergyMeter()
        self.turns = 0  # handed out so far, to order what is due at the same time

    def clear_until_ms(self, limit_ms: float) -> float:
        """Until then, no step and no other call can come between an attempt's legs."""
        if self.stretch.flows_until_ms < limit_ms:  # `min` is slow enough to show
            limit_ms = self.stretch.flows_until_ms
        return limit_ms if limit_ms < self.undisturbed_until_ms else self.undisturbed_until_ms

    def move_to(self, now_ms: float) -> None:
        self.now_ms = now_ms
        if now_ms < self.stretch.end_ms:
            return
        before = self.stretch.number
        stretch = self.stretch = self.world.timeline.at(now_ms)
        if stretch.dropped_idle > before:
            self.idle.clear()
        if stretch.flushed_pipes > before:
            self.up.flush()
            self.down.flush()
        if stretch.set_server > before:
            self.server_quota = None
        if stretch.set_lose_responses > before:
            self.lose_quota = None

    def stands_in(self, key: int, attempt: int) -> bool:
        if self.server_quota is None:
            self.server_quota = Quota(self.stretch.conditions.server, STAND_IN)
        return self.server_quota.hits(key, attempt)

    def loses_response(self, key: int, attempt: int) -> bool:
        if self.lose_quota is None:
            self.lose_quota = Quota(self.stretch.conditions.lose_responses, LOST_RESPONSE)
        return self.lose_quota.hits(key, attempt)
