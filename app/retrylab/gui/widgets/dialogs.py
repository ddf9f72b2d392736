"""Dialogs to await. `exec()` and Qt's static dialogs would wedge the asyncio loop."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QDropEvent, QFont, QInputEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit, QPlainTextEdit, QWidget
from shiboken6 import isValid

from retrylab.formats.errors import InputError, Problem
from retrylab.gui.widgets.basics import (
    STRETCH,
    Item,
    button,
    column,
    label,
    paragraph,
    row,
    show_text,
)
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import text_field
from retrylab.gui.widgets.tasks import in_thread
from retrylab.gui.widgets.toast import notify

JSON_FILES = "JSON (*.json);;All files (*)"
LONGEST_OPTION = 80
Submit = Callable[[dict[str, Any]], object]


_open_dialogs: list[QDialog] = []


class _InputGuard(QObject):
    """Keeps input from a dialog's window. Qt's own modality would also keep it from closing."""

    def __init__(self, dialog: QDialog) -> None:
        super().__init__(dialog)
        self._dialog = dialog

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if not self._dialog.isVisible():
            return False
        if event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.FocusIn):
            self._dialog.raise_()
            self._dialog.activateWindow()
        return isinstance(event, QInputEvent | QDropEvent)


async def answer_of(dialog: QDialog) -> int:
    """Opens the dialog, and disposes of it after the caller's turn."""
    finished = asyncio.get_running_loop().create_future()
    dialog.finished.connect(lambda code: None if finished.done() else finished.set_result(code))
    if (parent := dialog.parentWidget()) and (window := parent.window().windowHandle()):
        window.installEventFilter(_InputGuard(dialog))
    _open_dialogs.append(dialog)
    dialog.setModal(False)
    dialog.show()
    dialog.activateWindow()
    try:
        return int(await finished)
    finally:
        _open_dialogs.remove(dialog)
        if isValid(dialog):  # its window may have gone first
            dialog.hide()
            dialog.deleteLater()


def top_dialog() -> QDialog | None:
    return next(
        (each for each in reversed(_open_dialogs) if isValid(each) and each.isVisible()), None
    )


def dismiss_dialogs() -> None:
    """One that holds unsaved changes stays, and asks about them."""
    for dialog in reversed(list(filter(isValid, _open_dialogs))):
        dialog.reject()


class Question(QDialog):
    """A title, a body and a row of buttons. Its result is the choice's number, or 0 for Cancel."""

    def __init__(
        self, parent: QWidget, title: str, body: Sequence[Item], *choices: str, cancel: bool = True
    ) -> None:
        super().__init__(parent.window())
        self.setWindowTitle(title)
        self.setMinimumWidth(440)
        self.buttons = [button("Cancel", self.reject)] if cancel else []
        for number, choice in enumerate(choices, 1):
            role = "primary" if number == len(choices) else ""
            self.buttons.append(button(choice, partial(self.done, number), role))
        head, foot = label(title, "title", wrap=True), row(STRETCH, *self.buttons)
        self.setLayout(column(head, *body, foot, gap=12, margin=20))
        for each in self.buttons:
            each.setAutoDefault(True)
        self.buttons[-1].setFocus()


class FormDialog(Question):
    """Calls `act` with the form's values. While that raises InputError, the dialog stays open."""

    def __init__(
        self, parent: QWidget, title: str, text: str, form: Form, action: str, act: Submit
    ) -> None:
        error = label(role="error", wrap=True)
        body = [label(text, "muted", wrap=True)] if text else []
        super().__init__(parent, title, [*body, form, error], action)
        self.setMinimumWidth(500)
        self.form, self.error, self._act = form, error, act
        self.buttons[-1].setDefault(True)
        error.hide()
        first = next(iter(form.rows.values())).widget
        first.setFocus()
        if isinstance(first, QLineEdit):
            first.selectAll()

    def done(self, code: int) -> None:
        if not code or self._submit():
            super().done(code)

    def _submit(self) -> bool:
        values, problems = self.form.read()
        try:
            if not problems:
                self._act(values)
        except InputError as error:
            problems = error.problems
        self.form.show_problems(problems)
        others = (str(each) for each in problems if each.field not in self.form.rows)
        show_text(self.error, "\n".join(others))
        if problems and (faulty := self.form.rows.get(problems[0].field)):
            faulty.widget.setFocus()
        return not problems


