"""A short message at the foot of a window, which takes no focus and blocks nothing."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication, QFrame, QWidget

from retrylab.gui.widgets.basics import Grow, icon_button, paragraph, restyle, row

SHOWN_MS = 5000
LONGEST_TEXT = 1200
WIDEST = 720


class Toast(QFrame):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.message = paragraph()
        dismiss = icon_button("close", self.hide, "Dismiss the message")
        self.setLayout(row(Grow(self.message), dismiss, margin=(14, 10, 8, 10)))
        self._timer = QTimer(self, singleShot=True, interval=SHOWN_MS)
        self._timer.timeout.connect(self.hide)
        window.installEventFilter(self)

    def say(self, text: str, *, error: bool) -> None:
        """An error stays until it is dismissed or replaced."""
        self.message.setText(text[:LONGEST_TEXT])
        restyle(self, "role", "danger" if error else "floating")
        self._timer.stop() if error else self._timer.start()
        self.show()
        self._place()

    def eventFilter(self, _window: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _place(self) -> None:
        window = self.window()
        text_width = self.message.fontMetrics().size(0, self.message.text()).width()
        width = min(text_width + 72, WIDEST, window.width() - 32)
        height = self.heightForWidth(width)
        self.setGeometry(
            (window.width() - width) // 2, window.height() - height - 24, width, height
        )
        self.raise_()


def window_in_sight(widget: QWidget) -> QWidget:
    """Its own, unless another of ours covers the screen."""
    active = QApplication.activeWindow()
    return active if active and active.isFullScreen() else widget.window()


def toast_of(widget: QWidget) -> Toast | None:
    return widget.window().findChild(Toast, options=Qt.FindChildOption.FindDirectChildrenOnly)


def notify(widget: QWidget, text: str, *, error: bool = False) -> None:
    window = window_in_sight(widget)
    (toast_of(window) or Toast(window)).say(text, error=error)


def dismiss(widget: QWidget) -> None:
    if toast := toast_of(window_in_sight(widget)):
        toast.hide()
