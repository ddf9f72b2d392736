"""The list of steps, with its search and its commands."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QAction, QDropEvent, QKeySequence
from PySide6.QtWidgets import QFrame, QListView

from retrylab.formats.errors import InputError
from retrylab.gui.editors.request.oauth import GRANTS, add_token_step
from retrylab.gui.editors.steps.model import StepPainter, StepRows
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import (
    STRETCH,
    Grow,
    ShrinkingLabel,
    button,
    column,
    describe,
    label,
    menu_button,
    restyle,
    row,
)
from retrylab.gui.widgets.inputs import text_field
from retrylab.gui.widgets.tasks import spawn
from retrylab.gui.widgets.toast import notify
from retrylab.workbench.drafts import steps
from retrylab.workbench.drafts.draft import Draft

RUN_ALL_HELP = "Send every step that is switched on, in order (Ctrl+Shift+Enter)"
LIST_HELP = "Space switches a step off or on, F2 renames it, and Alt+Up and Alt+Down move it."


class StepListView(QListView):
    dropped_before = Signal(int)
    """The row that the selected step was dragged to the top of."""

    def __init__(self) -> None:
        super().__init__(uniformItemSizes=True)
        self.setProperty("role", "steps")
        self.setItemDelegate(StepPainter(self))
        self.setAccessibleName("Steps")
        self.setAccessibleDescription(LIST_HELP)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setDragDropMode(self.DragDropMode.InternalMove)
        self.setEditTriggers(self.EditTrigger.DoubleClicked)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.setMinimumHeight(60)

    def dropEvent(self, event: QDropEvent) -> None:
        point = event.position().toPoint()
        index = self.indexAt(point)
        below = index.isValid() and point.y() > self.visualRect(index).center().y()
        self.setState(self.State.NoState)
        event.setDropAction(Qt.DropAction.IgnoreAction)
        self.dropped_before.emit(
            index.row() + below if index.isValid() else self.model().rowCount()
        )


class StepPanel(QFrame):
    step_added = Signal()

    def __init__(self, workbench: QtWorkbench, run_all: Callable[[], None]) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._workbench = workbench
        self._showing = False
        self.rows = StepRows(workbench)
        self.list = StepListView()
        self.list.setModel(self.rows)
        self.search = text_field("Search")
        describe(self.search, "Search the steps", "By name, method or URL.")
        self.summary = ShrinkingLabel(role="muted")
        self.run_all = button("Run all", run_all, help_text=RUN_ALL_HELP)
        head = row(label("Steps", "title"), STRETCH, self.run_all, margin=(4, 0, 0, 0))
        foot = row(Grow(self.summary), gap=0, margin=(4, 0, 0, 0))
        self._add_menus(foot.addWidget)
        self.setLayout(column(head, self.search, self.list, foot, gap=5, margin=(8, 8, 8, 5)))
        self.search.textChanged.connect(self._show_steps)
        self.list.selectionModel().currentChanged.connect(self._take_row)
        self.list.dropped_before.connect(self._take_drop)
        workbench.changed.connect(self._take_change)
        self._show_steps()

    def _add_menus(self, place: Callable[..., None]) -> None:
        add, menu = menu_button("Add", "link")
        describe(add, "Add a step")
        menu.addAction("A request", self.step_added.emit)
        for grant in GRANTS:
            menu.addAction(f"{grant}…", partial(self._add_token_step, grant))
        edit, menu = menu_button("Edit", "link")
        describe(edit, "Edit the step")
        commands: dict[str, tuple[Callable[[], object], tuple[str, ...]]] = {
            "Rename": (lambda: self.list.edit(self.list.currentIndex()), ("F2",)),
            "Duplicate": (partial(self._apply, steps.with_duplicate), ("Ctrl+D",)),
            "Switch off or on": (partial(self._apply, steps.with_step_switched), ()),
            "Move up": (partial(self._move, -1), ("Alt+Up",)),
            "Move down": (partial(self._move, 1), ("Alt+Down",)),
            "Delete": (partial(self._apply, steps.without_step), ("Del", "Backspace")),
        }
        for text, (act, keys) in commands.items():
            action = QAction(text, self.list, shortcutContext=Qt.ShortcutContext.WidgetShortcut)
            action.setShortcuts([QKeySequence(key) for key in keys])
            action.triggered.connect(lambda _=False, act=act: act())
            self.list.addAction(action)
            menu.addAction(action)
        for each in (add, edit):
            each.setStyleSheet("padding-right: 20px")
            place(each)

    def _add_token_step(self, grant: str) -> None:
        spawn(self, add_token_step(self, self._workbench, grant))

    def _apply(self, change: Callable[[Draft], Draft]) -> None:
        try:
            self._workbench.apply(change(self._workbench.draft))
        except InputError as error:
            notify(self, str(error), error=True)

    def _move(self, by: int) -> None:
        self._apply(lambda draft: steps.with_step_moved(draft, draft.selected + by))

    def _take_drop(self, row_number: int) -> None:
        indexes, selected = self.rows.indexes, self._workbench.draft.selected
        before = indexes[row_number] if row_number < len(indexes) else indexes[-1] + 1
        self._move(before - (before > selected) - selected)

    def _take_row(self, index: QModelIndex) -> None:
        if index.isValid() and not self._showing:
            self._workbench.select_step(self.rows.indexes[index.row()])

    def _take_change(self, names: set[str], _origin: object) -> None:
        if names & {"steps", "selected", "results"}:
            self._show_steps()

    def _show_steps(self) -> None:
        draft, self._showing = self._workbench.draft, True
        self.rows.refresh(self.search.text())
        self.list.setCurrentIndex(self.rows.index(self.rows.indexes.index(draft.selected)))
        self._showing = False
        counts = self._workbench.results.counts(draft.steps)
        failed, passed = counts["Failed"], counts["Passed"]
        text = f"{failed:,} failed" if failed else f"{passed:,} passed" if passed else ""
        self.summary.setText(text or f"{len(draft.steps):,} steps")
        restyle(self.summary, "role", "missed" if failed else "met" if passed else "muted")
