"""What a crowd of phones did to the server, as of any moment."""

from itertools import accumulate

from retrylab.fleet.comparison.compare import Comparison
from retrylab.fleet.simulator.model import SLICE_MS
from retrylab.formats.units import counted

BAR_MS = 500
_CAPTION_BARS = 3


class CrowdView:
    """Only slices that have ended count."""

    def __init__(self, comparison: Comparison, side: int) -> None:
        self.result = comparison.results[side]
        self.users = comparison.fleet.total_calls
        self.capacity_rps = comparison.fleet.capacity_rps or 0
        self.outages = comparison.outages
        self._back_at_ms = max((outage.end_ms for outage in self.outages), default=0)
        self._requests = [0, *accumulate(self.result.requests)]
        self._served = [0, *accumulate(self.result.served)]

    def requests(self, now_ms: float) -> int:
        return _total(self._requests, now_ms)

    def served(self, now_ms: float) -> int:
        return _total(self._served, now_ms)

    def bars_rps(self, now_ms: float) -> list[float]:
        """The load in each BAR_MS from 0. The last bar grows as its requests come."""
        return [
            (self.requests(min(start_ms + BAR_MS, now_ms)) - self.requests(start_ms))
            * 1000
            / BAR_MS
            for start_ms in range(0, int(now_ms // SLICE_MS) * SLICE_MS, BAR_MS)
        ]

    def peak_since_outage_rps(self, now_ms: float) -> float:
        return max(self.bars_rps(now_ms)[int(self._back_at_ms // BAR_MS) :], default=0)

    def caption(self, now_ms: float) -> str:
        """Of the busiest of the latest few whole bars, so that a wave is told long enough."""
        unserved = self.users - self.served(now_ms)
        if now_ms >= self.result.end_ms:
            return f"{counted(unserved, 'user')} gave up." if unserved else "Everyone is served."
        if now_ms < self._back_at_ms:
            return "Every request fails, and is tried again later." if self.requests(now_ms) else ""
        bars = self.bars_rps(now_ms // BAR_MS * BAR_MS)[int(self._back_at_ms // BAR_MS) :]
        peak_rps = max(bars[-_CAPTION_BARS:], default=0)
        if peak_rps > self.capacity_rps:
            return (
                f"A wave hits: {peak_rps / self.capacity_rps:.2g} times what the server can take."
            )
        if peak_rps:
            return "The server keeps up with the retries."
        if self.requests(now_ms) > self.requests(max(self._back_at_ms, now_ms - BAR_MS)):
            return "Retries are coming in."
        return f"The server sits idle, with {counted(unserved, 'user')} still unserved."


def _total(running_totals: list[int], now_ms: float) -> int:
    return running_totals[min(int(now_ms // SLICE_MS), len(running_totals) - 1)]
