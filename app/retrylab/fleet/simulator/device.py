"""One virtual device: its calls take turns on one link, one breaker and one budget."""

import math
from collections.abc import Iterator
from heapq import heappop, heappush

from retrylab.fleet.simulator.call import VirtualCall
from retrylab.fleet.simulator.context import SimulationContext
from retrylab.fleet.simulator.link import VirtualLink
from retrylab.fleet.simulator.sample import SampleRecorder
from retrylab.fleet.simulator.staleness import rounded_gap_ms
from retrylab.fleet.simulator.tally import GROUPS
from retrylab.network.draws import START, call_key, draw
from retrylab.policy.breaker import Breaker
from retrylab.policy.budget import Budget

Running = tuple[VirtualCall, Iterator[float]]
_STARTS_FIRST = -1  # so that calls that are made together all start before any of them goes on


class VirtualDevice(VirtualLink):
    __slots__ = (
        "_answered_ms",
        "_at_server",
        "_attempts",
        "_breaker",
        "_budget",
        "_due",
        "_duplicates",
        "_first_ms",
        "_number",
        "_recorder",
        "_started",
        "succeeded",
    )

    def __init__(
        self, context: SimulationContext, number: int, recorder: SampleRecorder | None = None
    ) -> None:
        fleet = context.fleet
        self._first_ms = 0.0
        if fleet.spread_ms:
            self._first_ms = fleet.spread_ms * draw(call_key(fleet.seed, number, 0), START, 0)
        super().__init__(context, self._first_ms)
        self._answered_ms = self._first_ms  # of its newest good answer
        self._number = number
        self._recorder = recorder
        on_change = recorder.on_breaker if recorder else None
        self._breaker = Breaker(context.breaker, on_change) if context.breaker else None
        self._budget = Budget(context.budget) if context.budget else None
        self.succeeded = self._attempts = self._duplicates = self._started = 0
        self._due: list[tuple[float, int, Running | None]] = []  # None starts the next call
        self._at_server: VirtualCall | None = None

    def run(self) -> float | None:
        """Goes on until a request is at the shared server, and says when. None: it is done."""
        due, call = self._due, self._at_server or self._start_call()
        self._at_server, process = None, call.run()
        while True:
            for at_ms in process:
                if at_ms >= self.undisturbed_until_ms:
                    heappush(due, (at_ms, self._turn_of(call), (call, process)))
                    break
                self.move_to(at_ms)
            else:
                if call.attempt:
                    self._at_server = call
                    return self.now_ms
                self._end_call(call)
            if not due:
                self._finish()
                return None
            at_ms, _, running = heappop(due)
            self.undisturbed_until_ms = due[0][0] if due else math.inf
            self.move_to(at_ms)
            call, process = running or (call := self._start_call(), call.run())

    def discard(self) -> None:
        """Lets an unfinished device be freed while the collector is off."""
        self._at_server = None
        self._due.clear()

    def _turn_of(self, call: VirtualCall) -> int:
        """First come, first served; but attempts that one step breaks end as they began."""
        if call.attempt and call.attempt.failure:
            return call.attempt.turn
        self.turns += 1
        return self.turns

    def _start_call(self) -> VirtualCall:
        fleet, number = self.context.fleet, self._started
        self._started += 1
        if self._started < fleet.calls:
            next_ms = self._first_ms + self._started * fleet.every_ms
            heappush(self._due, (next_ms, _STARTS_FIRST, None))
            self.undisturbed_until_ms = self._due[0][0]
        key = call_key(fleet.seed, self._number, number)
        return VirtualCall(self, number, key, self._breaker, self._budget, self._recorder)

    def _end_call(self, call: VirtualCall) -> None:
        outcome = call.engine.outcome
        self.succeeded += outcome == "success"
        self._attempts += call.engine.attempts
        if outcome == "success" and self.context.polls:
            self._count_gap(self.now_ms)
        # A write is at risk if it arrived twice, or once in a call that did not succeed.
        if self.context.writes and call.reached > (outcome == "success"):
            self._duplicates += 1
            if call.reached > 1:
                self.context.tally.repeated_writes[call.reached] += 1
        if self._recorder:
            self._recorder.call_ended(call.number, self, call.engine, self._breaker)
        call.count()

    def _count_gap(self, until_ms: float) -> None:
        """Every policy is watched for the same time: until the poll after the last would be due."""
        fleet = self.context.fleet
        until_ms = min(until_ms, self._first_ms + fleet.calls * fleet.every_ms)
        self.context.tally.gaps_ms[rounded_gap_ms(until_ms - self._answered_ms)] += 1
        self._answered_ms = until_ms

    def _finish(self) -> None:
        tally = self.context.tally
        tally.devices[self.succeeded, self._attempts, self._duplicates, self.traffic_bytes] += 1
        energy_mj = round(self.meter.joules * 100) * 10
        tally.energy_mj[energy_mj] += 1
        group = tally.groups[self._number % GROUPS]
        group.devices += 1
        group.succeeded += self.succeeded
        group.attempts += self._attempts
        group.duplicates += self._duplicates
        group.traffic_bytes += self.traffic_bytes
        group.energy_mj += energy_mj
        if self.context.polls:
            self._count_gap(math.inf)
        if self._recorder:
            if self._breaker:
                self._breaker.advance(self.now_ms)
            tally.sample = self._recorder.run(self.now_ms)
