"""What comes back after a restart or a crash. Several windows may share it."""

import json
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import field_serializer

from retrylab.formats.document import Document
from retrylab.formats.errors import InputError
from retrylab.formats.home import home
from retrylab.formats.model import omittable
from retrylab.formats.storage import MIB, remove_abandoned_drafts
from retrylab.suite.model import TestFile
from retrylab.workbench.drafts.draft import Draft
from retrylab.workbench.editing.document import MAX_RECENT, Workbench
from retrylab.workbench.editing.files import draft_of, file_of, open_test

Appearance = Literal["system", "light", "dark"]
MAX_SET_ASIDE = 20


class State(Document):
    max_bytes: ClassVar[int] = 64 * MIB

    format: Literal["retrylab.state"] = "retrylab.state"
    version: Literal[1, 2] = 2
    appearance: Appearance = "system"
    geometry: str = ""
    recent: tuple[str, ...] = ()
    path: str | None = None
    unsaved: bool = False
    test: TestFile | None = None
    needs_review: bool = omittable(False)

    @field_serializer("test")
    def _write_without_secrets(self, test: TestFile | None) -> Any:
        return test and json.loads(test.to_json())


class Work(NamedTuple):
    draft: Draft
    path: Path | None
    unsaved: bool
    needs_review: bool


class WindowSnapshot(NamedTuple):
    work: Work
    recent: tuple[str, ...]
    appearance: Appearance
    geometry: str


class StateStore:
    """Writes only what its own window changed, so that no window overwrites another's work."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._state = State()
        self._stamp: object = None  # tells whether another window has written since
        self._work_is_foreign = False
        self._written_work = self._work()
        self._written_recent: tuple[str, ...] = ()
        self._written_appearance: Appearance = "system"

    def restore(self) -> State:
        """Raises InputError if the file cannot be read."""
        for name in ("", "history", "scenarios", "policies"):
            remove_abandoned_drafts(home() / name)
        self._stamp, self._state = _stamp_of(state_path()), load_state()
        self._bench.recent = self._written_recent = self._state.recent
        self._written_appearance = self._state.appearance
        resume_work(self._bench, self._state)
        self._written_work = self._work()
        return self._state

    def snapshot(self, appearance: Appearance, geometry: str) -> WindowSnapshot:
        return WindowSnapshot(self._work(), self._bench.recent, appearance, geometry)

    def save(self, window: WindowSnapshot) -> bool:
        """Returns whether another window's work was set aside. It may run on any one thread.

        Raises InputError if the file cannot be written.
        """
        self._read_other_windows_changes()
        work, recent, set_aside = window.work, window.recent, False
        changes: dict[str, object] = {"geometry": window.geometry}
        if window.appearance != self._written_appearance:
            changes["appearance"] = window.appearance
        if recent != self._written_recent:
            merged = dict.fromkeys((*recent[:1], *self._state.recent, *recent))
            changes["recent"] = tuple(merged)[:MAX_RECENT]
        if writes_work := work != self._written_work or self._state.test is None:
            if set_aside := self._work_is_foreign and self._state.unsaved:
                _set_aside(self._state)
                self._work_is_foreign = False
            path = work.path and str(work.path)
            changes |= {"path": path, "unsaved": work.unsaved, "test": file_of(work.draft)}
            changes["needs_review"] = work.needs_review
        state = self._state.model_copy(update=changes)
        if state != self._state or not self._stamp:
            state.save(state_path())
            self._state, self._stamp = state, _stamp_of(state_path())
        self._work_is_foreign &= not writes_work
        self._written_work, self._written_recent = work, recent
        self._written_appearance = window.appearance
        return set_aside

    def _work(self) -> Work:
        bench = self._bench
        return Work(bench.draft, bench.path, bench.unsaved, bench.needs_review)

    def _read_other_windows_changes(self) -> None:
        if (stamp := _stamp_of(state_path())) != self._stamp:
            with suppress(InputError):
                state = load_state()
                self._work_is_foreign |= _work_in(state) != _work_in(self._state)
                self._state, self._stamp = state, stamp


def resume_work(bench: Workbench, state: State) -> None:
    if state.test is None:
        return
    path = Path(state.path) if state.path else None
    draft = draft_of(state.test, Path())
    saved = None if state.unsaved or path else draft
    if path:
        with suppress(InputError):  # the file may have been changed, or removed, since
            saved = open_test(TestFile.load(path), path)
    bench.resume(saved if saved and not state.unsaved else draft, path, saved)
    bench.needs_review = state.needs_review


def state_path() -> Path:
    return home() / "state.json"


def load_state() -> State:
    """A file that cannot be read is moved aside whole, so that no later save replaces it."""
    path = state_path()
    try:
        return State.load(path) if path.exists() else State()
    except InputError as error:
        aside = path.with_name(f"state-unread-{time.strftime('%Y%m%d-%H%M%S')}.json")
        try:
            path.rename(aside)
        except OSError:
            aside = path
        raise InputError(
            f"The last state was not restored, and is kept as {aside}.\n{error}"
        ) from None


def work_set_aside() -> list[Path]:
    """The states of windows whose unsaved work was replaced by another's. Newest first."""
    return sorted(home().glob("state-unsaved-*.json"), reverse=True)


def _set_aside(state: State) -> None:
    state.save(home() / f"state-unsaved-{datetime.now():%Y%m%d-%H%M%S-%f}.json")
    for path in work_set_aside()[MAX_SET_ASIDE:]:
        with suppress(OSError):
            path.unlink()


def _work_in(state: State) -> object:
    return state.model_dump(include={"path", "unsaved", "test"})


def _stamp_of(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