async def ask(
    parent: QWidget, title: str, text: str, *choices: str, cancel: bool = True
) -> str | None:
    """The choice that was pressed, or None for Cancel. The last choice is the default."""
    number = await answer_of(Question(parent, title, [paragraph(text)], *choices, cancel=cancel))
    return choices[number - 1] if number else None


async def submit(
    parent: QWidget, title: str, text: str, form: Form, action: str, act: Submit
) -> bool:
    return bool(await answer_of(FormDialog(parent, title, text, form, action, act)))


async def ask_for_text(
    parent: QWidget, title: str, name: str, value: str, action: str, text: str = ""
) -> str | None:
    """A line that is not blank, or None for Cancel. `name` is the field's label."""
    form, field = Form(), text_field()
    form.add("line", name, field)
    field.show_value(value)
    agreed = await submit(parent, title, text, form, action, require_all)
    return field.text().strip() if agreed else None


def require_all(values: dict[str, Any]) -> None:
    blank = (key for key, value in values.items() if isinstance(value, str) and not value.strip())
    if problems := [Problem(key, "needs a value") for key in blank]:
        raise InputError.of(problems)


async def review(
    parent: QWidget,
    title: str,
    text: str,
    sections: Mapping[str, Sequence[str]],
    action: str,
    *,
    cancel: bool = True,
) -> bool:
    """Shows lists, of any length, for the user to read before agreeing to `action`."""
    lists = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
    lists.setAccessibleName("Details")
    bold, cursor = QTextCharFormat(), lists.textCursor()
    bold.setFontWeight(QFont.Weight.DemiBold)
    for heading, lines in sections.items():
        if lines:
            cursor.insertText(f"{heading}\n" if cursor.atStart() else f"\n\n{heading}\n", bold)
            cursor.insertText("\n".join(f"• {line}" for line in lines), QTextCharFormat())
    lists.moveCursor(QTextCursor.MoveOperation.Start)
    dialog = Question(parent, title, [paragraph(text), lists], action, cancel=cancel)
    lists.setVisible(any(sections.values()))
    dialog.resize(680, min(150 + 19 * (lists.blockCount() + len(lists.toPlainText()) // 90), 520))
    dialog.buttons[0].setFocus()  # so that a stray Enter agrees to nothing
    return bool(await answer_of(dialog))


async def choose_one(parent: QWidget, title: str, options: Sequence[str]) -> int | None:
    """The index of the option that was pressed, or None for Cancel."""
    buttons = [button(option[:LONGEST_OPTION]) for option in options]
    dialog = Question(parent, title, buttons)
    for number, each in enumerate(buttons, 1):
        each.setAutoDefault(True)
        each.clicked.connect(lambda _=False, number=number: dialog.done(number))
    buttons[0].setFocus()
    number = await answer_of(dialog)
    return number - 1 if number else None


async def export(
    parent: QWidget, title: str, name: str, kind: str, write: Callable[[Path], object]
) -> None:
    """Asks where to save a file, and writes it on another thread."""
    kinds = f"{kind} (*{Path(name).suffix});;All files (*)"
    if path := await file_to_save(parent, title, name, kinds):
        notify(parent, f"Saving {path.name}…")
        await in_thread(partial(write, path), must_finish=True)
        notify(parent, f"Saved {path.name}.")


async def file_to_open(parent: QWidget, title: str, kinds: str = JSON_FILES) -> Path | None:
    dialog = QFileDialog(parent, title, filter=kinds)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    return await _chosen_file(dialog)


async def file_to_save(
    parent: QWidget, title: str, name: str, kinds: str = JSON_FILES
) -> Path | None:
    dialog = QFileDialog(parent, title, filter=kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix)
    dialog.selectFile(name)
    return await _chosen_file(dialog)


async def folder_to_fill(parent: QWidget, title: str) -> Path | None:
    dialog = QFileDialog(parent, title)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    return await _chosen_file(dialog)


async def _chosen_file(dialog: QFileDialog) -> Path | None:
    chosen: list[str] = []
    dialog.accepted.connect(lambda: chosen.extend(dialog.selectedFiles()))
    await answer_of(dialog)
    return Path(chosen[0]) if chosen else None
