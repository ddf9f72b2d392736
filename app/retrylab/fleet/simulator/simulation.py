"""Simulating policies on a fleet, on as many cores as the runner has."""

from collections.abc import Sequence
from functools import partial

from retrylab.fleet.runner import Progress, SimulationRunner
from retrylab.fleet.simulator.driver import run_devices
from retrylab.fleet.simulator.figures import Figures, figures_of
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.result import SimulationResult
from retrylab.policy.model import Policy

_MIN_CALLS_PER_TASK = 1000
_TASKS_PER_CORE = 2  # so that a core that is early has something left to take


def simulate(
    policies: Sequence[Policy], fleet: Fleet, runner: SimulationRunner | None = None
) -> list[SimulationResult]:
    """One result for each policy, in order. Raises InputError past a limit."""
    for policy in policies:
        fleet.check_fits(policy)
    runner = runner or SimulationRunner()
    shards = _shards(fleet, runner.cores)
    tasks = [partial(run_devices, policy, fleet, shard) for policy in policies for shard in shards]
    tallies = iter(runner.map(tasks))
    results = []
    for policy in policies:
        tally = next(tallies)
        for _ in shards[1:]:
            tally.add(next(tallies))
        results.append(SimulationResult.of(tally, policy, fleet))
    return results


def simulate_scaled(
    policies: Sequence[Policy],
    fleet: Fleet,
    most_calls: int,
    runner: SimulationRunner | None = None,
) -> list[SimulationResult]:
    """Estimates the results of a large fleet from a scaled-down one."""
    smaller = fleet.scaled_down(most_calls)
    factor = fleet.devices / smaller.devices
    return [result.scaled(factor) for result in simulate(policies, smaller, runner)]


def figures_for(policy: Policy, fleet: Fleet, report: Progress) -> Figures:
    """A task for a runner, for when nothing but the figures is wanted."""
    tally = run_devices(policy, fleet, range(fleet.devices), report, sample=False)
    return figures_of(tally, policy, fleet)


def _shards(fleet: Fleet, cores: int) -> list[range]:
    count = min(cores * _TASKS_PER_CORE, fleet.devices, fleet.total_calls // _MIN_CALLS_PER_TASK)
    if cores == 1 or fleet.capacity_rps is not None or count < 2:
        return [range(fleet.devices)]
    return [
        range(fleet.devices * shard // count, fleet.devices * (shard + 1) // count)
        for shard in range(count)
    ]
