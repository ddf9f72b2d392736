"""A server with a capacity. Requests must come to it in the order of their arrival."""

import math
from dataclasses import dataclass
from fractions import Fraction

from retrylab.fleet.simulator.model import SLICE_MS, Fleet
from retrylab.fleet.simulator.warm_up import WorkClock

LONG_QUEUE_MS = 1000
NOTICEABLE_WAIT_MS = 100


@dataclass(slots=True)
class ServerTotals:
    admitted: int = 0
    shed: int = 0
    longest_wait_ms: float = 0
    overloaded_until_ms: float | None = None  # when it last shed, or had a second of work queued

    @property
    def contended(self) -> bool:
        """Whether devices got in each other's way, so that their results are not independent."""
        return self.shed > 0 or self.longest_wait_ms >= NOTICEABLE_WAIT_MS


class Server:
    def __init__(self, clock: WorkClock | None) -> None:
        self.totals = ServerTotals()
        self._clock = clock

    def admit(self, now_ms: float) -> float | None:
        """Returns how long the request waits for its turn, or None if it is shed."""
        raise NotImplementedError

    def _shed(self, now_ms: float) -> None:
        self.totals.shed += 1
        self.totals.overloaded_until_ms = max(now_ms, self.totals.overloaded_until_ms or 0)


class SheddingServer(Server):
    """Each slice of time has room for its share of the capacity, and nothing waits."""

    def __init__(self, capacity_rps: float, clock: WorkClock | None) -> None:
        super().__init__(clock)
        self._per_ms = Fraction(str(capacity_rps)) / 1000
        self._slice = -1
        self._room = 0

    def admit(self, now_ms: float) -> float | None:
        number = int(now_ms // SLICE_MS)
        if number != self._slice:
            self._slice = number
            self._room = self._room_before(number + 1) - self._room_before(number)
        if not self._room:
            self._shed(now_ms)
            return None
        self._room -= 1
        self.totals.admitted += 1
        return 0.0

    def _room_before(self, number: int) -> int:
        start_ms = number * SLICE_MS
        work_ms = Fraction(f"{self._clock.work_ms(start_ms):.6f}") if self._clock else start_ms
        return int(work_ms * self._per_ms)


class QueueingServer(Server):
    """Requests take turns. One that finds `queue_ms` of work ahead of it is shed."""

    def __init__(self, capacity_rps: float, queue_ms: float, clock: WorkClock | None) -> None:
        super().__init__(clock)
        self._capacity_rps = capacity_rps
        self._queue_ms = queue_ms
        self._busy_since_ms = 0.0
        self._taken = 0  # since then; a running sum of service times would drift

    def admit(self, now_ms: float) -> float | None:
        clock, totals = self._clock, self.totals
        arrival_ms = clock.work_ms(now_ms) if clock else now_ms
        turn_ms = self._busy_since_ms + self._taken * 1000 / self._capacity_rps
        if turn_ms <= arrival_ms:
            self._busy_since_ms, self._taken = arrival_ms, 1
            totals.admitted += 1
            return 0.0
        if turn_ms - arrival_ms >= self._queue_ms - 1e-6:
            self._shed(now_ms)
            return None
        self._taken += 1
        totals.admitted += 1
        if clock:
            turn_ms = max(now_ms, clock.time_ms(turn_ms))
        wait_ms = turn_ms - now_ms
        if wait_ms > totals.longest_wait_ms:
            totals.longest_wait_ms = wait_ms
        if wait_ms >= LONG_QUEUE_MS:
            totals.overloaded_until_ms = max(
                turn_ms - LONG_QUEUE_MS, totals.overloaded_until_ms or 0
            )
        return wait_ms


def server_for(fleet: Fleet) -> Server | None:
    if fleet.capacity_rps is None:
        return None
    clock = WorkClock(fleet.schedule(), fleet.warm_up_ms) if fleet.warm_up_ms else None
    if fleet.sheds_by_slice:
        return SheddingServer(fleet.capacity_rps, clock)
    queue_ms = math.inf if fleet.queue_ms is None else fleet.queue_ms
    return QueueingServer(fleet.capacity_rps, queue_ms, clock)
