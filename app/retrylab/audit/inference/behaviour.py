"""Everything that the probes show of an app. What they do not show is None."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from retrylab.audit.inference.breaker import SeenBreaker, breaker_in
from retrylab.audit.inference.evidence import Evidence
from retrylab.audit.inference.layers import Layers, layers_in
from retrylab.audit.inference.time_limits import TimeLimits
from retrylab.audit.inference.waits import Waits
from retrylab.audit.model import FAILURES, STATUSES, Failure, ProbeResult
from retrylab.policy.call import IDEMPOTENT_METHODS

Resending = Literal["never", "keyed", "newKey", "unkeyed"]


class Behaviour:
    def __init__(self, method: str, results: Sequence[ProbeResult]) -> None:
        self.method = method
        self.writes = method not in IDEMPOTENT_METHODS
        self.evidence = Evidence(results)
        self.waits = Waits(self.evidence)
        self.limits = TimeLimits(self.evidence, self.waits)

    def statuses(self, *, retried: bool) -> list[int]:
        return [each for each in STATUSES if self.evidence.retries_after(each) is retried]

    @cached_property
    def never_retries(self) -> bool:
        """It gave up at every failure. An app with no timeout could not be tried with that one."""
        answers = [self.evidence.retries_after(each) for each in FAILURES]
        untried = answers.count(None) - (self.limits.outwaited_ms is not None)
        untried -= self.evidence.refreshes_token
        return not untried and True not in answers

    @cached_property
    def endless(self) -> bool | None:
        schedules = self.evidence.schedules
        if any(each.endless for each in schedules):
            return True
        if any(each.ending == "cutOff" for each in schedules):
            return None
        return False if self.never_retries or any(each.gave_up for each in schedules) else None

    @cached_property
    def max_retries(self) -> int | None:
        evidence = self.evidence
        if self.never_retries:
            return 0
        if self.endless is not False or self.limits.may_hide_retries:
            return None
        if any(each.retries > evidence.most_retries for each in evidence.timed):
            return None
        full = [each for each in evidence.schedules if each.retries == evidence.most_retries]
        # An app that remembers may have had less budget than it could, unless it did so twice.
        sure = sum(each.gave_up for each in full) > 1 or any(map(evidence.chose_to_stop, full))
        return evidence.most_retries if sure else None

    @property
    def on_reset(self) -> bool | None:
        return self.evidence.retries_after("reset")

    @cached_property
    def on_timeout(self) -> bool | None:
        """Unknown if the call's deadline left no room for a retry."""
        retried, limits = self.evidence.retries_after("timeout"), self.limits
        if retried is False and limits.total and limits.hang_up_ms:
            retry_at_ms = limits.hang_up_ms + self.waits.longest_ms(1) + self.evidence.noise_ms
            return None if retry_at_ms >= limits.total.low_ms else False
        return retried

    @cached_property
    def retry_after(self) -> bool | None:
        answers = [self.obeyed(each) for each in self.evidence.of("retryAfter")]
        if True in answers or self.refused_wait_ms:
            return True
        return False if False in answers else None

    @cached_property
    def refused_wait_ms(self) -> float | None:
        """A Retry-After at which it gave up, as only an app that reads the header would."""
        evidence = self.evidence
        if evidence.withholds_retries:
            return None
        calls = (each for each in evidence.of("retryAfter") if each.gave_up and not each.retries)
        refused = filter(evidence.is_confirmed, calls)
        return min((each.probe.retry_after_ms for each in refused), default=None)

    def obeyed(self, call: ProbeResult) -> bool | None:
        """Unknown if it gave up, since the wait may have been too long for it."""
        return call.waits_ms[0] >= 0.9 * call.probe.retry_after_ms if call.waits_ms else None

    @cached_property
    def resends_writes(self) -> Resending | None:
        """After a reset or a timeout, when the server may have carried the write out."""
        if not self.writes:
            return None
        if resending := self.resending_after("reset", "timeout"):
            return resending
        no_timeout = self.limits.outwaited_ms is not None
        gave_up = self.evidence.retries_after("timeout") is False or no_timeout
        return "never" if self.on_reset is False and gave_up else None

    def resending_after(self, *failures: Failure) -> Resending | None:
        """The worst that was seen, or None if nothing was resent."""
        calls = [call for each in failures for call in self.evidence.plain(each) if call.retries]
        keys = [{attempt.key for attempt in call.attempts} for call in calls]
        if any(None in each for each in keys):
            return "unkeyed"
        if any(len(each) > 1 for each in keys):
            return "newKey"
        return "keyed" if keys else None

    @property
    def key_header(self) -> str | None:
        keys = (attempt.key for each in self.evidence.results for attempt in each.attempts)
        return next((key.header for key in keys if key), None)

    @cached_property
    def layers(self) -> Layers | None:
        return layers_in(self.evidence, self.waits)

    @cached_property
    def breaker(self) -> SeenBreaker | None:
        """One that never opened counts only where the app is known to have stayed running."""
        seen = breaker_in(self.evidence)
        return seen if seen and (seen.opened or self.evidence.stays_running) else None
