"""What a crowd of phones did to the server, as of any moment."""

import math
from itertools import accumulate
from typing import Literal, NamedTuple

from retrylab.fleet.comparison.compare import Comparison
from retrylab.fleet.simulator.model import SLICE_MS
from retrylab.fleet.simulator.warm_up import server_is_down
from retrylab.formats.units import counted, rough_duration

BAR_MS = 500
_MAX_BARS = 80
_CAPTION_BARS = 3

BarPart = Literal["down", "within", "over"]
BAR_KEY: dict[BarPart, str] = {
    "down": "Server down",
    "within": "Within capacity",
    "over": "Over capacity",
}


class LoadBar(NamedTuple):
    """Requests a second, by what the server could do with them."""

    down: float
    within: float
    over: float


class CrowdView:
    """Only slices that have ended count."""

    def __init__(self, comparison: Comparison, side: int) -> None:
        self.result = comparison.results[side]
        self.users = comparison.fleet.total_calls
        self.capacity_rps = comparison.fleet.capacity_rps or math.inf
        self.outages = comparison.outages
        self.bar_ms = BAR_MS * math.ceil(comparison.end_ms / BAR_MS / _MAX_BARS)
        self._schedule = comparison.fleet.schedule()
        self._back_at_ms = max((outage.end_ms for outage in self.outages), default=0)
        self._requests = [0, *accumulate(self.result.requests)]
        self._served = [0, *accumulate(self.result.served)]
        self._started = [0, *accumulate(self.result.started)]
        self._peaks_rps = [0, *map(round, accumulate(self.result.load_rps(), max))]
        self._requests_while_down = [
            0,
            *accumulate(
                count if count and self.is_down((number + 0.5) * SLICE_MS) else 0
                for number, count in enumerate(self.result.requests)
            ),
        ]

    @property
    def key(self) -> dict[BarPart, str]:
        """The meaning of each colour that can appear."""
        key = dict(BAR_KEY)
        if not self._requests_while_down[-1]:
            del key["down"]
        if self.capacity_rps == math.inf:
            del key["over"]
            key["within"] = "Server up"
        return key

    @property
    def bars_note(self) -> str:
        return f"Requests a second, averaged over {rough_duration(self.bar_ms)}"

    def is_down(self, now_ms: float) -> bool:
        return server_is_down(self._schedule.at(now_ms))

    def requests(self, now_ms: float) -> int:
        return _total(self._requests, now_ms)

    def served(self, now_ms: float) -> int:
        return _total(self._served, now_ms)

    def started(self, now_ms: float) -> int:
        return _total(self._started, now_ms)

    def peak_rps(self, now_ms: float) -> int:
        """In the busiest second so far."""
        return _total(self._peaks_rps, now_ms)

    def bars_rps(self, now_ms: float) -> list[float]:
        """The load in each `bar_ms` from 0. The last bar grows as its requests come."""
        return self._rates(self._requests, now_ms)

    def bars(self, now_ms: float) -> list[LoadBar]:
        rates = zip(
            self.bars_rps(now_ms), self._rates(self._requests_while_down, now_ms), strict=True
        )
        return [
            LoadBar(down, within := min(rate - down, self.capacity_rps), rate - down - within)
            for rate, down in rates
        ]

    def peak_since_outage_rps(self, now_ms: float) -> float:
        return max(self.bars_rps(now_ms)[int(self._back_at_ms // self.bar_ms) :], default=0)

    def caption(self, now_ms: float) -> str:
        """For a crowd that wakes at once, in an outage. A wave is told for a few bars."""
        unserved, bar_ms = self.users - self.served(now_ms), self.bar_ms
        if now_ms >= self.result.end_ms:
            return f"{counted(unserved, 'user')} gave up." if unserved else "Everyone is served."
        if now_ms < self._back_at_ms:
            return "Every request fails, and is tried again later." if self.requests(now_ms) else ""
        bars = self.bars_rps(now_ms // bar_ms * bar_ms)[int(self._back_at_ms // bar_ms) :]
        peak_rps = max(bars[-_CAPTION_BARS:], default=0)
        if peak_rps > self.capacity_rps:
            return (
                f"A wave hits: {peak_rps / self.capacity_rps:.2g} times what the server can take."
            )
        if peak_rps:
            return "The server keeps up with the retries."
        if self.requests(now_ms) > self.requests(max(self._back_at_ms, now_ms - bar_ms)):
            return "Retries are coming in."
        return f"The server sits idle, with {counted(unserved, 'user')} still unserved."

    def load_caption(self, now_ms: float) -> str:
        """For any fleet. It tells of the latest whole bar."""
        if now_ms >= self.result.end_ms:
            lost = self.users - self.served(now_ms)
            return (
                f"In the end, {counted(lost, 'call')} failed." if lost else "Every call succeeded."
            )
        if not (bars := self.bars(now_ms // self.bar_ms * self.bar_ms)):
            return ""
        bar = bars[-1]
        if not sum(bar):
            return "No request reaches the server."
        load = f"{sum(bar):,.0f}" if sum(bar) >= 10 else f"{sum(bar):.2g}"
        if bar.down > bar.within + bar.over:
            return f"The server is down, and still gets {load} requests a second."
        if bar.over:
            share = (bar.within + bar.over) / self.capacity_rps
            return f"The server gets {load} requests a second: {share:.0%} of what it can take."
        return f"The server gets {load} requests a second."

    def _rates(self, running_totals: list[int], now_ms: float) -> list[float]:
        edges_ms = range(0, int(now_ms // SLICE_MS) * SLICE_MS, self.bar_ms)
        counts = (
            _total(running_totals, min(start_ms + self.bar_ms, now_ms))
            - _total(running_totals, start_ms)
            for start_ms in edges_ms
        )
        return [count * 1000 / self.bar_ms for count in counts]


def top_rps(crowds: list[CrowdView], end_ms: float) -> float:
    """The height of an axis that holds every bar of these crowds, and the capacity."""
    rates = [rate for crowd in crowds for rate in (crowd.capacity_rps, *crowd.bars_rps(end_ms))]
    return 1.15 * (max(rate for rate in (0, *rates) if rate < math.inf) or 1)


def _total(running_totals: list[int], now_ms: float) -> int:
    return running_totals[min(int(now_ms // SLICE_MS), len(running_totals) - 1)]
