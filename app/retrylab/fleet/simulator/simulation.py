"""Simulating policies on a fleet, on as many cores as the runner has."""

from collections.abc import Sequence
from functools import partial

from retrylab.fleet.runner import Runner
from retrylab.fleet.simulator.driver import run_devices
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.result import SimulationResult
from retrylab.fleet.simulator.schedule import LinkSchedule
from retrylab.policy.model import Policy

_MIN_CALLS_PER_TASK = 1000
_TASKS_PER_CORE = 2  # so that a core that is early has something left to take


def simulate(
    policies: Sequence[Policy], fleet: Fleet, runner: Runner | None = None
) -> list[SimulationResult]:
    """One result for each policy, in order. Raises InputError past a limit."""
    for policy in policies:
        fleet.check_fits(policy)
    runner = runner or Runner()
    shards = _shards(fleet, runner.cores)
    tasks = [partial(run_devices, policy, fleet, shard) for policy in policies for shard in shards]
    tallies = iter(runner.map(tasks))
    outages = LinkSchedule(fleet.scenario, fleet.exchange.target).outages()
    results = []
    for policy in policies:
        tally = next(tallies)
        for _ in shards[1:]:
            tally.add(next(tallies))
        results.append(SimulationResult.of(tally, policy, fleet, outages))
    return results


def _shards(fleet: Fleet, cores: int) -> list[range]:
    count = min(cores * _TASKS_PER_CORE, fleet.devices, fleet.total_calls // _MIN_CALLS_PER_TASK)
    if cores == 1 or fleet.capacity_rps is not None or count < 2:
        return [range(fleet.devices)]
    return [
        range(fleet.devices * shard // count, fleet.devices * (shard + 1) // count)
        for shard in range(count)
    ]
