"""The dialog for the variables that are saved with the test."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from retrylab.formats.errors import InputError
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import Grow, button, column, describe, label, row
from retrylab.gui.widgets.editing_dialog import EditingDialog
from retrylab.gui.widgets.inputs import text_field
from retrylab.gui.widgets.lines import LineList
from retrylab.workbench.editing.variables import (
    TypedVariable,
    set_variables,
    typed_variables,
    undefined_names,
)

HELP = (
    "These are saved with the test, and override those of the environment. Of a secret, only the "
    "name is saved: its value is kept until the window closes."
)


class VariableLine(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.name, self.text = text_field("Name"), text_field("Value")
        self.secret = QCheckBox("Secret")
        describe(self.name, "Variable name")
        describe(self.text, "Value")
        describe(self.secret, "Secret", "A secret is masked, and is never saved.")
        self.name.setFixedWidth(170)
        self.setLayout(row(self.name, self.text, self.secret, gap=6))
        self.secret.toggled.connect(self._hide_value)
        for signal in (self.name.edited, self.text.edited, self.secret.clicked):
            signal.connect(self.edited)

    def value(self) -> TypedVariable:
        return TypedVariable(self.name.text(), self.text.text(), self.secret.isChecked())

    def show_value(self, variable: TypedVariable) -> None:
        self.name.show_value(variable.name)
        self.text.show_value(variable.value)
        self.secret.setChecked(variable.secret)

    def _hide_value(self, secret: bool) -> None:
        self.text.setEchoMode(QLineEdit.EchoMode.Password if secret else QLineEdit.EchoMode.Normal)
        self.text.setPlaceholderText("Asked for at Send" if secret else "Value")
        if not secret:
            self.text.clear()  # or one click would put a secret in the file


class OwnVariablesDialog(EditingDialog):
    def __init__(self, parent: QWidget, workbench: QtWorkbench) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Variables of this test")
        self.resize(720, 420)
        self._workbench = workbench
        self.lines = LineList("variable", "Add a variable", VariableLine)
        self.error = label(role="error", wrap=True)
        use = button("Use", self.accept, "primary")
        foot = row(Grow(self.error), button("Cancel", self.reject), use)
        head = label(self.windowTitle(), "title"), label(HELP, "muted", wrap=True)
        self.setLayout(column(*head, self.lines, foot, gap=10, margin=16))
        undefined = (TypedVariable(name, "", False) for name in undefined_names(workbench.draft))
        self.lines.show_value([*undefined, *typed_variables(workbench)])
        self.lines.edited.connect(self._note_edit)

    def accept(self) -> None:
        try:
            set_variables(self._workbench, self.lines.value())
        except InputError as error:
            self.error.setText(str(error))
        else:
            super().accept()

    def _note_edit(self) -> None:
        self.unsaved = True
        self.error.clear()
