"""How long a search will take on this machine."""

import time
from dataclasses import replace
from functools import lru_cache

from retrylab.fleet.runner import ignore_progress
from retrylab.fleet.simulator.driver import run_devices
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.tuning.tuner import FINALISTS, SEEDS_PER_CHECK, TuningTask
from retrylab.formats.model import DAY_MS
from retrylab.formats.units import rough_duration
from retrylab.policy.model import DEFAULT_PRESET, PRESETS

_TIMED_CALLS = 150
_WORKER_START_S = 1
_MIN_REMAINING_SHARE = 0.05  # that must be done before the pace so far says much


def expected_seconds(goal: TuningTask, cores: int) -> float:
    """Times a few calls of each scenario, which takes some milliseconds the first time."""
    searches, seconds = goal.trials + FINALISTS * SEEDS_PER_CHECK, 0.0
    for fleet in goal.fleets:
        calls = searches * goal.searched(fleet).total_calls
        calls += 2 * SEEDS_PER_CHECK * goal.confirmed(fleet).total_calls
        seconds += calls * _seconds_per_call(_sample_of(fleet))
    return seconds / cores + (_WORKER_START_S if cores > 1 else 0)


def remaining_seconds(expected_s: float, elapsed_s: float, done: float) -> float:
    if done < _MIN_REMAINING_SHARE:
        return expected_s * (1 - done)
    return elapsed_s * (1 - done) / done


def about(seconds: float) -> str:
    step = 1 if seconds < 10 else 5 if seconds < 90 else 60
    return f"about {rough_duration(1000 * step * max(1, round(seconds / step)))}"


def _sample_of(fleet: Fleet) -> Fleet:
    """A few devices, whose calls still span the whole run."""
    calls = min(fleet.calls, _TIMED_CALLS)
    devices = min(fleet.devices, _TIMED_CALLS // calls)
    every_ms = min(DAY_MS, fleet.every_ms * (fleet.calls - 1) / max(1, calls - 1))
    capacity_rps = fleet.capacity_rps and fleet.capacity_rps * devices * calls / fleet.total_calls
    return replace(
        fleet, devices=devices, calls=calls, every_ms=every_ms, capacity_rps=capacity_rps, seed=0
    )


@lru_cache(maxsize=64)
def _seconds_per_call(sample: Fleet) -> float:
    policy, started_s = PRESETS.by_key[DEFAULT_PRESET], time.perf_counter()
    run_devices(policy, sample, range(sample.devices), ignore_progress, sample=False)
    return (time.perf_counter() - started_s) / sample.total_calls
