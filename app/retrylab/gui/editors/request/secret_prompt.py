"""Asking for the secrets that have no other source."""

from typing import NamedTuple

from PySide6.QtWidgets import QCheckBox, QDialog, QLineEdit, QWidget

from retrylab.formats.errors import Problem
from retrylab.gui.widgets.basics import STRETCH, button, column, describe, label, row
from retrylab.gui.widgets.dialogs import answer_of
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import text_field
from retrylab.request.variables import reference


class TypedSecrets(NamedTuple):
    values: dict[str, str]
    remember: bool


class SecretPrompt(QDialog):
    def __init__(self, parent: QWidget, names: tuple[str, ...], action: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Type the secrets")
        self.setMinimumWidth(440)
        self.form = Form()
        for name in names:
            field = text_field()
            field.setEchoMode(QLineEdit.EchoMode.Password)
            self.form.add(name, reference(name), field)
        self.remember = QCheckBox("Remember them until the window closes")
        describe(self.remember, self.remember.text())
        send = button(action, self.accept, "primary")
        send.setDefault(True)
        self.setLayout(
            column(
                label(self.windowTitle(), "title"),
                label("They are masked in the run, and never saved.", "muted"),
                self.form,
                self.remember,
                row(STRETCH, button("Cancel", self.reject), send),
                gap=12,
                margin=20,
            )
        )
        self.form.rows[names[0]].widget.setFocus()

    def accept(self) -> None:
        typed, _ = self.form.read()
        missing = [Problem(name, "needs a value") for name, text in typed.items() if not text]
        self.form.show_problems(missing)
        if missing:
            self.form.rows[missing[0].field].widget.setFocus()
        else:
            super().accept()


async def ask_for_secrets(
    parent: QWidget, names: tuple[str, ...], action: str
) -> TypedSecrets | None:
    """None if the user cancels."""
    prompt = SecretPrompt(parent, names, action)
    if not await answer_of(prompt):
        return None
    return TypedSecrets(prompt.form.read()[0], prompt.remember.isChecked())
