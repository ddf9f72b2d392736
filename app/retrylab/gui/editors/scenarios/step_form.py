"""One step: its time, and the conditions that it names."""

from typing import Any, cast

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from retrylab.formats.errors import InputError
from retrylab.gui.editors.conditions.forms import input_for
from retrylab.gui.widgets.basics import describe, label, restyle
from retrylab.gui.widgets.form import Input
from retrylab.gui.widgets.inputs import duration_field
from retrylab.network.conditions import CONDITIONS
from retrylab.network.scenario import Step


class StepForm(QWidget):
    edited = Signal(str)
    """The key whose input was used."""

    def __init__(self, *, timed: bool = True) -> None:
        """A flow's step has conditions too, but no time."""
        super().__init__()
        self.time = duration_field()
        describe(self.time, "Time", "From the press of Send. Steps at 0 set the starting state.")
        self.time.edited.connect(lambda: self.edited.emit("at_ms"))
        self.ticks: dict[str, QCheckBox] = {}
        self.inputs: dict[str, Input] = {}
        self._widgets: dict[str, QWidget] = {"at_ms": self.time}
        self.errors = {key: label(role="error", wrap=True) for key in ("at_ms", *CONDITIONS)}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 6, 0)
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(1, 1)
        if timed:
            self._add_row("at_ms", label("Time"))
        for key, condition in CONDITIONS.items():
            tick = self.ticks[key] = QCheckBox(condition.title)
            widget = self._widgets[key] = input_for(condition)
            describe(tick, f"Change {condition.title}", condition.help_text)
            describe(widget, condition.title, condition.help_text)
            self.inputs[key] = cast(Input, widget)
            self.inputs[key].edited.connect(lambda key=key: self._take_edit(key))
            tick.clicked.connect(lambda _=False, key=key: self._take_edit(key))
            self._add_row(key, tick)

    def show_step(self, step: Step) -> None:
        self.time.show_value(step.at_ms)
        for key, tick in self.ticks.items():
            tick.setChecked(key in step.model_fields_set)
            self.inputs[key].show_value(getattr(step, key))
            self._widgets[key].setVisible(tick.isChecked())
        self.read()

    def read(self) -> Step | None:
        """None while an input has a problem, which shows under it."""
        named = {key: each for key, each in self.inputs.items() if self.ticks[key].isChecked()}
        named["at_ms"] = self.time
        values: dict[str, Any] = {}
        for key, message in self.errors.items():
            message.clear()
            try:
                values |= {key: named[key].value()} if key in named else {}
            except InputError as error:
                message.setText(f"{CONDITIONS[key].title if key in CONDITIONS else 'Time'} {error}")
            message.setVisible(bool(message.text()))
            restyle(self._widgets[key], "invalid", bool(message.text()))
        return Step(**values) if len(values) == len(named) else None

    def _add_row(self, key: str, title: QWidget) -> None:
        line = self._grid.rowCount()
        title.setMinimumHeight(28)
        self._grid.addWidget(title, line, 0, Qt.AlignmentFlag.AlignTop)
        self._grid.addWidget(self._widgets[key], line, 1)
        self._grid.addWidget(self.errors[key], line + 1, 0, 1, 2)
        self.errors[key].hide()

    def _take_edit(self, key: str) -> None:
        self._widgets[key].setVisible(self.ticks[key].isChecked())
        self.edited.emit(key)
