"""What round trips and bytes cost on a link, in link time."""

import math

from retrylab.network.draws import HANDSHAKE_LOSS, ROUND_TRIP, draw
from retrylab.network.profiles import Profile

CONNECT, TLS, EXCHANGE = range(3)
PACKET_BYTES = 1460
MIN_STALL_MS = 200
_MAX_REPEATS = 32  # by then a stall outlasts any timeout


def round_trip_ms(profile: Profile, key: int, attempt: int, leg: int) -> float:
    if not profile.jitter_ms:
        return profile.rtt_ms
    spread = 2 * draw(key, ROUND_TRIP, attempt, leg) - 1
    return max(0.0, profile.rtt_ms + spread * profile.jitter_ms)


def handshake_ms(profile: Profile, key: int, attempt: int, leg: int) -> float:
    stall = _stall_ms(profile, key, HANDSHAKE_LOSS, attempt, leg) if profile.loss_percent else 0
    return round_trip_ms(profile, key, attempt, leg) + stall


def stalls_ms(
    profile: Profile, key: int, purpose: int, attempt: int, offset: int, size: int
) -> float:
    """Retransmission stalls for the packets that begin within these bytes of a message."""
    if not profile.loss_percent:
        return 0
    packets = range(math.ceil(offset / PACKET_BYTES), math.ceil((offset + size) / PACKET_BYTES))
    return sum(_stall_ms(profile, key, purpose, attempt, packet) for packet in packets)


def _stall_ms(profile: Profile, key: int, purpose: int, attempt: int, packet: int) -> float:
    losses = 0
    while (
        losses < _MAX_REPEATS
        and draw(key, purpose, attempt, packet * _MAX_REPEATS + losses) * 100 < profile.loss_percent
    ):
        losses += 1
    return (MIN_STALL_MS + profile.rtt_ms) * ((1 << losses) - 1)


class Pipe:
    """One direction of a link. All connections queue for it."""

    __slots__ = ("free_at_ms",)

    def __init__(self) -> None:
        self.free_at_ms = 0.0

    def carry(self, ready_ms: float, size: int, kbps: float | None) -> float:
        """When bytes that are ready at `ready_ms` have crossed."""
        if kbps is None:
            return ready_ms
        start_ms = ready_ms if ready_ms > self.free_at_ms else self.free_at_ms
        self.free_at_ms = start_ms + size * 8 / kbps
        return self.free_at_ms

    def flush(self) -> None:
        """The connections that were queued are gone."""
        self.free_at_ms = 0.0
