"""Inputs for a method, a load, a seed, a secret and a file."""

import re

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent, QWheelEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QStyledItemDelegate, QWidget

from retrylab.formats.errors import InputError
from retrylab.formats.units import parse_number
from retrylab.gui.widgets.basics import button, row
from retrylab.gui.widgets.dialogs import file_to_open
from retrylab.gui.widgets.inputs import Field, text_field
from retrylab.gui.widgets.tasks import spawn
from retrylab.live.limits import MAX_CALLS
from retrylab.masking import MASK
from retrylab.network.draws import MAX_SEED

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
ANY_FILE = "All files (*)"
TYPE_AGAIN = "Not saved: type it again, or use a {{variable}}"


class MethodBox(QComboBox):
    """Offers the usual methods, and takes any other."""

    edited = Signal()

    def __init__(self) -> None:
        super().__init__(insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.field = text_field()
        self.setLineEdit(self.field)
        self.setCompleter(None)  # type: ignore[arg-type]
        self.setItemDelegate(QStyledItemDelegate(self))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.addItems(METHODS)
        self.activated.connect(self.edited)
        self.field.edited.connect(self.edited)
        self.field.editingFinished.connect(lambda: self.show_value(self.value()))

    def value(self) -> str:
        return self.field.text().strip().upper()

    def show_value(self, method: str) -> None:
        self.setCurrentIndex(self.findText(method))
        self.field.show_value(method)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class SecretInput(QWidget):
    """Hides what is typed, unless it is a {{variable}} or the user asks to see it."""

    edited = Signal()

    def __init__(self, name: str, placeholder: str = "") -> None:
        super().__init__()
        self._placeholder = placeholder
        self._masked = ""
        self.field = text_field(placeholder)
        self.field.setAccessibleName(name)
        self.reveal = button("Show", self._set_echo, "link")
        self.reveal.setAccessibleName(f"Show the {name.lower()}")
        self.reveal.setCheckable(True)
        self.setLayout(row(self.field, self.reveal, gap=4))
        self.setFocusProxy(self.field)
        self.field.edited.connect(self._take_edit)
        self._set_echo()

    def value(self) -> str:
        return self._masked or self.field.text()

    def show_value(self, text: str) -> None:
        # As dots, the mask would pass for a credential that is still there.
        if text != self.value():
            self._masked = text if MASK in text else ""
            self.field.show_value("" if self._masked else text)
            self._set_echo()

    def hideEvent(self, _event: QHideEvent) -> None:
        self.reveal.setChecked(False)
        self._set_echo()

    def _take_edit(self) -> None:
        self._masked = ""
        self._set_echo()
        self.edited.emit()

    def _set_echo(self) -> None:
        readable = self.reveal.isChecked() or is_only_a_variable(self.field.text())
        modes = QLineEdit.EchoMode
        self.field.setEchoMode(modes.Normal if readable else modes.Password)
        self.field.setPlaceholderText(TYPE_AGAIN if self._masked else self._placeholder)


class FileInput(QWidget):
    edited = Signal()

    def __init__(self, name: str, placeholder: str = "") -> None:
        super().__init__()
        self.field = text_field(placeholder)
        self.field.setAccessibleName(name)
        browse = button("Browse…", lambda: spawn(self, self._browse(name)), "link")
        browse.setAccessibleName(f"Browse for the {name[0].lower()}{name[1:]}")
        self.setLayout(row(self.field, browse, gap=4))
        self.setFocusProxy(self.field)
        self.field.edited.connect(self.edited)

    def value(self) -> str:
        return self.field.value()

    def show_value(self, path: str) -> None:
        self.field.show_value(path)

    async def _browse(self, name: str) -> None:
        if path := await file_to_open(self, f"Choose the {name[0].lower()}{name[1:]}", ANY_FILE):
            self.field.setText(str(path))
            self.edited.emit()


def is_only_a_variable(text: str) -> bool:
    """Or the start of one, so that it can be read as it is typed."""
    return bool(re.fullmatch(r"(?:Bearer |Basic )?\{\{[\w .$-]{0,100}\}{0,2}", text))


def seed_field() -> Field[int | None]:
    field = Field[int | None](_parse_seed, lambda seed: "" if seed is None else str(seed))
    field.setPlaceholderText("A fresh one for each run")
    return field


def calls_field() -> Field[int]:
    return Field(_parse_calls, lambda calls: f"{calls} call{'' if calls == 1 else 's'}")


def _parse_calls(text: str) -> int:
    bare = text.strip().casefold().removesuffix("calls").removesuffix("call")
    calls = parse_number(bare if bare.strip() else text)
    if not calls.is_integer() or not 1 <= calls <= MAX_CALLS:
        raise InputError(f"must be a whole number from 1 to {MAX_CALLS:,}")
    return int(calls)


def _parse_seed(text: str) -> int | None:
    if not (digits := text.strip()):
        return None
    if not re.fullmatch(r"[0-9]{1,16}", digits) or int(digits) > MAX_SEED:
        raise InputError(f"must be empty, or a whole number from 0 to {MAX_SEED}")
    return int(digits)
