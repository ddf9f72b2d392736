"""One environment's name and variables, as they are being edited."""

import re

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from retrylab.formats.document import validate
from retrylab.formats.errors import InputError
from retrylab.gui.editors.request.inputs import SecretInput
from retrylab.gui.widgets.basics import (
    STRETCH,
    button,
    column,
    describe,
    icon_button,
    label,
    row,
    scrolling,
)
from retrylab.gui.widgets.inputs import Choice, text_field
from retrylab.request.environments import Environment, Variable
from retrylab.request.secret_use import secret_names_among
from retrylab.workbench.stored.environments import KeyringAccount

SOURCES = {
    "plain": "Plain value",
    "process": "Process environment",
    "keyring": "Keyring",
    "ask": "Typed each time",
}
NAME_WIDTH = 140
SOURCE_WIDTH = 176


class VariableRow(QWidget):
    """Each source has an input of its own, so a secret never turns into text that is saved."""

    edited = Signal()
    removed = Signal()

    def __init__(
        self, variable: Variable | None = None, stored: KeyringAccount | None = None
    ) -> None:
        super().__init__()
        self.stored = stored
        self.name = text_field("name")
        self.source = Choice(SOURCES.items())
        self.plain = text_field("value")
        self.process_name = text_field("The environment variable, if its name differs")
        self.secret = SecretInput("Secret", "Type to replace it" if stored else "The secret")
        self.error = label(role="error", wrap=True)
        self._values = QStackedWidget()
        for each in (
            self.plain,
            self.process_name,
            self.secret,
            label("Asked for when you send", "muted"),
        ):
            self._values.addWidget(each)
        self._lay_out()
        if variable:
            self.name.show_value(variable.name)
            self.source.show_value(variable.source)
            self.plain.show_value(variable.value)
            self.process_name.show_value(variable.process_name)
            self._values.setCurrentIndex(self.source.currentIndex())
        self.source.edited.connect(self._switch_source)
        for field in (self.name, self.source, self.plain, self.process_name, self.secret):
            field.edited.connect(self.edited)
        self.edited.connect(self.error.hide)

    def value(self) -> Variable | None:
        """None for a row left blank. A problem shows under the row, and is raised."""
        source = self.source.value()
        data = {
            "name": self.name.text().strip().removeprefix("{{").removesuffix("}}").strip(),
            "source": source,
            "value": self.plain.text() if source == "plain" else "",
            "processName": self.process_name.text().strip() if source == "process" else "",
        }
        if not (data["name"] or data["value"] or data["processName"] or self.secret.value()):
            return None
        try:
            return _variable(data)
        except InputError as error:
            cause = error.problems[0].cause
            self.error.setText(cause if cause.startswith("{{") else f"This variable {cause}")
            self.error.show()
            raise InputError("has a variable that needs a fix") from None

    def _lay_out(self) -> None:
        describe(self.name, "Variable name")
        describe(
            self.source, "Source", "All but a plain value are secrets, and never reach a file."
        )
        describe(self.plain, "Value")
        describe(self.process_name, "Name in the process environment")
        self.name.setFixedWidth(NAME_WIDTH)
        self.source.setFixedWidth(SOURCE_WIDTH)
        self._values.setFixedHeight(28)
        remove = self.remove = icon_button("close", self.removed.emit, "Remove the variable")
        inputs = row(self.name, self.source, self._values, remove, gap=6)
        self.setLayout(column(inputs, self.error, gap=2))
        self.error.hide()
        values = (self.plain, self.process_name, self.secret.field, self.secret.reveal)
        self.in_tab_order = (self.name, self.source, *values, remove)

    def _switch_source(self) -> None:
        self._values.setCurrentIndex(self.source.currentIndex())
        if self.source.value() == "keyring" and not self.secret.value() and not self.stored:
            self.secret.show_value(self.plain.text())


def _variable(data: dict[str, str]) -> Variable:
    if not data["name"]:
        raise InputError("needs a name")
    if not re.fullmatch(r"[^\W\d][\w.()-]{0,99}|", data["processName"]):
        raise InputError("needs the name that it has in the process environment, such as API_TOKEN")
    variable = validate(Variable, data)
    if secret_names_among({variable.name: variable.value}, ()):
        raise InputError("looks like a credential, which is never saved; choose another source")
    return variable


class EnvironmentPage(QWidget):
    edited = Signal()

    def __init__(self, name: str, start: Environment | None = None) -> None:
        super().__init__()
        self.rows: list[VariableRow] = []
        self._start = start or Environment()
        self._listed = False
        self.name = text_field()
        self.name.show_value(name)
        describe(self.name, "Environment name")
        self.name.edited.connect(self.edited)
        self._list = column(gap=6)
        add = button("Add a variable", self._add_blank, "link")
        self._area = scrolling(column(self._list, row(add, STRETCH), STRETCH))
        title = label("Name")
        title.setFixedWidth(NAME_WIDTH)
        head = row(title, self.name, gap=6)
        self.setLayout(column(head, label("VARIABLES", "heading"), self._area, gap=10))

    def value(self) -> tuple[Environment, dict[KeyringAccount, str | KeyringAccount]]:
        """With each keyring secret's new value, or the place where it is now."""
        if not self._listed:
            return self._start, {}
        if not (name := self.name.text().strip()):
            raise InputError("needs a name")
        variables, secrets, refusal = [], {}, None
        for each in self.rows:
            try:
                variable = each.value()
            except InputError as error:
                refusal = error
                continue
            variables += [variable] if variable else []
            source: str | KeyringAccount | None = each.secret.value() or each.stored
            if variable and variable.source == "keyring" and source:
                secrets[KeyringAccount(name, variable.name)] = source
        if refusal:
            raise refusal
        return validate(Environment, {"name": name, "variables": variables}), secrets

    def showEvent(self, _event: QShowEvent) -> None:
        self._list_variables()

    def _list_variables(self) -> None:
        if self._listed:
            return
        self._listed, start = True, self._start
        for each in start.variables:
            stored = KeyringAccount(start.name, each.name) if each.source == "keyring" else None
            self._add(VariableRow(each, stored))
        if not self.rows:
            self._add(VariableRow())

    def _add_blank(self) -> None:
        self._add(added := VariableRow())
        added.show()
        added.name.setFocus()
        QTimer.singleShot(0, added, lambda: self._area.ensureWidgetVisible(added))

    def _add(self, added: VariableRow) -> None:
        self._list.addWidget(added)
        previous: QWidget = self.rows[-1].remove if self.rows else self.name
        for each in added.in_tab_order:
            self.setTabOrder(previous, each)
            previous = each
        self.rows.append(added)
        added.edited.connect(self.edited)
        added.removed.connect(lambda: self._remove(added))

    def _remove(self, removed: VariableRow) -> None:
        self.rows.remove(removed)
        removed.hide()
        removed.deleteLater()
        self.edited.emit()
