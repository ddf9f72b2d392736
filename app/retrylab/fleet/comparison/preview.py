"""A comparison in stages: estimates from scaled-down fleets first, and then the full run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from retrylab.fleet.comparison.compare import Comparison, first_run_share, judged
from retrylab.fleet.comparison.repeats import TIPPING_SWING, other_seeds, shares_a_server
from retrylab.fleet.runner import SimulationRunner
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.result import SimulationResult
from retrylab.fleet.simulator.simulation import figures_for, simulate, simulate_scaled
from retrylab.formats.units import counted, listed
from retrylab.policy.model import Policy

MIN_CALLS_TO_ESTIMATE = 30_000  # fewer are soon done in full
_FIRST_CALLS = (5000, 25_000)
_FIRST_SHARE, _SECOND_SHARE = 1 / 40, 1 / 8
_CAPACITY_NUDGE = 0.05


@dataclass(frozen=True)
class Preview:
    comparison: Comparison
    devices: int  # that were simulated
    checked: bool = False  # for a tipping point

    @property
    def notice(self) -> str:
        fleet, results = self.comparison.fleet, self.comparison.results
        if self.devices == fleet.devices:
            seeds = counted(len(other_seeds(fleet)), "more seed")
            return (
                f"Provisional: the devices compete for the server, so the verdict and the "
                f"intervals are being checked on {seeds}."
            )
        text = f"Estimate from {self.devices:,} of the {fleet.devices:,} devices"
        text += ", with the server scaled down to match." if fleet.capacity_rps else "."
        names = zip(self.comparison.names, results, strict=True)
        if tipping := [name for name, result in names if result.tipping_rates]:
            return (
                f"{text} Scaling is unsafe near a tipping point, so wait for the full result "
                f"of {listed(tipping)}."
            )
        if shares_a_server(results) and not self.checked:
            return f"{text} The server is overloaded, so a tipping point is not yet ruled out."
        return text


def compare_in_stages(
    policies: Sequence[Policy],
    fleet: Fleet,
    show: Callable[[Preview], object],
    runner: SimulationRunner,
) -> Comparison:
    """Gives the same result as `compare`, and shows ever better previews on the way."""
    sizes = _estimate_calls(fleet)
    full_calls = fleet.total_calls / first_run_share(fleet)
    done, total = 0.0, sum(sizes) + full_calls
    tipping: list[tuple[float, float] | None] | None = None
    for calls in sizes:
        smaller = fleet.scaled_down(calls)
        part = runner.part(done / total, (done := done + calls) / total)
        results = simulate_scaled(policies, fleet, calls, part)
        if tipping is None and shares_a_server(results):
            show(Preview(Comparison.of(fleet, results), smaller.devices))
            tipping = _tipping_rates(results, smaller, runner.part(done / total, done / total))
        if tipping:
            pairs = zip(results, tipping, strict=True)
            results = [replace(result, tipping_rates=rates) for result, rates in pairs]
        show(Preview(Comparison.of(fleet, results), smaller.devices, checked=True))
    ran = (done + fleet.total_calls) / total
    results = simulate(policies, fleet, runner.part(done / total, ran))
    if shares_a_server(results):
        show(Preview(Comparison.of(fleet, results), fleet.devices))
    return judged(results, fleet, runner.part(ran, 1))


def _estimate_calls(fleet: Fleet) -> list[int]:
    """The size of each scaled-down run."""
    if fleet.total_calls < MIN_CALLS_TO_ESTIMATE:
        return []
    fewest, most = _FIRST_CALLS
    wanted = min(max(round(fleet.total_calls * _FIRST_SHARE), fewest), most)
    first = fleet.scaled_down(wanted).total_calls
    second = round(fleet.total_calls * _SECOND_SHARE)
    if 2 * first > fleet.total_calls:
        return []
    return [first, second] if second >= 3 * first else [first]


def _tipping_rates(
    results: list[SimulationResult], smaller: Fleet, runner: SimulationRunner
) -> list[tuple[float, float] | None]:
    """Away from a tipping point, a little more or less capacity changes the success rate little."""
    assert smaller.capacity_rps
    nudged = [
        replace(smaller, capacity_rps=smaller.capacity_rps * (1 + side * _CAPACITY_NUDGE))
        for side in (-1, 1)
    ]
    tasks = [partial(figures_for, result.policy, each) for result in results for each in nudged]
    found = iter(runner.map(tasks))
    ranges: list[tuple[float, float] | None] = []
    for result in results:
        rates = [each.success_rate.value for each in (result.figures, next(found), next(found))]
        swings = max(rates) - min(rates) > TIPPING_SWING
        ranges.append((min(rates), max(rates)) if swings else None)
    return ranges
