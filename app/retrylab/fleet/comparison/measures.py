"""The rows of a comparison: what each figure is called, how it reads, and who wins it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from retrylab.analysis.energy import rough_energy
from retrylab.fleet.simulator.estimate import Estimate, paired
from retrylab.fleet.simulator.figures import Figures
from retrylab.formats.units import rough_duration, rough_size

NO_FIGURE = "–"
BATTERY_JOULES = 55_000  # 4,000 mAh at 3.85 V
_MIN_SUCCESS = 0.5
_MAX_SUCCESS_BEHIND = 0.05
_SMALLEST_SHARE = 0.02  # of a figure: a difference below it is too small to matter
_NOTICEABLE_SUCCESS = 0.01
_MIN_PAIRS = 5
# The chance that a test calls equal policies different. A verdict makes one test of the success
# rate and six of costs, so these add up to 4%.
_SUCCESS_RISK, _COST_RISK = 0.01, 0.005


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

    def text(self, figures: Figures) -> str:
        estimate = self.of(figures)
        return self.show(estimate.value) if estimate else NO_FIGURE

    def beats(self, one: Figures, other: Figures) -> bool:
        """Only if the difference is large enough to matter, and chance does not explain it."""
        mine, theirs = self.of(one), self.of(other)
        if mine is None or theirs is None or not self.judged or not self._matters(mine, theirs):
            return False
        if self.higher_wins:
            lead = self.paired_lead(one, other, _SUCCESS_RISK)
            return lead.low > 0 if lead else mine.low > theirs.high
        lead = self.paired_lead(other, one, _COST_RISK)
        if lead:
            return lead.low > 0
        if one.with_more_devices and other.with_more_devices:
            confirmed = self.beats(one.with_more_devices, other.with_more_devices)
            return confirmed and mine.high < theirs.low
        return mine.high < theirs.low

    def paired_lead(self, one: Figures, other: Figures, risk: float) -> Estimate | None:
        """How much higher the first's figure is. None if there are too few pairs to tell."""
        mine, theirs = one.repeats.get(self.key, ()), other.repeats.get(self.key, ())
        return paired(mine, theirs, risk) if len(mine) == len(theirs) >= _MIN_PAIRS else None

    def _matters(self, mine: Estimate, theirs: Estimate) -> bool:
        if self.higher_wins:  # near 100%, what matters is the share of calls that fail
            gain = mine.value - theirs.value
            return gain > min(_NOTICEABLE_SUCCESS, _SMALLEST_SHARE * (1 - theirs.value))
        return theirs.value - mine.value > max(self.negligible, _SMALLEST_SHARE * mine.value)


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
    "An estimate from old hardware, so use it only to compare. A phone's battery holds about "
    f"{BATTERY_JOULES:,} J.",
    rough_energy,
)
STALENESS = Measure(
    "staleness_p95_ms",
    "Staleness, p95",
    "For an app that polls: 95% of the time, its newest good answer is at most this old.",
    rough_duration,
    negligible=100,
    is_cost=False,
)
WORST_STALENESS = Measure(
    "staleness_max_ms",
    "Staleness, worst",
    "The longest that any device went without a good answer.",
    rough_duration,
    judged=False,
)
MEASURES = (
    SUCCESS,
    P50,
    P95,
    ATTEMPTS,
    PEAK,
    RECOVERY,
    STALENESS,
    WORST_STALENESS,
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
    over_capacity: bool = False


@dataclass(frozen=True)
class MeasureRow:
    measure: Measure
    cells: list[Cell]  # one for each policy, in order


def may_serve_fewer(one: Figures, other: Figures) -> bool:
    """Whether a loss of calls that would matter cannot be ruled out."""
    lead = SUCCESS.paired_lead(one, other, 0.05)
    behind = one.success_rate.value < other.success_rate.value
    if lead is None or SUCCESS.beats(other, one):
        return behind
    pairs = zip(one.repeats[SUCCESS.key], other.repeats[SUCCESS.key], strict=True)
    never_ahead = all(mine <= theirs for mine, theirs in pairs)
    return (behind and never_ahead) or lead.low < -_NOTICEABLE_SUCCESS


def rows_of(all_figures: Sequence[Figures], capacity_rps: float | None) -> list[MeasureRow]:
    return [
        MeasureRow(
            measure, [_cell(measure, each, all_figures, capacity_rps) for each in all_figures]
        )
        for measure in MEASURES
    ]


def _cell(
    measure: Measure, figures: Figures, rivals: Sequence[Figures], capacity_rps: float | None
) -> Cell:
    estimate = measure.of(figures)
    if estimate is None:
        return Cell(None, NO_FIGURE, "", best=False)
    low, high = measure.show(estimate.low), measure.show(estimate.high)
    over_capacity = measure is PEAK and estimate.value > (capacity_rps or math.inf)
    contenders = _serving_most(rivals) if measure.is_cost else rivals
    best = figures in contenders and (
        _leads(measure, figures, contenders) or _leads(measure, figures, rivals)
    )
    interval = "" if low == high else f"{low} to {high}"
    text = measure.show(estimate.value)
    return Cell(estimate, text, interval, best and not over_capacity, over_capacity)


def _leads(measure: Measure, figures: Figures, rivals: Sequence[Figures]) -> bool:
    wins = any(measure.beats(figures, rival) for rival in rivals)
    return wins and not any(measure.beats(rival, figures) for rival in rivals)


def _serving_most(all_figures: Sequence[Figures]) -> list[Figures]:
    """Giving up is quick and cheap, so only these can have the best time or cost."""
    top = max(figures.success_rate.value for figures in all_figures)
    least = max(_MIN_SUCCESS, top - _MAX_SUCCESS_BEHIND)
    return [figures for figures in all_figures if figures.success_rate.value >= least]
