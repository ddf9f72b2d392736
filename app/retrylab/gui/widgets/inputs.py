"""Inputs. Each has `value`, `show_value`, and an `edited` signal that only the user causes."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QPen,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QLineEdit,
    QSizePolicy,
    QStyledItemDelegate,
    QStyleOptionComboBox,
)

from retrylab.formats.errors import InputError
from retrylab.formats.model import DAY_MS
from retrylab.formats.units import exact_duration, exact_number, parse_duration_ms, parse_number
from retrylab.gui.widgets.basics import open_text_menu
from retrylab.gui.widgets.theme import colours

Value = TypeVar("Value")
_ARROW_AND_PADDING_PX = 36
AT_ONCE = "all at once"
_NOTHING = ("", "none", "off", "no limit", "-")


class Choice(QComboBox):
    edited = Signal()
    opening = Signal()

    def __init__(self, options: Iterable[tuple[Any, str]] = ()) -> None:
        super().__init__(maxVisibleItems=24, minimumContentsLength=6)
        self._values: list[Any] = []
        self.setItemDelegate(QStyledItemDelegate(self))  # the default one ignores the style sheet
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.set_options(options)
        self.activated.connect(self.edited)

    def set_options(self, options: Iterable[tuple[Any, str]]) -> None:
        pairs = list(options)
        self._values = [value for value, _ in pairs]
        self.clear()
        self.addItems([text for _, text in pairs])

    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def show_value(self, value: Any) -> None:
        self.setCurrentIndex(self._values.index(value) if value in self._values else -1)

    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        super().initStyleOption(option)
        room = self.width() - _ARROW_AND_PADDING_PX
        text = self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideRight, room)
        option.currentText = text

    def showPopup(self) -> None:
        self.opening.emit()
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 24, 600))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling a form must not change it


class Field(QLineEdit, Generic[Value]):
    """Text that stands for a value. `value` raises InputError while it does not."""

    edited = Signal()

    def __init__(self, parse: Callable[[str], Value], write: Callable[[Value], str]) -> None:
        super().__init__(maxLength=2**31 - 1)  # the default would cut a paste short, silently
        self._parse = parse
        self._write = write
        self.textEdited.connect(self.edited)
        self.editingFinished.connect(self._tidy)

    def value(self) -> Value:
        return self._parse(self.text())

    def show_value(self, value: Value) -> None:
        if self.text() != (text := self._write(value)):
            self.setText(text)
            self.setCursorPosition(0)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            # With nothing of its own to undo, it leaves the keys to the window.
            keys = QKeySequence.StandardKey
            if (event.matches(keys.Undo) and not self.isUndoAvailable()) or (
                event.matches(keys.Redo) and not self.isRedoAvailable()
            ):
                return False
        return super().event(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        open_text_menu(self, self.createStandardContextMenu(), event.globalPos())

    def _tidy(self) -> None:
        try:
            self.show_value(self.value())
        except InputError:
            return  # what was typed stays, beside its message


def text_field(placeholder: str = "") -> Field[str]:
    field = Field[str](str, str)
    field.setPlaceholderText(placeholder)
    return field


def duration_field(*, empty: str = "", positive: bool = False) -> Field[float | None]:
    """In milliseconds. With `empty`, the placeholder for it, no value is allowed too."""

    def parse(text: str) -> float:
        ms = parse_duration_ms(text)
        if ms > DAY_MS:
            raise InputError("must be at most 24 h")
        if positive and not ms:
            raise InputError("must be above 0")
        return ms

    return _optional(parse, exact_duration, empty)


def interval_field() -> Field[float]:
    field = Field(_parse_interval_ms, lambda ms: f"every {exact_duration(ms)}" if ms else AT_ONCE)
    field.setPlaceholderText(AT_ONCE)
    return field


def _parse_interval_ms(text: str) -> float:
    bare = text.strip().casefold()
    if bare in ("", AT_ONCE, "at once"):
        return 0
    every_ms = parse_duration_ms(bare.removeprefix("every").strip())
    if every_ms > DAY_MS:
        raise InputError("must be at most 24 h")
    return every_ms


def number_field(unit: str = "", *, empty: str = "") -> Field[float | None]:
    """A whole number comes as an int. Typing the unit, or its singular, is optional."""

    def parse(text: str) -> float:
        bare = text.strip().casefold()
        for spelling in (unit, unit.removesuffix("s")):
            bare = bare.removesuffix(spelling.casefold())
        number = parse_number(bare if bare.strip() else text)
        return int(number) if number.is_integer() else number

    def write(number: float) -> str:
        word = unit.removesuffix("s") if number == 1 and "/" not in unit else unit
        return f"{exact_number(number)}{'' if unit in ('', '%') else ' '}{word}"

    return _optional(parse, write, empty)


def _optional(
    parse: Callable[[str], float], write: Callable[[float], str], empty: str
) -> Field[float | None]:
    field = Field[float | None](
        lambda text: None if empty and text.strip().casefold() in _NOTHING else parse(text),
        lambda value: "" if value is None else write(value),
    )
    field.setPlaceholderText(empty)
    return field


class Switch(QAbstractButton):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__(checkable=True)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.clicked.connect(self.edited)

    def value(self) -> bool:
        return self.isChecked()

    def show_value(self, value: bool) -> None:
        self.setChecked(value)

    def sizeHint(self) -> QSize:
        return QSize(36, 20)

    def paintEvent(self, _event: QPaintEvent) -> None:
        scheme, on = colours(), self.isChecked()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(scheme.text), 1.5) if self.hasFocus() else Qt.PenStyle.NoPen)
            painter.setBrush(QColor(scheme.accent if on else scheme.outline))
            painter.drawRoundedRect(QRectF(1, 1, 34, 18), 9, 9)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(scheme.card))
            painter.drawEllipse(QPointF(26 if on else 10, 10), 7, 7)
