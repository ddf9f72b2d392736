"""The simulator's speed against SimPy, how its time grows, and its memory, as whole processes.

Run: python tests/benchmarks/simulator.py [speed] [memory] [growth]
"""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from retrylab.fleet.workers import usable_cores

DEVICES = 30_000
REPEATS = 3
MIN_SPEEDUP = 8
MAX_GROWTH = 12
MAX_BYTES = 1e9
POLICY = {"retry": {"maxRetries": 5}, "timeouts": {"attemptMs": 10_000, "totalMs": None}}
GUARDED = {**POLICY, "breaker": {}, "budget": {"maxTokens": 20}}  # the most memory for a device
SCENARIO = {
    "steps": [{"network": "lte", "server": {"status": 503}}, {"atMs": 8000, "server": None}]
}
SIMPY = [sys.executable, str(Path(__file__).with_name("simpy_fleet.py"))]
RETRYLAB = [sys.executable, "-c", "from retrylab.cli.main import main; main()", "simulate"]


class Measured(NamedTuple):
    wall_s: float
    cpu_s: float  # workers included
    peak_bytes: int  # of the largest process
    output: dict


def measure(command, folder, repeats=1):
    """The quickest of its runs. Bytecode is cached, as it is in an installed copy."""
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
            output = process.stdout.read()
            _, _, usage = os.wait4(process.pid, 0)
        wall_s, unit = time.perf_counter() - start, 1 if sys.platform == "darwin" else 1024
        cpu_s = usage.ru_utime + usage.ru_stime
        runs.append(Measured(wall_s, cpu_s, usage.ru_maxrss * unit, json.loads(output)))
    return min(runs, key=lambda run: run.wall_s)


def simulation(folder, devices, *options):
    policy = "guarded.json" if "--capacity" in options else "policy.json"
    files = ["--policy", str(folder / policy), "--scenario", str(folder / "scenario.json")]
    return [*RETRYLAB, *files, "--clients", str(devices), "--seed", "1", "--json", *options]


def speed(folder):
    measure([*SIMPY, "100"], folder)
    theirs = measure([*SIMPY, str(DEVICES)], folder, REPEATS)
    ours = measure(simulation(folder, DEVICES, "--cores", "1"), folder, REPEATS)
    result = ours.output["results"][0]
    for name, run, attempts, p95_ms in (
        ("SimPy", theirs, theirs.output["attempts"], theirs.output["p95Ms"]),
        ("RetryLab", ours, result["metrics"]["attempts"], result["figures"]["p95Ms"]["value"]),
    ):
        times = f"{run.wall_s:.2f} s ({run.cpu_s:.2f} s CPU)"
        print(f"{name:<9} {times}, {attempts:,} attempts, p95 {p95_ms / 1000:.1f} s")
    speedup = theirs.wall_s / ours.wall_s
    print(f"On one core: {speedup:.1f} times as fast, {theirs.cpu_s / ours.cpu_s:.1f} by CPU time")
    return speedup >= MIN_SPEEDUP


def memory(folder):
    run = measure(simulation(folder, 1_000_000, "--capacity", "200000", "--cores", "1"), folder)
    print(f"1,000,000 devices with a capacity: {run.peak_bytes / 1e6:,.0f} MB, {run.wall_s:.0f} s")
    return run.peak_bytes <= MAX_BYTES


def growth(folder):
    met = True
    for title, options in {
        "no capacity, one core": lambda _: ["--cores", "1"],
        "no capacity, all cores": lambda _: [],
        "a server that sheds": lambda devices: ["--capacity", str(devices // 5)],
    }.items():
        small = measure(simulation(folder, 100_000, *options(100_000)), folder, 2)
        large = measure(simulation(folder, 1_000_000, *options(1_000_000)), folder)
        factor = large.cpu_s / small.cpu_s
        print(
            f"{title:<23} 100,000 in {small.wall_s:.1f} s, 1,000,000 in {large.wall_s:.1f} s: "
            f"{large.wall_s / small.wall_s:.1f} times, {factor:.1f} by CPU time; "
            f"{large.peak_bytes / 1e6:,.0f} MB"
        )
        met &= factor <= MAX_GROWTH and large.peak_bytes <= MAX_BYTES
    return met


def main():
    print(f"Python {platform.python_version()}, {platform.machine()}, {usable_cores()} cores")
    parts = {"speed": speed, "memory": memory, "growth": growth}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "policy.json").write_text(json.dumps(POLICY))
        (folder / "guarded.json").write_text(json.dumps(GUARDED))
        (folder / "scenario.json").write_text(json.dumps(SCENARIO))
        measure(simulation(folder, 100, "--cores", "2"), folder)
        missed = [part for part in sys.argv[1:] or parts if not parts[part](folder)]
    sys.exit(f"Missed the target for {' and '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
