"""Keeping each run in the history, and choosing an earlier one."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QDialog, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from retrylab.formats.errors import InputError
from retrylab.formats.home import home
from retrylab.formats.units import counted
from retrylab.gui.run_feed import RunFeed
from retrylab.gui.widgets.basics import STRETCH, button, column, label, literal, menu_button, row
from retrylab.gui.widgets.dialogs import answer_of, ask, file_to_open, file_to_save
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.gui.widgets.toast import notify
from retrylab.record.journal import UPDATE_EVERY_S
from retrylab.record.model.run import Run
from retrylab.workbench.stored.history import MAX_RUNS, History, HistoryEntry
from retrylab.workbench.stored.run_keeper import RunKeeper

KEPT_AFTER_MS = 2000  # so that a string of sends by hand is written once
RUN_NAME = "retrylab.run.json"


class HistorySaver(QObject):
    def __init__(
        self, window: QWidget, session: RunFeed, show_run: Callable[[Run, str], None]
    ) -> None:
        super().__init__(window)
        self._window = window
        self._sessions: list[RunFeed] = []
        self._show_run = show_run
        self._keeper = RunKeeper(home() / "history")
        self._timer = QTimer(self, singleShot=True, interval=KEPT_AFTER_MS)
        self._timer.timeout.connect(self._keep_if_quiet)
        self._journal_timer = QTimer(self, singleShot=True, interval=int(1000 * UPDATE_EVERY_S))
        self._journal_timer.timeout.connect(self._update_journals)
        self.keep_runs_of(session)

    def keep_runs_of(self, session: RunFeed) -> None:
        self._sessions.append(session)
        session.settled.connect(self._timer.start)
        session.updated.connect(self._update_journals_soon)
        session.clearing.connect(self.keep)

    async def recover(self) -> None:
        if count := await asyncio.wrap_future(self._keeper.recover()):
            text = f"RetryLab recovered {counted(count, 'run')} from a window that did not close."
            notify(self._window, f"{text} Look under File, History of runs.")

    def keep(self, run: Run) -> None:
        if write := self._keeper.keep(run):
            spawn(self._window, _outcome_of(write))

    def shut_down(self) -> None:
        self._timer.stop()
        self._journal_timer.stop()
        self._sessions.clear()
        self._keeper.shut_down()

    @property
    def failure(self) -> str:
        return self._keeper.failure

    async def offer_another_place(self) -> None:
        """At closing, the last chance to keep a run that the history could not take."""
        text, run = self.failure, self._keeper.last_run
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
        self._keeper.forget_failure()

    async def choose(self) -> None:
        self._keep_if_quiet()
        history = self._keeper.history
        entries = await asyncio.wrap_future(self._keeper.after_writes(history.entries))
        dialog = HistoryDialog(self._window, entries, history)
        if not (await answer_of(dialog) and (entry := dialog.chosen)):
            return
        if dialog.compared_with:
            await self._compare(entry.path, dialog.compared_with)
        else:
            self._show_run(await in_thread(lambda: _open_run(entry.path)), "an earlier run")

    async def _compare(self, *paths: Path) -> None:
        from retrylab.analysis.difference import RunDifference
        from retrylab.gui.timeline.difference import DifferenceDialog
        from retrylab.reports.difference import NamedRun

        runs = await in_thread(lambda: sorted(map(_open_run, paths), key=_start_of))
        difference = await in_thread(lambda: RunDifference.of(*runs))
        before, after = (
            NamedRun(_when(run.started_at) if run.started_at else "a run file", run) for run in runs
        )
        await answer_of(DifferenceDialog(self._window, before, after, difference))

    def _keep_if_quiet(self) -> None:
        for session in self._sessions:
            if not session.calling:
                self.keep(session.run)

    def _update_journals_soon(self) -> None:
        if not self._journal_timer.isActive():
            self._journal_timer.start()

    def _update_journals(self) -> None:
        if not self._keeper.update_journals([session.run for session in self._sessions]):
            self._journal_timer.start()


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


def _open_run(path: Path) -> Run:
    from retrylab.analysis.calls.saved_runs import open_run  # the first window need not wait for it

    return open_run(path)
