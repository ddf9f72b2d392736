"""Running a simulation or a search from the command line."""

import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from retrylab.cli.request_options import request_from
from retrylab.cli.terminal import INTERRUPTED
from retrylab.fleet.runner import Answer, Job, Progress, SimulationRunner, ignore_progress
from retrylab.fleet.simulator.messages import SimulatedRequest
from retrylab.request.sandbox_routes import PLACEHOLDER_URL, VARIABLE
from retrylab.request.variables import Variables
from retrylab.runtime.console import is_terminal

MIN_CALLS_FOR_WORKERS = 40_000  # fewer are done before a worker could start


def seed_or_new(seed: int | None) -> int:
    return secrets.randbelow(1_000_000) if seed is None else seed


def exchange_from(url: str, method: str | None, body: str | None) -> SimulatedRequest:
    if not url and method is None and body is None:
        return SimulatedRequest()
    return SimulatedRequest.of(
        request_from(url, method, body), Variables({VARIABLE: PLACEHOLDER_URL})
    )


def cores_for(divisible_calls: int, cores: int | None) -> int:
    if cores is None and divisible_calls >= MIN_CALLS_FOR_WORKERS:
        from retrylab.fleet.workers import usable_cores

        return usable_cores()
    return cores or 1


def run_job(job: Job[Answer], title: str, divisible_calls: int, cores: int | None) -> Answer:
    try:
        with _progress_bar(title) as on_progress:
            if cores_for(divisible_calls, cores) == 1:
                return job(SimulationRunner(on_progress))
            return _on_workers(job, cores, on_progress)
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None


def _on_workers(job: Job[Answer], cores: int | None, on_progress: Progress) -> Answer:
    from retrylab.fleet.workers import WorkerLost, Workers

    try:
        with Workers(cores) as workers:
            return workers.run_blocking(job, on_progress)
    except WorkerLost as error:
        sys.exit(f"retrylab: {error}")


@contextmanager
def _progress_bar(title: str) -> Iterator[Progress]:
    if not is_terminal(sys.stderr):
        yield ignore_progress
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=1)
        yield lambda done: bar.update(task, completed=done)
