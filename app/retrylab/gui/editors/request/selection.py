"""Turning the text that is selected in a request into a variable or a secret."""

from functools import partial

from PySide6.QtWidgets import QLineEdit, QMenu, QPlainTextEdit, QWidget
from shiboken6 import isValid

from retrylab.formats.errors import InputError
from retrylab.gui.editors.request.body_text import BodyText
from retrylab.gui.editors.request.table import KEEP_OPEN
from retrylab.gui.editors.request.url_field import UrlField
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.dialogs import submit
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import Switch, text_field
from retrylab.gui.widgets.tasks import spawn
from retrylab.request.variables import reference
from retrylab.workbench.editing import variables

HELP = (
    "The selected text becomes {{name}}, which any step can use. A variable is saved with the "
    "test. A secret is masked, and is kept only until the window closes."
)


def add_selection_actions(menu: QMenu, field: QWidget, workbench: QtWorkbench) -> None:
    menu.addSeparator()
    for text, secret in (("Make it a variable…\tCtrl+M", False), ("Make it a secret…", True)):
        action = menu.addAction(text, partial(make_variable, field, workbench, secret=secret))
        action.setEnabled(bool(_selection_in(field)[1]))


def make_variable(field: QWidget, workbench: QtWorkbench, *, secret: bool = False) -> None:
    spawn(field.window(), _ask_and_replace(field, workbench, secret))


async def _ask_and_replace(field: QWidget, workbench: QtWorkbench, secret: bool) -> None:
    before, selected = _selection_in(field)
    if not selected:
        raise InputError("Select some text in the request first.")
    draft, value = workbench.draft, selected
    if isinstance(field, UrlField):
        value = variables.value_in_url(before, selected)
    elif isinstance(field, BodyText) and draft.request.body.kind == "json":
        value = variables.value_in_json(before, selected)
    name, is_credential = variables.suggestion_for(draft, before, value)
    form = Form()
    form.add("name", "Name", text_field())
    form.add("secret", "Secret", Switch(), "A secret is masked, and is never saved.")
    form.show_values({"name": name, "secret": secret or is_credential})
    start = field.selectionStart() if isinstance(field, QLineEdit) else 0
    length = field.selectionLength() if isinstance(field, QLineEdit) else 0

    def replace(typed: dict[str, object]) -> None:
        if not isValid(field):
            return
        name = variables.add_variable(workbench, str(typed["name"]), value, bool(typed["secret"]))
        if isinstance(field, QLineEdit):
            field.setSelection(start, length)
            field.insert(reference(name))
        elif isinstance(field, QPlainTextEdit):
            field.insertPlainText(reference(name))

    field.setProperty(KEEP_OPEN, True)
    await submit(field, "Make a variable", HELP, form, "Replace", replace)
    if isValid(field):
        field.setProperty(KEEP_OPEN, False)


def _selection_in(field: QWidget) -> tuple[str, str]:
    """The text before the selection, and the selection."""
    if isinstance(field, QLineEdit):
        units = field.text().encode("utf-16-le", "replace")[: 2 * max(field.selectionStart(), 0)]
        return units.decode("utf-16-le", "ignore"), field.selectedText()
    if isinstance(field, BodyText) and not field.isReadOnly():
        cursor = field.textCursor()
        selected = cursor.selectedText().replace(
            "\u2029", "\r\n" if "\r\n" in field.value() else "\n"
        )
        cursor.setPosition(cursor.selectionStart())
        cursor.setPosition(0, cursor.MoveMode.KeepAnchor)
        return cursor.selectedText(), selected
    return "", ""
