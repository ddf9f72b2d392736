"""Texts inside texts, such as XML in a JSON string or JSON in a URL."""

import html
import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote_plus

from retrylab.masking.spans import Found


class _Escaping(NamedTuple):
    sign: str
    escaped_text: re.Pattern[str]
    escape: re.Pattern[str]
    undo: Callable[[str], str]


_ESCAPINGS = (
    _Escaping(
        "\\",
        re.compile(r'(?<![^"])[^"\\]*+(?>\\.[^"\\]*+)++', re.DOTALL),
        re.compile(r'\\(?:u[0-9A-Fa-f]{4}|["\\/bfnrt])'),
        lambda escape: str(json.loads(f'"{escape}"')),
    ),
    _Escaping(
        "%",
        re.compile(r'(?<![^&\s"<>?=#])[^&\s"<>?=#%]*+%[^&\s"<>?#]*+'),
        re.compile(r"%[0-7][0-9A-Fa-f]|\+"),
        unquote_plus,
    ),
    _Escaping(
        "&",
        re.compile(r"(?<![^<>])[^<>&]*+&[^<>]*+"),
        re.compile(r"&(?:lt|gt|amp|quot|apos|#\d{2,3}|#x[0-9A-Fa-f]{2});"),
        html.unescape,
    ),
    _Escaping(
        "<![CDATA[", re.compile(r"(?<=<!\[CDATA\[)(?>[^\]]++|\](?!\]>))++"), re.compile("^"), str
    ),
)


class InnerText:
    """A part of a text with one layer of escapes undone."""

    def __init__(self, escaped: re.Match[str], escaping: _Escaping) -> None:
        self._inner_ends, self._outer_ends = [0], [escaped.start()]

        def undone(escape: re.Match[str]) -> str:
            character = escaping.undo(escape[0])
            between = escaped.start() + escape.start() - self._outer_ends[-1]
            self._inner_ends.append(self._inner_ends[-1] + between + len(character))
            self._outer_ends.append(escaped.start() + escape.end())
            return character

        self.text, self.escapes = escaping.escape.subn(undone, escaped[0])

    def in_outer(self, found: Found) -> Found:
        name_start = self._outer(found.name_start) if found.name_start >= 0 else -1
        return Found(
            self._outer(found.start), self._outer(found.end), False, name_start, is_certain=False
        )

    def _outer(self, position: int) -> int:
        index = bisect_right(self._inner_ends, position) - 1
        return self._outer_ends[index] + position - self._inner_ends[index]


def inner_texts(text: str, positions: list[int]) -> Iterator[InnerText]:
    """The escaped parts of `text` that hold one of these sorted positions."""
    for escaping in _ESCAPINGS:
        for escaped in escaping.escaped_text.finditer(text) if escaping.sign in text else ():
            holds_one = bisect_left(positions, escaped.start()) < bisect_left(
                positions, escaped.end()
            )
            if holds_one and (inner := InnerText(escaped, escaping)).escapes:
                yield inner
