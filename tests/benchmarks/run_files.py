"""Time, memory and the longest stall of another thread, to save, open and report a run.

Run it with: python tests/benchmarks/run_files.py
"""

import gc
import json
import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1]))

from retrylab.record.model.run import Run
from retrylab.reports.har import save_har
from retrylab.reports.html import save_html
from retrylab.reports.table import save_csv
from support.runs import made_up

CALLS = (1_000, 10_000)
ATTEMPTS_PER_CALL = 10
ROUNDS = 3
WORK = {
    "save": lambda run, folder: run.save(folder / "run.json"),
    "open": lambda _, folder: Run.load(folder / "run.json"),
    "HTML": lambda run, folder: save_html(run, folder / "run.html"),
    "HAR": lambda run, folder: save_har(run, folder / "run.har"),
    "CSV": lambda run, folder: save_csv(run, folder / "run.csv"),
    "json.loads (baseline)": lambda _, folder: json.loads((folder / "run.json").read_bytes()),
}


def on_a_worker(work, *arguments):
    """The worker's processor time, and the longest gap in this thread's 1 ms ticks."""

    def timed():
        start = time.thread_time()
        kept = work(*arguments)
        return time.thread_time() - start, kept

    gc.collect()
    with ThreadPoolExecutor(1) as pool:
        stall, last = 0, time.perf_counter()
        future, done = pool.submit(timed), False
        while not done:
            done = future.done()
            time.sleep(0.001)
            now = time.perf_counter()
            stall, last = max(stall, now - last), now
    return future.result()[0], stall


def peak_bytes(work, *arguments):
    tracemalloc.start()
    work(*arguments)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def compare(title, work, small, large):
    """The sizes take turns, so that a busy spell of the machine falls on both."""
    rounds = [(on_a_worker(work, *small), on_a_worker(work, *large)) for _ in range(ROUNDS)]
    seconds = median(big[0] for _, big in rounds)
    ratio = median(big[0] / little[0] for little, big in rounds)
    stall = max(big[1] for _, big in rounds)
    peak = peak_bytes(work, *large)
    print(
        f"{title:22}{seconds:6.2f} s{ratio:7.1f}"
        f"{peak / 1e6:8.1f} MB{peak / peak_bytes(work, *small):7.1f}{1000 * stall:6.0f} ms"
    )


def main():
    small, large = (made_up(calls, ATTEMPTS_PER_CALL) for calls in CALLS)
    start = time.perf_counter()
    large.snapshot()
    snapshot_ms = 1000 * (time.perf_counter() - start)
    print(f"{large.metrics.attempts:,} attempts; a snapshot takes {snapshot_ms:.1f} ms")
    print(f"{'':22}{'time':>8}{'ratio':>7}{'memory':>11}{'ratio':>7}{'stall':>9}")
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        for title, work in WORK.items():
            compare(title, work, (small, Path(one)), (large, Path(other)))


if __name__ == "__main__":
    main()
