"""The network lane of a scenario, with a mark at the chosen step."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from retrylab.analysis.lanes import Span, network_spans
from retrylab.gui.timeline.frame import Frame
from retrylab.gui.timeline.lanes import paint_network_alone
from retrylab.network.scenario import Step
from retrylab.record.model.run import Run
from retrylab.workbench.views.scenario_steps import network_of
from retrylab.workbench.views.viewport import Viewport

MIN_SPAN_MS = 5000
MAX_SPANS = 60


class ScenarioPreview(QWidget):
    time_chosen = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("The network over time")
        self.setFixedHeight(62)
        self.spans: list[Span] = []
        self._run = Run()
        self._chosen_ms = 0.0
        self._shown: list[Span] = []
        self._view = Viewport(mode="free")

    def show_steps(self, steps: Sequence[Step]) -> None:
        self._run.network = network_of(steps)
        self.spans = network_spans(self._run)
        self.show_time(self._chosen_ms)

    def show_time(self, at_ms: float) -> None:
        """A long scenario shows only the part around it, where the stretches can be told apart."""
        self._chosen_ms = at_ms
        earlier = sum(span.start_ms <= at_ms for span in self.spans)
        first = max(0, min(earlier - MAX_SPANS // 2, len(self.spans) - MAX_SPANS))
        self._shown = self.spans[first : first + MAX_SPANS]
        start_ms, last_ms = self._shown[0].start_ms, max(self._shown[-1].start_ms, at_ms)
        least_ms = MIN_SPAN_MS if len(self.spans) <= MAX_SPANS else 1
        self._view.start_ms = start_ms
        self._view.span_ms = max((last_ms - start_ms) * 1.2, least_ms)
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        frame = self._frame()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            paint_network_alone(painter, frame, self._shown)
            mark = QRectF(frame.x(self._chosen_ms) - 1, 0, 2, frame.rows.bottom())
            painter.fillRect(mark, QColor(frame.colours.accent))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.time_chosen.emit(self._frame().ms(event.position().x()))

    def _frame(self) -> Frame:
        frame = Frame(self._run, self._view.end_ms, self._view, self.size(), self.font())
        frame.rows.setTop(frame.network_lane.bottom())
        frame.rows.setHeight(10)
        return frame
