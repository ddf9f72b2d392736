"""Every view has names for screen readers, reach by keyboard, and room at 1280 × 720."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QComboBox,
    QHeaderView,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QTabBar,
    QTextEdit,
    QWidget,
)

from support.window import press

CONTROLS = (
    QAbstractButton,
    QAbstractItemView,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QTabBar,
    QTextEdit,
)


def controls_of(window):
    return [
        each
        for each in window.findChildren(QWidget)
        if isinstance(each, CONTROLS)
        and each.isVisible()
        and each.isEnabled()
        and not isinstance(each, QHeaderView)
        and not isinstance(each.parentWidget(), QComboBox)
    ]


def each_tab(window):
    yield
    for tabs in window.findChildren(QTabBar):
        if tabs is not window.pages.tabs and tabs.isVisible():
            for index in range(tabs.count()):
                tabs.setCurrentIndex(index)
                yield


@pytest.mark.parametrize("view", ["Live", "Request", "Your app", "Compare", "Tune"])
def test_controls_have_names_take_focus_and_fit(qtbot, window, view):
    press(window, "Headers, body, auth") if view == "Request" else window.pages.open(view)
    for _ in each_tab(window):
        qtbot.wait(20)
        controls = controls_of(window)
        assert len(controls) > 8
        assert [each for each in controls if not each.accessibleName()] == []
        assert [each for each in controls if not each.focusPolicy() & Qt.FocusPolicy.TabFocus] == []
        labels = window.findChildren(QLabel)
        assert [
            each.text() for each in labels if each.textFormat() != Qt.TextFormat.PlainText
        ] == []
        assert window.size().toTuple() == (1280, 720)
