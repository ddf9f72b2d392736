import asyncio
import os
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from retrylab.fleet.comparison.compare import compare
from retrylab.fleet.comparison.simulation_file import comparison_json
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.workers import WorkerLost, Workers
from retrylab.formats.errors import InputError
from retrylab.network.scenario import SCENARIOS
from retrylab.policy.model import PRESETS
from support import tasks
from support.server import wait_for

POLICIES = [PRESETS.resolve("mobile-default"), PRESETS.resolve("payments")]
SMALL = partial(compare, POLICIES, Fleet(devices=10))
ENDLESS = partial(compare, POLICIES, Fleet(SCENARIOS.resolve("tunnel"), 1_000_000, 10, 500))


def only(task):
    return lambda runner: runner.map([task])[0]


def is_gone(process_id):
    try:
        return psutil.Process(process_id).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def until_under_way(workers, job):
    moved = asyncio.Event()
    task = asyncio.create_task(workers.run(job, lambda done: done and moved.set()))
    await moved.wait()
    return task


@pytest.fixture
def workers():
    with Workers(2) as pool:
        yield pool


def test_the_result_is_the_same_bytes_on_any_number_of_cores():
    crowd = Fleet(SCENARIOS.resolve("leaving-home"), 601, spread_ms=3000, seed=5)
    job = partial(compare, POLICIES, crowd.with_suggested_calls())
    with Workers(3) as three:
        assert comparison_json(three.run_blocking(job)) == comparison_json(job())
        assert len(three.process_ids) == 3


async def test_progress_comes_on_the_loop_and_jobs_may_overlap(workers):
    seen = []
    one, other = await asyncio.gather(
        workers.run(SMALL, lambda done: seen.append((done, asyncio.get_running_loop()))),
        workers.run(SMALL),
    )
    assert one == other == SMALL()
    assert seen[-1] == (1, asyncio.get_running_loop())


async def test_a_cancel_stops_the_work_and_the_next_job_is_unharmed(workers):
    task = await until_under_way(workers, ENDLESS)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await workers.run(SMALL) == SMALL()

    def all_rest():
        def spent():
            alive = [each for each in workers.process_ids if not is_gone(each)]
            return [psutil.Process(each).cpu_times().user for each in alive]

        before = spent()
        time.sleep(0.3)
        return spent() == before

    await asyncio.to_thread(wait_for, all_rest)


async def test_closing_ends_running_jobs_and_leaves_no_worker(workers):
    task = await until_under_way(workers, ENDLESS)
    process_ids = workers.process_ids
    workers.close()
    assert process_ids
    assert all(map(is_gone, process_ids))
    with pytest.raises(asyncio.CancelledError):
        await task


async def test_bad_input_comes_back_as_it_was_raised(workers):
    with pytest.raises(InputError, match="clients: must be from 1"):
        await workers.run(only(tasks.refuse))


async def test_a_worker_that_dies_fails_its_job_and_is_replaced(workers):
    task = await until_under_way(workers, ENDLESS)
    psutil.Process(workers.process_ids[0]).kill()
    with pytest.raises(WorkerLost):
        await task
    assert await workers.run(SMALL) == SMALL()


def test_workers_are_other_processes_that_import_no_qt():
    with Workers(1) as one:
        one.run_blocking(SMALL)
        process_id, modules = one.run_blocking(only(tasks.introduce))
    assert process_id != os.getpid()
    assert "retrylab.fleet.simulator.driver" in modules
    assert not {"PySide6", "httpx", "numpy"}.intersection(modules)


def test_workers_die_with_a_parent_that_is_killed():
    script = """
from retrylab.fleet.workers import Workers
from support.tasks import sleep_unheeding
workers = Workers(1)
def show(done):
    print(*workers.process_ids, flush=True)
workers.run_blocking(lambda runner: runner.map([sleep_unheeding]), show)
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as parent:
        try:
            process_id = int(parent.stdout.readline())
            assert not is_gone(process_id)
        finally:
            parent.kill()
    wait_for(lambda: is_gone(process_id))
