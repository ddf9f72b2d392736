"""The state of the network, and what a change of conditions does to open connections."""

import math
from typing import Any

from retrylab.network.conditions import CONDITIONS, REQUEST_FAULTS, WORST_FIRST, Conditions
from retrylab.network.conditions.definition import ConnectionEffect, LinkChange
from retrylab.network.failures import NetworkFailure
from retrylab.network.faults.rule import DRAWS, FaultRule, Stage

IN_GAP = NetworkFailure("offline", "the device was between networks")


class Link:
    """Its driver calls `end_gap` at `gap_ends_ms`.

    Transfers are timed in link time, which stands still in a dead zone.
    """

    def __init__(self) -> None:
        self._take(Conditions())
        self.rules: dict[Stage, tuple[FaultRule, ...]] = dict.fromkeys(DRAWS, ())
        self.rules_by_key: dict[str, tuple[FaultRule, ...]] = dict.fromkeys(REQUEST_FAULTS, ())
        self.has_rules = self.aims_at_operations = False
        self.gap_ends_ms: float | None = None
        self._dead_since_ms: float | None = None
        self._dead_for_ms = 0.0

    @property
    def offline(self) -> NetworkFailure | None:
        return self._offline or (None if self.gap_ends_ms is None else IN_GAP)

    def apply(
        self, changes: dict[str, Any], at_ms: float, *, starting: bool = False
    ) -> ConnectionEffect:
        """Changes that set the `starting` state cause no handover."""
        before = self.conditions
        after = before.model_copy(update=changes)
        over = {key: None for key in changes if CONDITIONS[key].momentary}
        self._take(after.model_copy(update=over) if over else after)
        self._renew_rules(changes)
        self._track_dead_time(at_ms)
        switched = not starting and before.profile.kind != after.profile.kind
        if switched:
            self.gap_ends_ms = at_ms + after.handover.gap_ms if after.handover.gap_ms else None
        return _effect_of(LinkChange(before, after, switched))

    def end_gap(self) -> None:
        self.gap_ends_ms = None

    def link_ms(self, now_ms: float) -> float:
        return (now_ms if self._dead_since_ms is None else self._dead_since_ms) - self._dead_for_ms

    def reaches_at_ms(self, link_ms: float) -> float:
        """When link time gets to `link_ms`, if conditions stay as they are."""
        return link_ms + self._dead_for_ms if self._dead_since_ms is None else math.inf

    def _take(self, conditions: Conditions) -> None:
        self.conditions = conditions
        self.profile = conditions.profile
        self._offline = next(filter(None, (each.offline(conditions) for each in WORST_FIRST)), None)
        # Why a new connection cannot be made.
        self.refusal = next(filter(None, (each.refusal(conditions) for each in WORST_FIRST)), None)
        self.stalled = any(each.stalls(conditions) for each in WORST_FIRST)

    def _renew_rules(self, changes: dict[str, Any]) -> None:
        if named := changes.keys() & REQUEST_FAULTS.keys():
            renewed = {key: REQUEST_FAULTS[key].rules(changes[key]) for key in named}
            self.rules_by_key = self.rules_by_key | renewed
            rules = [rule for each in self.rules_by_key.values() for rule in each]
            self.rules = {at: tuple(rule for rule in rules if rule.stage == at) for at in DRAWS}
            self.has_rules = bool(rules)
            self.aims_at_operations = any(rule.names_operation for rule in rules)

    def _track_dead_time(self, at_ms: float) -> None:
        if self.stalled and self._dead_since_ms is None:
            self._dead_since_ms = at_ms
        elif not self.stalled and self._dead_since_ms is not None:
            self._dead_for_ms += at_ms - self._dead_since_ms
            self._dead_since_ms = None


def silences_streams(before: Conditions, changes: dict[str, Any]) -> bool:
    after = before.model_copy(update=changes)
    effect = _effect_of(LinkChange(before, after, before.profile.kind != after.profile.kind))
    return effect.fate_of(connected=True, streaming=True) == "hang"


def _effect_of(change: LinkChange) -> ConnectionEffect:
    """The worst effect on running attempts counts. Another may still drop the idle connections."""
    effects = [effect for each in WORST_FIRST if (effect := each.effect_of(change))]
    worst = next((effect for effect in effects if effect.connected), ConnectionEffect())
    worst = worst._replace(streams=next((each.streams for each in effects if each.streams), None))
    return worst._replace(idle="drop") if ConnectionEffect("drop") in effects else worst
