"""One attempt on the virtual network, leg by leg, as a live one goes."""

import math
from collections.abc import Iterator

from retrylab.analysis.energy import RadioMeter
from retrylab.fleet.simulator.link import VirtualLink
from retrylab.fleet.simulator.messages import SERVED, SERVED_BODY_BYTES, SimulatedAnswer
from retrylab.fleet.simulator.model import SLICE_MS
from retrylab.network.draws import DOWN_LOSS, UP_LOSS
from retrylab.network.failures import NetworkFailure
from retrylab.network.faults.action import PASS_ON, FaultAction
from retrylab.network.faults.rule import FaultRule
from retrylab.network.timing import (
    CONNECT,
    EXCHANGE,
    TLS,
    Pipe,
    handshake_ms,
    round_trip_ms,
    stalls_ms,
)
from retrylab.record.model.causes import Phase

Legs = Iterator[float]
"""What each leg costs in link time. A step may change the link at any yield."""
TIMED_OUT = NetworkFailure("timeout", "timed out")


class VirtualAttempt:
    """Once it has ended, even early, its attributes say how far it got."""

    __slots__ = (
        "action",
        "answer",
        "at_server",
        "delay_ms",
        "failure",
        "limit_ms",
        "phase",
        "radio",
        "reached",
        "sent",
        "turn",
    )

    def __init__(self) -> None:
        self.failure: NetworkFailure | None = None
        self.answer: SimulatedAnswer | None = None  # once it has arrived whole
        self.sent = False
        self.at_server = self.reached = False
        self.action = PASS_ON
        self.delay_ms = 0.0
        self.limit_ms = math.inf  # when it times out or is cancelled
        self.radio: RadioMeter | None = None
        self.turn = 0
        self.phase: Phase = "dns"

    def legs(self, link: VirtualLink, key: int, number: int) -> Legs:
        """They stop `at_server` if it is shared, as it must hear from all devices in time order."""
        if self.at_server:
            self.at_server = False
            return self._response_legs(link, key, number)
        return self._request_legs(link, key, number)

    def _request_legs(self, link: VirtualLink, key: int, number: int) -> Legs:
        context = link.context
        if link.idle:
            self.sent, self.phase = True, "send"
            if link.idle.pop() < link.period.hung_idle:
                yield math.inf
        else:
            if link.period.dead:
                yield 0
            if refusal := link.period.refusal:
                self.failure = refusal
                return
            self.phase = "connect"
            yield handshake_ms(link.period.profile, key, number, CONNECT)
            if context.tls:
                self.phase = "tls"
                yield handshake_ms(link.period.profile, key, number, TLS)
            self.sent, self.phase = True, "send"
        yield round_trip_ms(link.period.profile, key, number, EXCHANGE) / 2

        rules = link.period.rules["arrival"]
        action = self.action = self._choose(link, rules, key, number) if rules else PASS_ON
        size, profile = context.request_bytes, link.period.profile
        yield _carry_ms(link, link.up, profile.up_kbps, size) + (
            profile.loss_percent and stalls_ms(profile, key, UP_LOSS, number, 0, size)
        )

        self.phase = "waiting"
        link.traffic_bytes += size
        context.tally.requests[int(link.now_ms // SLICE_MS)] += 1
        if context.server and action.reaches_server:
            self.at_server = True
        else:
            yield from self._response_legs(link, key, number)

    def _response_legs(self, link: VirtualLink, key: int, number: int) -> Legs:
        context, rules, action = link.context, link.period.rules, self.action
        answer, queued_ms = SERVED, link.queued_ms if action.reaches_server else 0
        if queued_ms is None:
            answer = context.shed_answer
        elif action.reaches_server:
            self.reached = True
            if rules["delivery"]:
                action = self.action = self._choose(link, rules["delivery"], key, number)
        self.delay_ms = action.delay_ms
        if rules["answer"]:
            self.delay_ms += self._choose(link, rules["answer"], key, number).delay_ms
        if queued_ms:  # the queue moves on while the device is in a dead zone
            link_ms = context.schedule.link_ms
            yield link_ms(link.now_ms + queued_ms) - link_ms(link.now_ms)
        if action.breaks == "silent":
            yield math.inf
        if self.delay_ms:
            yield self.delay_ms
        yield round_trip_ms(link.period.profile, key, number, EXCHANGE) / 2
        yield from self._download_legs(link, key, number, answer)

    def _download_legs(
        self, link: VirtualLink, key: int, number: int, answer: SimulatedAnswer
    ) -> Legs:
        self.phase, action, period = "download", self.action, link.period
        if period.rules["body"] and action is PASS_ON and self.reached and link.context.gets_body:
            action = self.action = self._choose(link, period.rules["body"], key, number)
        if action.answer:
            answer = link.context.read(action.answer)
        size, profile = 0 if action.breaks else answer.size, period.profile
        if action.keep_percent is not None:
            size = SERVED.size - SERVED_BODY_BYTES + action.kept_bytes(SERVED_BODY_BYTES)
        yield _carry_ms(link, link.down, profile.down_kbps, size) + (
            profile.loss_percent and stalls_ms(profile, key, DOWN_LOSS, number, 0, size)
        )
        link.traffic_bytes += size
        if action.breaks == "silent":
            yield math.inf
        elif action.breaks:
            self.failure = action.failure
        else:
            self.answer = answer
            link.idle.append(link.period.number)

    def _choose(
        self, link: VirtualLink, rules: tuple[FaultRule, ...], key: int, number: int
    ) -> FaultAction:
        rule = link.choose(rules, key, number)
        return rule.actions[0] if rule else PASS_ON


def _carry_ms(link: VirtualLink, pipe: Pipe, kbps: float | None, size: int) -> float:
    period = link.period
    ready_ms, free_at_ms = link.now_ms - period.lag_ms, pipe.free_at_ms
    done_ms = pipe.carry(ready_ms, size, kbps)
    if kbps and done_ms > period.end_ms - period.lag_ms:  # the rate may change meanwhile
        done_ms = pipe.free_at_ms = link.context.schedule.carried_at_ms(
            period, max(ready_ms, free_at_ms), size, up=pipe is link.up
        )
    return done_ms - ready_ms
