"""What the commonest attempt costs: one that no draw, step or other call can affect."""

from typing import Self

from retrylab.fleet.simulator.messages import SERVED
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.schedule import LinkPeriod
from retrylab.network.timing import Pipe

_ROUNDING_MS = 0.001


class SteadyExchange:
    """It copies what it needs of the profile, because a model's fields are slow to read."""

    def __init__(self, period: LinkPeriod, tls: bool, bytes_up: int) -> None:
        profile = period.profile
        self.status, bytes_down, self.asked_ms, _, _ = period.injected_answer or SERVED
        self.reaches = period.injected_answer is None  # the endpoint carries it out
        self.kind = profile.kind
        self.handshakes_ms = (float(profile.rtt_ms),) * (2 if tls else 1)
        self.half_trip_ms = profile.rtt_ms / 2
        self.up_ms = Pipe().carry(0.0, bytes_up, profile.up_kbps)
        self.down_ms = Pipe().carry(0.0, bytes_down, profile.down_kbps)
        self.bytes = bytes_up + bytes_down
        trips_ms = sum(self.handshakes_ms) + profile.rtt_ms
        self.longest_ms = trips_ms + self.up_ms + self.down_ms + _ROUNDING_MS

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
