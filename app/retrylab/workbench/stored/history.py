"""Earlier runs, in a folder. Each has a small summary beside it, which is all a listing reads."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import AwareDatetime

from retrylab.analysis.naming import decided_by, rows_are_named, run_title
from retrylab.formats.document import Document
from retrylab.formats.errors import InputError
from retrylab.formats.model import Number, Whole
from retrylab.formats.storage import MIB
from retrylab.record.model.run import Run

MAX_RUNS = 50
MAX_BYTES = 256 * MIB
_LONGEST_TEXT = 300
_RUN_NAME = re.compile(r"\d{8}-\d{6}-\d{6}\.run\.json")


class RunSummary(Document):
    format: Literal["retrylab.summary"] = "retrylab.summary"
    version: Literal[1] = 1
    started_at: AwareDatetime
    method: str
    url: str
    policy: str
    scenario: str | None
    calls: Whole
    succeeded: Whole
    attempts: Whole
    end_ms: Number


class HistoryEntry(NamedTuple):
    path: Path  # for Run.load
    summary: RunSummary


class History:
    """The oldest runs make room for new ones. Files that it did not name are never touched."""

    def __init__(self, folder: Path, most_runs: int = MAX_RUNS, most_bytes: int = MAX_BYTES):
        self._folder = folder
        self._most_runs = most_runs
        self._most_bytes = most_bytes

    def add(self, run: Run) -> HistoryEntry:
        """A run that was added before, and has grown since, takes its own place."""
        summary = _summary_of(run)
        path = self._folder / f"{summary.started_at.astimezone(UTC):%Y%m%d-%H%M%S-%f}.run.json"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self._folder} could not be made: {error.strerror}") from None
        run.save(path)
        try:
            summary.save(_summary_path(path))
        finally:
            self._make_room(path)
        return HistoryEntry(path, summary)

    def entries(self) -> list[HistoryEntry]:
        """Newest first. A run whose summary is damaged is left out."""
        found = []
        for path in self._paths():
            with suppress(InputError):
                found.append(HistoryEntry(path, RunSummary.load(_summary_path(path))))
        return found

    def remove(self, entry: HistoryEntry) -> None:
        _delete(entry.path)

    def _paths(self) -> list[Path]:
        paths = self._folder.glob("*.run.json")
        return sorted((path for path in paths if _RUN_NAME.fullmatch(path.name)), reverse=True)

    def _make_room(self, added: Path) -> None:
        used_bytes = 0
        older = (path for path in self._paths() if path != added)
        for count, path in enumerate((added, *older), 1):
            with suppress(OSError, InputError):  # another window may be doing the same
                used_bytes += path.stat().st_size
                if path != added and (count > self._most_runs or used_bytes > self._most_bytes):
                    _delete(path)


def _summary_of(run: Run) -> RunSummary:
    one_request = None if rows_are_named(run) else run.request
    return RunSummary(
        started_at=run.started_at or datetime.now(UTC),
        method=one_request.method[:_LONGEST_TEXT] if one_request else "",
        url=(one_request.url if one_request else run_title(run))[:_LONGEST_TEXT],
        policy=(run.policy.name if run.policy else decided_by(run))[:_LONGEST_TEXT],
        scenario=run.scenario.name[:_LONGEST_TEXT] if run.scenario else None,
        calls=run.metrics.calls,
        succeeded=run.metrics.succeeded,
        attempts=run.metrics.attempts,
        end_ms=run.end_ms,
    )


def _summary_path(path: Path) -> Path:
    return path.with_name(path.name.replace(".run.", ".summary."))


def _delete(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
        _summary_path(path).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path} was not deleted: {error.strerror}") from None
