"""The tuner's pick beside the mobile default and beside random search with as many trials.

Each figure is from the seeds that confirm a pick, and is the median of several searches.

Run: python tests/benchmarks/tuner.py [SEARCHES]
"""

import sys
from dataclasses import replace
from functools import partial
from statistics import median

from retrylab.fleet.comparison.measures import percent
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.tuning.needs import Needs, cost_text
from retrylab.fleet.tuning.tuner import TuningTask, tune
from retrylab.fleet.workers import Workers
from retrylab.network.scenario import SCENARIOS

DEVICES = 50


def fleets(*keys, **settings):
    return [
        Fleet(SCENARIOS.resolve(key), DEVICES, spread_ms=1500, **settings).with_suggested_calls()
        for key in keys
    ]


BRIEFS = {
    "Least load: tunnel and maintenance, 99%, p95 30 s": TuningTask(
        fleets("tunnel", "maintenance"), Needs(0.99, 30_000), "load"
    ),
    "Least battery: subway and dead zone, 99%, p95 20 s": TuningTask(
        fleets("subway", "dead-zone"), Needs(0.99, 20_000), "battery"
    ),
    "Least waiting: commute and silent handover, 99%, peak 80/s": TuningTask(
        fleets("commute", "silent-handover", capacity_rps=80), Needs(0.99, peak_rps=80), "waiting"
    ),
}


def report(name, goal, trials):
    met = sum(trial.meets_needs for trial in trials)
    success = percent(median(trial.success_rate for trial in trials))
    cost = cost_text(goal, median(trial.cost for trial in trials))
    print(f"  {name:<15} needs met {met}/{len(trials)}  success {success:>6}  cost {cost:>8}")


def main():
    searches = int(sys.argv[1]) if sys.argv[1:] else 5
    with Workers() as workers:
        for title, task in BRIEFS.items():
            tuned, drawn = (
                [
                    workers.run_blocking(partial(tune, replace(task, seed=100 * n, method=method)))
                    for n in range(searches)
                ]
                for method in ("evolve", "random")
            )
            print(f"{title}; {task.trials} trials")
            report("Mobile default", task.goal, [tuning.baseline for tuning in tuned])
            report("Random search", task.goal, [tuning.confirmed for tuning in drawn])
            report("Tuner", task.goal, [tuning.confirmed for tuning in tuned])
            pairs = [
                (a.confirmed.rank, b.confirmed.rank) for a, b in zip(tuned, drawn, strict=True)
            ]
            ahead, behind = sum(a < b for a, b in pairs), sum(a > b for a, b in pairs)
            print(f"  Against random search: ahead in {ahead}, behind in {behind}", flush=True)


if __name__ == "__main__":
    main()
