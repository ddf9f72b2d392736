"""One call on the virtual clock: it asks the engine what to do, and does it."""

import math
from collections.abc import Iterator

from retrylab.fleet.simulator.attempt import TIMED_OUT, VirtualAttempt
from retrylab.fleet.simulator.link import VirtualLink
from retrylab.fleet.simulator.model import SLICE_MS
from retrylab.fleet.simulator.sample import SampleRecorder
from retrylab.network.draws import WAIT, draw
from retrylab.policy.breaker import Breaker
from retrylab.policy.budget import Budget
from retrylab.policy.call import Call


class VirtualCall:
    """Nothing interrupts it from outside: the scenario is known, so it looks ahead in it."""

    __slots__ = (
        "_cancel_ms",
        "_held",
        "_key",
        "_link",
        "_recorder",
        "_start_ms",
        "attempt",
        "engine",
        "number",
        "reached",
    )

    def __init__(
        self,
        link: VirtualLink,
        number: int,
        key: int,
        breaker: Breaker | None,
        budget: Budget | None,
        recorder: SampleRecorder | None,
    ) -> None:
        context, now_ms = link.context, link.now_ms
        self.number = number
        self.engine = Call(context.policy, context.method, now_ms, self._chance, breaker, budget)
        self.attempt: VirtualAttempt | None = None
        self.reached = 0  # how many of its requests the endpoint carried out
        self._link = link
        self._key = key
        self._recorder = recorder
        self._start_ms = now_ms
        self._held = False
        self._cancel_ms = (
            link.period.backgrounded_at_ms if context.cancels_in_background else math.inf
        )
        if recorder:
            recorder.call_started(now_ms)

    def run(self) -> Iterator[float]:
        """Yields each time at which it wants to go on.

        At a shared server it stops with no outcome, and `run` takes it up again. A million calls
        may wait there, and suspended generators would double the memory that they take.
        """
        link, engine = self._link, self.engine
        while engine.outcome is None:
            attempt = self.attempt or self._next_attempt()
            if attempt is None:
                if engine.outcome is None:
                    yield from self._hold()
                continue
            if attempt.failure is None:
                yield from self._run_attempt(attempt)
                if attempt.at_server:
                    return
            if (next_ms := self._settle(attempt)) is not None:
                yield next_ms
                if link.now_ms >= self._cancel_ms:
                    engine.cancel()

    def count(self) -> None:
        """Once it has ended."""
        engine, now_ms = self.engine, self._link.now_ms
        assert engine.outcome
        tally, succeeded = self._link.context.tally, engine.outcome == "success"
        started, ended = int(self._start_ms // SLICE_MS), int(now_ms // SLICE_MS)
        tally.endings[engine.outcome, engine.reason, engine.attempts] += 1
        tally.started[started] += 1
        if succeeded:
            tally.served[ended] += 1
            tally.answer_ms[round(now_ms - self._start_ms)] += 1
        else:
            tally.started_unserved[started] += 1
        if self._held or engine.attempts > 1 or not succeeded:
            tally.troubled_ended[ended] += 1
        del self.engine  # it holds `_chance`, and the collector is off

    def _chance(self, retry: int) -> float:
        return draw(self._key, WAIT, retry)

    def _next_attempt(self) -> VirtualAttempt | None:
        """None if the call is held, or has ended."""
        link, recorder = self._link, self._recorder
        period, now_ms = link.period, link.now_ms
        if self.engine.gate(now_ms, period.offline is not None, period.backgrounded) != "go":
            return None
        attempt = self.attempt = (
            recorder.attempt_started(self.number, link) if recorder else VirtualAttempt()
        )
        if period.offline:
            attempt.failure = period.offline
        else:
            ends_by_ms = self.engine.attempt_ends_by_ms(now_ms)
            attempt.limit_ms = ends_by_ms if ends_by_ms < self._cancel_ms else self._cancel_ms
            attempt.radio = link.meter.start(now_ms, period.profile.kind)
            attempt.turn = link.turns = link.turns + 1
        return attempt

    def _run_attempt(self, attempt: VirtualAttempt) -> Iterator[float]:
        link, limit_ms = self._link, attempt.limit_ms
        clear_ms = link.clear_until_ms(limit_ms)
        for cost_ms in attempt.legs(link, self._key, self.engine.attempts):
            if (at_ms := link.now_ms + cost_ms) < clear_ms:
                link.now_ms = at_ms
                continue
            at_ms, failure = link.context.schedule.cross(
                link.period, link.now_ms, cost_ms, attempt.sent, limit_ms
            )
            if failure or at_ms >= limit_ms:
                attempt.failure = failure or TIMED_OUT
                yield min(at_ms, limit_ms)
                return
            yield at_ms
            clear_ms = link.clear_until_ms(limit_ms)

    def _settle(self, attempt: VirtualAttempt) -> float | None:
        """Returns when the call goes on, if it does."""
        now_ms, failure, wait = self._link.now_ms, attempt.failure, None
        self.attempt = None
        self.reached += attempt.reached
        if attempt.radio:
            attempt.radio.stop(now_ms)
        if now_ms >= self._cancel_ms:
            attempt.failure = None
            self.engine.cancel()
        else:
            error = failure.error if failure else None
            wait = self.engine.settle(
                now_ms, attempt.status, error, attempt.sent, attempt.retry_after_ms
            )
        if self._recorder:
            self._recorder.attempt_ended(self.number, self._link, self.engine, wait)
        if wait is None:
            return None
        next_ms = now_ms + wait.ms
        return next_ms if next_ms < self._cancel_ms else self._cancel_ms

    def _hold(self) -> Iterator[float]:
        link = self._link
        self._held = True
        if self._recorder:
            self._recorder.call_held(self.number, link.now_ms)
        released_ms = min(link.period.online_at_ms, self.engine.deadline_ms, self._cancel_ms)
        stranded = released_ms == math.inf
        yield max(link.now_ms, link.context.schedule.stranded_at_ms) if stranded else released_ms
        if stranded or link.now_ms >= self._cancel_ms:
            self.engine.cancel()
