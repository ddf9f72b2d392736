"""A server with a capacity. Requests must come to it in the order of their arrival."""

from fractions import Fraction

from retrylab.fleet.simulator.model import SLICE_MS, Fleet

NOTICEABLE_QUEUE_MS = 1000


class Server:
    """`overloaded_until_ms` is when it last shed a request, or had a second of work queued."""

    def __init__(self) -> None:
        self.overloaded_until_ms: float | None = None

    def admit(self, now_ms: float) -> float | None:
        """How long the request waits for its turn, or None if it is shed."""
        raise NotImplementedError


class SheddingServer(Server):
    def __init__(self, capacity_rps: float) -> None:
        super().__init__()
        self._per_slice = Fraction(str(capacity_rps)) * SLICE_MS / 1000
        self._slice = -1
        self._room = 0

    def admit(self, now_ms: float) -> float | None:
        number = int(now_ms // SLICE_MS)
        if number != self._slice:
            self._slice = number
            self._room = int((number + 1) * self._per_slice) - int(number * self._per_slice)
        if self._room:
            self._room -= 1
            return 0.0
        self.overloaded_until_ms = now_ms
        return None


class QueueingServer(Server):
    def __init__(self, capacity_rps: float) -> None:
        super().__init__()
        self._capacity_rps = capacity_rps
        self._busy_since_ms = 0.0
        self._taken = 0  # since then; a running sum of service times would drift

    def admit(self, now_ms: float) -> float | None:
        turn_ms = self._busy_since_ms + self._taken * 1000 / self._capacity_rps
        if turn_ms <= now_ms:
            self._busy_since_ms, self._taken = now_ms, 1
            return 0.0
        self._taken += 1
        if turn_ms - now_ms >= NOTICEABLE_QUEUE_MS:
            self.overloaded_until_ms = turn_ms - NOTICEABLE_QUEUE_MS
        return turn_ms - now_ms


def server_for(fleet: Fleet) -> Server | None:
    if fleet.capacity_rps is None:
        return None
    return (SheddingServer if fleet.overload == "shed" else QueueingServer)(fleet.capacity_rps)
