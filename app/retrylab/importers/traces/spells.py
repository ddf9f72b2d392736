"""Spells of one rate and round trip, and the scenario that plays them one after another."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import median
from typing import Any, NamedTuple

from retrylab.formats.document import validate
from retrylab.formats.errors import InputError
from retrylab.formats.model import DAY_MS
from retrylab.network.scenario import MAX_STEPS, Scenario

_SHORTEST_STALL_MS = 2000


class Spell(NamedTuple):
    """A figure that the trace does not give is None."""

    start_ms: float
    end_ms: float
    down_kbps: float | None = None
    up_kbps: float | None = None
    rtt_ms: float | None = None
    dead: bool = False


def scenario_of(spells: Sequence[Spell], name: str, description: str) -> Scenario:
    spells = _with_stalls([each for each in spells if each.end_ms > each.start_ms])
    if not any(not each.dead for each in spells):
        raise InputError("has no moment at which the network worked")
    if spells[-1].end_ms - spells[0].start_ms > DAY_MS:
        raise InputError("lasts over 24 hours, which is more than a scenario holds")
    stretches = [list(group) for _, group in groupby(spells, lambda each: each.dead)]
    if len(stretches) >= MAX_STEPS:
        raise InputError(f"has more outages than a scenario holds: the limit is {MAX_STEPS // 2:,}")
    together = 1
    while len(steps := list(_steps(stretches, together))) > MAX_STEPS:
        together = max(together + 1, together * len(steps) // MAX_STEPS, int(together * 1.2))
    return validate(Scenario, {"name": name, "description": description, "steps": steps})


def _with_stalls(spells: list[Spell]) -> list[Spell]:
    """Replies that all come at once after a silence were held up by an outage, not a slow link."""
    if not spells or any(each.down_kbps or each.up_kbps for each in spells):
        return spells
    longest_ms = max(_SHORTEST_STALL_MS, 3 * median(e.end_ms - e.start_ms for e in spells))
    replies_ms = sorted(e.start_ms + e.rtt_ms for e in spells if e.rtt_ms and not e.dead)

    def is_stalled(spell: Spell) -> bool:
        place = bisect_right(replies_ms, spell.start_ms)
        if not 0 < place < len(replies_ms):
            return False
        before_ms, after_ms = replies_ms[place - 1 : place + 1]
        return spell.end_ms <= after_ms and after_ms - before_ms > longest_ms

    return [each._replace(dead=each.dead or is_stalled(each)) for each in spells]


def _steps(stretches: list[list[Spell]], together: int) -> Iterator[dict[str, Any]]:
    """Each step stands for up to `together` spells. An outage always has steps of its own."""
    zero_ms = stretches[0][0].start_ms
    network = _network(next(each for each in stretches if not each[0].dead)[:together])
    now: dict[str, Any] = {"signal": "ok"}
    for stretch in stretches:
        size = len(stretch) if stretch[0].dead else together
        for first in range(0, len(stretch), size):
            spells = stretch[first : first + size]
            network = network if spells[0].dead else _network(spells)
            state = {"network": network, "signal": "dead" if spells[0].dead else "ok"}
            if changes := {key: value for key, value in state.items() if now.get(key) != value}:
                yield {"atMs": round(spells[0].start_ms - zero_ms, 3), **changes}
            now = state
    if now["signal"] == "dead":
        yield {"atMs": round(stretches[-1][-1].end_ms - zero_ms, 3), "signal": "ok"}


def _network(spells: list[Spell]) -> dict[str, Any]:
    network: dict[str, Any] = {"name": "Recorded", "kind": "cellular"}
    for key, field in (("rttMs", "rtt_ms"), ("downKbps", "down_kbps"), ("upKbps", "up_kbps")):
        known = [(getattr(e, field), e.end_ms - e.start_ms) for e in spells if getattr(e, field)]
        if known:
            mean = sum(value * ms for value, ms in known) / sum(ms for _, ms in known)
            network[key] = max(0.001, round(mean, 3))
    return network
