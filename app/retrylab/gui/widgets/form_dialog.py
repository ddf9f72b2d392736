"""A dialog around a small form."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from retrylab.formats.errors import InputError
from retrylab.gui.widgets.basics import STRETCH, button, column, label, row
from retrylab.gui.widgets.dialogs import answer_of
from retrylab.gui.widgets.form import Form

Submit = Callable[[dict[str, Any]], object]


class FormDialog(QDialog):
    def __init__(
        self, parent: QWidget, title: str, text: str, form: Form, action: str, act: Submit
    ) -> None:
        super().__init__(parent.window())
        self.setWindowTitle(title)
        self.setMinimumWidth(500)
        self.form = form
        self._act = act
        self.error = label(role="error", wrap=True)
        done = button(action, self.accept, "primary")
        done.setDefault(True)
        foot = row(STRETCH, button("Cancel", self.reject), done)
        head = label(title, "title"), label(text, "muted", wrap=True)
        self.setLayout(column(*head, form, self.error, foot, gap=12, margin=20))
        self.error.hide()
        first = next(iter(form.rows.values())).widget
        first.setFocus()
        if isinstance(first, QLineEdit):
            first.selectAll()

    def accept(self) -> None:
        values, problems = self.form.read()
        try:
            if not problems:
                self._act(values)
        except InputError as error:
            problems = error.problems
        self.form.show_problems(problems)
        others = [str(each) for each in problems if each.field not in self.form.rows]
        self.error.setText("\n".join(others))
        self.error.setVisible(bool(others))
        if not problems:
            super().accept()
        elif faulty := self.form.rows.get(problems[0].field):
            faulty.widget.setFocus()


async def submit(
    parent: QWidget, title: str, text: str, form: Form, action: str, act: Submit
) -> bool:
    """Calls `act` with the form's values. While it raises InputError, the dialog stays open."""
    return bool(await answer_of(FormDialog(parent, title, text, form, action, act)))
