"""Each policy at each value of one setting, to find where it breaks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from retrylab.fleet.comparison.cautions import small_slice_warning, tipping_text
from retrylab.fleet.comparison.compare import Comparison, compare, distinct_names
from retrylab.fleet.comparison.measures import SUCCESS, percent
from retrylab.fleet.comparison.sweep_fields import Sweep
from retrylab.fleet.comparison.verdict import Verdict
from retrylab.fleet.runner import SimulationRunner
from retrylab.fleet.simulator.figures import Figures
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.result import SimulationResult
from retrylab.fleet.simulator.simulation import simulate_scaled
from retrylab.policy.model import Policy

_MIN_STEP = 0.05  # in success rate, between neighbouring values, to be worth naming


@dataclass(frozen=True)
class SweepComparison:
    sweep: Sweep
    fleet: Fleet
    names: list[str]
    results: list[list[SimulationResult]]  # by policy, and then by value
    verdict: Verdict  # its winner counts through the results in that order
    is_estimate: bool = False  # some results are from a scaled-down fleet


def sweep_policies(
    policies: Sequence[Policy],
    fleet: Fleet,
    sweep: Sweep,
    runner: SimulationRunner | None = None,
    *,
    most_calls: int | None = None,
) -> SweepComparison:
    """Raises InputError before anything runs, if a value cannot be used.

    With `most_calls` it is only for plotting: a larger fleet is scaled down, nothing is repeated,
    and no winner is named.
    """
    runner = runner or SimulationRunner()
    batches = sweep_batches(policies, fleet, sweep)
    found: list[list[SimulationResult]] = []
    for number, (batch, batch_fleet) in enumerate(batches):
        part = runner.part(number / len(batches), (number + 1) / len(batches))
        if most_calls:
            found.append(simulate_scaled(batch, batch_fleet, most_calls, part))
        else:
            comparison = compare(batch, batch_fleet, part)
            found.append(comparison.results)
    if sweep.changes_fleet:
        results = [list(by_value) for by_value in zip(*found, strict=True)]
    else:
        count = len(sweep.values)
        results = [found[0][start : start + count] for start in range(0, len(found[0]), count)]
    names = distinct_names(policies)
    changes = tuple(_changes(sweep, names, results))
    warnings = (small_slice_warning(each[1], ran) for each, ran in zip(batches, found, strict=True))
    warning = next(filter(None, warnings), "")
    if sweep.changes_fleet or most_calls:  # results on different fleets have no winner among them
        tipping = (
            tipping_text(_label(name, sweep, value), result.tipping_rates)
            for name, by_value in zip(names, results, strict=True)
            for value, result in zip(sweep.values, by_value, strict=True)
            if result.tipping_rates
        )
        verdict = Verdict(None, changes[0], changes[1:], tuple(filter(None, (*tipping, warning))))
    else:
        labels = [_label(name, sweep, value) for name in names for value in sweep.values]
        best = Comparison.of(fleet, comparison.results, comparison.storms, labels).verdict
        verdict = replace(best, details=(*changes, *best.details))
    scaled = any(most_calls and each.scaled_down(most_calls) != each for _, each in batches)
    return SweepComparison(sweep, fleet, names, results, verdict, scaled)


def sweep_batches(
    policies: Sequence[Policy], fleet: Fleet, sweep: Sweep
) -> list[tuple[list[Policy], Fleet]]:
    """The policies to run on each fleet. Raises InputError if a value cannot be used."""
    if sweep.changes_fleet:
        batches = [(list(policies), sweep.fleet_at(fleet, value)) for value in sweep.values]
    else:
        varied = [sweep.policy_at(policy, value) for policy in policies for value in sweep.values]
        batches = [(varied, fleet)]
    for batch, batch_fleet in batches:
        for policy in batch:
            batch_fleet.check_fits(policy)
    return batches


def _label(name: str, sweep: Sweep, value: float) -> str:
    return f"{name} with {sweep.field}={value:.10g}"


def _changes(
    sweep: Sweep, names: list[str], results: list[list[SimulationResult]]
) -> Iterator[str]:
    """For each policy, the largest step in its success rate."""
    for name, by_value in zip(names, results, strict=True):
        rates = [result.figures.success_rate.value for result in by_value]
        figures = {value: each.figures for value, each in zip(sweep.values, by_value, strict=True)}
        steps = [
            ((low, figures[low].success_rate.value), (high, figures[high].success_rate.value))
            for low, high in pairwise(sorted(figures))
            if _differ(figures[low], figures[high], paired=not sweep.changes_fleet)
        ]
        step = max(steps, key=lambda pair: abs(pair[1][1] - pair[0][1]), default=None)
        if step and abs(step[1][1] - step[0][1]) >= _MIN_STEP:
            (low, before), (high, after) = step
            yield (
                f"{name} {'falls' if after < before else 'rises'} most between "
                f"{sweep.value_text(low)} and {sweep.value_text(high)}, "
                f"from {percent(before)} of calls served to {percent(after)}."
            )
        elif (lowest := percent(min(rates))) == (highest := percent(max(rates))):
            yield f"{name} serves {lowest} of calls at every value."
        else:
            yield f"{name} serves from {lowest} to {highest} of calls, with no clear step."


def _differ(one: Figures, other: Figures, *, paired: bool) -> bool:
    """Whether their success rates differ by more than chance explains."""
    if paired:
        return SUCCESS.beats(one, other) or SUCCESS.beats(other, one)
    lower, higher = sorted((one.success_rate, other.success_rate))
    return lower.high < higher.low
