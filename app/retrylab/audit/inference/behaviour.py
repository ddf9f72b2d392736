"""Everything that the probes show of an app. What they do not show is None."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from retrylab.audit.inference.breaker import SeenBreaker, breaker_in
from retrylab.audit.inference.evidence import Evidence
from retrylab.audit.inference.layers import Layers, layers_in
from retrylab.audit.inference.time_limits import TimeLimits
from retrylab.audit.inference.waits import Waits
from retrylab.audit.model import AuditedOperation, Failure, ProbeResult, status_of

Resending = Literal["never", "keyed", "newKey", "unkeyed"]


class Behaviour:
    def __init__(self, operation: AuditedOperation, results: Sequence[ProbeResult]) -> None:
        self.operation = operation
        self.evidence = Evidence(operation, results)
        self.waits = Waits(self.evidence)
        self.limits = TimeLimits(self.evidence, self.waits)

    def answers(self, *, retried: bool) -> list[Failure]:
        answers = self.operation.answers
        return [each for each in answers if self.evidence.retries_after(each) is retried]

    def statuses(self, *, retried: bool) -> list[int]:
        """As a policy would name them."""
        return sorted(filter(None, map(status_of, self.answers(retried=retried))))

    @cached_property
    def never_retries(self) -> bool:
        """It gave up at every failure. An app with no timeout could not be tried with that one."""
        answers = [self.evidence.retries_after(each) for each in self.operation.failures]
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
        """After any failure that may follow the server's work, whoever it was that resent."""
        if not self.operation.is_unsafe:
            return None
        failures = self.operation.failures_after_work
        if resending := self.resending_after(*failures):
            return resending
        untried = {each for each in failures if self.evidence.retries_after(each) is None}
        no_timeout = self.limits.outwaited_ms is not None
        return None if untried - ({"timeout"} if no_timeout else set()) else "never"

    def resent(self, *failures: Failure) -> list[ProbeResult]:
        """The probes in which the request came again, also if the transport sent it."""
        calls = (each for each in self.evidence.as_sent if each.retries and not each.mixed_up)
        return [each for each in calls if each.probe.failure in failures]

    def resending_after(self, *failures: Failure) -> Resending | None:
        """The worst that was seen, or None if nothing was resent."""
        keys = [{attempt.key for attempt in call.attempts} for call in self.resent(*failures)]
        if any(None in each for each in keys):
            return "unkeyed"
        if any(len(each) > 1 for each in keys):
            return "newKey"
        return "keyed" if keys else None

    @property
    def resending_by_policy(self) -> Resending | None:
        """How the app's own retries of an unsafe write treat its key."""
        return self.resending_after(*self.evidence.retried) if self.operation.is_unsafe else None

    @property
    def key_name(self) -> str | None:
        keys = (attempt.key for each in self.evidence.results for attempt in each.attempts)
        return next((key.name for key in keys if key), None)

    @property
    def transport_resends_after(self) -> list[Failure]:
        calls = (each for each in self.evidence.results if each.resends)
        return list(dict.fromkeys(each.probe.failure for each in calls if each.probe.failure))

    @cached_property
    def layers(self) -> Layers | None:
        return layers_in(self.evidence, self.waits)

    @cached_property
    def breaker(self) -> SeenBreaker | None:
        """One that never opened counts only where the app is known to have stayed running."""
        seen = breaker_in(self.evidence)
        return seen if seen and (seen.opened or self.evidence.stays_running) else None
