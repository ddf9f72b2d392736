"""When the window's runs are written: to a journal as they grow, and then to the history."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from retrylab.formats.errors import InputError
from retrylab.record.journal import SUFFIX, Journal, abandoned_journals, load_run
from retrylab.record.model.run import Run
from retrylab.workbench.stored.history import History, HistoryEntry

Result = TypeVar("Result")
_REMEMBERED_RUNS = 100


class RunKeeper:
    """All writing is done in order on one thread, which finishes before the process exits."""

    def __init__(self, folder: Path) -> None:
        self.history = History(folder)
        self.last_run = Run()
        self._folder = folder
        self._writer = ThreadPoolExecutor(1)
        self._kept: deque[object] = deque(maxlen=_REMEMBERED_RUNS)
        self._journals: dict[datetime | None, Journal] = {}  # by the start of the run
        self._last_write: Future[HistoryEntry] | None = None
        self._last_update: Future[None] | None = None

    @property
    def failure(self) -> str:
        """Why the latest run is not in the history, if that is so."""
        if self._last_write is None or not self._last_write.done():
            return ""
        error = self._last_write.exception()
        return f"The run was not kept in the history. {error}" if error else ""

    def forget_failure(self) -> None:
        self._last_write = None

    def after_writes(self, work: Callable[[], Result]) -> Future[Result]:
        return self._writer.submit(work)

    def update_journals(self, runs: list[Run]) -> bool:
        """Returns False if it must be asked again, because the last update is still under way."""
        if self._last_update and not self._last_update.done():
            return False
        for run in runs:
            if run.calls and _state_of(run) not in self._kept:
                self._last_update = self._writer.submit(self._update_journal, run.snapshot())
        return True

    def keep(self, run: Run) -> Future[HistoryEntry] | None:
        """None if the history already has the run as it is."""
        if not run.calls or (_state_of(run) in self._kept and not self.failure):
            return None
        self._kept.append(_state_of(run))
        self.last_run = run.snapshot()
        self._last_write = self._writer.submit(self._add, self.last_run)
        return self._last_write

    def recover(self) -> Future[int]:
        """Moves the runs of windows that crashed into the history, and gives their number."""
        return self._writer.submit(self._recover)

    def shut_down(self) -> None:
        """Waits for the last write, so that `failure` can tell how it went."""
        self._writer.shutdown()
        for journal in self._journals.values():
            journal.close()

    def _update_journal(self, run: Run) -> None:
        if run.started_at not in self._journals:
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
            self._journals[run.started_at] = Journal(self._folder / f"{uuid4()}{SUFFIX}")
        self._journals[run.started_at].update(run)

    def _add(self, run: Run) -> HistoryEntry:
        journal = self._journals.get(run.started_at)
        try:
            entry = self.history.add(run)
        except InputError as error:
            if journal is None or not journal.path.exists():
                raise
            journal.update(run)
            raise InputError(f"{error}. Its journal stays in {journal.path}.") from None
        if journal:
            self._journals.pop(run.started_at).discard()
        return entry

    def _recover(self) -> int:
        recovered = 0
        for path in abandoned_journals(self._folder):
            with suppress(InputError, OSError):  # it then stays, for `retrylab report`
                if (run := load_run(path)).calls:
                    self.history.add(run)
                    recovered += 1
                path.unlink()
        return recovered


def _state_of(run: Run) -> object:
    counts = len(run.calls), len(run.network), len(run.breaker), len(run.reopened)
    return run.started_at, run.metrics.attempts, run.metrics.ended, counts
