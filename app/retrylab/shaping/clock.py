"""Real time, in milliseconds from the start of a run. No wait on it ends early."""

import asyncio
import math
import sys
import time
from collections.abc import Callable
from functools import partial

# A clock that goes on while the computer sleeps, so that a closed lid shows as a gap.
if sys.platform == "linux":
    _seconds = partial(time.clock_gettime, time.CLOCK_BOOTTIME)
elif sys.platform == "darwin":
    _seconds = partial(time.clock_gettime, time.CLOCK_MONOTONIC)
else:
    _seconds = time.perf_counter


class Clock:
    """Stands at 0 until it is started."""

    is_real_time = True

    def __init__(self) -> None:
        self._zero_s: float | None = None

    @property
    def started(self) -> bool:
        return self._zero_s is not None

    def start(self) -> None:
        self._zero_s = _seconds()

    def now_ms(self) -> float:
        return 0.0 if self._zero_s is None else (_seconds() - self._zero_s) * 1000

    async def sleep_until(self, at_ms: float) -> None:
        # A loop's timer may fire a tick of its own clock early: 16 ms on Windows.
        while (left_ms := at_ms - self.now_ms()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(left_ms / 1000)


class Timer:
    """Calls back once, at or after the time it was last set to."""

    def __init__(self, clock: Clock, ring: Callable[[], object]) -> None:
        self._clock = clock
        self._ring = ring
        self._handle: asyncio.TimerHandle | None = None

    def set(self, at_ms: float) -> None:
        self.cancel()
        if at_ms < math.inf:
            delay_s = (at_ms - self._clock.now_ms()) / 1000
            self._handle = asyncio.get_running_loop().call_later(delay_s, self._check, at_ms)

    def cancel(self) -> None:
        if self._handle:
            self._handle.cancel()
            self._handle = None

    def _check(self, at_ms: float) -> None:
        if self._clock.now_ms() < at_ms:
            self.set(at_ms)
        else:
            self._handle = None
            self._ring()
