"""An exploration as a grid of operations by faults."""

from PySide6.QtCore import QEvent, QModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QFrame, QHeaderView, QTableView

from retrylab.analysis.calls.findings import FINDING_KINDS
from retrylab.explore.faults import FAULTS, FaultName
from retrylab.explore.model import RESULT_TITLES, Exploration, ExploredOperation
from retrylab.gui.widgets.basics import Grow, column, label, paragraph, show_text, tooltip
from retrylab.gui.widgets.tables import listing
from retrylab.gui.widgets.theme import colours

_CELL_WIDTH, _CELL_HEIGHT = 108, 44
_MAX_NOTES = 4


class ExploreGrid(QFrame):
    cell_chosen = Signal(str, str)
    """With the operation and the fault."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._exploration = Exploration()
        self.verdict, self.coverage = label(role="verdict"), label(role="muted", wrap=True)
        self.notes = paragraph(role="muted")
        self.cells = QStandardItemModel(self)
        self.table = listing(self.cells, "Operations by faults")
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectItems)
        self.table.setEditTriggers(QTableView.EditTrigger.NoEditTriggers)
        self.table.setShowGrid(True)
        self.table.horizontalHeader().setStretchLastSection(False)
        self.table.horizontalHeader().setDefaultSectionSize(_CELL_WIDTH)
        self.table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignCenter)
        self.table.verticalHeader().setDefaultSectionSize(_CELL_HEIGHT)
        self.table.setWordWrap(True)
        self.table.clicked.connect(self._choose)
        self.table.activated.connect(self._choose)
        head = column(self.verdict, self.coverage, gap=2)
        self.setLayout(column(head, Grow(self.table), self.notes, margin=14))

    def show_exploration(self, exploration: Exploration) -> None:
        self._exploration, faults = exploration, exploration.faults
        started = bool(exploration.operations)
        self.verdict.setText(exploration.verdict if started else "Learning the journey")
        self.coverage.setText(
            f"{exploration.coverage} Choose a cell to see what happened."
            if started
            else "Explore first runs it twice with no fault."
        )
        self.cells.setRowCount(len(exploration.operations))
        self.cells.setColumnCount(1 + len(faults))
        self.cells.setHorizontalHeaderLabels(["Operation", *(FAULTS[e].title for e in faults)])
        self.cells.horizontalHeaderItem(0).setTextAlignment(Qt.AlignmentFlag.AlignLeft)
        self.table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for line, operation in enumerate(exploration.operations):
            name = QStandardItem(operation.name)
            name.setToolTip(tooltip(f"{operation.name}, on {operation.host}"))
            self.cells.setItem(line, 0, name)
            for place, fault in enumerate(faults, 1):
                self.cells.setItem(line, place, _cell(exploration, operation, fault))
        skipped = [f"{each.operation} was left out. {each.reason}" for each in exploration.skipped]
        notes = [*exploration.notes, *skipped]
        more = ["The report lists the other notes."] * (len(notes) > _MAX_NOTES)
        show_text(self.notes, "\n".join(notes[:_MAX_NOTES] + more))

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self._exploration.operations:
            self.show_exploration(self._exploration)

    def _choose(self, index: QModelIndex) -> None:
        if index.column() and self.isVisible():
            operation = self._exploration.operations[index.row()]
            fault = self._exploration.faults[index.column() - 1]
            if operation.results.get(fault):
                self.cell_chosen.emit(operation.name, fault)


def _cell(
    exploration: Exploration, operation: ExploredOperation, fault: FaultName
) -> QStandardItem:
    if fault not in operation.results:
        return QStandardItem()
    result, theme = operation.results[fault], colours()
    cell = QStandardItem(RESULT_TITLES[result])
    ink = {"ok": theme.success_text, "finding": theme.danger, None: theme.muted}.get(
        result, theme.doubt
    )
    if worst := next(iter(exploration.findings_in(operation.name, fault)), None):
        cell.setText(FINDING_KINDS[worst.code].title)
        looks = {"error": (ink, theme.danger_fill), "warning": (theme.doubt, theme.warning_fill)}
        ink, fill = (theme.muted, theme.page) if worst.accepted else looks[worst.severity]
        cell.setBackground(QColor(fill))
    cell.setForeground(QColor(ink))
    cell.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
    cell.setToolTip(tooltip(FAULTS[fault].what_happens.format(operation.name)))
    return cell
