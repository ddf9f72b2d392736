"""A progress bar for a live run."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from retrylab.formats.units import counted
from retrylab.record.model.events import AttemptFinished, CallFinished, Event
from retrylab.record.model.run import Run
from retrylab.runtime.console import is_terminal


@contextmanager
def progress(run: Run, calls: int, *, quiet: bool) -> Iterator[Callable[[Event], None] | None]:
    if quiet or not is_terminal(sys.stderr):
        yield None  # and rich, which is slow to import, is not needed
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Sending", total=calls)

        def show(event: Event) -> None:
            if isinstance(event, AttemptFinished | CallFinished):
                attempts, total = (
                    counted(run.metrics.attempts, "attempt"),
                    max(calls, len(run.calls)),
                )
                bar.update(task, total=total, completed=run.metrics.ended, description=attempts)

        yield show
