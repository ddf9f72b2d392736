"""The state of the network, and what a change of conditions does to open connections."""

import math
from typing import Any, Literal, NamedTuple

from retrylab.network.conditions import Conditions
from retrylab.policy.model import ErrorKind


class NetworkFailure(NamedTuple):
    error: ErrorKind
    cause: str


NO_SIGNAL = NetworkFailure("offline", "no signal")
IN_GAP = NetworkFailure("offline", "the device was between networks")
SWITCHED = NetworkFailure("reset", "the change of network broke the connection")
DNS_FAILS = NetworkFailure("dns", "the host's name could not be looked up")
CARRIER_RESETS = NetworkFailure("reset", "the carrier reset the connection")
CARRIER_REFUSES = NetworkFailure("connect", "the carrier blocked the connection")
RESPONSE_LOST = NetworkFailure("reset", "the server answered, but the response was lost")


class ConnectionEffect(NamedTuple):
    """What befalls idle connections, attempts that are connected, and those still connecting."""

    idle: Literal["keep", "drop", "hang"] = "keep"
    connected: NetworkFailure | Literal["hang"] | None = None
    connecting: NetworkFailure | Literal["hang"] | None = None


class Link:
    """Its driver calls `end_gap` at `gap_ends_ms`.

    Transfers are timed in link time, which stands still in a dead zone.
    """

    def __init__(self) -> None:
        self.conditions = Conditions()
        self.profile = self.conditions.profile
        self.gap_ends_ms: float | None = None
        self._dead_since_ms: float | None = None
        self._dead_for_ms = 0.0

    @property
    def offline(self) -> NetworkFailure | None:
        if self.conditions.signal == "lost":
            return NO_SIGNAL
        return None if self.gap_ends_ms is None else IN_GAP

    @property
    def refusal(self) -> NetworkFailure | None:
        """Why a new connection cannot be made."""
        if self.conditions.dns == "fail":
            return DNS_FAILS
        return CARRIER_REFUSES if self.conditions.carrier_blocks else None

    def apply(
        self, changes: dict[str, Any], at_ms: float, *, starting: bool = False
    ) -> ConnectionEffect:
        """Changes that set the `starting` state cause no handover."""
        before = self.conditions
        after = self.conditions = before.model_copy(update=changes)
        self.profile = after.profile
        self._track_dead_time(at_ms)
        switched = not starting and before.profile.kind != after.profile.kind
        if switched:
            self.gap_ends_ms = at_ms + after.handover.gap_ms if after.handover.gap_ms else None
        return _impact(before, after, switched)

    def end_gap(self) -> None:
        self.gap_ends_ms = None

    def link_ms(self, now_ms: float) -> float:
        return (now_ms if self._dead_since_ms is None else self._dead_since_ms) - self._dead_for_ms

    def reaches_at_ms(self, link_ms: float) -> float:
        """When link time gets to `link_ms`, if conditions stay as they are."""
        return link_ms + self._dead_for_ms if self._dead_since_ms is None else math.inf

    def _track_dead_time(self, at_ms: float) -> None:
        dead = self.conditions.signal == "dead"
        if dead and self._dead_since_ms is None:
            self._dead_since_ms = at_ms
        elif not dead and self._dead_since_ms is not None:
            self._dead_for_ms += at_ms - self._dead_since_ms
            self._dead_since_ms = None


def _impact(before: Conditions, after: Conditions, switched: bool) -> ConnectionEffect:
    if after.signal == "lost":
        return ConnectionEffect("drop", NO_SIGNAL, NO_SIGNAL)
    dns_broke = after.dns == "fail" and before.dns == "ok"
    if switched and after.handover.silent:
        return ConnectionEffect("drop" if dns_broke else "hang", "hang", "hang")
    if switched:
        return ConnectionEffect("drop", SWITCHED, SWITCHED)
    if after.carrier_blocks and not before.carrier_blocks:
        return ConnectionEffect("drop", CARRIER_RESETS, CARRIER_REFUSES)
    return ConnectionEffect("drop" if dns_broke else "keep")
