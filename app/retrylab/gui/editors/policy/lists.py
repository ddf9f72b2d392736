"""Inputs for the policy's lists: delays, wait headers and texts to look for in a body."""

import re

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QPlainTextEdit

from retrylab.formats.errors import InputError, quoted
from retrylab.formats.model import DAY_MS
from retrylab.formats.units import exact_duration, parse_duration_ms
from retrylab.gui.widgets.inputs import Field

_VISIBLE_LINES = 3


def parse_delays(text: str) -> list[float]:
    if re.search(r"\d,\d", text):
        raise InputError("need a unit after each number, and a point for a fraction: 0.5 s, 2 s")
    delays = []
    for entry in filter(str.strip, re.split(r"[,;]", text)):
        # "1 s 2 s" would otherwise be read as one delay of 3 s.
        if len(re.findall(r"[\d.]+", entry)) > 1:
            raise InputError(f"need commas between them (got {quoted(entry.strip())})")
        try:
            delays.append(parse_duration_ms(entry))
        except InputError as error:
            raise InputError(f"have an entry that {error}") from None
    if not delays or max(delays) > DAY_MS:
        raise InputError("must be a list such as 1 s, 5 s, 30 s, each up to 24 h")
    return delays


def delays_field() -> Field[list[float]]:
    field = Field[list[float]](parse_delays, lambda delays: ", ".join(map(exact_duration, delays)))
    field.setPlaceholderText("1 s, 5 s, 30 s")
    return field


def header_names_field() -> Field[list[str]]:
    return Field[list[str]](lambda text: re.findall(r"[^\s,;]+", text), ", ".join)


class BodyTexts(QPlainTextEdit):
    """One text on each line. An imported text keeps its spaces and line breaks until edited."""

    edited = Signal()

    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True, placeholderText="One text on each line")
        self.setFixedHeight(_VISIBLE_LINES * self.fontMetrics().lineSpacing() + 18)
        self._imported: dict[str, str] = {}
        self.textChanged.connect(self.edited)

    def value(self) -> list[str]:
        lines = filter(str.strip, self.toPlainText().split("\n"))
        return [self._imported.get(line, line.strip()) for line in lines]

    def show_value(self, texts: list[str]) -> None:
        lines = ["".join(each if each.isprintable() else "␣" for each in text) for text in texts]
        self._imported = dict(zip(lines, texts, strict=True))
        with QSignalBlocker(self):
            self.setPlainText("\n".join(lines))
