"""Spells of one rate and round trip, and the scenario that plays them one after another."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from retrylab.formats.document import validate
from retrylab.formats.errors import InputError
from retrylab.formats.model import DAY_MS
from retrylab.network.scenario import MAX_STEPS, Scenario


class Spell(NamedTuple):
    """A figure that the trace does not give is None."""

    start_ms: float
    end_ms: float
    down_kbps: float | None = None
    up_kbps: float | None = None
    rtt_ms: float | None = None
    dead: bool = False


def scenario_of(spells: Sequence[Spell], name: str, description: str) -> Scenario:
    spells = [each for each in spells if each.end_ms > each.start_ms]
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
