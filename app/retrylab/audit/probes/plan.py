"""Which probe comes next, given what the earlier ones showed. It decides, and never waits.

A plan is a generator. Its driver runs each probe that it yields, and adds the result to `results`
before it asks for the next.
"""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from retrylab.audit.inference.behaviour import Behaviour
from retrylab.audit.inference.evidence import LONG_REST_CALLS, Evidence
from retrylab.audit.model import (
    GOOD,
    AuditedOperation,
    Failure,
    Probe,
    ProbeResult,
    Reply,
    failing_for_ever,
    failing_once,
    failing_twice,
    status_of,
)

MIN_PATIENCE_MS = 100
SHORT_SET_SIZE = 9
USUAL_FULL_SIZE = 24
_JITTER_SAMPLES = 36  # enough to tell a delay from one that is 30% off, even with full jitter
_MAX_SCHEDULES = 10
_MAX_ROUNDS = 4
_MAX_BISECTIONS = 5
_TIMEOUT_SAMPLES = 3
_QUICK_TIMEOUT_MS = 5000  # one that is cheap enough to measure twice
_TIMEOUT_ERROR = 0.05  # the share of a timeout that the noise of one sample may reach
_SLOW_SHARE = 0.75  # of the app's timeout, that a slow answer takes
_SLOWEST_SHARE = 0.9
_MAX_RETRY_AFTER_MS = 30_000
_GOOD_CALLS_PER_FAILURE = (1, 4, 12, 36)  # tried in turn, until the app's budget recovers
_MAX_REST_CALLS = 200
_BREAKER_CALLS = 20
_QUICK_CALL_MS = 700

Probes = Iterator[Probe]


@dataclass(frozen=True)
class AuditSettings:
    repeats: int = 3
    patience_ms: float = 65_000
    settle_ms: float = 0
    by_hand: bool = False  # a person repeats the action, so every probe is an effort


class AppStoppedCalling(Exception):
    """The app sent nothing for as long as the audit's patience lasts."""


