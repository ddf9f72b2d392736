"""Reading files within a limit, and saving them whole or not at all."""

import os
import re
import shutil
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from retrylab.formats.errors import InputError

if sys.platform != "win32":
    import fcntl

MIB = 1024 * 1024
_DRAFT = re.compile(r"\.retrylab-[0-9a-f]{32}\.tmp")
_ABANDONED_AFTER_S = 60
_TRIES_WHILE_OPEN = 20
_NEXT_TRY_AFTER_S = 0.05


def too_large(max_bytes: int) -> InputError:
    return InputError(f"is larger than the limit of {max_bytes // MIB} MiB")


@contextmanager
def file_to_read(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}") from None


def read_bounded(path: Path, max_bytes: int) -> bytes:
    with file_to_read(path) as file:
        content = file.read(max_bytes + 1)
    if len(content) > max_bytes:
        raise too_large(max_bytes)
    return content


@contextmanager
def atomic_file(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is written in full.

    A `private` one is never readable by other users, not even while it is written.
    """
    try:
        # A pipe or a device, such as /dev/stdout, must be written to and never replaced.
        is_special = path.exists() and not path.is_file()
        with path.open("wb") if is_special else _draft_of(path, private=private) as file:
            yield file
    except OSError as error:
        raise InputError(f"{path} was not saved: {error.strerror}") from None


@contextmanager
def _draft_of(path: Path, *, private: bool) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    remove_abandoned_drafts(target.parent)
    draft = target.parent / f".retrylab-{uuid.uuid4().hex}.tmp"
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            try_lock(file)
            if target.exists() and not private:
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":
                file.close()  # an open file cannot be renamed there
            _replace(target, draft)
    finally:
        with suppress(OSError):
            draft.unlink()


def _replace(target: Path, draft: Path) -> None:
    """Windows refuses while any program, such as a virus scanner, has either file open."""
    for _ in range(_TRIES_WHILE_OPEN if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(_NEXT_TRY_AFTER_S)
    draft.replace(target)


def remove_abandoned_drafts(folder: Path) -> None:
    """Deletes what killed saves left behind. A save that is under way is not disturbed."""
    with suppress(OSError):
        for name in os.listdir(folder):  # noqa: PTH208 - a Path for each name would be slow
            with suppress(OSError):
                if _DRAFT.fullmatch(name) and _is_abandoned(folder / name):
                    (folder / name).unlink()


def _is_abandoned(draft: Path) -> bool:
    status = draft.stat()
    is_old = time.time() - status.st_mtime > _ABANDONED_AFTER_S
    if sys.platform == "win32":
        return is_old
    # A new, empty draft may be about to be locked.
    if not draft.is_file() or not (is_old or status.st_size):
        return False
    with draft.open("rb") as file:
        return try_lock(file)


def try_lock(file: BinaryIO) -> bool:
    """The lock ends with its process, however that ends. Windows guards open files itself."""
    if sys.platform != "win32":
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
    return False


def save_atomically(path: Path, content: bytes, *, private: bool = False) -> None:
    with atomic_file(path, private=private) as file:
        file.write(content)


def save_chunks(path: Path, pieces: Iterable[bytes]) -> None:
    """Saves a large file from a worker thread without starving the window's thread."""
    # Each write lets go of the interpreter and takes it straight back, which restarts a waiting
    # thread's 5 ms timer. With small writes, that thread can go 100 ms without a turn.
    batch = bytearray()
    with atomic_file(path) as file:
        for piece in pieces:
            batch += piece
            if len(batch) >= 2 * MIB:
                file.write(batch)
                batch.clear()
        file.write(batch)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} could not be made: {error.strerror}") from None
