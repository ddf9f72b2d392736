"""Reading a large JSON object a value at a time, so that other threads get their turns."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from retrylab.formats.errors import InputError, quoted
from retrylab.formats.storage import MIB

_READ_CHARS = 256 * 1024
_LONGEST_VALUE = 64 * MIB
_MARGIN = 32  # this close to the buffer's end, a number or an error may be due to the cut
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SPACE = re.compile(r"[ \t\r\n]*")


class JsonStream:
    def __init__(self, source: TextIO) -> None:
        self._source = source
        self._decode = json.JSONDecoder().raw_decode
        self._buffer = ""
        self._at = 0
        self._lines_passed = 0

    def keys(self) -> Iterator[str]:
        """Those of the file's object. Read each one's value before asking for the next."""
        if (first := self.peek()) != "{":
            raise InputError("must hold a JSON object, in braces" if first else "is empty")
        seen = set()
        for _ in self._members("}"):
            if self.peek() != '"':
                raise self._error("Expecting a name in double quotes", self._at)
            key, _text = self.value()
            if key in seen:
                raise InputError(f"has the field {quoted(key)} twice")
            seen.add(key)
            self._take(":")
            yield key
        if self.peek():
            raise self._error("Extra data", self._at)

    def items(self) -> Iterator[tuple[Any, str]]:
        """Those of the list that `peek` has shown to be next."""
        return (self.value() for _ in self._members("]"))

    def value(self) -> tuple[Any, str]:
        """The next value, and its text."""
        self.peek()
        while True:
            try:
                value, end = self._decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or self._near_end(error.pos)
                if not cut:
                    raise self._error(error.msg, error.pos) from None
                if not self._read_more():
                    raise self._cut_short() from None
            except RecursionError:
                raise InputError("is nested too deeply") from None
            except ValueError:
                raise InputError("holds a number with too many digits") from None
            else:
                if not (self._near_end(end) and self._read_more()):
                    return value, self._take_text(value, end)

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while True:
            if space := _SPACE.match(self._buffer, self._at):
                self._at = space.end()
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def _members(self, closer: str) -> Iterator[None]:
        self._at += 1
        if self.peek() != closer:
            yield
            while self.peek() != closer:
                self._take(",")
                yield
        self._at += 1

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._error(f"Expecting '{mark}'", self._at)
        self._at += 1

    def _take_text(self, value: object, end: int) -> str:
        text = self._buffer[self._at : end]
        if _SURROGATE_ESCAPE.search(text):
            try:
                json.dumps(value, ensure_ascii=False).encode()
            except UnicodeEncodeError:
                raise self._error("A \\u escape is half of a character", self._at) from None
        self._at = end
        return text

    def _near_end(self, position: int) -> bool:
        return position > len(self._buffer) - _MARGIN

    def _read_more(self) -> bool:
        unread = len(self._buffer) - self._at
        if unread > _LONGEST_VALUE:
            raise InputError(f"has an entry larger than the limit of {_LONGEST_VALUE // MIB} MiB")
        if more := self._source.read(max(_READ_CHARS, unread)):
            self._lines_passed += self._buffer.count("\n", 0, self._at)
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _error(self, cause: str, position: int) -> InputError:
        if position >= len(self._buffer):
            return self._cut_short()
        return InputError(f"is not valid JSON at line {self._line(position)}: {cause}")

    def _cut_short(self) -> InputError:
        return InputError(
            f"is cut short or damaged at its end, line {self._line(len(self._buffer))}"
        )

    def _line(self, position: int) -> int:
        return self._lines_passed + self._buffer.count("\n", 0, position) + 1
