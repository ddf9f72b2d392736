"""Keeping each run in the history, and choosing an earlier one."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QDialog, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from retrylab.formats.errors import InputError
from retrylab.formats.home import home
from retrylab.gui.run_feed import RunFeed
from retrylab.gui.widgets.basics import STRETCH, button, column, label, literal, menu_button, row
from retrylab.gui.widgets.dialogs import answer_of, ask, file_to_open, file_to_save
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.record.model.run import Run
from retrylab.workbench.stored.history import MAX_RUNS, History, HistoryEntry

KEPT_AFTER_MS = 2000  # so that a string of sends by hand is written once
_REMEMBERED_RUNS = 100
RUN_NAME = "retrylab.run.json"


class HistorySaver(QObject):
    def __init__(
        self, window: QWidget, session: RunFeed, show_run: Callable[[Run, str], None]
    ) -> None:
        super().__init__(window)
        self._window = window
        self._sessions: list[RunFeed] = []
        self._show_run = show_run
        self._history = History(home() / "history")
        self._writer = ThreadPoolExecutor(1)  # in order, and finished before the process exits
        self._kept: deque[object] = deque(maxlen=_REMEMBERED_RUNS)
        self._last_run = session.run
        self._last_write: Future[HistoryEntry] | None = None
        self._timer = QTimer(self, singleShot=True, interval=KEPT_AFTER_MS)
        self._timer.timeout.connect(self._keep_if_quiet)
        self.keep_runs_of(session)

    def keep_runs_of(self, session: RunFeed) -> None:
        self._sessions.append(session)
        session.settled.connect(self._timer.start)
        session.clearing.connect(self._keep)

    def shut_down(self) -> None:
        """Waits for the last write, so that `failure` can tell how it went."""
        self._timer.stop()
        self._writer.shutdown()

    @property
    def failure(self) -> str:
        """Why the latest run is not in the history, if that is so."""
        if self._last_write is None or not self._last_write.done():
            return ""
        error = self._last_write.exception()
        return f"The run was not kept in the history. {error}" if error else ""

    async def offer_another_place(self) -> None:
        """At closing, the last chance to keep a run that the history could not take."""
        text, run = self.failure, self._last_run
        while text:
            choices = ("Close without it", "Save elsewhere…")
            answer = await ask(self._window, "Save the run?", text, *choices, cancel=False)
            if answer == choices[0]:
                break
            if answer and (path := await file_to_save(self._window, "Save the run", RUN_NAME)):
                try:
                    await in_thread(partial(run.save, path), must_finish=True)
                    break
                except InputError as error:
                    text = str(error)
        self._last_write = None

    async def choose(self) -> None:
        self._keep_if_quiet()
        entries = await asyncio.wrap_future(self._writer.submit(self._history.entries))
        dialog = HistoryDialog(self._window, entries, self._history)
        if not (await answer_of(dialog) and (entry := dialog.chosen)):
            return
        if dialog.compared_with:
            await self._compare(entry.path, dialog.compared_with)
        else:
            self._show_run(await in_thread(lambda: Run.load(entry.path)), "an earlier run")

    async def _compare(self, *paths: Path) -> None:
        from retrylab.analysis.difference import RunDifference
        from retrylab.gui.timeline.difference import DifferenceDialog
        from retrylab.reports.difference import NamedRun

        runs = await in_thread(lambda: sorted(map(Run.load, paths), key=_start_of))
        difference = await in_thread(lambda: RunDifference.of(*runs))
        before, after = (
            NamedRun(_when(run.started_at) if run.started_at else "a run file", run) for run in runs
        )
        await answer_of(DifferenceDialog(self._window, before, after, difference))

    def _keep_if_quiet(self) -> None:
        for session in self._sessions:
            if not session.calling:
                self._keep(session.run)

    def _keep(self, run: Run) -> None:
        state = (
            run.started_at,
            len(run.calls),
            run.metrics.attempts,
            len(run.network),
            len(run.breaker),
        )
        if run.calls and (state not in self._kept or self.failure):
            self._kept.append(state)
            self._last_run = run.snapshot()
            self._last_write = self._writer.submit(self._history.add, self._last_run)
            spawn(self._window, _outcome_of(self._last_write))


async def _outcome_of(write: Future[HistoryEntry]) -> None:
    await asyncio.shield(asyncio.wrap_future(write))


class HistoryDialog(QDialog):
    def __init__(self, parent: QWidget, entries: list[HistoryEntry], history: History) -> None:
        super().__init__(parent)
        self.setWindowTitle("History")
        self.resize(900, 440)
        self._entries = entries
        self._history = history
        self.runs = QTreeWidget()
        self.runs.setRootIsDecorated(False)
        self.runs.setAccessibleName("Earlier runs")
        self.runs.setHeaderLabels(["Started", "Request", "Policy", "Scenario", "Succeeded"])
        self.runs.addTopLevelItems([QTreeWidgetItem(_cells(entry)) for entry in entries])
        self.runs.header().setStretchLastSection(False)
        self.runs.header().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        for index, width in ((0, 160), (2, 170), (3, 150), (4, 110)):
            self.runs.setColumnWidth(index, width)
        self.runs.setCurrentIndex(self.runs.model().index(0, 0))
        self.runs.itemActivated.connect(self.accept)
        self.hint = label(role="muted")
        self._delete = button("Delete", lambda: spawn(self, self._delete_chosen()))
        self.compared_with: Path | None = None
        self._compare, self.others = menu_button("Compare with…")
        self.others.aboutToShow.connect(self._list_others)
        self._open = button("Open", self.accept, "primary")
        foot = row(
            self.hint,
            STRETCH,
            self._delete,
            self._compare,
            button("Cancel", self.reject),
            self._open,
        )
        self.setLayout(column(self.runs, foot, margin=14))
        self._show_count()

    @property
    def chosen(self) -> HistoryEntry | None:
        index = self.runs.currentIndex()
        return self._entries[index.row()] if index.isValid() else None

    def _list_others(self) -> None:
        self.others.clear()
        self.others.addAction("A run file…", lambda: spawn(self, self._compare_with_file()))
        self.others.addSeparator()
        for entry in self._entries:
            if entry is not self.chosen:
                started, request, policy, _, succeeded = _cells(entry)
                text = f"{started}  ·  {request[:50]}  ·  {policy[:30]}  ·  {succeeded}"
                self.others.addAction(literal(text), partial(self._compare_with, entry.path))

    def _compare_with(self, path: Path) -> None:
        self.compared_with = path
        self.accept()

    async def _compare_with_file(self) -> None:
        if path := await file_to_open(self, "Compare with a run file"):
            self._compare_with(path)

    async def _delete_chosen(self) -> None:
        if entry := self.chosen:
            self._history.remove(entry)
            self.runs.takeTopLevelItem(self._entries.index(entry))
            self._entries.remove(entry)
            self._show_count()

    def _show_count(self) -> None:
        self._open.setEnabled(bool(self._entries))
        self._compare.setEnabled(bool(self._entries))
        self._delete.setEnabled(bool(self._entries))
        self.hint.setText(
            f"The last {MAX_RUNS} runs are kept. Export one to keep it for good."
            if self._entries
            else "No run yet. Press Send, and it will be kept here."
        )


def _start_of(run: Run) -> float:
    return run.started_at.timestamp() if run.started_at else 0


def _when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def _cells(entry: HistoryEntry) -> list[str]:
    summary = entry.summary
    return [
        _when(summary.started_at),
        f"{summary.method} {summary.url}".strip(),
        summary.policy,
        summary.scenario or "None",
        f"{summary.succeeded:,} of {summary.calls:,}",
    ]
