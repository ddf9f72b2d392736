"""Which policy does best, in a few plain sentences that are computed from the figures."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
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
    may_serve_fewer,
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
# A policy that overloads the server more than its rival must gain this much in success rate to win:
MIN_GAIN_FOR_OVERLOAD = 0.05
GAIN_PER_CAPACITY = 0.2  # for each capacity's worth of extra peak load
_FAR_MORE = 1.5  # times a rival's peak load, or its repeated writes
_FAR_FEWER = 0.5  # of the calls that a rival serves


@dataclass(frozen=True)
class Verdict:
    winner: int | None  # its place among the policies; None for a trade-off or a tie
    headline: str
    details: tuple[str, ...] = ()  # what the other policies have to offer
    cautions: tuple[str, ...] = ()
    is_trade_off: bool = False

    @property
    def remarks(self) -> str:
        return " ".join((*self.details, *self.cautions))

    @property
    def text(self) -> str:
        return f"{self.headline} {self.remarks}".strip()


class Candidate(NamedTuple):
    place: int
    name: str
    figures: Figures

    def shown(self, measure: Measure) -> str:
        return measure.text(self.figures)

    def serves_more_than(self, other: "Candidate") -> bool:
        return SUCCESS.beats(self.figures, other.figures)

    def advantages_over(self, other: "Candidate") -> list[Measure]:
        """Apart from the success rate."""
        return [measure for measure in _ADVANTAGES if measure.beats(self.figures, other.figures)]


def verdict_on(names: Sequence[str], all_figures: Sequence[Figures], fleet: Fleet) -> Verdict:
    """Serving calls comes first, but never at the price of duplicate writes or of overload."""
    ranked = [Candidate(place, names[place], each) for place, each in enumerate(all_figures)]
    ranked.sort(key=lambda candidate: -candidate.figures.success_rate.value)
    if len(ranked) == 1:
        return Verdict(None, f"{names[0]} serves {ranked[0].shown(SUCCESS)} of calls.")
    if not ranked[0].figures.success_rate.value:
        return Verdict(None, "No policy serves any call here.")
    capacity_rps = fleet.capacity_rps or math.inf
    leaders = _leaders(ranked, capacity_rps)
    winner = next((each for each in leaders if _outdoes_all(each, leaders, capacity_rps)), None)
    if winner is None:
        return _no_winner(leaders, len(ranked), capacity_rps)
    rival = next(each for each in (*leaders, *ranked) if each is not winner)
    return Verdict(winner.place, _win(winner, rival), tuple(_price(winner, ranked)))


def _leaders(ranked: list[Candidate], capacity_rps: float) -> list[Candidate]:
    serving = [each for each in ranked if each.figures.success_rate.value]
    safe = [
        each for each in serving if not any(_loses_on_duplicates(each, rival) for rival in serving)
    ] or serving
    return [
        each
        for each in safe
        if not any(
            rival.serves_more_than(each) and not _price_of_lead(rival, each, capacity_rps)
            for rival in safe
        )
    ]


def _loses_on_duplicates(one: Candidate, other: Candidate) -> bool:
    """A policy that sends few writes risks few, which is no reason for it to win."""
    mine, theirs = one.figures, other.figures
    if not DUPLICATES.beats(theirs, mine):
        return False
    if not one.serves_more_than(other):
        return True
    gives_up = theirs.success_rate.value < _FAR_FEWER * mine.success_rate.value
    return _repeats_more_writes(one, other) and not gives_up


def _repeats_more_writes(one: Candidate, other: Candidate) -> bool:
    """A write that is carried out twice is worse than one whose call fails, though both count."""
    return one.figures.repeated_writes > _FAR_MORE * other.figures.repeated_writes


def _price_of_lead(one: Candidate, other: Candidate, capacity_rps: float) -> str:
    """What makes its lead in calls served a trade-off. Empty if there is no lead, or no price."""
    mine, theirs = one.figures, other.figures
    if not one.serves_more_than(other):
        return ""
    if _repeats_more_writes(one, other):
        writes = counted(max(1, round(mine.repeated_writes)), "write")
        return f"the server carries out {writes} more than once"
    if DUPLICATES.beats(theirs, mine):
        counts = f"{one.shown(DUPLICATES)} against {other.shown(DUPLICATES)}"
        return f"it risks more duplicate writes ({counts})"
    if _gains_by_overload(one, other, capacity_rps):
        return f"only by sending {one.shown(PEAK)} to a server that takes {capacity_rps:,.10g}/s"
    return ""


def _overloads_more(one: Candidate, other: Candidate, capacity_rps: float) -> bool:
    mine, theirs = one.figures, other.figures
    # Few seeds can leave even a plain difference in load unproven, so the figure itself counts too.
    return mine.peak_rps.value > capacity_rps and (
        PEAK.beats(theirs, mine) or mine.peak_rps.value >= _FAR_MORE * theirs.peak_rps.value
    )


def _gains_by_overload(one: Candidate, other: Candidate, capacity_rps: float) -> bool:
    """Whether its lead in calls served is too small to make up for the load that it adds."""
    mine, theirs = one.figures, other.figures
    if not _overloads_more(one, other, capacity_rps):
        return False
    extra = (mine.peak_rps.value - max(theirs.peak_rps.value, capacity_rps)) / capacity_rps
    gain = mine.success_rate.value - theirs.success_rate.value
    return gain < max(MIN_GAIN_FOR_OVERLOAD, GAIN_PER_CAPACITY * extra)


def _outdoes_all(candidate: Candidate, leaders: list[Candidate], capacity_rps: float) -> bool:
    """Giving up is quick and cheap, so lower costs count only if they lose no calls."""
    return all(
        candidate.advantages_over(rival)
        and not rival.advantages_over(candidate)
        and not candidate.serves_more_than(rival)
        and not may_serve_fewer(candidate.figures, rival.figures)
        and not _overloads_more(candidate, rival, capacity_rps)
        and not _repeats_more_writes(candidate, rival)
        for rival in leaders
        if rival is not candidate
    )


def _win(winner: Candidate, rival: Candidate) -> str:
    opening = f"{winner.name} does best here: it serves {winner.shown(SUCCESS)} of calls"
    if winner.serves_more_than(rival):
        return f"{opening}, against {rival.shown(SUCCESS)} for {rival.name}."
    if rival.serves_more_than(winner):
        return (
            f"{opening}. {rival.name} serves {rival.shown(SUCCESS)}, "
            "but at the price of duplicate writes."
        )
    if not winner.advantages_over(rival):
        return f"{opening}."
    return f"{opening}, about as many as {rival.name}, with {advantages_text(winner, rival)}."


def _price(winner: Candidate, ranked: list[Candidate]) -> Iterator[str]:
    """What the closest policy that is better at something has to offer."""
    for rival in ranked:
        if rival is not winner and rival.advantages_over(winner):
            offer = f"{rival.name} has {advantages_text(rival, winner)}"
            if winner.serves_more_than(rival):
                yield f"{offer}, but serves only {rival.shown(SUCCESS)}."
            else:
                yield f"{offer}."
            return


def _no_winner(leaders: list[Candidate], policy_count: int, capacity_rps: float) -> Verdict:
    details = []
    for leader in leaders:
        if rival := next((each for each in leaders if leader.advantages_over(each)), None):
            than = f" than {rival.name}" if len(leaders) > 2 else ""
            details.append(f"{leader.name} has {advantages_text(leader, rival)}{than}.")
    gentlest_first = sorted(leaders, key=lambda each: each.figures.peak_rps.value)
    for leader in leaders:
        for rival in gentlest_first:
            if price := _price_of_lead(leader, rival, capacity_rps):
                headline = (
                    f"It is a trade-off: {leader.name} serves {leader.shown(SUCCESS)} of calls, "
                    f"against {rival.shown(SUCCESS)} for {rival.name}, but {price}."
                )
                return Verdict(None, headline, tuple(details[:3]), is_trade_off=True)
    names = listed([leader.name for leader in leaders])
    rates = [leader.figures.success_rate.value for leader in leaders]
    lead = "" if len(leaders) == policy_count else " lead, and"
    serve = f"each serve about {percent(sum(rates) / len(rates))} of calls"
    if max(rates) - min(rates) > 0.01:
        serve = f"serve {listed(map(percent, rates))} of calls"
    if len(details) > 1:
        return Verdict(
            None, f"It is a trade-off: {names} {serve}.", tuple(details[:3]), is_trade_off=True
        )
    doubt = _doubt(leaders, capacity_rps)
    return Verdict(None, f"No clear winner: {names}{lead} {serve}.", (*details, doubt))


def _doubt(leaders: list[Candidate], capacity_rps: float) -> str:
    pairs = [pair for pair in permutations(leaders, 2) if pair[0].advantages_over(pair[1])]
    if not pairs:
        return "The differences between them are within the noise."
    if any(_repeats_more_writes(*pair) for pair in pairs):
        return "That does not settle it, because it repeats more writes."
    if any(_overloads_more(*pair, capacity_rps) for pair in pairs):
        return "That does not settle it, because it overloads the server more."
    return "That does not settle it, because it may come with fewer calls served."


def advantages_text(better: Candidate, worse: Candidate, most: int = _MAX_TOLD) -> str:
    return listed(
        [
            f"{_ADVANTAGES[measure]} ({better.shown(measure)} against {worse.shown(measure)})"
            for measure in better.advantages_over(worse)[:most]
        ]
    )
