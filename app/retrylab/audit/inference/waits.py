"""The waits between attempts: their medians, and whether they are jittered."""

from collections.abc import Callable
from functools import cached_property
from itertools import zip_longest
from statistics import median
from typing import NamedTuple

from retrylab.audit.inference.evidence import MIN_NOISE_MS, Evidence
from retrylab.audit.inference.exact_fit import fit_exact
from retrylab.audit.inference.jittered_fit import fit_jittered
from retrylab.audit.model import ENDLESS_AFTER_RETRIES
from retrylab.policy.envelope import wait_ranges
from retrylab.policy.model import Retry

_TIMER_DRIFT = 0.01  # of a wait; systems let long timers run a little late
_MIN_COMPARISONS = 4
_AMPLE_COMPARISONS = 10
_SLIGHT_JITTER = 0.15  # of a wait; where noise can reach this share, it could hide jitter
_UNKNOWN_GROWTH = 3  # allowed for where the waits do not show how they would go on


class _Excess(NamedTuple):
    """By how much a wait is longer than the shortest one before the same retry."""

    retry: int
    ms: float
    least_ms: float
    most_noise_ms: float

    @property
    def drift_ms(self) -> float:
        return _TIMER_DRIFT * self.least_ms


class Waits:
    def __init__(self, evidence: Evidence) -> None:
        self.noise_ms = evidence.noise_ms
        self.by_call = [each.waits_ms[:ENDLESS_AFTER_RETRIES] for each in evidence.timed]
        self.by_retry = [
            [wait for wait in waits if wait is not None] for waits in zip_longest(*self.by_call)
        ]
        self._most_noise_ms = [evidence.most_noise_ms(each) for each in evidence.timed]
        self.count = sum(map(len, self.by_retry))

    @property
    def medians_ms(self) -> list[int]:
        return [round(median(waits)) for waits in self.by_retry]

    @property
    def are_negligible(self) -> bool:
        """Whether even the longest is no more than the time that connecting may take."""
        return (
            bool(self.by_retry) and max(map(min, self.by_retry)) < MIN_NOISE_MS and not self.jitter
        )

    @cached_property
    def jitter(self) -> bool | None:
        """Noise lengthens a few waits. Jitter sets most of them apart from the shortest."""
        excesses = self._excesses
        # A first retry may come at once, or after too short a wait to show any jitter.
        for part in (excesses, [each for each in excesses if each.retry > 1]):
            apart = sum(each.ms > each.drift_ms + each.most_noise_ms for each in part)
            if apart >= max(3, 0.4 * len(part)):
                return True
        # Waits that are no longer than the noise could hide any jitter.
        excesses = [each for each in excesses if each.least_ms > self.noise_ms]
        if (count := len(excesses)) < _MIN_COMPARISONS:
            return None
        shares = [
            each.ms / min(each.drift_ms + self.noise_ms, _SLIGHT_JITTER * each.least_ms)
            for each in excesses
        ]
        beyond = sum(share > 1 for share in shares)
        # A few draws of a slight jitter can lie near each other, so a few must lie very near.
        if count < _AMPLE_COMPARISONS:
            return False if not beyond and median(shares) < 0.5 else None
        return False if beyond <= 0.2 * count else None

    @cached_property
    def fitted(self) -> Retry | None:
        """Only its backoff, delays and jitter mean anything."""
        if not self.by_retry:
            return None
        if self.jitter:
            return fit_jittered(self.by_call, self.by_retry, self.noise_ms)
        return self._exact_fit(min)

    @cached_property
    def is_shape_clear(self) -> bool:
        """Whether `fitted` was observed, and is not just one of many that the noise allows."""
        if self.fitted is None or self.jitter is not None or self.are_negligible:
            return self.fitted is not None
        above_noise = max(map(min, self.by_retry)) > 4 * self.noise_ms
        repeated = len(self._excesses) >= len(self.by_retry)
        return above_noise and repeated and self._exact_fit(median) == self.fitted

    def _exact_fit(self, typical: Callable[[list[float]], float]) -> Retry:
        # The shortest of several waits holds less noise than one does, as their spread shows.
        noise_ms = self.noise_ms
        if len(self._excesses) >= _MIN_COMPARISONS:
            noise_ms = min(noise_ms, MIN_NOISE_MS + 2 * median(e.ms for e in self._excesses))
        return fit_exact(list(map(typical, self.by_retry)), noise_ms)

    def longest_ms(self, retry: int) -> float:
        """The most that the app may wait before this retry, which it may never have made."""
        if self.fitted is None:
            return 0
        fitted_ms = wait_ranges(self.fitted.model_copy(update={"max_retries": retry}))[-1].most_ms
        if retry <= len(self.by_retry):
            return max(fitted_ms * (1.15 if self.jitter else 1), *self.by_retry[retry - 1])
        unknown = len(self.by_retry) == 1 or self.fitted.backoff == "list"
        return fitted_ms * (_UNKNOWN_GROWTH if unknown else 1.5 if self.jitter else 1)

    @cached_property
    def _excesses(self) -> list[_Excess]:
        excesses = []
        for index in range(len(self.by_retry)):
            calls = zip(self.by_call, self._most_noise_ms, strict=True)
            (least_ms, _), *others = sorted((w[index], n) for w, n in calls if index < len(w))
            excesses += [_Excess(index + 1, ms - least_ms, least_ms, n) for ms, n in others]
        return excesses
