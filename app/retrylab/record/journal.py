"""A file that is kept up to date while a run goes on, so that a crash does not lose the run.

The first line holds the run's small fields. Each later line is `[list, index, number, entry]`. When
an entry changes, its new form is appended, and the old line is then overwritten with spaces. So a
crash can tear only the last line, and a value that proves to be a secret leaves the file at once.

A call's line holds its first attempts, and `number` says how many it has in all. The others are on
lines of the list `attempts`, where `number` is the place of the first, so that a call with
thousands of attempts is not written again whole for each new one.
"""

import json
import os
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import zip_longest
from pathlib import Path
from typing import Any, BinaryIO

from retrylab.formats.document import parse_json_object
from retrylab.formats.errors import InputError, coming_from
from retrylab.formats.storage import file_to_read, too_large, try_lock
from retrylab.record.entry_file import EntryList, head_of, lists_of
from retrylab.record.model.entries import CallRecord, Note
from retrylab.record.model.run import Run

SUFFIX = ".partial"
RECOVERED = "This run was recovered from its journal. Its last moments may be missing."
UPDATE_EVERY_S = 0.5
_ATTEMPTS_PER_LINE = 32
_START = b'{"format":"retrylab.journal","run":'
_LINE = re.compile(r'\["(\w+)",(\d{1,9}),(\d{1,9}),(.*)\]\s*', re.ASCII)

_Key = tuple[str, int, int]  # the list, the index, and the place of a line's first attempt


def journal_path(save_path: Path) -> Path:
    return save_path.with_name(save_path.name + SUFFIX)


