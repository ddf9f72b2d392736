"""Saying whether the results are those of the form, and fading them while they are not."""

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QLayout, QProgressBar, QWidget

from retrylab.gui.editors.policy.editor import WIDTH
from retrylab.gui.widgets.basics import Grow, column, framed, label, restyle, row, scrolling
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
        self.setLayout(row(Grow(self.message), self.bar, *buttons, margin=(12, 4, 6, 4)))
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


class SimulationPage(QWidget):
    """Forms on the left, and on the right a status above the results."""

    show_live = Signal()

    def lay_out(self, forms: QLayout, status: JobStatus, results: QWidget) -> None:
        self.sidebar = framed(column(scrolling(forms), margin=1))
        self.sidebar.setFixedWidth(WIDTH)
        forms.setContentsMargins(12, 10, 8, 10)
        self.scroller = scrolling(column(results, margin=(0, 0, 2, 0)))
        self.scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        self.scroller.setAccessibleName("Results")
        self.overlay = StaleOverlay(self.scroller)
        right = column(status, Grow(self.scroller))
        self.columns = row(self.sidebar, Grow(right), margin=(12, 10, 12, 10))
        self.setLayout(self.columns)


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
