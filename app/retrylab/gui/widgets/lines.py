"""A form whose lines the user adds and removes."""

from collections.abc import Callable, Iterable
from typing import Any, cast

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from retrylab.gui.widgets.basics import (
    STRETCH,
    button,
    column,
    follow_in_tab_order,
    framed,
    icon_button,
    row,
    scrolling,
    tab_stops,
)
from retrylab.gui.widgets.form import Input


class LineList(QWidget):
    """Each line is an input: it has `value`, `show_value` and `edited`."""

    edited = Signal()

    def __init__(self, noun: str, add_text: str, make_line: Callable[[], QWidget]) -> None:
        super().__init__()
        self.lines: list[QWidget] = []
        self._noun = noun
        self._make_line = make_line
        self._rows = column(gap=4)
        self.add_button = button(add_text, self._add_blank, "link")
        self.setLayout(
            column(scrolling(column(self._rows, row(self.add_button, STRETCH), STRETCH)))
        )
        self.setFocusProxy(self.add_button)

    def value(self) -> list[Any]:
        return [cast(Input, line).value() for line in self.lines]

    def show_value(self, values: Iterable[Any]) -> None:
        if (values := list(values)) == self.value():
            return
        while self.lines:
            self._drop(self.lines[-1])
        for value in values:
            cast(Input, self._add()).show_value(value)

    def _add(self) -> QWidget:
        line = self._make_line()
        remove = icon_button("close", lambda: self._remove(line), f"Remove the {self._noun}")
        holder = framed(row(line, remove, gap=4), "")
        self._rows.addWidget(holder)
        self.lines.append(line)
        cast(Input, line).edited.connect(self.edited)
        earlier = self.lines[-2].parentWidget() if len(self.lines) > 1 else None
        follow_in_tab_order(tab_stops(earlier)[-1] if earlier else self.add_button, holder)
        holder.show()
        return line

    def _add_blank(self) -> None:
        tab_stops(self._add())[0].setFocus()

    def _remove(self, line: QWidget) -> None:
        self.add_button.setFocus()
        self._drop(line)
        self.edited.emit()

    def _drop(self, line: QWidget) -> None:
        self.lines.remove(line)
        if holder := line.parentWidget():
            holder.hide()
            holder.deleteLater()
