"""How two runs differ: their figures side by side, and what makes the comparison unfair."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, Self

from retrylab.analysis.calls.duplicates import duplicates_in
from retrylab.analysis.energy import rough_energy
from retrylab.analysis.lanes import network_spans
from retrylab.analysis.statistics import RequestTotals, Statistics, by_request
from retrylab.formats.units import counted, rough_duration, rough_size
from retrylab.record.model.run import Run

Unit = Literal["count", "percent", "ratio", "ms", "bytes", "joules"]
Trend = Literal["same", "better", "worse", "changed"]
TREND_TEXTS: dict[Trend, str] = {
    "same": "",
    "better": "✓ better",
    "worse": "✗ worse",
    "changed": "changed",
}
# Two runs of one build never take quite the same time, or send quite the same bytes.
NOISE_SHARE = 0.1
_NOISE_FLOORS: dict[Unit, float] = {"ms": 10, "bytes": 100, "joules": 0.05}


class _Definition(NamedTuple):
    label: str
    unit: Unit = "count"
    better: Literal["higher", "lower"] | None = None


_FIGURES = {
    "calls": _Definition("Calls"),
    "successPercent": _Definition("Success rate", "percent", "higher"),
    "succeeded": _Definition("Calls that succeeded", better="higher"),
    "succeededAfterRetry": _Definition("Saved by a retry"),
    "failed": _Definition("Calls that failed", better="lower"),
    "rejected": _Definition("Rejected by the breaker"),
    "cancelled": _Definition("Cancelled"),
    "attempts": _Definition("Attempts"),
    "retries": _Definition("Retries"),
    "attemptsPerCall": _Definition("Attempts per call", "ratio"),
    "maxAttemptsPerCall": _Definition("Most attempts in one call"),
    "duplicates": _Definition("Duplicate writes", better="lower"),
    "couldNotTell": _Definition("Could not tell if duplicated"),
    "unconfirmed": _Definition("Unconfirmed writes", better="lower"),
    "findings": _Definition("Findings", better="lower"),
    "p50Ms": _Definition("Call duration, p50", "ms", "lower"),
    "p95Ms": _Definition("Call duration, p95", "ms", "lower"),
    "waitP50Ms": _Definition("Wait before a retry, p50", "ms"),
    "bytesUp": _Definition("Bytes sent", "bytes"),
    "bytesDown": _Definition("Bytes received", "bytes"),
    "energyJoules": _Definition("Radio energy (estimate)", "joules", "lower"),
}


class FigurePair(NamedTuple):
    """A figure is None where a run does not show it."""

    name: str
    label: str
    unit: Unit
    before: float | None
    after: float | None
    trend: Trend

    @property
    def texts(self) -> tuple[str, str]:
        return _written(self.before, self.unit), _written(self.after, self.unit)


class RequestPair(NamedTuple):
    """A request or step whose counts differ. A run that never made it has None."""

    name: str
    before: RequestTotals | None
    after: RequestTotals | None

    @property
    def texts(self) -> tuple[str, str]:
        return _told(self.before), _told(self.after)


class RunDifference(NamedTuple):
    figures: list[FigurePair]
    requests: list[RequestPair]
    caveats: list[str]

    @classmethod
    def of(cls, before: Run, after: Run) -> Self:
        first, second = _figures_of(before), _figures_of(after)
        same_work = before.metrics.calls == after.metrics.calls
        fewer_succeed = (second["successPercent"] or 0) < (first["successPercent"] or 0)
        more_succeed = (second["successPercent"] or 0) > (first["successPercent"] or 0)
        figures = []
        for name, figure in _FIGURES.items():
            trend = _trend(figure, first[name], second[name])
            is_total = figure.unit in ("count", "joules")
            # Giving up is quick and cheap, so such a gain is no praise, nor such a loss a fault.
            is_cost = figure.unit in ("ms", "joules")
            bought = fewer_succeed if trend == "better" else more_succeed
            if trend != "same" and ((is_total and not same_work) or (is_cost and bought)):
                trend = "changed"
            figures.append(FigurePair(name, *figure[:2], first[name], second[name], trend))
        return cls(figures, list(_requests(before, after)), list(_caveats(before, after)))

    @property
    def changed(self) -> list[FigurePair]:
        return [figure for figure in self.figures if figure.trend != "same"]


def _figures_of(run: Run) -> dict[str, float | None]:
    counts, statistics, writes = run.metrics, Statistics.of(run), duplicates_in(run).values()
    durations, waits = statistics.durations, statistics.waits
    return {
        "calls": counts.calls,
        "successPercent": 100 * counts.succeeded / counts.calls if counts.calls else None,
        "succeeded": counts.succeeded,
        "succeededAfterRetry": counts.succeeded_after_retry,
        "failed": counts.failed,
        "rejected": None if run.inferred else counts.rejected,
        "cancelled": counts.cancelled,
        "attempts": counts.attempts,
        "retries": counts.retries,
        "attemptsPerCall": counts.attempts / counts.calls if counts.calls else None,
        "maxAttemptsPerCall": max((call.attempts_started for call in run.calls), default=0),
        "duplicates": sum(write.harmful for write in writes),
        "couldNotTell": sum(write.undecided for write in writes),
        "unconfirmed": sum(write.verdict == "unconfirmed" for write in writes),
        "findings": sum(not each.accepted for each in run.findings) if run.inferred else None,
        "p50Ms": durations.p50_ms if durations else None,
        "p95Ms": durations.p95_ms if durations else None,
        "waitP50Ms": waits.p50_ms if waits else None,
        "bytesUp": statistics.bytes_up,
        "bytesDown": statistics.bytes_down,
        "energyJoules": statistics.energy_joules,
    }


def _trend(figure: _Definition, before: float | None, after: float | None) -> Trend:
    if before is None or after is None:
        return "changed" if before or after else "same"
    floor = _NOISE_FLOORS.get(figure.unit)
    noise = 0 if floor is None else max(floor, NOISE_SHARE * min(before, after))
    if abs(after - before) <= noise:
        return "same"
    if figure.better is None:
        return "changed"
    return "better" if (after > before) == (figure.better == "higher") else "worse"


def _requests(before: Run, after: Run) -> Iterator[RequestPair]:
    """Hosts are left out of the match, since two builds may be tested on different ports."""
    first, second = (
        {totals.name: totals for totals in by_request(run, across_hosts=True)}
        for run in (before, after)
    )
    if len(names := first | second) > 1:
        yield from (
            RequestPair(name, first.get(name), second.get(name))
            for name in names
            if first.get(name) != second.get(name)
        )


def _caveats(before: Run, after: Run) -> Iterator[str]:
    if _conditions_met(before) != _conditions_met(after):
        yield "The runs met different conditions, so not every change is the client's doing."
    elif before.seed != after.seed and (before.metrics.retries or after.metrics.retries):
        yield "The runs have different seeds, so jitter and random faults may fall differently."
    if before.metrics.calls != after.metrics.calls:
        yield "The runs have different numbers of calls, so compare the rates and not the totals."
    for name, run in ("before", before), ("after", after):
        if unended := run.metrics.calls - run.metrics.ended:
            yield f'The ending of {counted(unended, "call")} in "{name}" is unknown.'
        if any(note.pause_ms for note in run.notes):
            yield f'RetryLab was paused during "{name}", so its times are not reliable.'
    if before.inferred or after.inferred:
        yield "In a run through the proxy, the grouping of attempts into calls is inferred."


def _conditions_met(run: Run) -> object:
    """A scenario counts whole, though a shorter run sees less of it."""
    if run.scenario and not any(change.by_hand for change in run.network):
        return run.scenario.steps, run.network[0].conditions
    return [span.text for span in network_spans(run, 0, run.calls_end_ms())]


def _written(value: float | None, unit: Unit) -> str:
    if value is None:
        return "–"
    match unit:
        case "ms":
            return rough_duration(value)
        case "bytes":
            return rough_size(value)
        case "joules":
            return rough_energy(value)
        case "percent":
            return f"{round(value, 2):g}%"
    return f"{value:.2f}" if unit == "ratio" else f"{value:,}"


def _told(totals: RequestTotals | None) -> str:
    if totals is None:
        return "not made"
    attempts = counted(totals.attempts, "attempt")
    return f"{totals.succeeded:,} of {totals.calls:,} succeeded, {attempts}"
