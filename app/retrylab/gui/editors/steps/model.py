"""The steps that match the search, as a list's model, and how one is painted."""

from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import tooltip
from retrylab.gui.widgets.tables import Index
from retrylab.gui.widgets.theme import colours
from retrylab.workbench.drafts import steps
from retrylab.workbench.drafts.results import StepVerdict

Role = Qt.ItemDataRole
VERDICT_ROLE = Role.UserRole
ROW_HEIGHT = 26
MARK_WIDTH = 22
LONGEST_SHOWN = 200


class StepRows(QAbstractListModel):
    def __init__(self, workbench: QtWorkbench) -> None:
        super().__init__()
        self._workbench = workbench
        self._steps = workbench.draft.steps
        self.indexes: list[int] = []
        """The step on each row."""

    def refresh(self, search: str) -> None:
        """The selected step is always listed, because the forms show it."""
        draft = self._workbench.draft
        indexes = sorted({*steps.matching(draft.steps, search), draft.selected})
        if indexes == self.indexes:
            self._steps = draft.steps
            self.dataChanged.emit(self.index(0), self.index(len(indexes) - 1))
        else:
            self.beginResetModel()
            self._steps, self.indexes = draft.steps, indexes
            self.endResetModel()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008 - as in Qt
        return 0 if parent.isValid() else len(self.indexes)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return _STEP_FLAGS if index.isValid() else Qt.ItemFlag.ItemIsDropEnabled

    def supportedDropActions(self) -> Qt.DropAction:
        return Qt.DropAction.MoveAction

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        step = self._steps[self.indexes[index.row()]]
        match role:
            case Role.DisplayRole:
                return " ".join(steps.title_of(step)[:LONGEST_SHOWN].split())
            case Role.EditRole:
                return step.name
            case Role.CheckStateRole:
                return Qt.CheckState.Checked if step.enabled else Qt.CheckState.Unchecked
            case Role.ForegroundRole if not step.enabled:
                return QColor(colours().faint)
            case Role.UserRole | Role.AccessibleDescriptionRole:
                return self._workbench.results.verdict_of(step)
            case Role.ToolTipRole:
                lines = (self.data(index), *self._workbench.results.lines_about(step))
                return tooltip("\n".join(lines))
        return None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        self._workbench.select_step(self.indexes[index.row()])
        draft = self._workbench.draft
        if role == Role.CheckStateRole:
            self._workbench.apply(steps.with_step_switched(draft))
        else:
            self._workbench.apply(steps.with_step_renamed(draft, value))
        return True


_STEP_FLAGS = (
    Qt.ItemFlag.ItemIsEnabled
    | Qt.ItemFlag.ItemIsSelectable
    | Qt.ItemFlag.ItemIsEditable
    | Qt.ItemFlag.ItemIsUserCheckable
    | Qt.ItemFlag.ItemIsDragEnabled
)


class StepPainter(QStyledItemDelegate):
    """A tick in a circle is Passed, a cross in a square Failed, and a ring Sent with no checks."""

    def sizeHint(self, _option: QStyleOptionViewItem, _index: Index) -> QSize:
        return QSize(0, ROW_HEIGHT)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        narrower = QStyleOptionViewItem(option)
        narrower.rect = option.rect.adjusted(0, 0, -MARK_WIDTH, 0)
        super().paint(painter, narrower, index)
        if verdict := index.data(VERDICT_ROLE):
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(option.rect.right() - MARK_WIDTH / 2, option.rect.center().y() + 1)
            _paint_mark(painter, verdict)
            painter.restore()


def _paint_mark(painter: QPainter, verdict: StepVerdict) -> None:
    scheme, box = colours(), QRectF(-7, -7, 14, 14)
    if verdict == "Sent":
        painter.setPen(QPen(QColor(scheme.muted), 1.4))
        painter.drawEllipse(QPointF(), 4, 4)
        return
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(scheme.success if verdict == "Passed" else scheme.danger))
    painter.drawEllipse(box) if verdict == "Passed" else painter.drawRoundedRect(box, 2, 2)
    painter.setPen(QPen(QColor(scheme.card), 1.8, c=Qt.PenCapStyle.RoundCap))
    if verdict == "Passed":
        painter.drawPolyline([QPointF(-3.2, 0.2), QPointF(-1, 2.6), QPointF(3.2, -2.4)])
    else:
        painter.drawLine(-3, -3, 3, 3)
        painter.drawLine(-3, 3, 3, -3)
