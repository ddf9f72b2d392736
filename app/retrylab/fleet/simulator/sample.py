"""The first device's story, told in the same events as a live run."""

import math
from collections.abc import Iterator
from dataclasses import replace

from retrylab.fleet.simulator.attempt import TIMED_OUT, Legs, VirtualAttempt
from retrylab.fleet.simulator.context import SimulationContext
from retrylab.fleet.simulator.link import VirtualLink
from retrylab.fleet.simulator.schedule import LinkPeriod
from retrylab.network.conditions import REQUEST_FAULTS
from retrylab.network.faults.action import PASS_ON, FaultAction
from retrylab.network.faults.rule import FaultRule
from retrylab.network.scenario import Load
from retrylab.policy.breaker import Breaker, BreakerState
from retrylab.policy.call import Call, Wait
from retrylab.record.model import causes, events
from retrylab.record.model.entries import (
    Attempt,
    BreakerChange,
    FaultMark,
    NetworkChange,
    Note,
    PolicyChange,
    Send,
    SentRequest,
    Timing,
)
from retrylab.record.model.run import Run


class TracedAttempt(VirtualAttempt):
    """Also keeps what only a timeline needs."""

    def __init__(self, start_ms: float, used_up: dict[FaultRule, float]) -> None:
        super().__init__()
        self.start_ms = start_ms
        self.hung_on_reuse = False
        self.bytes_down = 0
        self.faults: list[FaultMark] = []
        self._start_period = 0
        self._phases_began_ms: dict[str, float] = {}
        self._used_up = used_up

    def legs(self, link: VirtualLink, key: int, number: int) -> Legs:
        if not self.at_server:
            self._start_period = link.period.number
            self.hung_on_reuse = bool(link.idle) and link.idle[-1] < link.period.hung_idle
        traffic_bytes = link.traffic_bytes
        for cost_ms in super().legs(link, key, number):
            self._phases_began_ms.setdefault(self.phase, link.now_ms)
            yield cost_ms
            traffic_bytes = link.traffic_bytes
        if self.phase == "download":
            self.bytes_down = link.traffic_bytes - traffic_bytes

    def timing(self, end_ms: float) -> Timing:
        began = self._phases_began_ms
        ends = [*began.values(), end_ms][1:]
        spans = zip(began.items(), ends, strict=True)
        return Timing(**{f"{phase}_ms": end - start for (phase, start), end in spans})

    def timeout_cause(self, end_ms: float, period: LinkPeriod) -> tuple[str, bool]:
        hung = self.hung_on_reuse or period.hung_idle > self._start_period
        hindrances = causes.Hindrances(hung, period.dead, self.delay_ms, self.action)
        return causes.timed_out(end_ms - self.start_ms, self.phase, hindrances)

    def _choose(
        self, link: VirtualLink, rules: tuple[FaultRule, ...], key: int, number: int
    ) -> FaultAction:
        if (rule := link.choose(rules, key, number)) is None:
            return PASS_ON
        self.faults.append(FaultMark(link.now_ms, rule.condition, rule.index))
        siblings = link.period.rules_by_key[rule.condition]
        if link.counter and link.counter.used_up(siblings):
            self._used_up[siblings[0]] = link.now_ms
        return rule.actions[0]


