"""The rarer toggles, and the settings of each toggle that has any."""

from collections.abc import Iterable, Sequence
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QFrame, QWidget

from retrylab.gui.editors.conditions.forms import input_for
from retrylab.gui.widgets.basics import STRETCH, column, label, row
from retrylab.gui.widgets.form import Form
from retrylab.network.conditions import CONDITIONS

_TOGGLES_IN_A_LINE = 4


class ToggleSettings(QObject):
    """What "on" means for each toggle that has settings. All of a session's bars share one."""

    changed = Signal()

    def __init__(self, session: QObject) -> None:
        super().__init__(session)
        self.values: dict[str, Any] = {
            key: toggle.value
            for key, condition in CONDITIONS.items()
            for toggle in condition.toggles
            if toggle.has_settings
        }

    @classmethod
    def of(cls, session: QObject) -> "ToggleSettings":
        return session.findChild(cls) or cls(session)


class OptionsPopup(QFrame):
    chosen = Signal(str, object)

    def __init__(self, parent: QWidget, keys: Iterable[str], toggles: Sequence[QWidget]) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setProperty("role", "floating")
        self.setFixedWidth(560)
        self.form = Form()
        for key in keys:
            each = CONDITIONS[key]
            self.form.add(key, each.title, input_for(each, with_off=False), each.help_text)
        self.form.edited.connect(self._take_edit)
        hint = label("Set what each toggle does. A toggle that is on changes at once.", "muted")
        lines = (
            toggles[at : at + _TOGGLES_IN_A_LINE]
            for at in range(0, len(toggles), _TOGGLES_IN_A_LINE)
        )
        rows = (row(*line, STRETCH, gap=5) for line in lines)
        self.setLayout(column(*rows, hint, self.form, margin=12))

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
