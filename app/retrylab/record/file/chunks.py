"""Saving a large file from a worker thread without starving the window's."""

from collections.abc import Iterable
from pathlib import Path

from retrylab.formats.storage import MIB, atomic_file


def save_chunks(path: Path, pieces: Iterable[bytes]) -> None:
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