class ProbePlan:
    def __init__(
        self, settings: AuditSettings, operation: AuditedOperation, clean: ProbeResult
    ) -> None:
        self.results = [clean]
        self._settings = settings
        self._operation = operation
        self._rest_level = 0
        self._unrested_failures = 0
        self._left_open: set[Failure] = set()  # skipped, or beyond the audit's patience
        self._seen = Behaviour(operation, self.results)

    @property
    def seen(self) -> Behaviour:
        if len(self._seen.evidence.results) != len(self.results):
            self._seen = Behaviour(self._operation, self.results)
        return self._seen

    @property
    def _evidence(self) -> Evidence:
        return self.seen.evidence

    @property
    def _last(self) -> ProbeResult:
        return self._evidence.results[-1]

    def short_set(self) -> Probes:
        """What matters most, in few probes."""
        # This comes first, while any retry budget is still full.
        operation = self._operation
        first = "reset" if operation.is_stream else operation.answers_for(503)[0]
        yield from self._ask(self._lasting(first))
        second = 503 if operation.is_stream else "reset"
        # The good answer that ends a timeout comes early, so that a later retry confirms the rest.
        for failure in (second, "timeout", *operation.answers_for(500, 429, 401)):
            yield from self._ask_once(failure)
        yield from self._retry_after(limit=1)
        yield from self._repeat_schedule(until=min(2, self._settings.repeats))

    def full_set(self) -> Probes:
        """Follows the short set."""
        yield from self._other_resends()
        yield from self._first_retries()
        yield from self._measure_timeout()
        yield from self._repeat_schedule(until=self._settings.repeats)
        yield from self._measure_jitter()
        yield from self._retry_after(limit=2)
        if not self._operation.is_stream:
            yield from self._deadline()
            yield from self._other_layers()
            yield from self._breaker()

    def _lasting(self, failure: Failure) -> Probe:
        """Many streams reconnect for ever, as they should, so their probes are cut off sooner."""
        limit_ms = self._settings.patience_ms if self._operation.is_stream else None
        return replace(failing_for_ever(failure), limit_ms=limit_ms)

    def _run(self, probe: Probe) -> Generator[Probe, None, ProbeResult]:
        yield probe
        result = self._last
        if probe.failure and probe.failure in self._evidence.retried:
            self._unrested_failures += sum(each.failed for each in result.attempts)
        return result

    def _ask(self, probe: Probe) -> Generator[Probe, None, ProbeResult]:
        """Runs a probe, on an app that has had time to recover from the earlier ones."""
        for _ in range(_MAX_ROUNDS):
            if self._evidence.remembers:
                yield from self._rest()
            if not (result := (yield from self._run(probe))).blocked:
                return result
        raise AppStoppedCalling

    def _ask_once(self, failure: Failure) -> Probes:
        result = yield from self._ask(failing_once(failure))
        if result.doubtful or result.resends:
            # The resend got the good answer, so the app's own code may never have seen a failure.
            result = yield from self._ask(replace(self._lasting(failure), purpose="layers"))
        undecided = result.doubtful or not (result.gave_up or result.retries)
        if undecided or self._evidence.is_new_login(failure):
            self._left_open.add(failure)
        elif not result.retries and self._evidence.withholds_retries:
            yield from self._confirm()

    def _confirm(self) -> Probes:
        """Shows that the app is still willing to retry, straight after it gave up."""
        if self._last.gave_up and (retried := self._evidence.retried):
            hidden = retried[0] in self.seen.transport_resends_after
            result = yield from self._run((self._lasting if hidden else failing_once)(retried[0]))
            if result.gave_up and not result.retries:
                self._rest_level = min(self._rest_level + 1, len(_GOOD_CALLS_PER_FAILURE) - 1)
                self._unrested_failures += 3  # earlier rests were too short, so make up for them

    def _rest(self, at_least: int = 3) -> Probes:
        """Waits for a breaker to let calls through, and refills a budget with good calls."""
        calls, pause_ms = at_least, 0.0
        if self._evidence.withholds_retries:
            per_failure = _GOOD_CALLS_PER_FAILURE[self._rest_level]
            calls = min(max(calls, self._unrested_failures * per_failure), _MAX_REST_CALLS)
            pause_ms = 100 * per_failure * bool(self._unrested_failures)  # some refill with time
        elif self.results[-1].blocked:
            calls = LONG_REST_CALLS
        self._unrested_failures = 0
        for _ in range(1 if self._settings.by_hand else calls):
            yield from self._good_call(pause_ms)
            pause_ms = 0

    def _good_call(self, pause_ms: float) -> Probes:
        since_ms = max(each.attempts[-1].end_ms for each in self.results if each.attempts)
        while (result := (yield from self._run(Probe("rest", pause_ms=pause_ms)))).blocked:
            waited_ms = result.start_ms - since_ms
            if waited_ms > 2 * self._settings.patience_ms:
                raise AppStoppedCalling
            pause_ms = max(5000 if self._settings.by_hand else 50, 0.1 * waited_ms)

    def _first_retries(self) -> Probes:
        for round_number in range(_MAX_ROUNDS):
            failures = self._operation.failures
            unknown = [each for each in failures if self._evidence.retries_after(each) is None]
            for failure in unknown:
                if failure in self._left_open:
                    continue
                if round_number and self._evidence.was_blocked:
                    yield from self._rest(LONG_REST_CALLS)
                yield from self._ask_once(failure)
            yield from self._confirm()

    def _other_resends(self) -> Probes:
        """One failure cannot tell a new login or hedging from a retry, but a second one can."""
        if self._evidence.refreshes_token:
            yield from self._ask(failing_twice(self._operation.answers_for(401)[0]))
        if any(each.overlap_ms > 0 for each in self._evidence.plain("timeout")):
            yield from self._ask(failing_twice("timeout"))

    def _measure_timeout(self) -> Probes:
        for sample in range(0 if self._settings.by_hand else _TIMEOUT_SAMPLES - 1):
            evidence, hang_up_ms = self._evidence, self.seen.limits.hang_up_ms
            if not hang_up_ms or evidence.hedge_ms:
                return
            noise_ms = min(map(evidence.most_noise_ms, evidence.plain("timeout")))
            if noise_ms > _TIMEOUT_ERROR * hang_up_ms or (
                not sample and hang_up_ms < _QUICK_TIMEOUT_MS
            ):
                yield from self._ask_once("timeout")

    def _schedule(self) -> Probes:
        failure = self._evidence.failure or self._evidence.retried[0]
        result = yield from self._ask(self._lasting(failure))
        counts = {result.retries, *(each.retries for each in self._evidence.schedules)}
        if len(counts) > 1 or not result.retries:
            yield from self._confirm()

    @property
    def _schedule_ends(self) -> bool:
        return all(each.gave_up for each in self._evidence.schedules)

    def _repeat_schedule(self, until: int) -> Probes:
        for _ in range(until + (0 if self._settings.by_hand else _MAX_ROUNDS)):
            evidence = self._evidence
            full = [each for each in evidence.schedules if each.retries == evidence.most_retries]
            done = len(full if evidence.remembers else evidence.schedules)
            if not evidence.retried or not self._schedule_ends or done >= until:
                return
            yield from self._schedule()

    def _measure_jitter(self) -> Probes:
        """Until jitter is clear either way and, if there is some, until its range is."""
        samples = _JITTER_SAMPLES // (4 if self._settings.by_hand else 1)
        for _ in range(samples):
            waits, evidence = self.seen.waits, self._evidence
            if not (evidence.failure and waits.count) or waits.jitter is False:
                return
            if waits.are_negligible and waits.count >= samples // 4:
                return
            if waits.count >= samples * (1 if waits.jitter else 2):
                return
            if self._schedule_ends and len(evidence.schedules) < _MAX_SCHEDULES:
                yield from self._schedule()
            elif (yield from self._ask(failing_once(evidence.failure))).ending == "skipped":
                return

    def _retry_after(self, limit: int) -> Probes:
        """Some apps obey the header on 429 or on 503 alone."""
        statuses = [each for each in self._evidence.retried if status_of(each)]
        usual = [each for each in statuses if status_of(each) in (429, 503)]
        for status in (usual or statuses[:1])[:limit]:
            if self.seen.retry_after or any(
                each.retries for each in self._evidence.of("retryAfter", failure=status)
            ):
                continue
            firsts = (wait for call in self._evidence.plain(status) for wait in call.waits_ms[:1])
            own_ms = max(firsts, default=0)
            if self.seen.waits.jitter is not False:
                own_ms = max([own_ms, *self.seen.waits.medians_ms[:2]])
            reply = Reply(status, retry_after_s=math.ceil((2 * own_ms + 400) / 1000))
            yield from self._ask(Probe("retryAfter", (reply, GOOD)))
            if not (self._last.retries or self._settings.by_hand):
                yield from self._confirm()

    def _deadline(self) -> Probes:
        """Slow answers leave fewer retries inside a deadline, but do not change a count."""
        if self._evidence.failure in (None, "timeout") or self.seen.endless is None:
            return
        if self._evidence.failure in self.seen.transport_resends_after:
            return  # the transport's resends would take the answers that are meant for retries
        limits, retries = self.seen.limits, self._evidence.most_retries
        delay_ms = min(
            _SLOW_SHARE * (self._evidence.hedge_ms or limits.hang_up_ms or math.inf),
            self._settings.patience_ms / min(retries + 1, 20),
        )
        yield from self._search_deadline(delay_ms, 0)
        yield from self._confirm_deadline()
        limits, last_retry_ms = self.seen.limits, self.seen.limits.went_on_ms - delay_ms
        if limits.total or self.seen.endless or last_retry_ms > limits.next_retry_by_ms:
            return
        # Its waits dwarf its timeout, so only Retry-After can stretch a call far enough.
        stretch_ms = self.seen.waits.longest_ms(retries + 1) + self.seen.waits.longest_ms(1)
        obeyed = {e.probe.failure for e in self._evidence.of("retryAfter") if self.seen.obeyed(e)}
        if retries > 1 and self._evidence.failure in obeyed:
            longest_ms = min(_MAX_RETRY_AFTER_MS, self._settings.patience_ms)
            yield from self._search_deadline(delay_ms, min(stretch_ms, longest_ms))

    def _search_deadline(self, delay_ms: float, retry_after_ms: float) -> Probes:
        """Bisects the slowness at which the last retry no longer fits."""
        fits, too_slow, share = 0.0, 1.0, 1.0
        for _ in range(1 + (1 if self._settings.by_hand else _MAX_BISECTIONS)):
            result = yield from self._ask(self._slow(delay_ms * share, retry_after_ms * share))
            total, stopped_early = (
                self.seen.limits.total,
                result.retries < self._evidence.most_retries,
            )
            if not result.gave_up or (total and total.is_narrow):
                return
            if stopped_early:
                yield from self._confirm()
            elif share == 1:
                return
            fits, too_slow = (fits, share) if stopped_early else (share, too_slow)
            share = (fits + too_slow) / 2

    def _confirm_deadline(self) -> Probes:
        """With a later last attempt, a deadline still ends the call at the same time."""
        limits = self.seen.limits
        if (call := limits.doubtful_cut) and limits.hang_up_ms:
            later_ms = call.attempts[-1].took_ms / 2 / call.retries
            delay_ms = call.probe.replies[0].delay_ms + later_ms
            yield from self._ask(self._slow(min(delay_ms, _SLOWEST_SHARE * limits.hang_up_ms), 0))

    def _slow(self, delay_ms: float, retry_after_ms: float) -> Probe:
        slow = Reply(self._evidence.failure, delay_ms)
        first = slow._replace(retry_after_s=math.ceil(retry_after_ms / 1000) or None)
        if self.seen.endless:
            return Probe("slow", (slow,), limit_ms=self._settings.patience_ms)
        # With no answer to the last attempt, an app that hangs up at its deadline shows it exactly.
        hangs_up = self.seen.limits.hang_up_ms and not self._evidence.hedge_ms
        last: Sequence[Reply] = (Reply("timeout"), GOOD) if hangs_up else (slow,)
        return Probe("slow", (first, *[slow] * (self._evidence.most_retries - 1), *last))

    def _other_layers(self) -> Probes:
        """A library may resend by itself after a reset, or after a status that it knows."""
        evidence = self._evidence
        if not (evidence.failure and self._schedule_ends and self.seen.waits.by_retry):
            return
        shortest_ms = min(self.seen.waits.by_retry[0])
        for failure in evidence.retried:
            firsts = [wait for call in evidence.plain(failure) for wait in call.waits_ms[:1]]
            at_once = any(wait < evidence.noise_ms < shortest_ms / 2 for wait in firsts)
            tried = failure == evidence.failure or evidence.of("layers", failure=failure)
            if not tried and status_of(failure) != 401 and (failure == "reset" or at_once):
                yield from self._ask(failing_for_ever(failure, "layers"))

    def _breaker(self) -> Probes:
        evidence, settings = self._evidence, self._settings
        failure = evidence.failure or self._operation.answers_for(503)[0]
        likely = evidence.remembers or evidence.stays_running or settings.settle_ms > 0
        # A command that waits for an app elsewhere gives no sign of it, so try where it is cheap.
        call = evidence.plain(failure)[:1]
        quick = any((e.command_end_ms or math.inf) - e.start_ms < _QUICK_CALL_MS for e in call)
        if not (self._schedule_ends and (likely or quick)):
            return
        if likely:
            yield from self._rest(LONG_REST_CALLS)
        elif self._last.gave_up:
            yield from self._good_call(0)
        for _ in range(_BREAKER_CALLS if likely and not settings.by_hand else _BREAKER_CALLS // 2):
            result = yield from self._run(failing_for_ever(failure, "breaker"))
            if result.blocked:
                yield from self._good_call(0)
            if not result.gave_up:
                return
