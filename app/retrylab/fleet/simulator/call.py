"""One call on the virtual clock: it asks the engine what to do, and does it."""

import math
from collections.abc import Iterator
from functools import partial

from retrylab.fleet.simulator.attempt import TIMED_OUT, VirtualAttempt
from retrylab.fleet.simulator.link import VirtualLink
from retrylab.fleet.simulator.model import SLICE_MS
from retrylab.fleet.simulator.sample import SampleRecorder
from retrylab.fleet.simulator.steady import run_steadily
from retrylab.network.draws import WAIT, draw
from retrylab.policy.breaker import Breaker
from retrylab.policy.budget import Budget
from retrylab.policy.call import Call, Wait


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
        chance = partial(draw, key, WAIT)
        self.engine = Call(
            context.policy, context.method, now_ms, chance, breaker, budget, context.rules
        )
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

    def run(self) -> Iterator[float]:  # noqa: C901 (each call taken out of this loop shows)
        """Yields each time at which it wants to go on.

        At a shared server it stops with no outcome, and `run` takes it up again. A million calls
        may wait there, and suspended generators would double the memory that they take.
        """
        link, engine, cancel_ms = self._link, self.engine, self._cancel_ms
        while engine.outcome is None:
            attempt = self.attempt
            if attempt is None:
                period, now_ms = link.period, link.now_ms
                if engine.gate(now_ms, period.offline is not None, period.backgrounded) != "go":
                    if engine.outcome is None:
                        yield from self._hold()
                    continue
                ends_by_ms = engine.attempt_ends_by_ms(now_ms)
                limit_ms = ends_by_ms if ends_by_ms < cancel_ms else cancel_ms
                if self._recorder is None and (steady := run_steadily(link, limit_ms)):
                    self.reached += steady.reached
                    status, _, asked_ms, _, found = steady.answer
                    wait = engine.settle(link.now_ms, status, None, True, asked_ms, found != "")
                else:
                    attempt = self._start_attempt(limit_ms)
            if attempt is not None:
                if attempt.failure is None:
                    yield from self._run_attempt(attempt)
                    if attempt.at_server:
                        return
                wait = self._settle(attempt)
            if wait is not None:
                next_ms = link.now_ms + wait.ms
                if next_ms < link.period.end_ms and next_ms < link.undisturbed_until_ms:
                    link.now_ms = next_ms  # nothing else can happen meanwhile
                    continue
                yield next_ms if next_ms < cancel_ms else cancel_ms
                if link.now_ms >= cancel_ms:
                    engine.cancel()

    def count(self) -> None:
        """Once it has ended."""
        engine, now_ms = self.engine, self._link.now_ms
        assert engine.outcome
        tally, succeeded = self._link.context.tally, engine.outcome == "success"
        started, ended = int(self._start_ms) // SLICE_MS, int(now_ms) // SLICE_MS
        tally.endings[engine.outcome, engine.reason, engine.attempts] += 1
        tally.started[started] += 1
        if succeeded:
            tally.served[ended] += 1
            tally.answer_ms[round(now_ms - self._start_ms)] += 1
        else:
            tally.started_unserved[started] += 1
        if self._held or engine.attempts > 1 or not succeeded:
            tally.troubled_ended[ended] += 1

    def _start_attempt(self, limit_ms: float) -> VirtualAttempt:
        link, recorder = self._link, self._recorder
        attempt = self.attempt = (
            recorder.attempt_started(self.number, link) if recorder else VirtualAttempt()
        )
        if link.period.offline:
            attempt.failure = link.period.offline
        else:
            attempt.limit_ms = limit_ms
            attempt.radio = link.meter.start(link.now_ms, link.period.profile.kind)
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

    def _settle(self, attempt: VirtualAttempt) -> Wait | None:
        """Returns the wait before the next attempt, if there is one."""
        now_ms, failure, wait = self._link.now_ms, attempt.failure, None
        self.attempt = None
        self.reached += attempt.reached
        if attempt.radio:
            attempt.radio.stop(now_ms)
        if now_ms >= self._cancel_ms:
            attempt.failure = None
            self.engine.cancel()
        elif attempt.answer:
            status, _, asked_ms, _, failed_body = attempt.answer
            wait = self.engine.settle(now_ms, status, None, True, asked_ms, failed_body != "")
        else:
            wait = self.engine.settle(
                now_ms, None, failure.error if failure else None, attempt.sent
            )
        if self._recorder:
            self._recorder.attempt_ended(self.number, self._link, self.engine, wait)
        return wait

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
