"""One call on the virtual clock: it asks the engine what to do, and does it."""

import math
from collections.abc import Iterator

from retrylab.fleet.simulator.attempt import TIMED_OUT, Flight
from retrylab.fleet.simulator.link import VirtualRadio
from retrylab.fleet.simulator.model import SLICE_MS
from retrylab.fleet.simulator.sample import Witness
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
        "_radio",
        "_start_ms",
        "_witness",
        "engine",
        "flight",
        "number",
        "reached",
    )

    def __init__(
        self,
        radio: VirtualRadio,
        number: int,
        key: int,
        breaker: Breaker | None,
        budget: Budget | None,
        witness: Witness | None,
    ) -> None:
        world, now_ms = radio.world, radio.now_ms
        self.number = number
        self.engine = Call(world.policy, world.method, now_ms, self._chance, breaker, budget)
        self.flight: Flight | None = None
        self.reached = 0  # how many of its requests the endpoint carried out
        self._radio = radio
        self._key = key
        self._witness = witness
        self._start_ms = now_ms
        self._held = False
        self._cancel_ms = (
            radio.stretch.backgrounded_at_ms if world.cancels_in_background else math.inf
        )
        if witness:
            witness.call_started(now_ms)

    def run(self) -> Iterator[float]:
        """Yields each time at which it wants to go on.

        At a shared server it stops with no outcome, and `run` takes it up again. A million calls
        may wait there, and suspended generators would double the memory that they take.
        """
        radio, engine = self._radio, self.engine
        while engine.outcome is None:
            flight = self.flight or self._next_flight()
            if flight is None:
                if engine.outcome is None:
                    yield from self._hold()
                continue
            if flight.failure is None:
                yield from self._fly(flight)
                if flight.at_server:
                    return
            if (next_ms := self._settle(flight)) is not None:
                yield next_ms
                if radio.now_ms >= self._cancel_ms:
                    engine.cancel()

    def count(self) -> None:
        """Once it has ended."""
        engine, now_ms = self.engine, self._radio.now_ms
        assert engine.outcome
        tally, succeeded = self._radio.world.tally, engine.outcome == "success"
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

    def _next_flight(self) -> Flight | None:
        """None if the call is held, or has ended."""
        radio, witness = self._radio, self._witness
        stretch, now_ms = radio.stretch, radio.now_ms
        if self.engine.gate(now_ms, stretch.offline is not None, stretch.backgrounded) != "go":
            return None
        flight = self.flight = witness.attempt_started(self.number, radio) if witness else Flight()
        if stretch.offline:
            flight.failure = stretch.offline
        else:
            ends_by_ms = self.engine.attempt_ends_by_ms(now_ms)
            flight.limit_ms = ends_by_ms if ends_by_ms < self._cancel_ms else self._cancel_ms
            flight.antenna = radio.meter.start(now_ms, stretch.profile.kind)
            flight.turn = radio.turns = radio.turns + 1
        return flight

    def _fly(self, flight: Flight) -> Iterator[float]:
        radio, limit_ms = self._radio, flight.limit_ms
        clear_ms = radio.clear_until_ms(limit_ms)
        for cost_ms in flight.legs(radio, self._key, self.engine.attempts):
            if (at_ms := radio.now_ms + cost_ms) < clear_ms:
                radio.now_ms = at_ms
                continue
            at_ms, failure = radio.world.timeline.cross(
                radio.stretch, radio.now_ms, cost_ms, flight.sent, limit_ms
            )
            if failure or at_ms >= limit_ms:
                flight.failure = failure or TIMED_OUT
                yield min(at_ms, limit_ms)
                return
            yield at_ms
            clear_ms = radio.clear_until_ms(limit_ms)

    def _settle(self, flight: Flight) -> float | None:
        """Returns when the call goes on, if it does."""
        now_ms, failure, wait = self._radio.now_ms, flight.failure, None
        self.flight = None
        self.reached += flight.reached
        if flight.antenna:
            flight.antenna.stop(now_ms)
        if now_ms >= self._cancel_ms:
            flight.failure = None
            self.engine.cancel()
        else:
            error = failure.error if failure else None
            wait = self.engine.settle(
                now_ms, flight.status, error, flight.sent, flight.retry_after_ms
            )
        if self._witness:
            self._witness.attempt_ended(self.number, self._radio, self.engine, wait)
        if wait is None:
            return None
        next_ms = now_ms + wait.ms
        return next_ms if next_ms < self._cancel_ms else self._cancel_ms

    def _hold(self) -> Iterator[float]:
        radio = self._radio
        self._held = True
        if self._witness:
            self._witness.call_held(self.number, radio.now_ms)
        released_ms = min(radio.stretch.online_at_ms, self.engine.deadline_ms, self._cancel_ms)
        stranded = released_ms == math.inf
        yield max(radio.now_ms, radio.world.timeline.stranded_at_ms) if stranded else released_ms
        if stranded or radio.now_ms >= self._cancel_ms:
            self.engine.cancel()
