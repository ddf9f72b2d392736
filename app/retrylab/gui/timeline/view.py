"""The timeline widget: it paints frames, and turns the mouse and keys into moves of the view."""

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QScrollBar, QToolTip, QWidget

from retrylab.gui.timeline.frame import Frame
from retrylab.gui.timeline.hover import attempt_at, hover_text
from retrylab.gui.timeline.lanes import paint_backdrop, paint_now
from retrylab.gui.timeline.rows import paint_rows
from retrylab.gui.widgets.basics import tooltip
from retrylab.record.model.run import Run
from retrylab.workbench.views.row_filter import RowFilter
from retrylab.workbench.views.rows import OperationRows
from retrylab.workbench.views.viewport import NOW_AT, Viewport

ZOOM_STEP = 1.4
_DRAG_FROM_PX = 4
_WHEEL_NOTCH = 120


class Timeline(QWidget):
    """Shows any run as of any moment. Set a larger font to enlarge all of it."""

    selected = Signal(object)
    """The call's index, or None."""
    attempt_clicked = Signal(object)
    """The attempt's index in the selected call, or None for a click beside the marks."""
    moved = Signal()
    menu_wanted = Signal(int, QPoint)
    """For this call, at this place on the screen."""

    def __init__(self, hint: str = "") -> None:
        super().__init__(mouseTracking=True, focusPolicy=Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("Timeline")
        self.setAccessibleDescription(
            "Up and Down choose a call, Left and Right pan, plus and minus zoom, "
            "Home fits all, End follows, Enter opens an operation."
        )
        self.run = Run()
        self.now_ms = 0.0
        self.viewport = Viewport()
        self.selection: int | None = None
        self.selects_lone_call = False
        self.groups_by_operation = False  # for a run through the proxy
        self.hint = hint
        self._groups: OperationRows | None = None
        self._filter = RowFilter()
        self._is_record = False
        self._calls_seen = 0
        self._hovered: int | None = None
        self._grabbed: QPointF | None = None
        self._dragging = False
        self._scroll_bar = QScrollBar(self)
        self._scroll_bar.setAccessibleName("Calls")
        self._scroll_bar.hide()
        self._scroll_bar.actionTriggered.connect(self._scroll_to_slider)

    def show_run(self, run: Run, now_ms: float | None = None, *, finished: bool = False) -> None:
        """Without `now_ms`, it is the record of a run that is over.

        While the calls are `finished`, they stay in view however far the clock goes on.
        """
        other = run is not self.run
        self.run, self.now_ms = run, run.end_ms if now_ms is None else now_ms
        self._is_record = now_ms is None
        if other:
            self._hovered, self._calls_seen = None, 0
            self.select(None)
        finished = (finished or self._is_record) and bool(run.calls)
        if not finished:
            self.viewport.rest_ms = None
        elif other or self.viewport.rest_ms is None or len(run.calls) != self._calls_seen:
            since_ms = run.sends[-1].at_ms if run.sends else 0
            self.viewport.come_to_rest(since_ms, run.calls_end_ms())
        if (
            self.selects_lone_call
            and len(run.calls) != self._calls_seen
            and _ends_in_lone_call(run)
        ):
            self.select(len(run.calls) - 1)
        self._calls_seen = len(run.calls)
        self._refresh()

    def filter_rows(self, text: str) -> None:
        self._filter, self._groups = RowFilter(text), None
        self._refresh()

    def follow(self, span_ms: float | None = None) -> None:
        span_ms = span_ms or self.viewport.span_ms
        self.viewport = Viewport(span_ms=span_ms, rest_ms=self.viewport.rest_ms)
        self._moved()

    def fit_all(self) -> None:
        self.viewport = Viewport(mode="fit", thin_rows=True, rest_ms=self.viewport.rest_ms)
        self._moved()

    def zoom(self, factor: float, about: float | None = None) -> None:
        """Without `about`, a view that follows goes on following."""
        keeps_following = about is None and self.viewport.mode == "follow"
        self.viewport.zoom(factor, 0.5 if about is None else about)
        if keeps_following:
            self.viewport.mode = "follow"
        self._moved()

    def select(self, call: int | None) -> None:
        if call != self.selection:
            self.selection = call
            self.selected.emit(call)
            self.update()

    def reveal(self, call: int) -> None:
        """Selects the call, and moves the view only if it is out of sight."""
        frame, view, record = self.frame(), self.viewport, self.run.calls[call]
        row = frame.shown.row_of(call)
        row = int(view.first_row) if row is None else row
        first_row = min(max(view.first_row, row + 1 - frame.rows_in_view), row)
        if abs(first_row - view.first_row) > 0.01:
            view.first_row, view.mode = first_row, "free"
        if (record.end_ms or self.now_ms) < view.start_ms or record.start_ms > view.end_ms:
            view.start_ms, view.mode = max(0, record.start_ms - view.span_ms * (1 - NOW_AT)), "free"
        self.select(call)
        self._moved()

    def set_open(self, call: int, is_open: bool | None = None) -> None:
        """Opens or closes the row of the call's operation. None turns it over."""
        if isinstance(rows := self.frame().shown, OperationRows):
            rows.set_open(call, is_open)
            self.viewport.holds_rows = True
            self._refresh()

    def frame(self) -> Frame:
        shown = (
            self._operation_rows()
            if self.groups_by_operation and self.run.inferred
            else self._filter.rows_of(self.run)
        )
        frame = Frame(self.run, self.now_ms, self.viewport, self.size(), self.font(), shown)
        frame.is_record = self._is_record
        return frame

    def minimumSizeHint(self) -> QSize:
        return QSize(300, 130)

    def paintEvent(self, _event: QPaintEvent) -> None:
        frame = self.frame()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(frame.colours.card))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            paint_backdrop(painter, frame)
            paint_now(painter, frame)
            paint_rows(painter, frame, self.selection, self._hovered)
            if not frame.calls:
                filtered_out = self.run.calls and self._filter.rows_of(self.run) == []
                hint = "No call matches the filter." if filtered_out else self.hint
                painter.setFont(self.font())
                painter.setPen(QColor(frame.colours.muted))
                painter.drawText(
                    frame.rows, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, hint
                )
            if self.hasFocus():
                painter.fillRect(QRectF(0, 0, 2, self.height()), QColor(frame.colours.accent))

    def resizeEvent(self, _event: QEvent) -> None:
        self._refresh()

    def wheelEvent(self, event: QWheelEvent) -> None:
        frame, turn = self.frame(), event.angleDelta()
        across, down = turn.x() / _WHEEL_NOTCH, turn.y() / _WHEEL_NOTCH
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            across, down = across or down, 0
        scrolls = frame.calls > frame.rows_in_view and frame.rows.contains(event.position())
        if abs(across) > abs(down):
            self._pan(-across * self.viewport.span_ms / 10, 0)
        elif scrolls and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._pan(0, -down * frame.rows_in_view / 4)
        elif down:
            about = (event.position().x() - frame.rows.left()) / frame.rows.width()
            self.zoom(ZOOM_STEP**down, max(0, about))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._grabbed, self._dragging = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        frame, point = self.frame(), event.position()
        if self._grabbed is None:
            self._hover(frame.row_at(point.y()))
            text = tooltip(hover_text(frame, point))
            QToolTip.showText(event.globalPosition().toPoint(), text, self)
        elif self._dragging or (point - self._grabbed).manhattanLength() > _DRAG_FROM_PX:
            rows = (self._grabbed.y() - point.y()) / frame.row_height
            self._pan(frame.ms(self._grabbed.x()) - frame.ms(point.x()), rows)
            self._grabbed, self._dragging = point, True
            self.setCursor(Qt.CursorShape.ClosedHandCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._grabbed is not None and not self._dragging:
            frame, point = self.frame(), event.position()
            self.select(call := frame.call_at(point))
            if call is not None and (row := frame.row_at(point.y())) is not None:
                self.attempt_clicked.emit(attempt_at(frame, call, point.x()))
                if frame.shown[row].group and point.x() < frame.rows.left():
                    self.set_open(call)
        self._grabbed = None
        self.unsetCursor()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            self.select(self.frame().call_at(QPointF(event.pos())))
        if self.selection is not None:
            self.menu_wanted.emit(self.selection, event.globalPos())

    def leaveEvent(self, _event: QEvent) -> None:
        self._hover(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        page, nudge_ms = int(self.frame().rows_in_view), self.viewport.span_ms / 10
        key = Qt.Key
        rows = {key.Key_Up: -1, key.Key_Down: 1, key.Key_PageUp: -page, key.Key_PageDown: page}
        match pressed := key(event.key()):
            case _ if pressed in rows:
                self._step_selection(rows[pressed])
            case key.Key_Left | key.Key_Right:
                self._pan(nudge_ms if pressed == key.Key_Right else -nudge_ms, 0)
            case key.Key_Plus | key.Key_Equal | key.Key_Minus:
                self.zoom(1 / ZOOM_STEP if pressed == key.Key_Minus else ZOOM_STEP)
            case key.Key_Return | key.Key_Enter if self.selection is not None:
                self.set_open(self.selection)
            case key.Key_Home:
                self.fit_all()
            case key.Key_End:
                self.follow()
            case _:
                event.ignore()

    def _step_selection(self, rows: int) -> None:
        if (frame := self.frame()).calls:
            row = int(self.viewport.first_row)
            if (
                self.selection is not None
                and (at := frame.shown.row_of(self.selection)) is not None
            ):
                row = at + rows
            row = min(max(row, 0), frame.calls - 1)
            if (group := frame.shown[row].group) and group.is_open:  # its calls stand for it
                row += -1 if rows < 0 < row else 1
            self.reveal(frame.shown[row].call)

    def _operation_rows(self) -> OperationRows:
        if self._groups is None or self._groups.run is not self.run:
            self._groups = OperationRows(self.run, self._filter)
        self._groups.catch_up()
        return self._groups

    def _hover(self, row: int | None) -> None:
        if row != self._hovered:
            self._hovered = row
            self.update()

    def _pan(self, ms: float, rows: float) -> None:
        self.viewport.pan(ms, rows, self.now_ms)
        self._moved()

    def _scroll_to_slider(self) -> None:
        self._pan(0, self._scroll_bar.sliderPosition() - self.viewport.first_row)

    def _moved(self) -> None:
        self._refresh()
        self.moved.emit()

    def _refresh(self) -> None:
        frame, bar = self.frame(), self._scroll_bar
        hidden_rows = max(0, frame.calls - int(frame.rows_in_view))
        bar.setVisible(hidden_rows > 0)
        if hidden_rows:
            bar.setGeometry(self.width() - 10, int(frame.rows.top()), 10, int(frame.rows.height()))
            bar.setRange(0, hidden_rows)
            bar.setPageStep(int(frame.rows_in_view))
            bar.setValue(round(self.viewport.first_row))
        self.update()


def _ends_in_lone_call(run: Run) -> bool:
    """Whether the newest call is the run's only one, or the only one of its Send."""
    if not run.sends:
        return len(run.calls) == 1
    send = run.sends[-1]
    since_send = sum(call.start_ms >= send.at_ms for call in run.calls[-2:])
    return since_send == 1 and send.load.calls == 1
