"""Dialogs to await. `exec()` and Qt's static dialogs would wedge the asyncio loop."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit, QPlainTextEdit, QWidget
from shiboken6 import isValid

from retrylab.gui.widgets.basics import STRETCH, button, column, label, restyle, row

JSON_FILES = "JSON (*.json);;All files (*)"
LONGEST_OPTION = 80


async def answer_of(dialog: QDialog) -> int:
    """Opens the dialog, and disposes of it after the caller's turn."""
    finished = asyncio.get_running_loop().create_future()
    dialog.finished.connect(lambda code: None if finished.done() else finished.set_result(code))
    dialog.open()
    try:
        return int(await finished)
    finally:
        if isValid(dialog):  # its window may have gone first
            dialog.hide()
            dialog.deleteLater()


async def ask(
    parent: QWidget, title: str, text: str, *choices: str, cancel: bool = True
) -> str | None:
    """The choice that was pressed, or None for Cancel. The last choice is the default."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setMinimumWidth(440)
    buttons = [button("Cancel", dialog.reject)] if cancel else []
    for number, choice in enumerate(choices, 1):
        buttons.append(button(choice))
        buttons[-1].clicked.connect(lambda _=False, number=number: dialog.done(number))
    restyle(buttons[-1], "role", "primary")
    message = label(text, wrap=True)
    message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    dialog.setLayout(
        column(label(title, "title"), message, row(STRETCH, *buttons), gap=14, margin=20)
    )
    for each in buttons:
        each.setAutoDefault(True)
    buttons[-1].setFocus()
    number = await answer_of(dialog)
    return choices[number - 1] if number else None


async def ask_for_text(parent: QWidget, title: str, name: str, text: str, verb: str) -> str | None:
    """A line that is not blank, or None for Cancel. `name` is the field's, for a screen reader."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setMinimumWidth(360)
    field = QLineEdit(text)
    field.setAccessibleName(name)
    field.selectAll()
    accept = button(verb, dialog.accept, "primary")
    accept.setDefault(True)
    accept.setEnabled(bool(text.strip()))
    field.textChanged.connect(lambda typed: accept.setEnabled(bool(typed.strip())))
    foot = row(STRETCH, button("Cancel", dialog.reject), accept)
    dialog.setLayout(
        column(label(title, "title"), row(label(name), field), foot, gap=14, margin=20)
    )
    field.setFocus()
    return field.text().strip() if await answer_of(dialog) else None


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
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    lists = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
    lists.setAccessibleName("Details")
    bold, cursor = QTextCharFormat(), lists.textCursor()
    bold.setFontWeight(QFont.Weight.DemiBold)
    for heading, lines in sections.items():
        if lines:
            cursor.insertText(f"{heading}\n" if cursor.atStart() else f"\n\n{heading}\n", bold)
            cursor.insertText("\n".join(f"• {line}" for line in lines), QTextCharFormat())
    lists.moveCursor(QTextCursor.MoveOperation.Start)
    buttons = [button("Cancel", dialog.reject)] if cancel else []
    buttons.append(button(action, dialog.accept, "primary"))
    head = label(title, "title", wrap=True), label(text, wrap=True)
    dialog.setLayout(column(*head, lists, row(STRETCH, *buttons), gap=12, margin=20))
    lists.setVisible(any(sections.values()))
    dialog.resize(680, min(150 + 19 * (lists.blockCount() + len(lists.toPlainText()) // 90), 520))
    for each in buttons:
        each.setAutoDefault(True)
    buttons[0].setFocus()  # so that a stray Enter agrees to nothing
    return bool(await answer_of(dialog))


async def choose_one(parent: QWidget, title: str, options: Sequence[str]) -> int | None:
    """The index of the option that was pressed, or None for Cancel."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setMinimumWidth(360)
    buttons = [
        button(option[:LONGEST_OPTION], partial(dialog.done, number))
        for number, option in enumerate(options, 1)
    ]
    for each in buttons:
        each.setAutoDefault(True)
    foot = row(STRETCH, button("Cancel", dialog.reject))
    dialog.setLayout(column(label(title, "title"), *buttons, foot, gap=10, margin=20))
    buttons[0].setFocus()
    number = await answer_of(dialog)
    return number - 1 if number else None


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


async def _chosen_file(dialog: QFileDialog) -> Path | None:
    chosen: list[str] = []
    dialog.accepted.connect(lambda: chosen.extend(dialog.selectedFiles()))
    await answer_of(dialog)
    return Path(chosen[0]) if chosen else None
