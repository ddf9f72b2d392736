"""Labelled rows of inputs, each with its help and a place for its error."""

from collections.abc import Iterable
from typing import Any, Protocol, cast

from PySide6.QtCore import Qt, Signal, SignalInstance
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QGridLayout, QLineEdit, QSizePolicy, QWidget

from retrylab.formats.errors import InputError, Problem
from retrylab.gui.widgets.basics import describe, label, restyle, show_text, tooltip

LABEL_WIDTH = 108
_FIELD_PADDING = 8 + 16  # the gap after the label, and the field’s own border and padding


class Input(Protocol):
    @property
    def edited(self) -> SignalInstance: ...
    def value(self) -> Any: ...
    def show_value(self, value: Any, /) -> None: ...


class FormRow:
    def __init__(self, title: str, widget: QWidget, help_text: str) -> None:
        self.title = title
        self.widget = widget
        self.input = cast(Input, widget)
        self.label = label(title)
        self.error = label(role="error", wrap=True)
        self.label.setToolTip(tooltip(help_text))
        describe(widget, title, help_text)

    @property
    def text(self) -> str:
        """Its title and its value, as they read."""
        if isinstance(self.widget, QComboBox):
            value = self.widget.currentText()
        elif isinstance(self.widget, QLineEdit):
            value = self.widget.text() or self.widget.placeholderText()
        else:
            value = ", ".join(map(str, self.input.value())) or "None"
        return f"{self.title} {value[:1].lower()}{value[1:60]}"

    def set_visible(self, visible: bool) -> None:
        self.label.setVisible(visible)
        self.widget.setVisible(visible)

    def show_problem(self, cause: str) -> None:
        show_text(self.error, cause and f"{self.title} {cause}")
        restyle(self.widget, "invalid", bool(cause))
        if cause:
            self.set_visible(True)


class Form(QWidget):
    """Rows are known by a key, which is usually the field's path in its file."""

    edited = Signal(str)

    def __init__(self, *, moves_long_fields: bool = True) -> None:
        super().__init__()
        self._moves_long_fields = moves_long_fields
        self.rows: dict[str, FormRow] = {}
        self._lines: dict[QLineEdit, int] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(8)
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnMinimumWidth(0, LABEL_WIDTH)
        self._grid.setColumnStretch(1, 1)

    def add(self, key: str, title: str, widget: QWidget, help_text: str = "") -> None:
        added = self.rows[key] = FormRow(title, widget, help_text)
        line = self._grid.rowCount()
        added.label.setMinimumHeight(28)
        self._grid.addWidget(added.label, line, 0, Qt.AlignmentFlag.AlignTop)
        self._grid.addWidget(widget, line, 1)
        if widget.sizePolicy().horizontalPolicy() == QSizePolicy.Policy.Fixed:
            # Unless it is aligned, it narrows its whole column.
            self._grid.setAlignment(widget, Qt.AlignmentFlag.AlignLeft)
        self._grid.addWidget(added.error, line + 2, 0, 1, 2)
        if isinstance(widget, QLineEdit) and self._moves_long_fields:
            self._lines[widget] = line
            widget.textChanged.connect(self._fit_fields)
        added.error.hide()
        added.input.edited.connect(lambda: self.edited.emit(key))

    def resizeEvent(self, _event: QResizeEvent) -> None:
        self._fit_fields()

    def _fit_fields(self) -> None:
        for field, line in self._lines.items():
            self._fit(field, line)

    def _fit(self, field: QLineEdit, line: int) -> None:
        """A text that is too long for the space beside its label gets a line of its own."""
        if field.hasFocus():
            return
        room = self.width() - LABEL_WIDTH - _FIELD_PADDING
        too_long = field.fontMetrics().horizontalAdvance(field.text()) > room
        if too_long != (self._grid.itemAtPosition(line, 1) is None):
            self._grid.removeWidget(field)
            place = (line + 1, 0, 1, 2) if too_long else (line, 1, 1, 1)
            self._grid.addWidget(field, *place)

    def show_values(self, values: dict[str, Any]) -> None:
        for key in self.rows.keys() & values.keys():
            self.rows[key].input.show_value(values[key])

    def read(self) -> tuple[dict[str, Any], list[Problem]]:
        values, problems = {}, []
        for key, each in self.rows.items():
            try:
                values[key] = each.input.value()
            except InputError as error:
                problems.append(Problem(key, str(error)))
        return values, problems

    def show_problems(self, problems: Iterable[Problem]) -> None:
        causes = dict(reversed(list(problems)))
        for key, each in self.rows.items():
            each.show_problem(causes.get(key, ""))
