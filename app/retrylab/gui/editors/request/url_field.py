"""The URL field, which hands on a command that is pasted or dropped into it."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import (
    QAction,
    QClipboard,
    QContextMenuEvent,
    QDragEnterEvent,
    QDropEvent,
    QGuiApplication,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
)
from PySide6.QtWidgets import QMenu

from retrylab.formats.errors import InputError
from retrylab.gui.widgets.basics import STRETCH, describe, literal, menu_button, open_text_menu, row
from retrylab.gui.widgets.inputs import Field
from retrylab.request.sandbox_routes import ROUTES, SandboxRoute
from retrylab.request.urls import LONGEST_URL


def is_command(text: str) -> bool:
    from retrylab.importers.curl import looks_like_command

    return looks_like_command(text)


class UrlField(Field[str]):
    command_pasted = Signal(object)
    route_chosen = Signal(object)
    refused = Signal(InputError)
    menu_opening = Signal(QMenu)

    def __init__(self) -> None:
        super().__init__(str, str)
        self.setPlaceholderText("Type a URL, or paste a curl command")
        describe(self, "URL", "A URL, which may hold {{variables}}. Or paste a curl command.")
        self.sandbox, self.routes = menu_button("Sandbox", "link")
        describe(self.sandbox, "Sandbox routes", "Try the built-in API, which needs no network.")
        self.sandbox.setCursor(Qt.CursorShape.ArrowCursor)
        self.sandbox.setStyleSheet("padding-right: 22px")
        for route in ROUTES:
            action = self.routes.addAction(_menu_text(route))
            action.triggered.connect(lambda _=False, route=route: self.route_chosen.emit(route))
        self.setLayout(row(STRETCH, self.sandbox, margin=(0, 0, 3, 0)))
        self.setTextMargins(0, 0, self.sandbox.sizeHint().width(), 0)
        self.setMinimumWidth(240)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste):
            self.paste()
        else:
            super().keyPressEvent(event)

    def paste(self) -> None:
        self._take(QGuiApplication.clipboard().text())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = self.createStandardContextMenu()
        if own := menu.findChild(QAction, "edit-paste"):
            # Qt's own action goes straight to the C++ slot.
            paste = QAction(own.icon(), own.text(), menu, enabled=own.isEnabled())
            paste.triggered.connect(self.paste)
            menu.insertAction(own, paste)
            menu.removeAction(own)
        menu.addSeparator()
        self.menu_opening.emit(menu)
        open_text_menu(self, menu, event.globalPos())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        clipboard = QGuiApplication.clipboard()
        if event.button() == Qt.MouseButton.MiddleButton and clipboard.supportsSelection():
            self._take(clipboard.text(QClipboard.Mode.Selection))
        else:
            super().mouseReleaseEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.ignore()  # the window opens a dropped file
        else:
            super().dragEnterEvent(event)

    def dropEvent(self, event: QDropEvent) -> None:
        if event.source() is self:
            super().dropEvent(event)
            return
        self.setFocus()
        self.selectAll()
        self._take(event.mimeData().text())
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()

    def _take(self, text: str) -> None:
        if is_command(text):
            self.command_pasted.emit(text)
        elif len(text) > LONGEST_URL:
            cause = f"what was pasted is no curl command, and is over {LONGEST_URL:,} characters"
            self.refused.emit(InputError(cause, "url"))
        elif bare := text.strip("\ufeff\u200b\xa0 \t\r\n"):
            self.insert(bare)


def _menu_text(route: SandboxRoute) -> str:
    return literal(f"{route.method} {route.path}\t{route.description}")
