"""The first device's story, told in the same events as a live run."""

import math
from collections.abc import Iterator
from dataclasses import replace

from retrylab.fleet.simulator.attempt import TIMED_OUT, Flight, Legs
from retrylab.fleet.simulator.context import World
from retrylab.fleet.simulator.link import VirtualRadio
from retrylab.fleet.simulator.schedule import Stretch
from retrylab.network.scenario import Load
from retrylab.policy.breaker import Breaker, BreakerState
from retrylab.policy.call import Call, Wait
from retrylab.record.model import causes, events
from retrylab.record.model.entries import (
    Attempt,
    BreakerChange,
    NetworkChange,
    Note,
    PolicyChange,
    Send,
    SentRequest,
    Timing,
)
from retrylab.record.model.run import Run


class TracedFlight(Flight):
    """Also keeps what only a timeline needs."""

    def __init__(self, start_ms: float, used_up: dict[tuple[str, int], float]) -> None:
        super().__init__()
        self.start_ms = start_ms
        self.hung_on_reuse = False
        self.bytes_down = 0
        self._start_stretch = 0
        self._phases_began_ms: dict[str, float] = {}
        self._used_up = used_up

    def legs(self, radio: VirtualRadio, key: int, number: int) -> Legs:
        if not self.at_server:
            self._start_stretch = radio.stretch.number
            self.hung_on_reuse = bool(radio.idle) and radio.idle[-1] < radio.stretch.hung_idle
        traffic_bytes = radio.traffic_bytes
        for cost_ms in super().legs(radio, key, number):
            self._phases_began_ms.setdefault(self.phase, radio.now_ms)
            self._watch_quotas(radio)
            yield cost_ms
            traffic_bytes = radio.traffic_bytes
        if self.phase == "download":
            self.bytes_down = radio.traffic_bytes - traffic_bytes

    def timing(self, end_ms: float) -> Timing:
        began = self._phases_began_ms
        ends = [*began.values(), end_ms][1:]
        spans = zip(began.items(), ends, strict=True)
        return Timing(**{f"{phase}_ms": end - start for (phase, start), end in spans})

    def timeout_cause(self, end_ms: float, stretch: Stretch) -> tuple[str, bool]:
        hung = self.hung_on_reuse or stretch.hung_idle > self._start_stretch
        return causes.timed_out(end_ms - self.start_ms, self.phase, stretch.conditions, hung=hung)

    def _watch_quotas(self, radio: VirtualRadio) -> None:
        for (name, set_in), quota in (
            (("server", radio.stretch.set_server), radio.server_quota),
            (("lose_responses", radio.stretch.set_lose_responses), radio.lose_quota),
        ):
            if quota and quota.used_up:
                self._used_up.setdefault((name, set_in), radio.now_ms)