class Journal:
    """A journal that cannot be written never stops its run. `problem` then says why."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem = ""
        self.set_aside: Path | None = None  # where an earlier run's journal at `path` was moved
        self._lock = threading.Lock()
        self._file: BinaryIO | None = None
        self._closed = False
        self._size = 0
        self._head: dict[str, Any] = {}
        self._entries: dict[str, list[Any]] = {}  # as they were last written
        self._spans: dict[_Key, tuple[int, int]] = {}  # the offset and length of each one's line

    @property
    def notices(self) -> list[str]:
        """What the user should be told."""
        moved = self.set_aside and f"The journal of an earlier run was moved to {self.set_aside}."
        return [text for text in (moved, self.problem) if text]

    def update(self, run: Run) -> None:
        """Writes what has changed since the last time. Give it a snapshot, or an ended run."""
        with self._lock:
            if self._closed:
                return
            try:
                self._file = self._file or self._create()
                self._write(self._file, run)
                self.problem = ""
            except OSError as error:
                self.problem = f"The journal {self.path} cannot be written: {error.strerror}."

    def finish(self, run: Run, save_path: Path) -> None:
        """Saves the run and removes the journal. If the save fails, the journal stays."""
        self.update(run)
        try:
            run.save(save_path)
        except InputError as error:
            self.close()
            if not self._size:
                raise
            kept = "Part of the run" if self.problem else "The run"
            raise InputError(
                f"{error}. {kept} is kept in {self.path}, which `retrylab report` opens."
            ) from None
        self.discard()

    def close(self) -> None:
        """Stops writing, and leaves the file where it is."""
        with self._lock, suppress(OSError):
            self._closed = True
            if self._file:
                self._file.close()

    def discard(self) -> None:
        self.close()
        if self._file:
            self._file, self._size = None, 0
            with suppress(OSError):
                self.path.unlink()

    def _create(self) -> BinaryIO:
        if self.path.is_file() and not _is_in_use(self.path):
            changed = datetime.fromtimestamp(self.path.stat().st_mtime)
            name = f"{self.path.stem}.{changed:%Y%m%d-%H%M%S-%f}{self.path.suffix}"
            self.set_aside = self.path.rename(self.path.with_name(name))
        file = self.path.open("xb", buffering=0)
        try_lock(file)
        return file

    def _write(self, file: BinaryIO, run: Run) -> None:
        head = head_of(run) | {"endMs": 0, "metrics": {}}  # both follow from the entries
        batch = bytearray()
        if head != self._head:
            batch += (b'["head",0,0,%b]\n' if self._size else _START + b"%b}\n") % _json(head)
        spans, outdated = {}, []
        for key, line in self._changes(run):
            if key in self._spans:
                outdated.append(self._spans.pop(key))
            if line:
                spans[key] = self._size + len(batch), len(line) - 1
                batch += line
        try:
            if batch:
                _write_at(file, self._size, batch)
                os.fsync(file.fileno())
        except OSError:
            file.truncate(self._size)
            raise
        finally:  # also on a full disk, because an outdated line may hold a secret
            for offset, length in outdated:
                _write_at(file, offset, b" " * length)
        self._size, self._head = self._size + len(batch), head
        self._spans |= spans
        self._entries = {key: getattr(run, each.name) for key, each in lists_of(Run).items()}

    def _changes(self, run: Run) -> Iterator[tuple[_Key, bytes]]:
        """The new line of each entry that has changed, or no bytes if the entry has gone."""
        # What an entry refers to is written before it: policies, then calls, then findings.
        for key, kind in sorted(lists_of(Run).items(), key=lambda item: item[0] == "findings"):
            pairs = zip_longest(self._entries.get(key, ()), getattr(run, kind.name))
            for index, (old, new) in enumerate(pairs):
                if old is new or old == new:
                    continue
                if key == "calls":
                    yield from _call_lines(kind, index, old, new)
                else:
                    yield (key, index, 0), _line(key, index, 0, kind.dump(new)) if new else b""


def _call_lines(
    kind: EntryList, index: int, old: CallRecord | None, new: CallRecord | None
) -> Iterator[tuple[_Key, bytes]]:
    before, now = old.attempts if old else [], new.attempts if new else []
    for first in range(_ATTEMPTS_PER_LINE, max(len(before), len(now)), _ATTEMPTS_PER_LINE):
        part = slice(first, first + _ATTEMPTS_PER_LINE)
        if now[part] != before[part]:
            text = kind.dump(CallRecord(start_ms=0, attempts=now[part]))
            line = _line("attempts", index, first, text) if now[part] else b""
            yield ("attempts", index, first), line
    if new and len(now) > _ATTEMPTS_PER_LINE:
        new = replace(new, attempts=now[:_ATTEMPTS_PER_LINE])
    yield ("calls", index, 0), _line("calls", index, len(now), kind.dump(new)) if new else b""


def _line(key: str, index: int, number: int, entry: bytes) -> bytes:
    return b'["%b",%d,%d,%b]\n' % (key.encode(), index, number, entry)


def _json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _write_at(file: BinaryIO, offset: int, content: bytes | bytearray) -> None:
    file.seek(offset)
    left = memoryview(content)
    while left:
        left = left[file.write(left) :]


def _is_in_use(path: Path) -> bool:
    try:
        if sys.platform == "win32":
            path.rename(path)  # an open file cannot be renamed there
            return False
        with path.open("rb") as file:
            return not try_lock(file)
    except OSError:
        return True


def abandoned_journals(folder: Path) -> list[Path]:
    """Those whose process has gone."""
    return [path for path in sorted(folder.glob(f"*{SUFFIX}")) if not _is_in_use(path)]


def load_run(path: Path) -> Run:
    """Opens a run file or a journal."""
    with coming_from(path), file_to_read(path) as file:
        if file.read(len(_START)) == _START:
            file.seek(0)
            return _recovered(file)
    return Run.load(path)


def _recovered(file: BinaryIO) -> Run:
    head = parse_json_object(file.readline())["run"]
    # By list, index and the place of the first attempt: each line's number and entry.
    lines: defaultdict[str, dict[int, dict[int, tuple[int, str]]]] = defaultdict(dict)
    size = 0
    for line_number, line in enumerate(file, 2):
        if line.startswith(b" ") or not line.endswith(b"\n"):  # it is outdated, or torn
            continue
        if not (parts := _LINE.fullmatch(line.decode(errors="replace"))):
            raise InputError(f"is damaged at line {line_number}")
        if (size := size + len(line)) > Run.max_bytes:
            raise too_large(Run.max_bytes)
        key, index, number, text = parts[1], int(parts[2]), int(parts[3]), parts[4]
        if key == "head":
            head = parse_json_object(text)
        else:
            key, first = ("calls", number) if key == "attempts" else (key, 0)
            lines[key].setdefault(index, {})[first] = number, text
    if not isinstance(head, dict):
        raise InputError("is damaged at line 1")
    Run.check_header(head)
    whole = sorted(index for index, parts in lines["calls"].items() if 0 in parts)
    places = {index: place for place, index in enumerate(whole)}
    lost_a_call = bool(whole) and whole[-1] >= len(whole)
    try:
        texts = [
            (kind, _renumbered(text, places) if lost_a_call or key == "findings" else text)
            for key, kind in lists_of(Run).items()
            for text in (_joined(parts) for _, parts in sorted(lines[key].items()) if 0 in parts)
        ]
    except (KeyError, TypeError):
        raise InputError("has a damaged entry") from None
    run = Run.from_entries(head | {"calls": []}, texts)
    run.notes.append(Note(run.end_ms, RECOVERED))
    return run


def _joined(parts: dict[int, tuple[int, str]]) -> str:
    """An entry's text. For a call, it has all the attempts that the call's own line counts."""
    count, text = parts[0]
    if count <= _ATTEMPTS_PER_LINE:
        return text
    call, *later = (parse_json_object(text) for _, (_, text) in sorted(parts.items()))
    attempts = [attempt for part in (call, *later) for attempt in part["attempts"]]
    return json.dumps(call | {"attempts": attempts[:count]})


def _renumbered(text: str, places: dict[int, int]) -> str:
    """The calls after a lost one move up, and what refers to them must follow."""
    entry = parse_json_object(text)
    if "calls" in entry:
        entry["calls"] = [places[index] for index in entry["calls"] if index in places]
    for key in entry.keys() & {"repeatOf", "repeatedBy"}:
        entry[key] = places.get(entry[key])
    return json.dumps(entry)
