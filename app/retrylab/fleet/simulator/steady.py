"""A shortcut for the commonest attempt: one that no draw, step or other call can affect.

It adds up the same legs as `VirtualAttempt`, in the same order, so the times agree to the last
bit. The sample device never takes it, and a test holds the two ways to the same counts.
"""

from typing import TYPE_CHECKING, Self

from retrylab.fleet.simulator.messages import SERVED
from retrylab.fleet.simulator.model import SLICE_MS, Fleet
from retrylab.fleet.simulator.schedule import LinkPeriod
from retrylab.network.timing import Pipe

if TYPE_CHECKING:
    from retrylab.fleet.simulator.link import VirtualLink

_ROUNDING_MS = 0.001


class SteadyExchange:
    """It copies what it needs of the profile, because a model's fields are slow to read."""

    def __init__(self, period: LinkPeriod, tls: bool, bytes_up: int) -> None:
        profile = period.profile
        self.status, bytes_down, self.asked_ms, _, _ = period.injected_answer or SERVED
        self.reaches = period.injected_answer is None  # the endpoint carries it out
        self._kind = profile.kind
        self._handshakes_ms = (float(profile.rtt_ms),) * (2 if tls else 1)
        self._half_trip_ms = profile.rtt_ms / 2
        self._up_ms = Pipe().carry(0.0, bytes_up, profile.up_kbps)
        self._down_ms = Pipe().carry(0.0, bytes_down, profile.down_kbps)
        self._bytes = bytes_up + bytes_down
        trips_ms = sum(self._handshakes_ms) + profile.rtt_ms
        self._longest_ms = trips_ms + self._up_ms + self._down_ms + _ROUNDING_MS

    @classmethod
    def during(cls, period: LinkPeriod, fleet: Fleet, bytes_up: int) -> Self | None:
        """None if attempts in this period need to be followed leg by leg."""
        conditions, profile, server = period.conditions, period.profile, period.conditions.server
        unsteady = (
            period.offline
            or period.refusal
            or period.dead
            or period.hung_idle
            or (period.injected_answer and period.injected_answer.failed_body)
            or profile.jitter_ms
            or profile.loss_percent
            or conditions.server_delay_ms
            or conditions.lose_responses is not None
            or (server is None and fleet.capacity_rps is not None)
            or (server is not None and (server.next, server.percent) != (None, None))
        )
        return None if unsteady else cls(period, fleet.exchange.tls, bytes_up)

    def run(self, link: "VirtualLink", limit_ms: float) -> bool:
        """Makes the attempt and returns True, unless something could interrupt it."""
        now_ms, period, up, down = link.now_ms, link.period, link.up, link.down
        latest_ms, lag_ms = now_ms + self._longest_ms, period.lag_ms
        if (
            latest_ms >= limit_ms
            or latest_ms >= period.end_ms
            or latest_ms >= link.undisturbed_until_ms
            or up.free_at_ms > now_ms - lag_ms
            or down.free_at_ms > now_ms - lag_ms
        ):
            return False
        radio = link.meter.start(now_ms, self._kind)
        if link.idle:
            link.idle[-1] = period.number
        else:
            link.idle.append(period.number)
            for handshake_ms in self._handshakes_ms:
                now_ms += handshake_ms
        now_ms += self._half_trip_ms
        ready_ms = now_ms - lag_ms
        up.free_at_ms = done_ms = ready_ms + self._up_ms
        now_ms += done_ms - ready_ms
        link.context.tally.requests[int(now_ms // SLICE_MS)] += 1
        now_ms += self._half_trip_ms
        ready_ms = now_ms - lag_ms
        down.free_at_ms = done_ms = ready_ms + self._down_ms
        link.now_ms = now_ms = now_ms + (done_ms - ready_ms)
        link.traffic_bytes += self._bytes
        radio.stop(now_ms)
        return True
