"""One attempt on the virtual network, leg by leg, as a live one goes."""

import math
from collections.abc import Iterator

from retrylab.analysis.energy import RadioMeter
from retrylab.fleet.simulator.link import VirtualLink
from retrylab.fleet.simulator.messages import SERVED, SimulatedAnswer
from retrylab.fleet.simulator.model import SLICE_MS
from retrylab.fleet.simulator.steady import SteadyExchange
from retrylab.network.conditions.kinds.lose_responses import RESPONSE_LOST
from retrylab.network.draws import DOWN_LOSS, UP_LOSS
from retrylab.network.failures import NetworkFailure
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
        "answer",
        "at_server",
        "failure",
        "injected",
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
        self.at_server = self.injected = self.reached = False
        self.limit_ms = math.inf  # when it times out or is cancelled
        self.radio: RadioMeter | None = None
        self.turn = 0
        self.phase: Phase = "dns"

    def legs(self, link: VirtualLink, key: int, number: int) -> Legs:
        """They stop `at_server` if it is shared, as it must hear from all devices in time order."""
        if self.at_server:
            self.at_server = False
            return self._response_legs(link, key, number, None)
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

        answer, size = link.period.injected_answer, context.request_bytes
        if answer and not link.injects_answer(key, number):
            answer = None
        profile = link.period.profile
        yield _carry_ms(link, link.up, profile.up_kbps, size) + (
            profile.loss_percent and stalls_ms(profile, key, UP_LOSS, number, 0, size)
        )

        self.phase = "waiting"
        link.traffic_bytes += size
        context.tally.requests[int(link.now_ms // SLICE_MS)] += 1
        if answer is None and context.server:
            self.at_server = True
        else:
            yield from self._response_legs(link, key, number, answer)

    def _response_legs(
        self, link: VirtualLink, key: int, number: int, answer: SimulatedAnswer | None
    ) -> Legs:
        """`answer` is the stand-in's, if it gave one."""
        context, lost = link.context, False
        self.injected = answer is not None
        if answer is None:
            queued_ms = link.queued_ms
            self.reached = queued_ms is not None
            answer = SERVED if self.reached else context.shed_answer
            if self.reached and link.period.conditions.lose_responses is not None:
                lost = link.loses_response(key, number)
            if queued_ms:  # the queue moves on while the device is in a dead zone
                link_ms = context.schedule.link_ms
                yield link_ms(link.now_ms + queued_ms) - link_ms(link.now_ms)
        if delay_ms := link.period.conditions.server_delay_ms:
            yield delay_ms
        yield round_trip_ms(link.period.profile, key, number, EXCHANGE) / 2

        self.phase = "download"
        size, profile = answer.size, link.period.profile
        yield _carry_ms(link, link.down, profile.down_kbps, size) + (
            profile.loss_percent and stalls_ms(profile, key, DOWN_LOSS, number, 0, size)
        )
        link.traffic_bytes += size
        if lost:
            self.failure = RESPONSE_LOST
        else:
            self.answer = answer
            link.idle.append(link.period.number)


def run_steadily(steady: SteadyExchange, link: VirtualLink, limit_ms: float) -> bool:
    """Makes the attempt and returns True, unless something could interrupt it.

    This shortcut adds up the same legs as `VirtualAttempt`, in the same order, so the times agree
    to the last bit. A test holds the two ways to the same counts.
    """
    now_ms, period, up, down = link.now_ms, link.period, link.up, link.down
    latest_ms, lag_ms = now_ms + steady.longest_ms, period.lag_ms
    if (
        latest_ms >= limit_ms
        or latest_ms >= period.end_ms
        or latest_ms >= link.undisturbed_until_ms
        or up.free_at_ms > now_ms - lag_ms
        or down.free_at_ms > now_ms - lag_ms
    ):
        return False
    if link.idle:
        link.idle[-1] = period.number
    else:
        link.idle.append(period.number)
        for trip_ms in steady.handshakes_ms:
            now_ms += trip_ms
    now_ms += steady.half_trip_ms
    ready_ms = now_ms - lag_ms
    up.free_at_ms = done_ms = ready_ms + steady.up_ms
    now_ms += done_ms - ready_ms
    link.context.tally.requests[int(now_ms) // SLICE_MS] += 1
    now_ms += steady.half_trip_ms
    ready_ms = now_ms - lag_ms
    down.free_at_ms = done_ms = ready_ms + steady.down_ms
    now_ms += done_ms - ready_ms
    link.meter.radio(steady.kind).spend(link.now_ms, now_ms)
    link.now_ms = now_ms
    link.traffic_bytes += steady.bytes
    return True


def _carry_ms(link: VirtualLink, pipe: Pipe, kbps: float | None, size: int) -> float:
    ready_ms = link.now_ms - link.period.lag_ms
    return pipe.carry(ready_ms, size, kbps) - ready_ms
