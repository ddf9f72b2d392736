"""Labels, buttons and layouts. Text given to them is always shown as text, never as markup."""

import html
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from retrylab.gui.widgets.theme import icon

GAP = 8
STRETCH = None
Box = TypeVar("Box", bound=QBoxLayout)


class Grow(NamedTuple):
    """An item of a row or column that takes the spare room, in proportion to its share."""

    item: QWidget | QLayout
    share: int = 1


Item = QWidget | QLayout | Grow | None


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    return widget


def paragraph(text: str = "", role: str = "") -> QLabel:
    """It wraps, and can be selected and copied."""
    widget = label(text, role, wrap=True)
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    widget.setMinimumWidth(1)
    return widget


def show_text(widget: QLabel | QPushButton, text: str) -> None:
    """A label with no text is hidden."""
    widget.setText(text)
    widget.setVisible(bool(text))


class ShrinkingLabel(QLabel):
    """Ends in an ellipsis where a plain label would widen the window."""

    short_text = ""  # if it is set, it is shown where the whole text does not fit

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, _event: QPaintEvent) -> None:
        metrics, text = self.fontMetrics(), self.text()
        if self.short_text and metrics.horizontalAdvance(text) > self.width():
            text = self.short_text
        text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


def button(
    text: str, on_click: Callable[[], object] | None = None, role: str = "", help_text: str = ""
) -> QPushButton:
    widget = QPushButton(literal(text), autoDefault=False)
    widget.setProperty("role", role)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    describe(widget, text, help_text)
    if on_click:
        widget.clicked.connect(lambda: on_click())
    return widget


def icon_button(
    picture: str, on_click: Callable[[], object] | None, name: str, help_text: str = ""
) -> QPushButton:
    widget = button("", on_click, "icon")
    widget.setIcon(icon(picture))
    describe(widget, name, help_text)
    return widget


def menu_button(text: str, role: str = "") -> tuple[QPushButton, QMenu]:
    widget = button(text, role=role)
    return widget, add_menu(widget)


def add_menu(opener: QPushButton) -> QMenu:
    menu = QMenu(opener)
    opener.setMenu(menu)
    opener.setProperty("hasMenu", True)
    return menu


def open_text_menu(field: QWidget, menu: QMenu, at: QPoint) -> None:
    """The nearest widget around `field` that has `extend_text_menu` may add to the menu."""
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    owner: QWidget | None = field
    while owner and not hasattr(owner, "extend_text_menu"):
        owner = None if owner.isWindow() else owner.parentWidget()
    if extend := getattr(owner, "extend_text_menu", None):
        extend(menu, field)
    menu.popup(at)


def literal(text: str) -> str:
    """For buttons, tabs and menus, where & would mark a shortcut."""
    return text.replace("&", "&&")


def tooltip(text: str) -> str:
    """Qt takes a tooltip for markup if it looks like it, so it is always escaped."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def describe(widget: QWidget, name: str, help_text: str = "") -> None:
    widget.setAccessibleName(name)
    widget.setAccessibleDescription(help_text)
    widget.setToolTip(tooltip(help_text))


def tab_stops(container: QWidget) -> list[QWidget]:
    """The controls in it that Tab reaches, in the order in which they were added."""
    return [
        each
        for each in container.findChildren(QWidget)
        if each.focusPolicy() & Qt.FocusPolicy.TabFocus
        and each.focusProxy() is None
        and each.window() is container.window()
    ]


def follow_in_tab_order(previous: QWidget, container: QWidget) -> None:
    """Tab would reach controls that were made late only after the rest of the window."""
    for each in tab_stops(container):
        QWidget.setTabOrder(previous, each)
        previous = each


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Sets a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def row(*items: Item, gap: int = GAP, margin: int | tuple[int, ...] = 0) -> QHBoxLayout:
    return _filled(QHBoxLayout(), items, gap, margin)


def column(*items: Item, gap: int = GAP, margin: int | tuple[int, ...] = 0) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, gap, margin)


def remove_widgets(layout: QLayout) -> None:
    while (item := layout.takeAt(0)) and (widget := item.widget()):
        widget.hide()
        widget.deleteLater()


def framed(layout: QLayout, role: str = "card") -> QFrame:
    frame = QFrame()
    frame.setProperty("role", role)
    frame.setLayout(layout)
    return frame


def scrolling(layout: QLayout) -> QScrollArea:
    content = QWidget()
    content.setObjectName("scrolled")
    content.setLayout(layout)
    area = QScrollArea(widgetResizable=True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


def _filled(box: Box, items: tuple[Item, ...], gap: int, margin: int | tuple[int, ...]) -> Box:
    box.setSpacing(gap)
    left, top, right, bottom = (margin,) * 4 if isinstance(margin, int) else margin
    box.setContentsMargins(left, top, right, bottom)
    for each in items:
        item, share = each if isinstance(each, Grow) else (each, 0)
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item, share)
        else:
            box.addWidget(item, share)
    return box