class SampleRecorder:
    def __init__(self, context: SimulationContext) -> None:
        self._context = context
        fleet = context.fleet
        self._run = Run(seed=fleet.seed)
        self._request = SentRequest(context.method, fleet.exchange.shown.url)
        self._attempts: dict[int, TracedAttempt] = {}
        self._used_up: dict[FaultRule, float] = {}  # when a condition was, by its first rule
        self._run.apply(PolicyChange(0, context.policy))
        self._run.apply(NetworkChange(0, context.schedule.periods[0].conditions))
        self._run.apply(BreakerChange(0, "closed" if context.policy.breaker else "off"))
        load = Load(calls=fleet.calls, every_ms=fleet.every_ms)
        self._run.apply(Send(0, fleet.exchange.shown, load, fleet.scenario))

    def on_breaker(self, at_ms: float, state: BreakerState) -> None:
        self._run.apply(BreakerChange(at_ms, state))

    def call_started(self, at_ms: float) -> None:
        self._run.apply(events.CallStarted(at_ms, self._request))

    def call_held(self, number: int, at_ms: float) -> None:
        self._run.apply(events.CallHeld(at_ms, number))

    def attempt_started(self, number: int, link: VirtualLink) -> VirtualAttempt:
        self._run.apply(events.AttemptStarted(link.now_ms, number))
        attempt = self._attempts[number] = TracedAttempt(link.now_ms, self._used_up)
        return attempt

    def attempt_ended(self, number: int, link: VirtualLink, call: Call, wait: Wait | None) -> None:
        attempt = _attempt(self._attempts.pop(number), link, call)
        if wait:
            attempt = replace(
                attempt, wait_ms=wait.ms, delay_ms=wait.delay_ms, jittered_ms=wait.jittered_ms
            )
        self._run.apply(events.AttemptFinished(link.now_ms, number, attempt))

    def call_ended(
        self, number: int, link: VirtualLink, call: Call, breaker: Breaker | None
    ) -> None:
        assert call.outcome
        attempts = self._run.calls[number].attempts
        by_attempt = attempts and attempts[-1].wait_ms is None
        moved = None if by_attempt or call.outcome == "cancelled" else call.moved_breaker_to
        cause = self._why_it_stopped(link, call, breaker)
        self._run.apply(
            events.CallFinished(link.now_ms, number, call.outcome, call.reason, cause, moved)
        )

    def run(self, end_ms: float) -> Run:
        for change in self._network_changes(end_ms):
            self._run.apply(change)
        if left := sum(step.at_ms > end_ms for step in self._context.fleet.scenario.steps):
            self._run.apply(Note(end_ms, causes.steps_unplayed(left)))
        return self._run

    def _why_it_stopped(self, link: VirtualLink, call: Call, breaker: Breaker | None) -> str:
        if call.outcome == "rejected" and breaker:
            return causes.rejected_by(breaker, link.now_ms)
        if call.outcome != "cancelled":
            return ""
        if link.period.conditions.signal == "lost" and not (
            self._context.cancels_in_background and link.period.backgrounded
        ):
            return causes.STRANDED
        return causes.BACKGROUNDED

    def _network_changes(self, end_ms: float) -> Iterator[NetworkChange]:
        """The scenario's, and those where this device used up a `next` count."""
        schedule = self._context.schedule
        moments = [(each.start_ms, each, each.step) for each in schedule.periods[1:]]
        moments += [(at_ms, schedule.at(at_ms), None) for at_ms in self._used_up.values()]
        for at_ms, period, step in sorted(moments, key=lambda moment: moment[0]):
            if at_ms > end_ms:
                return
            over = {
                key: REQUEST_FAULTS[key].value_of(())
                for key, rules in period.rules_by_key.items()
                if rules and self._used_up.get(rules[0], math.inf) <= at_ms
            }
            conditions = period.conditions.model_copy(update=over)
            yield NetworkChange(at_ms, conditions, period.switching, step)


def _attempt(attempt: TracedAttempt, link: VirtualLink, call: Call) -> Attempt:
    failure, answer, end_ms = attempt.failure, attempt.answer, link.now_ms
    cause = failure.cause if failure else ""
    injected = failure is not None or bool(attempt.action.answer and answer)
    if failure is TIMED_OUT:
        last_period = link.context.schedule.at(math.nextafter(end_ms, 0))
        cause, injected = attempt.timeout_cause(end_ms, last_period)
    shed = answer is not None and attempt.action.reaches_server and not attempt.reached
    return Attempt(
        attempt.start_ms,
        end_ms,
        answer.status if answer else None,
        failure.error if failure else None,
        attempt.sent,
        cause=cause,
        injected=injected,
        reached=attempt.reached,
        probe=call.is_probe,
        retry_after_ms=answer.retry_after_ms if answer else None,
        wait_header=answer.wait_header if answer else "",
        failed_body=answer.failed_body if answer else "",
        moved_breaker_to=call.moved_breaker_to,
        bytes_up=link.context.request_bytes if attempt.phase in ("waiting", "download") else 0,
        bytes_down=attempt.bytes_down,
        timing=attempt.timing(end_ms),
        faults=tuple(attempt.faults),
        notes=("The server was past its capacity, and shed the request.",) if shed else (),
    )