class Witness:
    def __init__(self, world: World) -> None:
        self._world = world
        fleet = world.fleet
        self._run = Run(seed=fleet.seed)
        self._request = SentRequest(world.method, fleet.exchange.shown.url)
        self._flights: dict[int, TracedFlight] = {}
        self._used_up: dict[tuple[str, int], float] = {}  # by condition, and when it was set
        self._run.apply(PolicyChange(0, world.policy))
        self._run.apply(NetworkChange(0, world.timeline.stretches[0].conditions))
        self._run.apply(BreakerChange(0, "closed" if world.policy.breaker else "off"))
        load = Load(calls=fleet.calls, every_ms=fleet.every_ms)
        self._run.apply(Send(0, fleet.exchange.shown, load, fleet.scenario))

    def on_breaker(self, at_ms: float, state: BreakerState) -> None:
        self._run.apply(BreakerChange(at_ms, state))

    def call_started(self, at_ms: float) -> None:
        self._run.apply(events.CallStarted(at_ms, self._request))

    def call_held(self, number: int, at_ms: float) -> None:
        self._run.apply(events.CallHeld(at_ms, number))

    def attempt_started(self, number: int, radio: VirtualRadio) -> Flight:
        self._run.apply(events.AttemptStarted(radio.now_ms, number))
        flight = self._flights[number] = TracedFlight(radio.now_ms, self._used_up)
        return flight

    def attempt_ended(
        self, number: int, radio: VirtualRadio, call: Call, wait: Wait | None
    ) -> None:
        attempt = _attempt(self._flights.pop(number), radio, call)
        if wait:
            attempt = replace(
                attempt, wait_ms=wait.ms, delay_ms=wait.delay_ms, jittered_ms=wait.jittered_ms
            )
        self._run.apply(events.AttemptEnded(radio.now_ms, number, attempt))

    def call_ended(
        self, number: int, radio: VirtualRadio, call: Call, breaker: Breaker | None
    ) -> None:
        assert call.outcome
        attempts = self._run.calls[number].attempts
        by_attempt = attempts and attempts[-1].wait_ms is None
        moved = None if by_attempt or call.outcome == "cancelled" else call.moved_breaker_to
        cause = self._why_it_stopped(radio, call, breaker)
        self._run.apply(
            events.CallEnded(radio.now_ms, number, call.outcome, call.reason, cause, moved)
        )

    def run(self, end_ms: float) -> Run:
        for change in self._network_changes(end_ms):
            self._run.apply(change)
        if left := sum(step.at_ms > end_ms for step in self._world.fleet.scenario.steps):
            self._run.apply(Note(end_ms, causes.steps_unplayed(left)))
        return self._run

    def _why_it_stopped(self, radio: VirtualRadio, call: Call, breaker: Breaker | None) -> str:
        if call.outcome == "rejected" and breaker:
            return causes.rejected_by(breaker, radio.now_ms)
        if call.outcome != "cancelled":
            return ""
        if radio.stretch.conditions.signal == "lost" and not (
            self._world.cancels_in_background and radio.stretch.backgrounded
        ):
            return causes.STRANDED
        return causes.BACKGROUNDED

    def _network_changes(self, end_ms: float) -> Iterator[NetworkChange]:
        """The scenario's, and those where this device used up a `next` count."""
        timeline = self._world.timeline
        moments = [(each.start_ms, each, each.step) for each in timeline.stretches[1:]]
        moments += [(at_ms, timeline.at(at_ms), None) for at_ms in self._used_up.values()]
        for at_ms, stretch, step in sorted(moments, key=lambda moment: moment[0]):
            if at_ms > end_ms:
                return
            set_in = {"server": stretch.set_server, "lose_responses": stretch.set_lose_responses}
            over = {
                name: None
                for name, number in set_in.items()
                if self._used_up.get((name, number), end_ms + 1) <= at_ms
            }
            conditions = stretch.conditions.model_copy(update=over)
            yield NetworkChange(at_ms, conditions, stretch.switching, step)


def _attempt(flight: TracedFlight, radio: VirtualRadio, call: Call) -> Attempt:
    failure, end_ms = flight.failure, radio.now_ms
    cause = failure.cause if failure else ""
    injected = failure is not None or (flight.stood_in and flight.status is not None)
    if failure is TIMED_OUT:
        last_stretch = radio.world.timeline.at(math.nextafter(end_ms, 0))
        cause, injected = flight.timeout_cause(end_ms, last_stretch)
    shed = flight.status is not None and not flight.stood_in and not flight.reached
    return Attempt(
        flight.start_ms,
        end_ms,
        flight.status,
        failure.error if failure else None,
        flight.sent,
        cause=cause,
        injected=injected,
        reached=flight.reached,
        probe=call.is_probe,
        retry_after_ms=flight.retry_after_ms,
        moved_breaker_to=call.moved_breaker_to,
        bytes_up=radio.world.request_bytes if flight.phase in ("waiting", "download") else 0,
        bytes_down=flight.bytes_down,
        timing=flight.timing(end_ms),
        notes=("The server was past its capacity, and shed the request.",) if shed else (),
    )
