"""Which stretch of time and which rows are in view."""

import math
from dataclasses import dataclass
from typing import Literal

MIN_SPAN_MS = 5
MAX_SPAN_MS = 48 * 3_600_000
DEFAULT_SPAN_MS = 10_000
NOW_AT = 0.84  # of the width, which leaves room for countdowns and captions

_TICKS_MS = (
    *(step * 10**power for power in range(4) for step in (1, 2, 5)),
    *(1000 * seconds for seconds in (10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600)),
)


@dataclass
class Viewport:
    start_ms: float = 0
    span_ms: float = DEFAULT_SPAN_MS
    first_row: float = 0
    mode: Literal["follow", "fit", "free"] = "follow"
    least_rows: int = 12  # rows are as high as if there were this many
    thin_rows: bool = False  # rows may get too thin for text, so that more of them fit
    named_rows: bool = False  # leave room for names, even if this run's rows have none
    holds_rows: bool = False  # following the clock does not scroll to the last row
    rest_ms: float | None = None  # once the calls have ended, the view stays at this time

    @property
    def end_ms(self) -> float:
        return self.start_ms + self.span_ms

    def track(self, now_ms: float) -> None:
        if self.rest_ms is not None:
            now_ms = min(now_ms, self.rest_ms)
        if self.mode == "follow":
            self.start_ms = max(0, now_ms - self.span_ms * NOW_AT)
        elif self.mode == "fit":
            self.start_ms, self.span_ms = 0, max(now_ms / NOW_AT, MIN_SPAN_MS)

    def come_to_rest(self, since_ms: float, until_ms: float) -> None:
        """Stops following the clock, and widens the view if it must to hold that stretch."""
        self.rest_ms = until_ms
        if self.mode == "follow":
            self.span_ms = min(max(self.span_ms, (until_ms - since_ms) / NOW_AT), MAX_SPAN_MS)

    def track_rows(self, rows: int, room: float) -> None:
        last_page = max(0, rows - room)
        follows = self.mode == "follow" and not self.holds_rows
        self.first_row = last_page if follows else min(self.first_row, last_page)

    def zoom(self, factor: float, about: float) -> None:
        """The time at `about`, a fraction of the width, stays where it is."""
        span_ms = min(max(self.span_ms / factor, MIN_SPAN_MS), MAX_SPAN_MS)
        self.start_ms = max(0, self.start_ms + about * (self.span_ms - span_ms))
        self.span_ms, self.mode = span_ms, "free"

    def pan(self, ms: float, rows: float, now_ms: float) -> None:
        self.start_ms = max(0, min(self.start_ms + ms, max(now_ms, self.start_ms)))
        self.first_row = max(0, self.first_row + rows)
        self.mode = "free"

    def ticks_ms(self, most: float) -> list[int]:
        step = next((step for step in _TICKS_MS if self.span_ms / step <= most), _TICKS_MS[-1])
        return list(range(math.ceil(self.start_ms / step) * step, int(self.end_ms) + 1, step))


def tick_text(ms: float) -> str:
    if ms < 120_000:
        return f"{ms / 1000:g} s"
    minutes, rest_ms = divmod(ms, 60_000)
    return f"{minutes:.0f} min {rest_ms / 1000:g} s".removesuffix(" 0 s")
