"""Asking for the secrets that are typed each time."""

from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from retrylab.formats.errors import Problem
from retrylab.gui.widgets.basics import STRETCH, button, column, label, row
from retrylab.gui.widgets.dialogs import answer_of
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import text_field
from retrylab.request.variables import reference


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
        send = button(action, self.accept, "primary")
        send.setDefault(True)
        self.setLayout(
            column(
                label(self.windowTitle(), "title"),
                label("They are used this once, and never saved.", "muted"),
                self.form,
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
) -> dict[str, str] | None:
    """None if the user cancels."""
    prompt = SecretPrompt(parent, names, action)
    return prompt.form.read()[0] if await answer_of(prompt) else None
