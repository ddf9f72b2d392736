"""One attempt's time on the modelled link, and the phases it goes through."""

import asyncio
import math
import sys
from collections.abc import Callable

from retrylab.network.draws import DOWN_LOSS, UP_LOSS
from retrylab.network.failures import NetworkFailure
from retrylab.network.faults.action import PASS_ON, FaultAction
from retrylab.network.faults.aim import RequestTarget
from retrylab.network.faults.rule import Stage
from retrylab.network.timing import EXCHANGE, PACKET_BYTES, handshake_ms, round_trip_ms, stalls_ms
from retrylab.record.model.causes import Hindrances, Phase
from retrylab.record.model.entries import FaultMark, Timing
from retrylab.shaping.pipe import LivePipe
from retrylab.shaping.shaper import Shaper

LOST_ANSWER_PATIENCE_S = 2  # a lost answer is read for the record, but it may have no end
_SLICE_MS = 10  # connections take turns on the link in slices about this long
_HANDLING_MS = 1  # a link goes on carrying a body while we handle the slice before


class Transfer:
    """The modelled time comes on top of whatever the real network and server take."""

    def __init__(self, shaper: Shaper, key: int, number: int) -> None:
        self.key = key
        self.number = number
        self.target = RequestTarget("", "")  # its driver sets this once the request is known
        self.meets_faults = True  # the proxy spares hosts that it does not watch
        self.action = PASS_ON  # what its driver is to do with it
        self.faults: list[FaultMark] = []
        self.delay_ms = 0.0
        self.withheld = False  # what is read from the server now does not cross the link
        self.hung = False
        self.streaming = False  # it is an open WebSocket, event stream or RPC stream
        self.reached = False
        self.bytes_up = 0
        self.bytes_down = 0
        self.phase: Phase | None = None
        self._shaper = shaper
        self._link = shaper.link
        self._forks: list[Transfer] = []
        self._phase_since_ms = 0.0
        self._phases_ms: dict[str, float] = {}
        # Two marks in link time: where the model has got to, and when we really woke for it.
        # Keeping them apart stops the lateness of many short sleeps from adding up.
        self._due_ms = self._woke_ms = self._link_now_ms()
        self._slept = False

    @property
    def hindrances(self) -> Hindrances:
        """What a timeout or a hang-up would be put down to now."""
        dead = self._link.conditions.signal == "dead"
        return Hindrances(self.hung, dead, self.delay_ms, self.action)

    @property
    def would_be_answered(self) -> bool:
        """Whether a fault is going to answer in the server's place."""
        rules, place = self._link.rules["arrival"], (self.target, self.key, self.number)
        return bool(rules and self._shaper.choose_rule("arrival", *place, counts=False))

    def fork(self) -> "Transfer":
        """Another with the same draws, for bytes that move at the same time as this one's."""
        other = Transfer(self._shaper, self.key, self.number)
        other.hung, other.streaming = self.hung, self.streaming
        self._forks.append(other)
        return other

    def hang(self) -> None:
        """Nothing moves for it again."""
        self.hung = True
        for fork in self._forks:
            fork.hang()

    def enter(self, phase: Phase | None) -> None:
        now_ms = self._shaper.clock.now_ms()
        if self.phase:
            name = f"{self.phase}_ms"
            self._phases_ms[name] = self._phases_ms.get(name, 0) + now_ms - self._phase_since_ms
        self.phase, self._phase_since_ms = phase, now_ms

    def timing(self) -> Timing:
        self.enter(None)
        return Timing(**self._phases_ms)

    async def spend(self, ms: float = 0) -> None:
        """Even 0 ms takes as long as a dead zone lasts."""
        due_ms = self._ready_ms() + ms
        await self._reach(lambda: due_ms)

    async def handshake(self, leg: int) -> None:
        await self.spend(handshake_ms(self._link.profile, self.key, self.number, leg))

    async def cross(self) -> None:
        """One way between the device and the server."""
        if self._moves_at_once():
            return
        await self.spend(round_trip_ms(self._link.profile, self.key, self.number, EXCHANGE) / 2)

    def slice_bytes(self, *, up: bool) -> int:
        kbps = self._link.profile.up_kbps if up else self._link.profile.down_kbps
        return sys.maxsize if kbps is None else max(PACKET_BYTES, int(kbps * _SLICE_MS / 8))

    async def carry(self, size: int, *, up: bool) -> None:
        """In slices, so that other connections get their turns."""
        while (part := min(size, self.slice_bytes(up=up))) > 0:
            await (self.carry_up(part) if up else self.carry_down(part))
            size -= part

    async def carry_up(self, size: int) -> None:
        if self.bytes_up > PACKET_BYTES or not self._moves_at_once():
            await self._carry(self._shaper.up, UP_LOSS, self.bytes_up, size)
        self.bytes_up += size

    def arrive(self) -> FaultAction:
        """The request has crossed the link, and the server has not seen it yet."""
        self.action, self.withheld = self._choose("arrival") or PASS_ON, False
        return self.action

    def request_written(self) -> None:
        self.reached = True
        if not (self.action.answer or self.action.breaks):
            self.action = self._choose("delivery") or self.action
        self.withheld = self.action.withholds_answer
        self.await_answer()

    def await_answer(self) -> None:
        self.delay_ms = self.action.delay_ms + (self._choose("answer") or PASS_ON).delay_ms
        self.enter("waiting")

    def body_follows(self) -> None:
        """The server's answer has a body. One to be cut is withheld until its size is known."""
        if not (self.action.answer or self.action.breaks):
            self.action = self._choose("body") or self.action
        self.withheld |= self.action.keep_percent is not None

    async def break_off(self) -> NetworkFailure:
        """Returns the failure once its reset has crossed the link. A silent break never returns."""
        self.withheld = False
        if self.action.breaks == "silent":
            await asyncio.Future()
        await self.carry_down(0)
        return self.action.failure

    async def carry_down(self, size: int) -> None:
        if self.withheld:
            await asyncio.sleep(0)
            return
        if self.phase != "download":
            if self.delay_ms:
                await self.spend(self.delay_ms)
            await self.cross()
            self.enter("download")
        if self.bytes_down > PACKET_BYTES or not self._moves_at_once():
            await self._carry(self._shaper.down, DOWN_LOSS, self.bytes_down, size)
        self.bytes_down += size

    def _choose(self, stage: Stage) -> FaultAction | None:
        if not (self._link.rules[stage] and self.meets_faults):
            return None
        if rule := self._shaper.choose_rule(stage, self.target, self.key, self.number):
            self.faults.append(FaultMark(self._shaper.clock.now_ms(), rule.condition, rule.index))
        return rule.actions[0] if rule else None

    def _moves_at_once(self) -> bool:
        return self._shaper.adds_no_time and not self.hung

    async def _carry(self, pipe: LivePipe, losses: int, offset: int, size: int) -> None:
        mid_body = offset > PACKET_BYTES
        if mid_body and not self._slept:
            await asyncio.sleep(0)  # a long body on a fast link must not starve the other calls
        stalls = stalls_ms(self._link.profile, self.key, losses, self.number, offset, size)
        with pipe.queue(self._ready_ms(mid_body), size) as queued:
            await self._reach(lambda: queued.crossed_ms + stalls)

    def _link_now_ms(self) -> float:
        return self._link.link_ms(self._shaper.clock.now_ms())

    def _ready_ms(self, mid_body: bool = False) -> float:
        overlap_ms = _HANDLING_MS if mid_body and self._slept else 0
        return self._due_ms + max(0, self._link_now_ms() - self._woke_ms - overlap_ms)

    async def _reach(self, due_ms: Callable[[], float]) -> None:
        """`due_ms` is in link time, and is asked again whenever the conditions change."""
        self._slept = False
        while True:
            self._due_ms = due_ms()
            at_ms = math.inf if self.hung else self._link.reaches_at_ms(self._due_ms)
            if self._shaper.clock.now_ms() >= at_ms:
                break
            self._slept = True
            await self._shaper.next_change(at_ms)
        self._woke_ms = self._link_now_ms()
