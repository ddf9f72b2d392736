"""What a verdict adds about risks, and about how far the simulation can be trusted."""

import math
from collections.abc import Iterator, Sequence

from retrylab.fleet.comparison.measures import PEAK, percent
from retrylab.fleet.comparison.storms import RetryStorm
from retrylab.fleet.simulator.model import SLICE_MS, Fleet
from retrylab.fleet.simulator.result import SimulationResult
from retrylab.formats.units import counted, listed
from retrylab.policy.checker import check

MIN_SLICE_REQUESTS = 50  # with fewer, chance alone sheds over 5% of a load that just fits
MIN_QUEUE_REQUESTS = 10  # and the same for a queue
USUAL_QUEUE_MS = 1000
_MAX_RISKS_TOLD = 3


def cautions(
    names: Sequence[str],
    results: Sequence[SimulationResult],
    storms: Sequence[RetryStorm | None],
    fleet: Fleet,
    winner: int | None,
) -> Iterator[str]:
    named = list(zip(names, results, strict=True))
    for name, result in named:
        if duplicates := round(result.figures.duplicate_writes.value):
            yield f"{name} risks {counted(duplicates, 'duplicate write')}."
    if stuck := [name for name, result in named if _never_recovers(result)]:
        yield f"With {listed(stuck)}, most calls still fail after the outage is over."
    yield from (storm.explanation(name) for name, storm in zip(names, storms, strict=True) if storm)
    yield from _overload(named, fleet.capacity_rps or math.inf)
    yield from (
        tipping_text(name, each.tipping_rates) for name, each in named if each.tipping_rates
    )
    if warning := small_slice_warning(fleet, results):
        yield warning
    if winner is not None and results[winner].figures.with_more_devices:
        yield (
            f"The figures come from only {counted(fleet.devices, 'device')}, so they are rough. "
            "The verdict was checked on a larger fleet."
        )
    if winner is not None:  # one scenario can flatter a policy whose risks it does not touch
        findings = check(results[winner].policy, fleet.exchange.method)
        if risks := [each.title[0].lower() + each.title[1:] for each in findings if each.warns]:
            yield f"The checker warns of {names[winner]}: {'; '.join(risks[:_MAX_RISKS_TOLD])}."


def tipping_text(name: str, rates: tuple[float, float]) -> str:
    low, high = (percent(round(rate, 2)) for rate in rates)
    return (
        f"{name} is near a tipping point: small changes move its success rate between {low} and "
        f"{high}, so do not rely on one figure."
    )


def small_slice_warning(fleet: Fleet, results: Sequence[SimulationResult]) -> str:
    """Empty unless the missing buffer, more than the load, may be what shed requests."""
    if not fleet.capacity_rps or not any(result.server.shed for result in results):
        return ""
    if fleet.queue_ms is not None:
        room = fleet.capacity_rps * fleet.queue_ms / 1000
        if room >= MIN_QUEUE_REQUESTS or fleet.queue_ms >= USUAL_QUEUE_MS:
            return ""
        return (
            f"Warning: this server's queue holds fewer than {MIN_QUEUE_REQUESTS} requests, so it "
            "sheds by chance even below its capacity, and a larger fleet would do better at the "
            "same load."
        )
    if (room := fleet.capacity_rps * SLICE_MS / 1000) >= MIN_SLICE_REQUESTS:
        return ""
    return (
        f"Warning: a {SLICE_MS} ms slice of this server has room for only {room:.3g} "
        f"request{'' if room == 1 else 's'} and no buffer, which is too small to mean much: it "
        "sheds by chance even below its capacity. Give it a 1 s queue (--queue-ms 1000)."
    )


def _never_recovers(result: SimulationResult) -> bool:
    recovery = result.figures.recover_ms
    return recovery is not None and recovery.value == math.inf


def _overload(named: list[tuple[str, SimulationResult]], capacity_rps: float) -> Iterator[str]:
    peaks = ((name, result.figures.peak_rps.value) for name, result in named)
    if over := [f"{name} ({PEAK.show(peak)})" for name, peak in peaks if peak > capacity_rps]:
        yield f"Load passes the server's {capacity_rps:,.10g}/s with {listed(over)}."
