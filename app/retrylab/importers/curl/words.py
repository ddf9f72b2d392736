"""What the stages of an import share: notes for the user, and marks for shell variables."""

import re
from collections.abc import Container
from typing import NamedTuple

from retrylab.formats.errors import InputError
from retrylab.request.variables import REFERENCE, as_literal, reference

MAX_NOTES = 30

# Lone surrogates, which no pasted text can hold, keep $NAME apart from a literal {{NAME}}.
MARKED = re.compile("\ud800([^\ud800\ud801]*)\ud801")
# Python's "surrogateescape" form of bytes that are not UTF-8.
RAW_BYTE = re.compile("[\udc80-\udcff]")


# A word processor or a web page puts these in the place of ' " and -.
_TYPOGRAPHIC = re.compile(
    "[\u2018\u201c\u201e]|\\A[\u2019\u201d\u2010-\u2015\u2212]|[\u2019\u201d]\\Z"
)


class ShellCommand(NamedTuple):
    words: list[str]
    rest: str
    """The text after the first command."""
    input_text: str | None = None
    """Standard input, from a here-document."""
    input_file: str | None = None


def check_unquoted(text: str) -> None:
    if not text.isascii() and _TYPOGRAPHIC.search(text):
        raise InputError("has curly quotes or long dashes from an editor; retype them as ' and -")


class Notes:
    def __init__(self) -> None:
        self._notes: dict[str, None] = {}

    def add(self, note: str) -> None:
        self.insist(note if len(self._notes) < MAX_NOTES else "Further notes are left out.")

    def insist(self, note: str) -> None:
        """For files and proxies, which no number of other notes may push out of sight."""
        self._notes[note] = None

    def all(self) -> tuple[str, ...]:
        return tuple(self._notes)


def marked(name: str) -> str:
    return f"\ud800{name}\ud801"


def shell_variable(name: str, typed: str, notes: Notes) -> str:
    notes.add(f"{typed} became the variable {reference(name)}; give it a value in the environment.")
    return marked(name)


class FieldText:
    """Turns a command's word into the text of a request's field."""

    def __init__(self, variables: Container[str] | None, notes: Notes) -> None:
        """`variables` are the `{{names}}` that stay references. None stands for all."""
        self._variables = variables
        self._notes = notes

    def __call__(self, word: str) -> str:
        if "{{" in word:
            word = REFERENCE.sub(self._reference_or_text, word)
        if word.isascii():
            return word
        word, raw_bytes = RAW_BYTE.subn(lambda byte: chr(ord(byte[0]) - 0xDC00), word)
        if raw_bytes:
            self._notes.add("Bytes that are not UTF-8 were read as Latin-1, and go out as UTF-8.")
        return re.sub("[\ud800\ud801]", "", MARKED.sub(r"{{\1}}", word))

    def _reference_or_text(self, match: re.Match[str]) -> str:
        if self._variables is None or match[1] in self._variables:
            self._notes.add(f"{reference(match[1])} is filled in from the environment.")
            return match[0]
        self._notes.add(
            f"{reference(match[1])} is sent as text, as curl would; "
            "remove the backslash before it to make it a variable."
        )
        return as_literal(match[0])
