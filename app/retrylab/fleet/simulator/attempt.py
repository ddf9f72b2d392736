"""One attempt on the virtual network, leg by leg, as a live one goes."""

import math
from collections.abc import Iterator

from retrylab.fleet.simulator.link import VirtualRadio
from retrylab.fleet.simulator.messages import SERVED, SHED, Answer
from retrylab.fleet.simulator.model import SLICE_MS
from retrylab.network.draws import DOWN_LOSS, UP_LOSS
from retrylab.network.link import RESPONSE_LOST, Failure
from retrylab.network.timing import (
    CONNECT,
    EXCHANGE,
    TLS,
    Pipe,
    handshake_ms,
    round_trip_ms,
    stalls_ms,
)
from retrylab.record.analysis.energy import Radio
from retrylab.record.model.causes import Phase

Legs = Iterator[float]
"""What each leg costs in link time. A step may change the link at any yield."""
TIMED_OUT = Failure("timeout", "timed out")


class Flight:
    """Once it has ended, even early, its attributes say how far it got."""

    __slots__ = (
        "antenna",
        "at_server",
        "failure",
        "limit_ms",
        "phase",
        "reached",
        "retry_after_ms",
        "sent",
        "status",
        "stood_in",
        "turn",
    )

    def __init__(self) -> None:
        self.failure: Failure | None = None
        self.status: int | None = None
        self.retry_after_ms: float | None = None
        self.sent = False
        self.at_server = self.stood_in = self.reached = False
        self.limit_ms = math.inf  # when it times out or is cancelled
        self.antenna: Radio | None = None
        self.turn = 0
        self.phase: Phase = "dns"

    def legs(self, radio: VirtualRadio, key: int, number: int) -> Legs:
        """They stop `at_server` if it is shared, as it must hear from all devices in time order."""
        if self.at_server:
            self.at_server = False
            return self._homeward(radio, key, number, None)
        return self._outward(radio, key, number)

    def _outward(self, radio: VirtualRadio, key: int, number: int) -> Legs:
        world = radio.world
        if radio.idle:
            self.sent, self.phase = True, "send"
            if radio.idle.pop() < radio.stretch.hung_idle:
                yield math.inf
        else:
            if radio.stretch.dead:
                yield 0
            if refusal := radio.stretch.refusal:
                self.failure = refusal
                return
            self.phase = "connect"
            yield handshake_ms(radio.stretch.profile, key, number, CONNECT)
            if world.tls:
                self.phase = "tls"
                yield handshake_ms(radio.stretch.profile, key, number, TLS)
            self.sent, self.phase = True, "send"
        yield round_trip_ms(radio.stretch.profile, key, number, EXCHANGE) / 2

        answer, size = radio.stretch.stand_in, world.request_bytes
        if answer and not radio.stands_in(key, number):
            answer = None
        profile = radio.stretch.profile
        yield _carry_ms(radio, radio.up, profile.up_kbps, size) + (
            profile.loss_percent and stalls_ms(profile, key, UP_LOSS, number, 0, size)
        )

        self.phase = "waiting"
        radio.traffic_bytes += size
        world.tally.requests[int(radio.now_ms // SLICE_MS)] += 1
        if answer is None and world.server:
            self.at_server = True
        else:
            yield from self._homeward(radio, key, number, answer)

    def _homeward(self, radio: VirtualRadio, key: int, number: int, answer: Answer | None) -> Legs:
        """`answer` is the stand-in's, if it gave one."""
        world, lost = radio.world, False
        self.stood_in = answer is not None
        if answer is None:
            queued_ms = world.server.admit(radio.now_ms) if world.server else 0.0
            self.reached = queued_ms is not None
            answer = SERVED if self.reached else SHED
            if self.reached and radio.stretch.conditions.lose_responses is not None:
                lost = radio.loses_response(key, number)
            if queued_ms:  # the queue moves on while the device is in a dead zone
                link_ms = world.timeline.link_ms
                yield link_ms(radio.now_ms + queued_ms) - link_ms(radio.now_ms)
        if delay_ms := radio.stretch.conditions.server_delay_ms:
            yield delay_ms
        yield round_trip_ms(radio.stretch.profile, key, number, EXCHANGE) / 2

        self.phase = "download"
        status, size, retry_after_ms = answer
        profile = radio.stretch.profile
        yield _carry_ms(radio, radio.down, profile.down_kbps, size) + (
            profile.loss_percent and stalls_ms(profile, key, DOWN_LOSS, number, 0, size)
        )
        radio.traffic_bytes += size
        if lost:
            self.failure = RESPONSE_LOST
        else:
            self.status, self.retry_after_ms = status, retry_after_ms
            radio.idle.append(radio.stretch.number)


def _carry_ms(radio: VirtualRadio, pipe: Pipe, kbps: float | None, size: int) -> float:
    ready_ms = radio.now_ms - radio.stretch.lag_ms
    return pipe.carry(ready_ms, size, kbps) - ready_ms
