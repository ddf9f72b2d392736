"""How soon a large fleet's first estimate comes, and how near it is to the full result.

Each device makes one call, within the time that the scenario's suggested calls span. The server
can take one and a half times the usual load, and has a 1 s queue. Times include a worker's start.

Run: python tests/benchmarks/estimates.py [DEVICES] [SCENARIO... | all]
"""

import sys
import time
from functools import partial

from retrylab.fleet.comparison.preview import compare_in_stages
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.workers import Workers
from retrylab.network.scenario import SCENARIOS
from retrylab.policy.model import DEFAULT_PRESET, PRESETS

USUAL_SCENARIOS = ("tunnel", "maintenance")
MAX_TIME_SHARE = 1 / 20
MAX_POINTS_OFF = 1


def measure(key, devices):
    scenario = SCENARIOS.by_key[key]
    spread_ms = scenario.suggests.calls * scenario.suggests.every_ms
    capacity_rps = 1.5 * devices * 1000 / spread_ms
    fleet = Fleet(
        scenario, devices, spread_ms=spread_ms, capacity_rps=capacity_rps, queue_ms=1000, seed=1
    )
    shown, started_s = [], time.perf_counter()

    def show(preview):
        shown.append((time.perf_counter() - started_s, preview.comparison))

    with Workers(1) as workers:
        job = partial(compare_in_stages, [PRESETS.by_key[DEFAULT_PRESET]], fleet, show)
        final = workers.run_blocking(job)
    full_s, (first_s, first) = time.perf_counter() - started_s, shown[0]
    estimate, rate = (each.results[0].figures.success_rate.value for each in (first, final))
    points = 100 * abs(estimate - rate)
    print(
        f"{key:<16} first in {first_s:.1f} s, all in {full_s:.1f} s (1/{full_s / first_s:.0f}); "
        f"{estimate:.2%} against {rate:.2%}, {points:.2f} points off",
        flush=True,
    )
    return first_s <= MAX_TIME_SHARE * full_s and points <= MAX_POINTS_OFF


def main():
    devices = next((int(each) for each in sys.argv[1:] if each.isdigit()), 1_000_000)
    named = [each for each in sys.argv[1:] if not each.isdigit()]
    keys = SCENARIOS.by_key if named == ["all"] else named or USUAL_SCENARIOS
    missed = [key for key in keys if not measure(key, devices)]
    sys.exit(f"Missed a target in {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
