"""How often an interval covers a known truth, and how often chance alone names a winner.

Run: python tests/benchmarks/calibration.py [SEEDS] [coverage] [shared] [winners]
"""

import math
import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from retrylab.fleet.comparison.compare import compare
from retrylab.fleet.comparison.verdict import verdict_on
from retrylab.fleet.runner import ignore_progress
from retrylab.fleet.simulator.simulation import figures_for
from support.fleets import fleet, policy, server_down

COVERAGE = (0.93, 0.98)
MAX_FALSE_WINNERS = 0.05
ONCE = policy(maxRetries=0)


def flaky(percent, **settings):
    return fleet({"server": {"percent": percent}}, **settings)


def geometric(chance, retries):
    success = 1 - chance ** (retries + 1)
    return {"success_rate": success, "attempts_per_call": success / (1 - chance)}


def independent_cases():
    """Each has a title, a policy, a fleet, and the true values of some figures."""
    yield (
        "30% fail, 1 retry, 200 × 1",
        policy(maxRetries=1),
        flaky(30, devices=200),
        geometric(0.3, 1),
    )
    few = flaky(50, devices=5, calls=40, every_ms=100)
    yield "50% fail, 3 retries, 5 × 40", policy(maxRetries=3), few, geometric(0.5, 3)
    rare = flaky(5, devices=10, calls=30, every_ms=100)
    yield "5% fail, no retry, 10 × 30", ONCE, rare, {"success_rate": 0.95}
    half = fleet(
        {"server": {"percent": 40}},
        {"atMs": 950, "server": None},
        devices=10,
        calls=20,
        every_ms=100,
    )
    yield "40% fail for half of the run, 10 × 20", ONCE, half, {"success_rate": 0.8}
    latched = policy(maxRetries=0, breaker={"failureThreshold": 1, "openMs": 60_000})
    served = sum(0.9**calls for calls in range(1, 11)) / 10
    together = flaky(10, devices=30, calls=10, every_ms=100)
    yield "10% fail, a breaker stays open, 30 × 10", latched, together, {"success_rate": served}
    once_more = fleet(*server_down(0, 1), devices=200)
    truths = {"p50_ms": 1000, "p95_ms": 1450}
    yield "One retry after 0.5 to 1.5 s, 200 × 1", policy(), once_more, truths


def shared_cases():
    """Ten slices, each with room for 5 of a binomial number of arrivals."""
    arrivals = [math.comb(50, count) * 0.1**count * 0.9 ** (50 - count) for count in range(51)]
    served = 10 * sum(chance * min(count, 5) for count, chance in enumerate(arrivals))
    crowd = fleet(devices=50, spread_ms=1000, capacity_rps=50)
    yield "A shedding server at its capacity, 50 × 1", ONCE, crowd, {"success_rate": served / 50}


def coverage(seeds, cases=independent_cases):
    met = True
    for title, chosen, crowd, truths in cases():
        found = [compare([chosen], replace(crowd, seed=seed)).results[0] for seed in range(seeds)]
        for name, truth in truths.items():
            estimates = [getattr(result.figures, name) for result in found]
            share = sum(each.low <= truth <= each.high for each in estimates) / seeds
            print(f"{title:<44} {name:<18} covered in {share:.1%}")
            met &= COVERAGE[0] <= share <= COVERAGE[1]
    return met


def winners(seeds):
    """Two policies are equally good if each failing status is as likely, and each retries one."""
    met = True
    mixed = ({"server": {"status": 502, "percent": 50}}, {"atMs": 500, "server": {"percent": 50}})
    quick = {"maxRetries": 1, "baseDelayMs": 0}
    pair = [policy(onStatus=[502], **quick), policy(onStatus=[503], **quick)]
    for title, crowd in {
        "60 × 1": fleet(*mixed, devices=60, spread_ms=1000),
        "10 × 2": fleet(*mixed, devices=10, calls=2, every_ms=500),
    }.items():
        named = (compare(pair, replace(crowd, seed=seed)).verdict.winner for seed in range(seeds))
        met &= _report(f"Each retries one of two statuses, {title}", named, seeds)
    crowd, same = flaky(50, devices=60), policy(maxRetries=2)
    figures = [figures_for(same, replace(crowd, seed=n), ignore_progress) for n in range(2 * seeds)]
    named = (verdict_on("AB", figures[n::seeds], crowd).winner for n in range(seeds))
    return _report("One policy, on unrelated draws, 60 × 1", named, seeds) and met


def shared(seeds):
    """Devices that compete for a server are judged across seeds."""
    crowd = fleet(devices=12, spread_ms=300, capacity_rps=20)
    same = policy(maxRetries=1, baseDelayMs=200)
    runs = [compare([same], replace(crowd, seed=n)).results[0].figures for n in range(2 * seeds)]
    named = (verdict_on("AB", runs[n::seeds], crowd).winner for n in range(seeds))
    fair = _report("One policy, unrelated draws, a shared server", named, seeds)
    return coverage(seeds, shared_cases) and fair


def _report(title, winners_named, seeds):
    share = sum(winner is not None for winner in winners_named) / seeds
    print(f"{title:<44} a winner is named in {share:.1%}")
    return share <= MAX_FALSE_WINNERS


def main():
    parts = {"coverage": coverage, "shared": shared, "winners": winners}
    seeds = next((int(each) for each in sys.argv[1:] if each.isdigit()), 1000)
    chosen = [each for each in sys.argv[1:] if each in parts] or parts
    missed = [part for part in chosen if not parts[part](seeds)]
    sys.exit(f"Missed the target for {' and '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
