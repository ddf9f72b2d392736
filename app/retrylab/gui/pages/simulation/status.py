"""Saying whether the results are those of the form, and fading them while they are not."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QProgressBar, QScrollArea, QWidget

from retrylab.gui.widgets.basics import column, label, restyle, row, scrolling
from retrylab.gui.widgets.theme import colours

LONGEST_TEXT = 400


class JobStatus(QFrame):
    def __init__(self, *buttons: QWidget) -> None:
        super().__init__()
        self.message = label(wrap=True)
        self.message.setMinimumSize(1, 28)
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.bar.setAccessibleName("Progress")
        self.bar.setFixedWidth(180)
        layout = row(self.message, self.bar, *buttons, margin=(12, 4, 6, 4))
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.say("")

    def say(self, text: str, role: str = "card") -> None:
        self.message.setText(text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…")
        restyle(self, "role", role)
        self.bar.hide()

    def begin(self, text: str) -> None:
        self.say(text)
        self.bar.setValue(0)
        self.bar.show()

    def show_progress(self, done: float) -> None:
        self.bar.setValue(round(done * self.bar.maximum()))


def results_area(results: QWidget) -> QScrollArea:
    """A table too wide for the window scrolls sideways."""
    area = scrolling(column(results, margin=(0, 0, 2, 0)))
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
    area.setAccessibleName("Results")
    return area


class StaleOverlay(QWidget):
    """Covers its parent while it is shown."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        parent.installEventFilter(self)
        self.hide()

    def eventFilter(self, parent: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(parent, QWidget):
            self.setGeometry(parent.rect())
        return False

    def paintEvent(self, _event: QPaintEvent) -> None:
        shade = QColor(colours().page)
        shade.setAlphaF(0.62)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), shade)
