"""One direction of the link in real time, whose rate may change under the bytes that it holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from retrylab.network.timing import Pipe

SEND_BUFFER_BYTES = 16 * 1024  # about what a phone takes from an app ahead of a slow link


@dataclass(slots=True, eq=False)
class QueuedBytes:
    crossed_ms: float  # in link time


class LivePipe(Pipe):
    def __init__(self) -> None:
        super().__init__()
        self.kbps: float | None = None
        self._queued: set[QueuedBytes] = set()

    @contextmanager
    def queue(self, ready_ms: float, size: int) -> Iterator[QueuedBytes]:
        queued = QueuedBytes(self.carry(ready_ms, size, self.kbps))
        self._queued.add(queued)
        try:
            yield queued
        finally:
            self._queued.remove(queued)

    def set_rate(self, kbps: float | None, now_ms: float) -> None:
        """What has not yet crossed goes on at the new rate."""
        if self.kbps and kbps != self.kbps:
            stretch = self.kbps / kbps if kbps else 0

            def moved(at_ms: float) -> float:
                return min(at_ms, now_ms) + max(0, at_ms - now_ms) * stretch

            self.free_at_ms = moved(self.free_at_ms)
            for queued in self._queued:
                queued.crossed_ms = moved(queued.crossed_ms)
        self.kbps = kbps
