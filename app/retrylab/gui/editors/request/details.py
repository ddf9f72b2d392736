"""The card that drops over the page, with the rest of the request."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPoint, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QMenu, QTabWidget, QWidget

from retrylab.formats.document import MAX_PROBLEMS
from retrylab.formats.errors import Problem
from retrylab.gui.editors.request.body_tab import BodyTab
from retrylab.gui.editors.request.form_tabs import AuthTab, SettingsTab
from retrylab.gui.editors.request.notice import Notice
from retrylab.gui.editors.request.step_tabs import CaptureTab, ExpectTab, StepSettingsTab
from retrylab.gui.editors.request.tabs import HeadersTab, QueryTab, RequestTab
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import STRETCH, button, column, menu_button, row
from retrylab.workbench.views.request_problems import sentence, tab_of
from retrylab.workbench.views.request_summary import counts_of

WIDTH = 840
HEIGHT = 380
BESIDE_STEPS = 312  # so that another step can be selected while it is open


class Details(QFrame):
    shown = Signal(bool)

    def __init__(
        self, bar: QWidget, workbench: QtWorkbench, add_copy_actions: Callable[[QMenu], None]
    ) -> None:
        super().__init__(bar.window())
        self.hide()
        self.setProperty("role", "floating")
        self.setAccessibleName("Request details")
        self._bar = bar
        self._workbench = workbench
        self._problems: list[Problem] = []
        self.settings = SettingsTab(workbench)
        self.pages: dict[str, RequestTab] = {
            "Query": QueryTab(workbench),
            "Headers": HeadersTab(workbench),
            "Body": BodyTab(workbench),
            "Auth": AuthTab(workbench),
            "Settings": self.settings,
            "Capture": CaptureTab(workbench),
            "Expect": ExpectTab(workbench),
            "Step": StepSettingsTab(workbench),
        }
        self.tabs = QTabWidget()
        self.tabs.tabBar().setAccessibleName("Parts of the request")
        for title, page in self.pages.items():
            self.tabs.addTab(page, title)
        self.tabs.setCurrentWidget(self.pages["Headers"])
        self.error = Notice("danger")
        copy, menu = menu_button("Copy as curl", "quiet")
        add_copy_actions(menu)
        foot = column(
            self.error, row(copy, STRETCH, button("Close", self.hide)), margin=(10, 0, 10, 0)
        )
        self.setLayout(column(self.tabs, foot, margin=(2, 4, 2, 10)))
        bar.installEventFilter(self)
        bar.window().installEventFilter(self)
        workbench.changed.connect(self._show_change)
        self._show_change({"request"}, None)

    def open(self, tab: str | None = None) -> None:
        if tab:
            self.tabs.setCurrentWidget(self.pages[tab])
        self.show()
        self._place()
        self.tabs.currentWidget().setFocus()

    def show_problems(self, problems: list[Problem]) -> None:
        self._problems = problems
        self.error.say(map(sentence, problems[:MAX_PROBLEMS]))
        for title, page in self.pages.items():
            page.mark([problem for problem in problems if tab_of(problem) == title])
        self._name_tabs()

    def showEvent(self, _event: QShowEvent) -> None:
        self.shown.emit(True)

    def hideEvent(self, _event: QHideEvent) -> None:
        self.shown.emit(False)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Move) and self.isVisible():
            self._place()
        elif event.type() == QEvent.Type.Hide and watched is self._bar:
            self.hide()
        return False

    def _place(self) -> None:
        bar, window = self._bar, self._bar.window()
        width = min(WIDTH, bar.width())
        left = min(max((bar.width() - width) // 2, BESIDE_STEPS), bar.width() - width)
        corner = bar.mapTo(window, QPoint(left, bar.height() + 4))
        self.setGeometry(corner.x(), corner.y(), width, min(HEIGHT, window.height() - corner.y()))
        self.raise_()

    def _show_change(self, names: set[str], origin: object) -> None:
        if names & {"request", "step", "selected", "refresh", "results"}:
            for page in self.pages.values():
                page.show_request(origin)
        self._name_tabs()

    def _name_tabs(self) -> None:
        counts, faulty = counts_of(self._workbench.draft), set(map(tab_of, self._problems))
        for number, title in enumerate(self.pages):
            note = "needs a fix" if title in faulty else counts[title]
            self.tabs.setTabText(number, f"{title} ({note})" if note else title)
