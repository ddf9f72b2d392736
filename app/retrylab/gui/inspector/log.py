"""A filterable log of every attempt, and of each call that ended without one."""

from collections.abc import Callable

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from retrylab.analysis.explain import caption, result_text
from retrylab.analysis.naming import call_name, rows_are_named
from retrylab.analysis.tail import Tail
from retrylab.formats.units import rough_duration
from retrylab.gui.widgets.basics import STRETCH, column, describe, label, row
from retrylab.gui.widgets.inputs import Choice, text_field
from retrylab.gui.widgets.tables import Index, listing
from retrylab.record.model.entries import Attempt, CallRecord
from retrylab.record.model.run import Run
from retrylab.workbench.views.focus import Focus

LogEntry = tuple[int, int | None]
_TOP = QModelIndex()
_COLUMNS = {
    "Start": 72,
    "Call": 52,
    "Attempt": 64,
    "Took": 72,
    "Then waits": 80,
    "Request": 190,
    "Result": 0,
}
_REQUEST_COLUMN = list(_COLUMNS).index("Request")
_KINDS: dict[str, Callable[[CallRecord, Attempt | None], bool]] = {
    "Everything": lambda _call, _attempt: True,
    "Failures": lambda _call, attempt: bool(
        attempt and not (attempt.succeeded or attempt.cancelled)
    ),
    "Successes": lambda _call, attempt: bool(attempt and attempt.succeeded),
    "Retries": lambda call, attempt: bool(attempt and attempt is not call.attempts[0]),
    "Injected": lambda _call, attempt: bool(attempt and attempt.injected),
    "Rejections": lambda call, attempt: attempt is None and call.outcome == "rejected",
    "Flagged writes": lambda call, attempt: bool(attempt and attempt.reached and call.duplicate),
}


class LogModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[LogEntry] = []
        self._tail = Tail(Run())
        self._kind = "Everything"
        self._words: list[str] = []

    def show_run(self, run: Run) -> None:
        # A later attempt can flag the write of an earlier one, which was already passed over.
        if run is not self._tail.run:
            self._start_over(run)
        news = list(self._tail.news())
        if news and self._kind == "Flagged writes":
            self._start_over(run)
            news = list(self._tail.news())
        if news := sorted(filter(self._passes, news), key=self._end_ms):
            self.beginInsertRows(_TOP, len(self.entries), len(self.entries) + len(news) - 1)
            self.entries += news
            self.endInsertRows()

    def set_filter(self, kind: str, text: str) -> None:
        self._kind, self._words = kind, text.casefold().split()
        self._start_over(self._tail.run)
        self.show_run(self._tail.run)

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.entries)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(_COLUMNS)

    def headerData(self, section: int, way: Qt.Orientation, role: int = 0) -> str | None:
        shown = role == Qt.ItemDataRole.DisplayRole and way == Qt.Orientation.Horizontal
        return list(_COLUMNS)[section] if shown else None

    def data(self, index: Index, role: int = 0) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        entry = self.entries[index.row()]
        call, attempt = self._parts(entry)
        start_ms = attempt.start_ms if attempt else call.end_ms or 0
        return (
            f"{start_ms / 1000:.3f} s",
            str(entry[0] + 1),
            "" if entry[1] is None else str(entry[1] + 1),
            rough_duration(attempt.end_ms - attempt.start_ms) if attempt else "",
            rough_duration(attempt.wait_ms) if attempt and attempt.wait_ms is not None else "",
            call_name(call)[:200],
            _result(call, attempt),
        )[index.column()]

    def _start_over(self, run: Run) -> None:
        self.beginResetModel()
        self._tail, self.entries = Tail(run), []
        self.endResetModel()

    def _parts(self, entry: LogEntry) -> tuple[CallRecord, Attempt | None]:
        call = self._tail.run.calls[entry[0]]
        return call, None if entry[1] is None else call.attempts[entry[1]]

    def _end_ms(self, entry: LogEntry) -> float:
        call, attempt = self._parts(entry)
        return (attempt or call).end_ms or 0

    def _passes(self, entry: LogEntry) -> bool:
        call, attempt = self._parts(entry)
        ended_with_an_attempt = bool(call.attempts) and call.attempts[-1].wait_ms is None
        if (attempt is None and ended_with_an_attempt) or not _KINDS[self._kind](call, attempt):
            return False
        text = f"{call_name(call)} {_result(call, attempt)}".casefold() if self._words else ""
        return all(word in text or word == str(entry[0] + 1) for word in self._words)


def _result(call: CallRecord, attempt: Attempt | None) -> str:
    if attempt is None:
        return caption(call)
    return f"{attempt.error}: {result_text(attempt)}" if attempt.error else result_text(attempt)


class LogTab(QWidget):
    chosen = Signal(int, object)
    """A call's index, and an attempt's or None."""

    def __init__(self) -> None:
        super().__init__()
        self.model = LogModel()
        self.table = _table_of(self.model)
        self.table.selectionModel().currentRowChanged.connect(self._take_row)
        self.kind = Choice((kind, kind) for kind in _KINDS)
        self.search = text_field("Filter")
        describe(self.kind, "Show", "Which attempts to list.")
        describe(
            self.search, "Filter the log", "Words of the request or the result, or a call's number."
        )
        self.count = label(role="muted")
        for control in (self.kind, self.search):
            control.setFixedWidth(150)
            control.edited.connect(self._filter)
        tools = column(self.search, self.kind, self.count, STRETCH, gap=4)
        self.setLayout(row(self.table, tools, margin=(6, 4, 8, 0)))
        self._call: int | None = None
        self._following_timeline = False

    def show_focus(self, focus: Focus) -> None:
        bar = self.table.verticalScrollBar()
        at_end, rows = bar.value() == bar.maximum(), len(self.model.entries)
        self.model.show_run(focus.run)
        self._count()
        self.table.setColumnHidden(_REQUEST_COLUMN, not rows_are_named(focus.run))
        if focus.call_index != self._call:
            self._call = focus.call_index
            self._go_to(focus)
        elif at_end and focus.call is None and rows != len(self.model.entries):
            self.table.scrollToBottom()

    def _go_to(self, focus: Focus) -> None:
        entries, current = self.model.entries, self.table.currentIndex()
        if current.isValid() and entries[current.row()][0] == focus.call_index:
            return
        rows = (row for row, (call, _) in enumerate(entries) if call == focus.call_index)
        self._following_timeline = True
        self.table.setCurrentIndex(self.model.index(next(rows, -1), 0))
        self._following_timeline = False
        self.table.scrollTo(self.table.currentIndex(), QTableView.ScrollHint.PositionAtTop)

    def _take_row(self, index: QModelIndex) -> None:
        if index.isValid() and not self._following_timeline:
            self.chosen.emit(*self.model.entries[index.row()])

    def _filter(self) -> None:
        self.model.set_filter(self.kind.value(), self.search.text())
        self._count()

    def _count(self) -> None:
        self.count.setText(f"{len(self.model.entries):,} listed")


def _table_of(model: LogModel) -> QTableView:
    table = listing(model, "Log of attempts")
    rows = table.verticalHeader()
    rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    rows.setMinimumSectionSize(20)
    rows.setDefaultSectionSize(20)
    for index, width in enumerate(_COLUMNS.values()):
        table.horizontalHeader().resizeSection(index, width)
    return table
