"""How long an app lets an attempt and a whole call take."""

from functools import cached_property
from statistics import median
from typing import NamedTuple

from retrylab.audit.inference.evidence import Evidence
from retrylab.audit.inference.waits import Waits
from retrylab.audit.model import ProbeResult

_SAME = 0.1  # two times that differ by less than this share may be one limit
_HELD_UP_MS = 100
_MIN_TOTAL_NOISES = 10
_COARSE_TIMER = 0.6  # a timeout that is checked only now and then can be this share of its usual


class TimeRange(NamedTuple):
    low_ms: float
    high_ms: float

    @property
    def middle_ms(self) -> float:
        return (self.low_ms + self.high_ms) / 2

    @property
    def is_narrow(self) -> bool:
        return self.high_ms <= self.low_ms * (1 + _SAME)


class TimeLimits:
    def __init__(self, evidence: Evidence, waits: Waits) -> None:
        self._evidence = evidence
        self._waits = waits
        self._noise_ms = evidence.noise_ms
        failure = evidence.failure
        self._failing = evidence.of("schedule", "slow", failure=failure) if failure else []

    @cached_property
    def hang_up_ms(self) -> float | None:
        """How long the app waits for an answer to its first attempt."""
        calls = self._evidence.plain("timeout")
        if self._evidence.hedge_ms:
            calls = [each for each in calls if not _answered_meanwhile(each)]
        firsts = [each.attempts[0] for each in calls]
        times = [first.took_ms for first in firsts if first.abandoned]
        return median(times) if times else None

    @cached_property
    def outwaited_ms(self) -> float | None:
        """How long it was left with no answer, if it neither hung up nor retried."""
        silent = [each for each in self._evidence.plain("timeout") if not each.retries]
        times = [each.took_ms for each in silent if not each.attempts[0].abandoned]
        return max(times) if times and self.hang_up_ms is None else None

    @cached_property
    def attempt_ms(self) -> float | None:
        """Unknown if it was the call's deadline that made the app hang up."""
        total, hang_up_ms = self.ends_attempts and self.total, self.hang_up_ms
        if hang_up_ms and total and total.low_ms < hang_up_ms * (1 + _SAME) + self._noise_ms:
            return hang_up_ms if "timeout" in self._evidence.retried else None
        return hang_up_ms

    @cached_property
    def total(self) -> TimeRange | None:
        """None if any call went on past it, or if noise alone could make it seem to be there."""
        total = self._exact_total or self._bracketed_total
        if total is None or total.high_ms < _MIN_TOTAL_NOISES * self._noise_ms:
            return None
        calls = [call for each in self._evidence.retried for call in self._evidence.plain(each)]
        # An app may check its deadline after a failure, and then still wait and retry.
        went_on = [each.elapsed_ms(each.attempts[-2].end_ms) for each in calls if each.retries]
        if self.ends_attempts:
            went_on += [each.took_ms for each in self._evidence.plain("timeout")]
        slack_ms = _SAME * total.high_ms + _HELD_UP_MS + 2 * self._noise_ms
        return None if max(went_on, default=0) > total.high_ms + slack_ms else total

    @property
    def ends_attempts(self) -> bool:
        """Whether the deadline was seen to end a call, and not only to stop its next retry."""
        return self._exact_total is not None

    @cached_property
    def early_stops(self) -> list[ProbeResult]:
        """Calls that stopped after an answer, with retries left, and not for earlier probes."""
        return [
            each
            for each in self._failing
            if each.gave_up
            and each.retries < self._evidence.most_retries
            and (not each.attempts[-1].abandoned or each.probe.failure == "timeout")
            and each.attempts[-1].reply.retry_after_s is None  # it may have been too long to obey
            and self._evidence.is_confirmed(each)
        ]

    @cached_property
    def went_on_ms(self) -> float:
        """The latest time in any call at which the app was still trying."""
        return max((each.took_ms for each in self._failing), default=0)

    @property
    def next_retry_by_ms(self) -> float:
        """When one more retry would have started, in the quickest call that made them all."""
        evidence = self._evidence
        full = (each for each in evidence.schedules if each.retries == evidence.most_retries)
        return min(each.took_ms for each in full) + self._waits.longest_ms(
            evidence.most_retries + 1
        )

    @property
    def may_hide_retries(self) -> bool:
        """Whether the deadline, and not a count, may be what ends a call that fails at once."""
        if self.total is None:
            return bool(self.early_stops)
        return self.next_retry_by_ms + self._noise_ms >= self.total.low_ms

    @cached_property
    def _exact_total(self) -> TimeRange | None:
        times = [each.took_ms for each in self._failing if self._was_cut_short(each)]
        total_ms = median(times) if times else self._common_end_ms()
        if not total_ms:
            return None
        # No call outlasts a deadline. If one did, an attempt's timeout merely came early.
        slack_ms = 0.02 * total_ms + _HELD_UP_MS + 2 * self._noise_ms
        outlasted = times and self.went_on_ms > min(times) + slack_ms
        return None if outlasted else TimeRange(total_ms, total_ms)

    @property
    def doubtful_cut(self) -> ProbeResult | None:
        """The only call that shows the deadline, if an uneven timeout would look the same."""
        cut = [each for each in self._failing if self._was_cut_short(each)]
        if len(cut) != 1 or not (self.hang_up_ms and self._exact_total):
            return None
        return cut[0] if cut[0].attempts[-1].took_ms > _COARSE_TIMER * self.hang_up_ms else None

    def _was_cut_short(self, call: ProbeResult) -> bool:
        """Its last attempt was given less time than a first one gets."""
        if self._evidence.hedge_ms:
            return False  # one attempt's timeout may end the others
        last = call.attempts[-1]
        if not (call.gave_up and call.retries and last.abandoned and self.hang_up_ms):
            return False
        # A request that was held up on its way also has less time left once it arrives.
        held_up_ms = _HELD_UP_MS if last.reply.failure == "timeout" else 0
        return (
            last.took_ms
            < self.hang_up_ms - max(_SAME * self.hang_up_ms, held_up_ms) - self._noise_ms
        )

    def _common_end_ms(self) -> float | None:
        """A deadline that falls in a wait shows only in when the command ends."""
        lingering = [
            (each.took_ms, each.elapsed_ms(each.command_end_ms) - self._exit_ms)
            for each in self._failing
            if each.gave_up and each.command_end_ms and not each.stays_running
        ]
        if not lingering:
            return None
        last_answers, ends = zip(*lingering, strict=True)
        slack_ms = 0.03 * max(ends) + 3 * self._noise_ms
        same_end = max(ends) - min(ends) < slack_ms
        varied = max(last_answers) - min(last_answers) > 4 * slack_ms
        return float(median(ends)) if same_end and varied else None

    @cached_property
    def _exit_ms(self) -> float:
        """How long the command takes to end once its call is over."""
        calls = self._evidence.of("clean", "once")
        lags = [e.command_end_ms - e.attempts[-1].end_ms for e in calls if e.command_end_ms]
        return median(lags) if lags else 0

    @cached_property
    def _bracketed_total(self) -> TimeRange | None:
        """Some apps ask whether the deadline has passed, and others whether the wait would pass it.

        Each rule gives a range from where calls went on and where they stopped. The deadline lies
        in those ranges that are not empty.
        """
        if not self.early_stops:
            return None
        retried = [each for each in self._failing if each.retries]
        at_failure = TimeRange(
            max(each.elapsed_ms(each.attempts[-2].end_ms) for each in retried),
            min(each.took_ms for each in self.early_stops),
        )
        after_wait = TimeRange(
            max(each.elapsed_ms(each.attempts[-1].start_ms) for each in retried),
            min(e.took_ms + self._waits.longest_ms(e.retries + 1) for e in self.early_stops),
        )
        possible = [
            r for r in (at_failure, after_wait) if r.low_ms <= r.high_ms + 3 * self._noise_ms
        ]
        ends = [ms for each in possible for ms in each]
        return TimeRange(min(ends), max(ends)) if ends else None


def _answered_meanwhile(call: ProbeResult) -> bool:
    """Another attempt succeeded while the first was open, so the app had no more use for it."""
    first, *others = call.attempts
    return any(each.reply.failure is None and each.start_ms < first.end_ms for each in others)
