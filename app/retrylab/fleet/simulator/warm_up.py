"""How much work a server gets done while it warms up after its outages."""

import math
from bisect import bisect_right
from itertools import pairwise

from retrylab.fleet.simulator.schedule import LinkPeriod, LinkSchedule

COLD_SHARE = 0.1  # of its capacity, at the moment when it comes back


class WorkClock:
    """Work time is the time that a warm server would have needed for the same work.

    It runs at a tenth of the real rate after a restart, and speeds up evenly. A server that counts
    in work time therefore needs to know nothing else about warming up.
    """

    def __init__(self, schedule: LinkSchedule, warm_up_ms: float) -> None:
        self._warm_up_ms = warm_up_ms
        self._gain_per_ms = (1 - COLD_SHARE) / warm_up_ms
        self._restarts_ms = _restarts_ms(schedule)
        self._work_at_restarts_ms = self._restarts_ms[:1]
        for earlier_ms, later_ms in pairwise(self._restarts_ms):
            done_ms = self._work_since_restart(later_ms - earlier_ms)
            self._work_at_restarts_ms.append(self._work_at_restarts_ms[-1] + done_ms)

    def work_ms(self, time_ms: float) -> float:
        latest = bisect_right(self._restarts_ms, time_ms) - 1
        if latest < 0:
            return time_ms
        done_ms = self._work_since_restart(time_ms - self._restarts_ms[latest])
        return self._work_at_restarts_ms[latest] + done_ms

    def time_ms(self, work_ms: float) -> float:
        """The inverse of `work_ms`."""
        latest = bisect_right(self._work_at_restarts_ms, work_ms) - 1
        if latest < 0:
            return work_ms
        done_ms = work_ms - self._work_at_restarts_ms[latest]
        warming_ms = min(done_ms, self._work_since_restart(self._warm_up_ms))
        rate = math.sqrt(COLD_SHARE**2 + 2 * self._gain_per_ms * warming_ms)
        elapsed_ms = (rate - COLD_SHARE) / self._gain_per_ms + done_ms - warming_ms
        return self._restarts_ms[latest] + elapsed_ms

    def _work_since_restart(self, elapsed_ms: float) -> float:
        warming_ms = min(elapsed_ms, self._warm_up_ms)
        mean_rate = COLD_SHARE + self._gain_per_ms * warming_ms / 2
        return warming_ms * mean_rate + elapsed_ms - warming_ms


def _restarts_ms(schedule: LinkSchedule) -> list[float]:
    lasting = (period for period in schedule.periods if period.end_ms > period.start_ms)
    return [
        after.start_ms
        for before, after in pairwise(lasting)
        if server_is_down(before) and not server_is_down(after)
    ]


def server_is_down(period: LinkPeriod) -> bool:
    """A server that fails only some requests is still running, and so stays warm."""
    return period.fails_always_at("arrival")
