"""Text to type elsewhere, with a button that copies it, and a QR code for a phone to read."""

from PySide6.QtCore import QRect, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from retrylab.gui.widgets.basics import Grow, button, label, row
from retrylab.gui.widgets.theme import code_font

_CONFIRMED_FOR_MS = 1500
_QR_SIDE_PX = 200


class CopyableLine(QFrame):
    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.setProperty("role", "well")
        self.line = label(text, wrap=True)
        self.line.setFont(code_font())
        self.line.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.copy = button("Copy", self._copy, "link", "Copy this to the clipboard.")
        layout = row(Grow(self.line), self.copy, margin=(8, 5, 4, 5))
        layout.setAlignment(self.copy, Qt.AlignmentFlag.AlignTop)
        self.setLayout(layout)

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.line.text())
        self.copy.setText("Copied")
        QTimer.singleShot(_CONFIRMED_FOR_MS, self, lambda: self.copy.setText("Copy"))


class QrCode(QWidget):
    """Black on white in any appearance, since not every camera reads the reverse."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedSize(_QR_SIDE_PX, _QR_SIDE_PX)
        self._modules: list[tuple[int, ...]] = []

    def show_url(self, url: str) -> None:
        import segno

        self._modules = [tuple(line) for line in segno.make_qr(url).matrix_iter(border=4)]
        self.setAccessibleName(f"QR code for {url}")
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        size = self.width() // max(1, len(self._modules))
        margin = (self.width() - size * len(self._modules)) // 2
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.white)
            for y, line in enumerate(self._modules):
                for x in (x for x, dark in enumerate(line) if dark):
                    module = QRect(margin + x * size, margin + y * size, size, size)
                    painter.fillRect(module, Qt.GlobalColor.black)
