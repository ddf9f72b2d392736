"""Runs a job's tasks in worker processes, with progress and cancelling."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.context import SpawnContext, SpawnProcess
from queue import SimpleQueue
from typing import Any, Self

from retrylab.fleet.runner import Answer, Job, Progress, SimulationRunner, Task, ignore_progress

_POLL_S = 0.02
_SLOTS = 1024  # A task in flight has a slot in shared memory for its progress and its cancel.
_shared: dict[str, Any] = {}  # In a worker, this holds the two arrays of slots.


class JobCancelled(Exception):
    pass


class WorkerLost(RuntimeError):
    def __init__(self) -> None:
        super().__init__("A worker process stopped unexpectedly. It may have run out of memory.")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return min(os.cpu_count() or 1, 61)  # the most that Windows allows in a pool


class Workers:
    """Processes start when they are first needed, and stay for the next job until `close`.

    A job is a function of a runner, such as `partial(compare, policies, fleet)`. Jobs may overlap.
    A frozen program must call `multiprocessing.freeze_support()` first of all.
    """

    def __init__(self, cores: int | None = None) -> None:
        self.cores = cores or usable_cores()
        self._lock = threading.Lock()
        self._context = _RecordingContext()
        self._executor: ProcessPoolExecutor | None = None
        self._closed = False
        self._done = self._context.RawArray("d", _SLOTS)
        self._cancelled = self._context.RawArray("b", _SLOTS)
        self._free_slots = SimpleQueue[int]()
        for slot in range(_SLOTS):
            self._free_slots.put(slot)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def process_ids(self) -> list[int]:
        return [each.pid for each in self._context.processes if each.pid and each.is_alive()]

    def run_blocking(self, job: Job[Answer], on_progress: Progress = ignore_progress) -> Answer:
        return job(_PoolRunner(self, on_progress, threading.Event()))

    async def run(self, job: Job[Answer], on_progress: Progress = ignore_progress) -> Answer:
        """Cancel the awaiting task to stop it. `on_progress` is called on the loop's thread."""
        import asyncio  # slow to import, and no worker needs it

        loop, stop = asyncio.get_running_loop(), threading.Event()

        def show(done: float) -> None:
            if not stop.is_set():
                on_progress(done)

        def report(done: float) -> None:
            if not stop.is_set():
                loop.call_soon_threadsafe(show, done)

        try:
            return await asyncio.to_thread(job, _PoolRunner(self, report, stop))
        except JobCancelled:
            raise asyncio.CancelledError from None
        finally:
            stop.set()

    def close(self) -> None:
        """Cancels the running jobs, and returns when every worker has ended."""
        with self._lock:
            self._closed = True
            self._cancelled[:] = [1] * _SLOTS
        if self._executor:
            self._executor.shutdown()

    def _submit(self, task: Task[Answer]) -> tuple[Future[Answer], int]:
        slot = self._free_slots.get()
        with self._lock, _interrupts_held():
            if self._closed:
                raise JobCancelled
            self._done[slot] = self._cancelled[slot] = 0
            try:
                return (self._executor or self._new_executor()).submit(_work, task, slot), slot
            except BrokenProcessPool:
                return self._new_executor().submit(_work, task, slot), slot

    def _new_executor(self) -> ProcessPoolExecutor:
        arrays = (self._done, self._cancelled)
        self._executor = ProcessPoolExecutor(self.cores, self._context, _start_worker, arrays)
        return self._executor

    def _release(self, future: Future[Any], slot: int) -> None:
        self._cancelled[slot] = 1
        future.add_done_callback(lambda _: self._free_slots.put(slot))


class _RecordingContext(SpawnContext):
    def __init__(self) -> None:
        self.processes: list[SpawnProcess] = []

    def Process(self, **options: Any) -> SpawnProcess:  # type: ignore[override]
        self.processes.append(SpawnProcess(**options))
        return self.processes[-1]


class _PoolRunner(SimulationRunner):
    def __init__(self, pool: Workers, on_progress: Progress, stop: threading.Event) -> None:
        super().__init__(on_progress)
        self.cores = pool.cores
        self._pool = pool
        self._stop = stop

    def _run(self, tasks: Sequence[Task[Answer]], report: Progress) -> list[Answer]:
        waiting, futures = deque(tasks), list[Future[Answer]]()
        slots: dict[Future[Answer], int] = {}
        try:
            while waiting or slots:
                if self._stop.is_set():
                    raise JobCancelled
                while waiting and len(slots) < self.cores:
                    future, slots[future] = self._pool._submit(waiting.popleft())
                    futures.append(future)
                for future in wait(slots, _POLL_S, FIRST_COMPLETED).done:
                    self._pool._release(future, slots.pop(future))
                    future.result()
                under_way = sum(self._pool._done[slot] for slot in slots.values())
                report((len(futures) - len(slots) + under_way) / len(tasks))
        except BrokenProcessPool:
            raise WorkerLost from None
        finally:
            for future, slot in slots.items():
                self._pool._release(future, slot)
        return [future.result() for future in futures]


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A child inherits the mask, so that Ctrl-C cannot catch it while it is still importing."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # its first start would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(done: Any, cancelled: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _shared.update(done=done, cancelled=cancelled)


def _work(task: Task[Answer], slot: int) -> Answer:
    def report(done: float) -> None:
        if _shared["cancelled"][slot]:
            raise JobCancelled
        _shared["done"][slot] = done

    report(0)
    return task(report)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
