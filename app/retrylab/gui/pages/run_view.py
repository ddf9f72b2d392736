"""The right side of Live and of Your app: conditions, figures, timeline and inspector."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSplitter, QWidget

from retrylab.gui.editors.conditions.bar import ConditionBar
from retrylab.gui.editors.scenarios.picker import ScenarioPicker
from retrylab.gui.inspector.panel import Inspector
from retrylab.gui.pages.saved_run import SavedRunBanner
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.run_feed import RunFeed
from retrylab.gui.timeline.panel import TimelinePanel
from retrylab.gui.timeline.tiles import Tiles
from retrylab.gui.widgets.basics import GAP, column
from retrylab.record.model.run import Run
from retrylab.workbench.views.viewport import DEFAULT_SPAN_MS


class RunView(QWidget):
    """Shows the session's run as it grows, or a saved run in its place."""

    shown = Signal()
    revealing = Signal()

    def __init__(
        self, workbench: QtWorkbench, session: RunFeed, hint: str, *actions: QWidget
    ) -> None:
        super().__init__()
        self._session = session
        self._saved_run: Run | None = None
        self.scenario = ScenarioPicker(workbench, session)
        self.conditions = ConditionBar(session, self.scenario)
        self.banner = SavedRunBanner(workbench, self.show_live)
        self.figures = Tiles()
        self.panel = TimelinePanel(hint, *actions)
        self.timeline = self.panel.timeline
        self.inspector = Inspector(workbench, has_breaker=not session.run.inferred)
        self.figures.calls_wanted.connect(self.reveal_next)
        self._splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._splitter.setHandleWidth(GAP)
        self._splitter.addWidget(self.panel)
        self._splitter.addWidget(self.inspector)
        self._splitter.setStretchFactor(0, 3)
        self._splitter.setStretchFactor(1, 1)
        self._size_inspector(large=False)
        layout = column(self.conditions, self.banner, self.figures, self._splitter)
        layout.setStretchFactor(self._splitter, 1)
        self.setLayout(layout)
        self.inspector.inspect(self.timeline)
        self.inspector.enlarged.connect(self._size_inspector)
        session.updated.connect(self._show_session)
        self._show_run()

    @property
    def run(self) -> Run:
        """The one on the timeline."""
        return self._saved_run or self._session.run

    @property
    def is_live(self) -> bool:
        return self._saved_run is None

    def reveal_next(self, calls: Sequence[int]) -> None:
        """Selects the first of these calls that comes after the selected one."""
        if calls:
            self.revealing.emit()
            selected = self.timeline.selection if self.timeline.selection in calls else None
            call = next((e for e in calls if selected is not None and e > selected), calls[0])
            self.timeline.set_open(call, True)
            self.timeline.reveal(call)

    def show_saved(self, run: Run, name: str, result: str = "") -> None:
        """`result` is what Explore made of the run, if it is one of Explore's."""
        self._saved_run = run
        self.banner.show_run(run, name, result)
        self._show_run()
        self.timeline.fit_all()

    def show_live(self) -> None:
        if self._saved_run:
            self._saved_run = None
            self._show_run()
            self.timeline.follow(DEFAULT_SPAN_MS)

    def clear(self) -> None:
        self.show_live()
        self._session.clear()
        self.timeline.follow(DEFAULT_SPAN_MS)

    def _size_inspector(self, large: bool) -> None:
        self._splitter.setSizes([320, 680] if large else [715, 285])

    def _show_session(self) -> None:
        if self._saved_run is None:
            self._show_run()

    def _show_run(self) -> None:
        run, live = self.run, self._saved_run is None
        self.conditions.setVisible(live)
        self.banner.setVisible(not live)
        self.panel.legend.has_breaker = not run.inferred
        self.inspector.show_run(run)
        now_ms = self._session.now_ms if live else None
        self.timeline.show_run(run, now_ms, finished=not self._session.calling)
        self.figures.show_run(run, is_record=not live)
        self.shown.emit()
