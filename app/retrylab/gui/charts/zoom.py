"""A plot that zooms and pans along its x axis, with the same keys and gestures as a timeline."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent

from retrylab.gui.charts.plots import AxisSpan, Plot

HELP = (
    "Ctrl and the wheel, or + and −, zoom. Drag, or Shift with Left and Right, pans. 0 shows all."
)
_KEY_FACTOR = 1.5
_WHEEL_FACTOR = 1.25
_WHEEL_NOTCH = 120
_MAX_ZOOM = 1000
_PAN_SHARE = 0.2


class ZoomingPlot(Plot):
    """It only asks for a span. Its owner draws the marks for it, so it can show more detail."""

    span_asked = Signal(float, float)

    whole: AxisSpan | None = None
    """The furthest that it zooms out. While this is None, it does not zoom."""
    _grabbed_x: float | None = None

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.whole and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            x, _ = self.canvas().values(event.position())
            self._zoom(_WHEEL_FACTOR ** (event.angleDelta().y() / _WHEEL_NOTCH), x)
            event.accept()
        else:
            super().wheelEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, (low, high) = event.key(), self._x_span
        middle = (low + high) / 2 if self._cursor_x is None else self._cursor_x
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if not self.whole:
            super().keyPressEvent(event)
        elif key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            self._zoom(1 / _KEY_FACTOR if key == Qt.Key.Key_Minus else _KEY_FACTOR, middle)
        elif key == Qt.Key.Key_0:
            self.span_asked.emit(*self.whole)
        elif shifted and key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            side = 1 if key == Qt.Key.Key_Right else -1
            self._ask(low + side * _PAN_SHARE * (high - low), high - low)
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.whole and event.button() == Qt.MouseButton.LeftButton:
            self._grabbed_x, _ = self.canvas().values(event.position())
            self.setFocus()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grabbed_x is None:
            super().mouseMoveEvent(event)
        else:
            (low, high), (x, _) = self._x_span, self.canvas().values(event.position())
            self._ask(low + self._grabbed_x - x, high - low)

    def mouseReleaseEvent(self, _event: QMouseEvent) -> None:
        self._grabbed_x = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.whole:
            self._zoom(_KEY_FACTOR**2, self.canvas().values(event.position())[0])

    def _zoom(self, factor: float, around_x: float) -> None:
        assert self.whole
        (low, high), full = self._x_span, self.whole[1] - self.whole[0]
        width = min(max((high - low) / factor, full / _MAX_ZOOM), full)
        self._ask(around_x - (around_x - low) * width / (high - low), width)

    def _ask(self, low: float, width: float) -> None:
        assert self.whole
        low = max(min(low, self.whole[1] - width), self.whole[0])
        self.span_asked.emit(low, low + width)
