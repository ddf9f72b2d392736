"""The settings behind the live toggles that have any."""

from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QWidget

from retrylab.gui.editors.conditions.forms import (
    CONDITIONS,
    HandoverInput,
    ShareInput,
    StandInInput,
)
from retrylab.gui.widgets.basics import column, label
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import duration_field


class OptionsPopup(QFrame):
    chosen = Signal(str, object)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setProperty("role", "floating")
        self.setFixedWidth(440)
        self.form = Form()
        for key, widget in (
            ("handover", HandoverInput()),
            ("lose_responses", ShareInput(with_off=False)),
            ("server", StandInInput(with_off=False)),
            ("server_delay_ms", duration_field(positive=True)),
        ):
            self.form.add(key, CONDITIONS[key].title, widget, CONDITIONS[key].help_text)
        self.form.edited.connect(self._take_edit)
        hint = label("What each toggle does. One that is on changes at once.", "muted")
        self.setLayout(column(hint, self.form, margin=12))

    def open_under(self, anchor: QWidget, values: dict[str, Any]) -> None:
        self.form.show_values(values)
        self.form.show_problems([])
        self.adjustSize()
        corner = anchor.mapToGlobal(anchor.rect().bottomLeft())
        right_edge = anchor.window().geometry().right() - 8
        self.move(min(corner.x(), right_edge - self.width()), corner.y() + 4)
        self.show()
        self.focusNextChild()

    def _take_edit(self, key: str) -> None:
        values, problems = self.form.read()
        self.form.show_problems(problems)
        self.adjustSize()
        if key in values:
            self.chosen.emit(key, values[key])
