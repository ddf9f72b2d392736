"""A comparison in a few plain sentences, each computed from the figures."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from retrylab.fleet.comparison.measures import (
    ATTEMPTS,
    DUPLICATES,
    ENERGY,
    P95,
    PEAK,
    RECOVERY,
    SUCCESS,
    Measure,
    percent,
)
from retrylab.fleet.simulator.figures import Figures
from retrylab.fleet.simulator.model import Fleet
from retrylab.formats.units import counted, listed

_ADVANTAGES = {
    DUPLICATES: "fewer duplicate writes",
    P95: "a quicker answer at p95",
    PEAK: "a lower peak load",
    RECOVERY: "a quicker recovery",
    ENERGY: "less radio energy",
    ATTEMPTS: "fewer attempts per call",
}
_MAX_TOLD = 2


@dataclass(frozen=True)
class Verdict:
    winner: int | None  # its place among the policies; None if no policy is clearly best
    headline: str
    details: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return " ".join((self.headline, *self.details))


class _Candidate(NamedTuple):
    place: int
    name: str
    figures: Figures

    def shown(self, measure: Measure) -> str:
        estimate = measure.of(self.figures)
        return measure.show(estimate.value) if estimate else ""

    def advantages_over(self, other: "_Candidate") -> list[Measure]:
        return [measure for measure in _ADVANTAGES if measure.beats(self.figures, other.figures)]


def verdict_on(names: Sequence[str], all_figures: Sequence[Figures], fleet: Fleet) -> Verdict:
    """Serving calls comes first, but never at the price of more duplicate writes."""
    entrants = [_Candidate(place, names[place], each) for place, each in enumerate(all_figures)]
    entrants.sort(key=lambda entrant: -entrant.figures.success_rate.value)
    warnings = tuple(_warnings(entrants, fleet))
    if len(entrants) == 1:
        return Verdict(None, f"{names[0]} serves {entrants[0].shown(SUCCESS)} of calls.", warnings)
    if not entrants[0].figures.success_rate.value:
        return Verdict(None, "No policy serves any call here.", warnings)
    serving = [each for each in entrants if each.figures.success_rate.value]
    leaders = _unbeaten(SUCCESS, _unbeaten(DUPLICATES, serving))
    winner = next((each for each in leaders if _outdoes_all(each, leaders)), None)
    if winner is None:
        headline, details = _draw(leaders, len(entrants))
        return Verdict(None, headline, (*details, *warnings))
    rival = next(each for each in (*leaders, *entrants) if each is not winner)
    return Verdict(winner.place, _win(winner, rival), (*_price(winner, entrants), *warnings))


def _unbeaten(measure: Measure, entrants: list[_Candidate]) -> list[_Candidate]:
    return [
        entrant
        for entrant in entrants
        if not any(measure.beats(rival.figures, entrant.figures) for rival in entrants)
    ]


def _outdoes_all(entrant: _Candidate, leaders: list[_Candidate]) -> bool:
    return all(
        entrant.advantages_over(rival) and not rival.advantages_over(entrant)
        for rival in leaders
        if rival is not entrant
    )


def _win(winner: _Candidate, rival: _Candidate) -> str:
    opening = f"{winner.name} does best here: it serves {winner.shown(SUCCESS)} of calls"
    if SUCCESS.beats(winner.figures, rival.figures):
        return f"{opening}, against {rival.shown(SUCCESS)} for {rival.name}."
    if SUCCESS.beats(rival.figures, winner.figures):
        return (
            f"{opening}. {rival.name} serves {rival.shown(SUCCESS)}, "
            "but at the price of duplicate writes."
        )
    return f"{opening}, within the noise of {rival.name}, with {_advantages(winner, rival)}."


def _price(winner: _Candidate, entrants: list[_Candidate]) -> Iterator[str]:
    """What the closest policy that is better at something has to offer."""
    for rival in entrants:
        if rival is not winner and rival.advantages_over(winner):
            offer = f"{rival.name} has {_advantages(rival, winner)}"
            if SUCCESS.beats(winner.figures, rival.figures):  # giving up is quick and cheap
                yield f"{offer}, but serves only {rival.shown(SUCCESS)}."
            else:
                yield f"{offer}."
            return


def _draw(leaders: list[_Candidate], entrant_count: int) -> tuple[str, list[str]]:
    details = []
    for leader in leaders:
        if rival := next((each for each in leaders if leader.advantages_over(each)), None):
            than = f" than {rival.name}" if len(leaders) > 2 else ""
            details.append(f"{leader.name} has {_advantages(leader, rival)}{than}.")
    names = listed([leader.name for leader in leaders])
    share = percent(sum(leader.figures.success_rate.value for leader in leaders) / len(leaders))
    if details:
        return f"It is a trade-off: {names} each serve about {share} of calls.", details[:3]
    lead = "" if len(leaders) == entrant_count else " lead, and"
    return f"No clear winner: {names}{lead} each serve about {share} of calls.", [
        "The differences between them are within the noise."
    ]


def _advantages(better: _Candidate, worse: _Candidate) -> str:
    return listed(
        [
            f"{_ADVANTAGES[measure]} ({better.shown(measure)} against {worse.shown(measure)})"
            for measure in better.advantages_over(worse)[:_MAX_TOLD]
        ]
    )


def _warnings(entrants: list[_Candidate], fleet: Fleet) -> Iterator[str]:
    for entrant in entrants:
        if duplicates := round(entrant.figures.duplicate_writes.value):
            yield f"{entrant.name} risks {counted(duplicates, 'duplicate write')}."
    stuck = [
        entrant.name
        for entrant in entrants
        if entrant.figures.recover_ms and entrant.figures.recover_ms.value == math.inf
    ]
    if stuck:
        yield f"With {listed(stuck)}, most calls still fail after the outage is over."
    capacity = fleet.capacity_rps or math.inf
    if over := [each for each in entrants if each.figures.peak_rps.value > capacity]:
        peaks = listed([f"{entrant.name} ({entrant.shown(PEAK)})" for entrant in over])
        yield f"Load passes the server's {PEAK.show(capacity)} with {peaks}."
