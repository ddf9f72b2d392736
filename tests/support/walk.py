"""A user who does things at random: whatever is in view may be clicked, chosen or typed in."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QPushButton,
    QTabBar,
)

from retrylab.gui.timeline.view import Timeline
from retrylab.gui.widgets.dialogs import top_dialog
from support.window import type_into

TEXTS = ["", "0", "1", "3", "12", "-1", "0.5", "20 ms", "1 s", "24 h", "503", "5xx", "<b>&", "1e9"]
KEYS = [
    Qt.Key.Key_Up,
    Qt.Key.Key_Down,
    Qt.Key.Key_PageDown,
    Qt.Key.Key_Left,
    Qt.Key.Key_Right,
    Qt.Key.Key_Plus,
    Qt.Key.Key_Minus,
    Qt.Key.Key_Home,
    Qt.Key.Key_End,
]


class Walker:
    """`urls` are all that it ever puts in the URL field."""

    def __init__(self, window, chance, urls):
        self.window = window
        self.chance = chance
        self.urls = urls

    def step(self):
        top = self._top()
        if isinstance(top, QFileDialog) or (top is not self.window and self.chance.random() < 0.2):
            top.reject() if isinstance(top, QDialog) else top.close()
        elif top is self.window and self.chance.random() < 0.35:
            self._main_action()
        else:
            self.chance.choice(
                [self._click, self._click, self._choose, self._type, self._tab, self._key]
            )(top)

    def _top(self):
        stage = (
            self.window.present_window
            if self.window.present_window and self.window.present_window.isVisible()
            else None
        )
        return QApplication.activePopupWidget() or top_dialog() or stage or self.window

    def _main_action(self):
        window = self.window
        actions = {
            window.send: 8,
            window.focus_url: 3,
            window.stop: 1,
            window.live.clear: 1,
            window.workbench.undo: 2,
            window.workbench.redo: 1,
            lambda: type_into(window.live.request.url, self.chance.choice(self.urls)): 2,
        }
        self.chance.choices(list(actions), list(actions.values()))[0]()

    def _any(self, top, kind, wanted=lambda _: True):
        found = [w for w in top.findChildren(kind) if w.isVisible() and w.isEnabled() and wanted(w)]
        return [self.chance.choice(found)] if found else []

    def _click(self, top):
        for button in self._any(top, QAbstractButton):
            if isinstance(button, QPushButton) and (menu := button.menu()):
                # Opening it would block until it is closed.
                menu.aboutToShow.emit()
                actions = [each for each in menu.actions() if each.text() not in ("", "Quit")]
                self.chance.choice(actions).trigger()
            else:
                button.click()

    def _choose(self, top):
        for combo in self._any(top, QComboBox, QComboBox.count):
            combo.setCurrentIndex(index := self.chance.randrange(combo.count()))
            combo.activated.emit(index)

    def _type(self, top):
        def is_no_address(field):
            return (
                field is not self.window.live.request.url
                and "proxy" not in field.accessibleName().lower()
            )

        for field in self._any(top, QLineEdit, is_no_address):
            type_into(field, self.chance.choice(TEXTS))

    def _tab(self, top):
        for tabs in self._any(top, QTabBar):
            tabs.setCurrentIndex(self.chance.randrange(tabs.count()))

    def _key(self, top):
        for timeline in self._any(top, Timeline):
            point = QPoint(*map(self.chance.randrange, timeline.size().toTuple()))
            QTest.mouseMove(timeline, point)
            QTest.mouseClick(timeline, Qt.MouseButton.LeftButton, pos=point)
            QTest.keyClick(timeline, self.chance.choice(KEYS))
