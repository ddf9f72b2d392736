"""The probes' results, sorted by what they can be trusted to show.

An app that stays running remembers earlier probes in its breaker and its retry budget. So a call
that gave up proves nothing by itself. It counts once the app is seen to retry straight afterwards,
because neither an open breaker nor an empty budget would have allowed that.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import median

from retrylab.audit.inference.transport import without_transport_resends
from retrylab.audit.model import AuditedOperation, Failure, ProbeResult, Purpose, status_of

MIN_NOISE_MS = 12  # for connecting, and for the app's own handling of an answer
LONG_REST_CALLS = 10  # good calls after which a breaker is taken to be closed, not half open
_PLAIN: tuple[Purpose, ...] = ("once", "twice", "schedule", "layers", "breaker")


class Evidence:
    def __init__(self, operation: AuditedOperation, results: Sequence[ProbeResult]) -> None:
        self.operation = operation
        self.as_sent = list(results)
        self.results = without_transport_resends(operation, results)
        self._places = {id(result): place for place, result in enumerate(self.results)}
        self._usable = [
            each for each in self.results if each.attempts and not (each.mixed_up or each.doubtful)
        ]

    def of(self, *purposes: Purpose, failure: Failure | None = None) -> list[ProbeResult]:
        return [
            each
            for each in self._usable
            if each.probe.purpose in purposes and failure in (None, each.probe.failure)
        ]

    def plain(self, failure: Failure) -> list[ProbeResult]:
        """The probes that gave this failure with no delay and no Retry-After."""
        return self.of(*_PLAIN, failure=failure)

    def after(self, result: ProbeResult) -> Iterator[ProbeResult]:
        return (self.results[n] for n in range(self._places[id(result)] + 1, len(self.results)))

    @cached_property
    def noise_ms(self) -> float:
        """How much of a wait may be connecting and scheduling."""
        return MIN_NOISE_MS + 2 * self._lateness_ms

    def most_noise_ms(self, result: ProbeResult) -> float:
        """What noise seldom goes beyond in this call, since a machine's load comes and goes."""
        return MIN_NOISE_MS + 3 * max(self._lateness_ms, result.lateness_ms)

    @cached_property
    def _lateness_ms(self) -> float:
        calls = [each for each in self._usable if each.retries] or self._usable
        return median([each.lateness_ms for each in calls] or [0])

    @cached_property
    def refreshes_token(self) -> bool:
        """After a 401 it sends the request once more, with other credentials.

        That is a new login and no part of a retry policy. An app that signs each attempt afresh
        changes the header after other failures too.
        """
        resent = [each for each in self.of(*_PLAIN) if each.retries]
        return any(status_of(each.probe.failure) == 401 for each in resent) and all(
            each.changed_authorization and each.retries == 1
            if status_of(each.probe.failure) == 401
            else not each.changed_authorization
            for each in resent
        )

    def is_new_login(self, failure: Failure | None) -> bool:
        return status_of(failure) == 401 and self.refreshes_token

    @cached_property
    def hedge_ms(self) -> float | None:
        """When it sends the request again while it still waits for the first answer."""
        calls = (e for e in self.plain("timeout") if e.overlap_ms > 2 * self.most_noise_ms(e))
        times = [each.elapsed_ms(each.attempts[1].start_ms) for each in calls]
        return median(times) if times else None

    @cached_property
    def retried(self) -> list[Failure]:
        """The failures that were retried, the most telling first."""
        seen = {each.probe.failure for each in self.of(*_PLAIN) if each.retries}
        answers_for = self.operation.answers_for
        # A 401 may be retried just once, after a login, so it comes late.
        telling = [
            *answers_for(503, 502, 504, 500, 429),
            "reset",
            *answers_for(408, 409),
            "timeout",
        ]
        if self.operation.is_stream:
            telling.insert(0, "reset")
        ordered = dict.fromkeys((*telling, *self.operation.failures))
        return [each for each in ordered if each in seen and not self.is_new_login(each)]

    @cached_property
    def schedules(self) -> list[ProbeResult]:
        """The calls that failed for ever in the one way by which the waits are measured."""
        runs = [each for each in self.of("schedule") if each.retries]
        return [each for each in runs if each.probe.failure == runs[0].probe.failure]

    @cached_property
    def failure(self) -> Failure | None:
        """The failure by which the waits are measured."""
        return self.schedules[0].probe.failure if self.schedules else None

    @cached_property
    def most_retries(self) -> int:
        return max((each.retries for each in self.schedules), default=0)

    @cached_property
    def timed(self) -> list[ProbeResult]:
        """The calls whose waits are the app's own choice after that failure."""
        if self.failure is None or (self.failure == "timeout" and self.hedge_ms):
            return []
        calls = self.of(*_PLAIN, "slow", failure=self.failure)
        return [each for each in calls if each.probe.replies[0].retry_after_s is None]

    @cached_property
    def stays_running(self) -> bool:
        return any(each.stays_running for each in self.results)

    @cached_property
    def was_blocked(self) -> bool:
        return any(each.blocked for each in self.results)

    @cached_property
    def withholds_retries(self) -> bool:
        """It sent calls, yet did not retry a failure that it retries at other times."""
        return any(
            each.gave_up and not each.retries and not self._blocked_next(each)
            for each in self.of(*_PLAIN)
            if each.probe.failure in self.retried
        )

    @property
    def remembers(self) -> bool:
        return self.was_blocked or self.withholds_retries

    def retries_after(self, failure: Failure) -> bool | None:
        if failure in self.retried:
            return True
        if self.is_new_login(failure):
            return None
        return False if any(map(self.chose_to_stop, self.plain(failure))) else None

    def stopped_unconfirmed(self, failure: Failure) -> bool:
        """It gave up, but a breaker or a budget that earlier probes set off may be the cause."""
        calls = self.plain(failure)
        return self.retries_after(failure) is None and any(
            each.gave_up and not each.retries for each in calls
        )

    def chose_to_stop(self, result: ProbeResult) -> bool:
        """Whether it gave up by its policy, and not because of earlier probes."""
        if not result.gave_up or any(each.mixed_up for each in self._next(result)):
            return False
        if self.is_confirmed(result):
            return True
        if self.withholds_retries:
            return False
        if self._blocked_next(result):
            return self.good_calls_before(result) >= LONG_REST_CALLS
        if any(each.blocked for each in self.results[: self._places[id(result)]]):
            return self.good_calls_before(result) > 0
        return not (self.stays_running and self.retried)

    def is_confirmed(self, result: ProbeResult) -> bool:
        """Whether the app retried afterwards, with no good call between that could have helped."""
        for later in self.after(result):
            if later.ending == "skipped" and not later.attempts:
                continue
            if later.mixed_up or later.probe.failure is None:
                return False
            if later.retries and not later.doubtful:
                return later.probe.failure in self.retried
            if not later.gave_up or later.probe.failure in self.retried:
                return False
        return False

    def good_calls_before(self, result: ProbeResult) -> int:
        count = 0
        for earlier in reversed(self.results[: self._places[id(result)]]):
            if earlier.probe.failure is not None or earlier.blocked:
                break
            count += 1
        return count

    def _next(self, result: ProbeResult) -> list[ProbeResult]:
        return self.results[self._places[id(result)] + 1 :][:1]

    def _blocked_next(self, result: ProbeResult) -> bool:
        return any(each.blocked for each in self._next(result))
