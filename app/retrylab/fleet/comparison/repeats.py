"""More runs, for when one run holds too few independent samples to judge by."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import stdev
from typing import Any

from retrylab.fleet.runner import SimulationRunner
from retrylab.fleet.simulator.estimate import Estimate, t_quantile
from retrylab.fleet.simulator.figures import FIGURE_NAMES, Figures
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.result import SimulationResult
from retrylab.fleet.simulator.simulation import figures_for
from retrylab.fleet.simulator.tally import GROUPS
from retrylab.network.draws import MAX_SEED

MAX_REPEAT_CALLS = 20_000  # a larger fleet is scaled down for its other seeds
MIN_SEEDS, MAX_SEEDS = 5, 20
TIPPING_SWING = 0.15  # in success rate
_CALLS_FOR_SEEDS = 20_000  # in all, which buys a small fleet more than MIN_SEEDS
_CALLS_FOR_DEVICES = 100_000
_MIN_DEVICES = 10
_SEED_STEP = 1_000_003  # so that neighbouring seeds share none of their other seeds


def shares_a_server(results: Sequence[SimulationResult]) -> bool:
    return any(result.server.contended for result in results)


def other_seeds(fleet: Fleet) -> list[int]:
    count = min(max(_CALLS_FOR_SEEDS // fleet.total_calls, MIN_SEEDS), MAX_SEEDS)
    return [(fleet.seed + step * _SEED_STEP) % (MAX_SEED + 1) for step in range(1, count + 1)]


def most_repeated_calls(fleet: Fleet) -> int:
    """For each policy. It is for sharing out a progress bar."""
    if fleet.capacity_rps is not None:
        return len(other_seeds(fleet)) * fleet.scaled_down(MAX_REPEAT_CALLS).total_calls
    larger = _with_enough_devices(fleet)
    return larger.total_calls if larger else 0


def with_repeats(
    results: list[SimulationResult], fleet: Fleet, runner: SimulationRunner
) -> list[SimulationResult]:
    """The same results and counts, with intervals and repeats that a verdict can rest on."""
    if shares_a_server(results):
        return _across_seeds(results, fleet, runner)
    larger = _with_enough_devices(fleet)
    if larger is None or len(results) == 1:
        return results
    repeated = runner.map([partial(figures_for, result.policy, larger) for result in results])
    return [
        replace(each, figures=replace(each.figures, repeats=more.repeats, with_more_devices=more))
        for each, more in zip(results, repeated, strict=True)
    ]


def _with_enough_devices(fleet: Fleet) -> Fleet | None:
    """More devices of the same kind are worth as much as more seeds, while they never compete."""
    devices = min(GROUPS, max(_MIN_DEVICES, _CALLS_FOR_DEVICES // fleet.calls))
    return replace(fleet.without_capacity(), devices=devices) if devices > fleet.devices else None


def _across_seeds(
    results: list[SimulationResult], fleet: Fleet, runner: SimulationRunner
) -> list[SimulationResult]:
    smaller, seeds = fleet.scaled_down(MAX_REPEAT_CALLS), other_seeds(fleet)
    factor = fleet.devices / smaller.devices
    tasks = [
        partial(figures_for, result.policy, replace(smaller, seed=seed))
        for result in results
        for seed in seeds
    ]
    repeated = [figures.scaled(factor) for figures in runner.map(tasks)]
    return [
        _judged(result, repeated[place * len(seeds) : (place + 1) * len(seeds)], factor)
        for place, result in enumerate(results)
    ]


def _judged(result: SimulationResult, others: list[Figures], factor: float) -> SimulationResult:
    own = result.figures
    rates = [figures.success_rate.value for figures in (own, *others)]
    noise = own.success_rate.high - own.success_rate.low
    tips = max(rates) - min(rates) > max(TIPPING_SWING, 2 * noise * math.sqrt(factor))
    repeats = {}
    intervals: dict[str, Any] = {}
    for name in FIGURE_NAMES:
        found = [getattr(each, name) for each in (own, *others)]
        if not all(each and math.isfinite(each.value) for each in found):
            continue
        values = repeats[name] = [each.value for each in found[1:]]
        if interval := _interval(found[0].value, values, 1 if tips else factor):
            most = 1 if name == "success_rate" else math.inf
            intervals[name] = interval._replace(high=min(most, interval.high))
    figures = replace(own, repeats=repeats, **intervals)
    return replace(
        result, figures=figures, tipping_rates=(min(rates), max(rates)) if tips else None
    )


def _interval(value: float, others: list[float], factor: float) -> Estimate | None:
    """One run's figure strays from the truth as much as the other seeds' stray from each other."""
    if min(others) == max(others):
        return None
    margin = t_quantile(len(others) - 1) * stdev(others) / math.sqrt(factor)
    return Estimate(value, max(0.0, value - margin), value + margin)
