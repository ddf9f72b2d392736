"""All control of Python's garbage collector.

A collection holds up every thread while it runs, which would make attempts late. Python also
collects on whichever thread happens to allocate, and a Qt object that dies on another thread than
its own leaves timers behind that crash the process. So the window collects by hand.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

NEW_OBJECTS = 2000
ROUNDS_PER_GENERATION = 10
MAX_POSTPONEMENT = 20  # times the usual interval between full collections: some minutes


def collect_by_hand() -> None:
    """From now on, only `collect_if_due` collects."""
    gc.disable()


def collect_if_due(*, postpone_full: bool) -> None:
    """Follows Python's own schedule, but can postpone the slow, full collection."""
    new, young_rounds, middle_rounds = gc.get_count()
    if middle_rounds >= ROUNDS_PER_GENERATION * (MAX_POSTPONEMENT if postpone_full else 1):
        gc.collect()
    elif new >= NEW_OBJECTS:
        gc.collect(1 if young_rounds >= ROUNDS_PER_GENERATION else 0)


def exempt_existing_objects() -> None:
    """Later collections skip every object that exists now, such as those of loaded libraries."""
    gc.freeze()


def collect_rarely() -> None:
    """For a long run with no window. It keeps most of what it makes, so little can be freed."""
    gc.set_threshold(NEW_OBJECTS, ROUNDS_PER_GENERATION, ROUNDS_PER_GENERATION * MAX_POSTPONEMENT)


@contextmanager
def exempting() -> Iterator[None]:
    """Undoes `exempt_existing_objects` afterwards, unless it was already in use."""
    in_use_before = gc.get_freeze_count()
    try:
        yield
    finally:
        if not in_use_before:
            gc.unfreeze()


@contextmanager
def paused() -> Iterator[None]:
    """For work that makes many objects and no reference cycles."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
