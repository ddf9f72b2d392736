"""The waits between attempts: their medians, and whether they are jittered."""

from functools import cached_property
from itertools import zip_longest
from statistics import median

from retrylab.audit.inference.evidence import Evidence
from retrylab.audit.inference.exact_fit import fit_exact
from retrylab.audit.inference.jittered_fit import fit_jittered
from retrylab.audit.model import ENDLESS_AFTER_RETRIES
from retrylab.policy.envelope import wait_ranges
from retrylab.policy.model import Retry

_TIMER_DRIFT = 0.02  # of a wait; systems let long timers run a little late
_MIN_COMPARISONS = 4
_UNKNOWN_GROWTH = 3  # allowed for where the waits do not show how they would go on


class Waits:
    def __init__(self, evidence: Evidence) -> None:
        self.noise_ms = evidence.noise_ms
        self.by_call = [each.waits_ms[:ENDLESS_AFTER_RETRIES] for each in evidence.timed]
        self.by_retry = [
            [wait for wait in waits if wait is not None] for waits in zip_longest(*self.by_call)
        ]
        self.count = sum(map(len, self.by_retry))

    @property
    def medians_ms(self) -> list[int]:
        return [round(median(waits)) for waits in self.by_retry]

    @cached_property
    def jitter(self) -> bool | None:
        """Noise lengthens a few waits. Jitter sets most of them apart from the shortest."""
        apart = [self._apart_from_shortest(waits) for waits in self.by_retry]
        every, later = ([each for marks in part for each in marks] for part in (apart, apart[1:]))
        # A first retry may come at once, or after too short a wait to show any jitter.
        if any(sum(marks) >= max(3, 0.4 * len(marks)) for marks in (every, later)):
            return True
        if len(every) >= _MIN_COMPARISONS and sum(every) <= 0.1 * len(every):
            return False
        return None

    @cached_property
    def fitted(self) -> Retry | None:
        """Only its backoff, delays and jitter mean anything."""
        if not self.by_retry:
            return None
        if self.jitter:
            return fit_jittered(self.by_call, self.by_retry, self.noise_ms)
        return fit_exact([min(waits) for waits in self.by_retry], self.noise_ms)

    def longest_ms(self, retry: int) -> float:
        """The most that the app may wait before this retry, which it may never have made."""
        if self.fitted is None:
            return 0
        fitted_ms = wait_ranges(self.fitted.model_copy(update={"max_retries": retry}))[-1].most_ms
        if retry <= len(self.by_retry):
            return max(fitted_ms * (1.15 if self.jitter else 1), *self.by_retry[retry - 1])
        unknown = len(self.by_retry) == 1 or self.fitted.backoff == "list"
        return fitted_ms * (_UNKNOWN_GROWTH if unknown else 1.5 if self.jitter else 1)

    def _apart_from_shortest(self, waits: list[float]) -> list[bool]:
        shortest, *others = sorted(waits)
        return [wait > shortest * (1 + _TIMER_DRIFT) + self.noise_ms for wait in others]
