"""The rows of a comparison: what each figure is called, how it reads, and who wins it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from retrylab.fleet.simulator.estimate import Estimate
from retrylab.fleet.simulator.figures import Figures
from retrylab.formats.units import rough_duration, rough_size
from retrylab.record.analysis.energy import rough_energy

NO_FIGURE = "–"
_MIN_SUCCESS = 0.5
_MAX_SUCCESS_BEHIND = 0.05
_SMALLEST_SHARE = 0.02  # of a figure: a difference below it is too small to matter


def percent(share: float) -> str:
    """Never rounds to 0% or 100% what is not."""
    decimals = 1
    while 0 < share < 1 and round(share * 100, decimals) in (0, 100):
        decimals += 1
    return f"{share * 100:.{decimals}f}".removesuffix(".0") + "%"


def _whole(count: float) -> str:
    return f"{count:,.0f}"


def _recovery(ms: float) -> str:
    return "never" if ms == math.inf else rough_duration(ms) if ms else "at once"


@dataclass(frozen=True)
class Measure:
    key: str  # its name in Figures
    title: str
    meaning: str
    show: Callable[[float], str]
    higher_wins: bool = False
    negligible: float = 0  # a difference that nobody would notice
    judged: bool = True
    is_cost: bool = True  # one that a policy can lower by giving up

    def of(self, figures: Figures) -> Estimate | None:
        estimate: Estimate | None = getattr(figures, self.key)
        return estimate

    def beats(self, one: Figures, other: Figures) -> bool:
        """Only if their intervals are apart, and the difference is large enough to matter."""
        mine, theirs = self.of(one), self.of(other)
        if mine is None or theirs is None or not self.judged:
            return False
        if self.higher_wins:
            return mine.low > theirs.high
        least = max(self.negligible, _SMALLEST_SHARE * mine.value)
        return mine.high < theirs.low and theirs.value - mine.value > least


SUCCESS = Measure(
    "success_rate",
    "Success rate",
    "Calls that succeeded.",
    percent,
    higher_wins=True,
    is_cost=False,
)
P50 = Measure(
    "p50_ms",
    "Time to an answer, p50",
    "Half of the calls that succeeded took at most this long, waits included.",
    rough_duration,
    negligible=10,
)
P95 = Measure(
    "p95_ms",
    "Time to an answer, p95",
    "19 in 20 of the calls that succeeded took at most this long, waits included.",
    rough_duration,
    negligible=10,
)
ATTEMPTS = Measure(
    "attempts_per_call",
    "Attempts per call",
    "On average, with those that failed before anything was sent.",
    "{:.2f}".format,
)
PEAK = Measure(
    "peak_rps",
    "Peak load",
    "Requests that reached the server in its busiest second.",
    "{:,.0f}/s".format,
)
RECOVERY = Measure(
    "recover_ms",
    "Time to recover",
    "From the end of the last outage until 99% of the calls that met trouble had ended. "
    "Never: most of the last calls still went unserved.",
    _recovery,
    negligible=200,
)
DUPLICATES = Measure(
    "duplicate_writes",
    "Duplicate writes",
    "Writes with no idempotency key that the server carried out more than once, "
    "or though the call did not succeed.",
    _whole,
    is_cost=False,
)
KEYED_DUPLICATES = Measure(
    "keyed_duplicates",
    "Repeats with a key",
    "The same, with an idempotency key: harmless if the server honours it.",
    _whole,
    judged=False,
)
BYTES = Measure(
    "bytes_per_call", "Data per call", "HTTP bytes up and down, without handshakes.", rough_size
)
ENERGY = Measure(
    "joules_per_call",
    "Radio energy per call",
    "An estimate from old hardware: use it only to compare.",
    rough_energy,
)
MEASURES = (
    SUCCESS,
    P50,
    P95,
    ATTEMPTS,
    PEAK,
    RECOVERY,
    DUPLICATES,
    KEYED_DUPLICATES,
    BYTES,
    ENERGY,
)


@dataclass(frozen=True)
class Cell:
    estimate: Estimate | None
    text: str
    interval: str  # empty if it would read the same at both ends
    best: bool  # of the policies that may win the row, none beats it, and it beats another


@dataclass(frozen=True)
class MeasureRow:
    measure: Measure
    cells: list[Cell]  # one for each policy, in order


def rows_of(all_figures: Sequence[Figures]) -> list[MeasureRow]:
    return [
        MeasureRow(measure, [_cell(measure, figures, all_figures) for figures in all_figures])
        for measure in MEASURES
    ]


def _cell(measure: Measure, figures: Figures, rivals: Sequence[Figures]) -> Cell:
    estimate = measure.of(figures)
    if estimate is None:
        return Cell(None, NO_FIGURE, "", best=False)
    low, high = measure.show(estimate.low), measure.show(estimate.high)
    contenders = _serving_most(rivals) if measure.is_cost else rivals
    best = figures in contenders and (
        _leads(measure, figures, contenders) or _leads(measure, figures, rivals)
    )
    interval = "" if low == high else f"{low} to {high}"
    return Cell(estimate, measure.show(estimate.value), interval, best)


def _leads(measure: Measure, figures: Figures, rivals: Sequence[Figures]) -> bool:
    wins = any(measure.beats(figures, rival) for rival in rivals)
    return wins and not any(measure.beats(rival, figures) for rival in rivals)


def _serving_most(all_figures: Sequence[Figures]) -> list[Figures]:
    """Giving up is quick and cheap, so only these can have the best time or cost."""
    top = max(figures.success_rate.value for figures in all_figures)
    least = max(_MIN_SUCCESS, top - _MAX_SUCCESS_BEHIND)
    return [figures for figures in all_figures if figures.success_rate.value >= least]
