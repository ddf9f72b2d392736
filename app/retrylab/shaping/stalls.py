"""Noticing when RetryLab itself stands still or falls behind, so the network is not blamed."""

import time
from collections.abc import Callable

from retrylab.formats.units import rough_duration
from retrylab.record.model.entries import Note
from retrylab.shaping.clock import Clock, Timer

SHORTEST_PAUSE_MS = 1000
_BEAT_MS = 25
_SHORTEST_LAG_MS = 20  # Windows' timers are up to 16 ms late on an idle machine
_SHORTEST_QUEUE_WAIT_MS = 100  # any burst queues a little, as it would on a phone
_LONG_LAG_MS = 500
# A shorter lag is no overload by itself. It takes this many, adding up to this much, with no calm
# stretch between them.
_OVERLOAD_LAGS = 4
_OVERLOAD_MS = 250
_CALM_MS = 500
_MAX_OVERLOAD_NOTES = 20


class StallMonitor:
    """Between `start` and `stop`, it measures how late the event loop runs a regular timer."""

    def __init__(self, clock: Clock, emit: Callable[[Note], None]) -> None:
        self._clock = clock
        self._emit = emit
        self._timer = Timer(clock, self._beat)
        self._due_ms: float | None = None
        self._cpu_s = 0.0
        self._stood_still_ms = 0.0
        self._resumed_ms = 0.0
        self._lags_ms: list[float] = []
        self._first_lag_ms = self._last_lag_ms = 0.0
        self._overloads = 0

    def start(self) -> None:
        if self._due_ms is None and self._clock.is_real_time:
            self._arm(self._clock.now_ms())

    def stop(self) -> None:
        self.stood_still_ms()
        if self._due_ms is not None:
            self._lagged(self._clock.now_ms() - self._due_ms)
        self._end_overload()
        self._timer.cancel()
        self._due_ms = None

    def stood_still_ms(self) -> float:
        """The length of all pauses so far, including one that has only just ended."""
        if self._due_ms is not None:
            now_ms = self._clock.now_ms()
            if (late_ms := now_ms - self._due_ms) >= SHORTEST_PAUSE_MS:
                self._stood_still(now_ms, late_ms)
        return self._stood_still_ms

    def queued(self, wait_ms: float) -> None:
        """A request waited this long for RetryLab to send others, which no timer would show."""
        if wait_ms >= _SHORTEST_QUEUE_WAIT_MS:
            self._lagged(wait_ms)

    def _lagged(self, late_ms: float) -> None:
        if late_ms < _SHORTEST_LAG_MS or self._due_ms is None:
            return
        self.stood_still_ms()
        now_ms = self._clock.now_ms()
        if now_ms - late_ms < self._resumed_ms - 1:
            return  # a pause explains it
        if not self._lags_ms:
            self._first_lag_ms = now_ms - late_ms
        self._lags_ms.append(late_ms)
        self._last_lag_ms = now_ms

    def _beat(self) -> None:
        self.stood_still_ms()
        now_ms = self._clock.now_ms()
        late_ms = now_ms - (self._due_ms or now_ms)
        if now_ms - max(0, late_ms) - self._last_lag_ms > _CALM_MS:
            self._end_overload()
        self._lagged(late_ms)
        self._arm(now_ms)

    def _arm(self, now_ms: float) -> None:
        self._due_ms, self._cpu_s = now_ms + _BEAT_MS, time.process_time()
        self._timer.set(self._due_ms)

    def _stood_still(self, now_ms: float, pause_ms: float) -> None:
        busy = (time.process_time() - self._cpu_s) * 1000 > pause_ms / 2
        self._stood_still_ms += pause_ms
        self._resumed_ms = now_ms
        self._arm(now_ms)
        why = "it had too much to do" if busy else "it was suspended or the computer slept"
        text = (
            f"RetryLab itself was paused for {rough_duration(pause_ms)} from "
            f"{(now_ms - pause_ms) / 1000:.1f} s, because {why}. Times across that gap say "
            "nothing about the network, and the gap does not count towards RetryLab's timeouts."
        )
        self._emit(Note(now_ms, text, pause_ms=pause_ms))

    def _end_overload(self) -> None:
        lags_ms, self._lags_ms = self._lags_ms, []
        lasting = len(lags_ms) >= _OVERLOAD_LAGS and sum(lags_ms) >= _OVERLOAD_MS
        if not lasting and max(lags_ms, default=0) < _LONG_LAG_MS:
            return
        self._overloads += 1
        if self._overloads <= _MAX_OVERLOAD_NOTES:
            text = (
                f"RetryLab itself was the bottleneck from {self._first_lag_ms / 1000:.1f} s to "
                f"{self._last_lag_ms / 1000:.1f} s: it fell behind by up to "
                f"{rough_duration(max(lags_ms))} at a time, so times there are too long. "
                "Make fewer calls at once, or give the computer less else to do."
            )
            self._emit(Note(self._clock.now_ms(), text))
