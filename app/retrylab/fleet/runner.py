"""Where a job's tasks run. This one runs them here and now; `Workers` has one for all cores."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Self, TypeVar

Answer = TypeVar("Answer")
Progress = Callable[[float], None]
"""Is told the share of the work that is done, from 0 to 1."""
Task = Callable[[Progress], Answer]
"""Must pickle, and should report often: that is where a cancel stops it."""


def ignore_progress(done: float) -> None:
    pass


class SimulationRunner:
    def __init__(self, on_progress: Progress = ignore_progress) -> None:
        self.cores = 1
        self._on_progress = on_progress

    def part(self, start: float, end: float) -> Self:
        """A runner for the stage of a job that takes its progress from `start` to `end`."""
        part = copy(self)
        part._on_progress = within(self._on_progress, start, end)
        return part

    def map(self, tasks: Sequence[Task[Answer]]) -> list[Answer]:
        answers = self._run(tasks, self._on_progress)
        self._on_progress(1)
        return answers

    def _run(self, tasks: Sequence[Task[Answer]], report: Progress) -> list[Answer]:
        count = len(tasks)
        return [
            task(within(report, number / count, (number + 1) / count))
            for number, task in enumerate(tasks)
        ]


Job = Callable[[SimulationRunner], Answer]


def within(report: Progress, start: float, end: float) -> Progress:
    return partial(_report_within, report, start, end)


def _report_within(report: Progress, start: float, end: float, done: float) -> None:
    report(start + done * (end - start))
