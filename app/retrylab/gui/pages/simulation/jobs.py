"""One job at a time on worker processes. A job that was stopped or replaced reports nothing."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from retrylab.fleet.runner import Job, SimulationRunner
from retrylab.fleet.workers import WorkerLost, Workers
from retrylab.formats.errors import InputError
from retrylab.gui.widgets.tasks import spawn


class Jobs(QObject):
    progressed = Signal(float)
    previewed = Signal(object)
    finished = Signal(object)
    failed = Signal(str)

    def __init__(self, owner: QWidget, workers: Workers | None = None) -> None:
        super().__init__(owner)
        self.workers = workers or Workers()
        self._owner = owner
        self._task: asyncio.Task[object] | None = None

    @property
    def running(self) -> bool:
        return self._task is not None

    def start(self, job: Job[Any]) -> None:
        self.stop()
        self._task = spawn(self._owner, self._run(job))

    def start_with_previews(
        self, job: Callable[[Callable[[Any], object], SimulationRunner], Any]
    ) -> None:
        """The job is given a function that it may call, on its own thread, with early answers."""
        loop = asyncio.get_event_loop()

        def deliver(preview: object) -> None:
            if self._task is task:
                self.previewed.emit(preview)

        self.start(partial(job, lambda preview: loop.call_soon_threadsafe(deliver, preview)))
        task = self._task

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
            self._task = None

    def shut_down(self) -> None:
        self.stop()
        self.workers.close()

    async def _run(self, job: Job[Any]) -> None:
        task = asyncio.current_task()

        def show_progress(done: float) -> None:
            if self._task is task:  # a cancelled task ends only at the loop's next turn
                self.progressed.emit(done)

        try:
            answer = await self.workers.run(job, show_progress)
        except Exception as error:
            self._task = None
            if not isinstance(error, InputError | WorkerLost):
                self.failed.emit("There is no result, because RetryLab met a bug of its own.")
                raise
            self.failed.emit(str(error))
        else:
            self._task = None
            self.finished.emit(answer)
