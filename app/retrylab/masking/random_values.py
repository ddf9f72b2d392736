"""Long values that look random. Any of them may be a token, whatever it is called."""

import re
import string
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from urllib.parse import unquote

from retrylab.masking.spans import Found, is_json_number

SHORTEST_RANDOM_VALUE = 24

# For each letter, those that often follow it in words. They make 96% of the pairs in English
# identifiers, and 44% of those in random letters.
_FOLLOWERS = """
    a:bcdfgiklmnprstuvwxy b:aeijlorsuy c:acehiklmorstu d:adefilnorstu e:abcdefgiklmnopqrstvwxy
    f:aefilorstu g:aehilnorsu h:aeiort i:abcdefglmnoprstvxz j:aeosu k:eils l:acdeilopstuy
    m:abdeimopstu n:acdefgiklnopstuv o:abcdfgiklmnoprstuvw p:adeiloprstuy q:u r:acdefgiklmnoprstuvy
    s:acefghiklmnoprstuwy t:acdefhilmnoprstuwy u:abcdefgilmnprst v:aeio w:aehinors x:ceipt
    y:einopst z:ae
"""
_WORD_PAIRS = [row[0] + second for row in _FOLLOWERS.split() for second in row[2:]]
_USUAL_PAIRS = frozenset(
    [spelling for pair in _WORD_PAIRS for spelling in (pair, pair.upper(), pair.title())]
    + [first + second for first in string.digits for second in string.digits]
)
_WORD_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})|[^A-Za-z0-9]++")
_HEX = re.compile(r"(?>0x)?+([0-9a-f]++|[0-9A-F]++)")
_ID = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        [0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}  # a UUID
      | [0-7][0-9A-HJKMNP-TV-Z]{25} | 0[0-9a-hjkmnp-tv-z]{25}  # a ULID
      | [0-9a-f]{24}  # an object ID
    )(?![A-Za-z0-9])""",
    re.VERBOSE,
)

_CHARACTERS = (string.ascii_letters + string.digits + "_-+/.~%\\").encode()
_IN_VALUE = bytes(ord("x" if byte in _CHARACTERS else " ") for byte in range(256))
_LONG_ENOUGH = b"x" * SHORTEST_RANDOM_VALUE
# Base64's signs are part of a value however they are escaped. Any other escape ends it.
_VALUE = re.compile(
    r"((?>[\w+/.~-]++|%2[BFbf]|\\/|\\u002[BFbf])++)|%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\.", re.ASCII
)
_SEGMENT = re.compile(r"((?>[\w+~-]++|%2[Bb]|\\u002[Bb])++)|%2[Ff]|\\u002[Ff]", re.ASCII)
_PART = re.compile(r"([A-Za-z0-9]++)")
_PATH_SEGMENT = re.compile(r"[a-z][a-z_-]{2,}+|[A-Z][a-z]{3,}+|v?\d++")
_PATH_START = re.compile(r"/[a-z]++/")
_HOST = re.compile(r"(?:\\?/){2}[\w.-]++")
_TYPE_LABEL = re.compile(r"(?:[a-z]{2,8}+_){0,2}")  # as in `ch_3Mtw…`
_PADDING = re.compile(r"(?:(?>=|%3[Dd]|\\u003[Dd]){1,2}+(?![\w%]))?")
# These identify a call or a part of one. They open nothing, and people search their logs for them.
_IDENTIFYING_NAME = re.compile(
    r"(?i:idempoten|dedup|trace|boundary|sha256hash|amzn-client-token"
    r"|(?:request|correlation|mutation|invocation|operation)[-_]?(?:id|key))"
    r"|^Client(?:Request)?Token$"
)
_NAME_BEFORE = re.compile(r"[\s\"'\\:=>]{1,8}+([\w-]++)")  # matched against reversed text


def identifies_call(name: str) -> bool:
    return bool(_IDENTIFYING_NAME.search(name))


def is_under_identifying_name(text: str, start: int) -> bool:
    before = text[max(0, start - 80) : start][::-1]
    if before.startswith("--") and before.lstrip("-")[:1] in ("", "\n"):
        return True  # a multipart body's boundary
    name = _NAME_BEFORE.match(before.lstrip("-"))
    return name is not None and identifies_call(name[1][::-1])


def looks_random(value: str) -> bool:
    """Tells `4f9aXk20Zp81bQe7` from `INSUFFICIENT_FUNDS`, whose letters pair as in words."""
    value = _ID.sub("", value[:200])
    if len(value) < 16 or " " in value or len(set(value)) < 4:
        return False
    if hexadecimal := _HEX.fullmatch(value):
        is_short_number = hexadecimal[1].isdigit() and len(value) < SHORTEST_RANDOM_VALUE
        return len(set(value)) > 5 and not is_short_number
    pairs = [a + b for word in _WORD_BOUNDARY.split(value) for a, b in pairwise(word)]
    unusual = len(pairs) - sum(map(_USUAL_PAIRS.__contains__, pairs))
    return unusual >= 5 and unusual * 4 >= len(pairs)


def random_values(text: str) -> Iterator[Found]:
    """Those of 24 characters or more, apart from IDs and host names."""
    marks = text.encode("ascii", "replace").translate(_IN_VALUE) + b" "
    end = 0
    while (start := marks.find(_LONG_ENOUGH, end)) >= 0:
        end = marks.find(b" ", start)
        stretch = text[start:end]
        for first, last in (_remembered if len(stretch) < 300 else _random_spans)(stretch):
            is_number = stretch[first:last].isdigit() and is_json_number(text, start + first)
            padding = _PADDING.match(text, start + last)
            stop = padding.end() if padding else start + last
            yield Found(start + first, stop, is_number, is_certain=False, may_be_id=True)


def unescaped(value: str) -> str:
    """One spelling for a value that may stand in a URL in one place and in JSON in another."""
    return unquote(value.replace("\\u00", "%").replace("\\/", "/")).rstrip("=")


def _random_spans(stretch: str) -> tuple[tuple[int, int], ...]:
    spans: list[tuple[int, int]] = []
    for value in _VALUE.finditer(stretch):
        start, end = value.span(1)
        if host := value[1] and _HOST.match(stretch, start):
            start = host.end()
        if end - start < SHORTEST_RANDOM_VALUE:
            continue
        segments = [each[1] for each in _SEGMENT.finditer(stretch, start, end) if each[1]]
        words = sum(bool(_PATH_SEGMENT.fullmatch(each) or _ID.search(each)) for each in segments)
        # Base64 and dotted tokens are judged whole, and a path segment by segment.
        splitters = (_SEGMENT, _PART)
        is_path = host or _PATH_START.match(stretch, start) or words * 4 >= len(segments)
        spans += (_split if is_path else _judged)(stretch, start, end, splitters)
    return tuple(spans)


_remembered = lru_cache(maxsize=2048)(_random_spans)


def _judged(
    text: str, start: int, end: int, splitters: tuple[re.Pattern[str], ...]
) -> list[tuple[int, int]]:
    """The value itself if it looks random, and otherwise those of its pieces that do."""
    value = text[start:end]
    # Dashes around a multipart boundary and a sentence's full stop are no part of it.
    start, end = start + len(value) - len(value.lstrip("-")), start + len(value.rstrip("-."))
    if len(value) < SHORTEST_RANDOM_VALUE or not looks_random(unescaped(text[start:end])):
        return _split(text, start, end, splitters) if splitters else []
    label = _TYPE_LABEL.match(text, start, end)
    return [(label.end() if label else start, end)]


def _split(
    text: str, start: int, end: int, splitters: tuple[re.Pattern[str], ...]
) -> list[tuple[int, int]]:
    return [
        span
        for piece in splitters[0].finditer(text, start, end)
        if len(piece[1] or "") >= SHORTEST_RANDOM_VALUE and not _is_fraction(text, piece)
        for span in _judged(text, *piece.span(), splitters[1:])
    ]


def _is_fraction(text: str, piece: re.Match[str]) -> bool:
    return piece[1].isdigit() and text[: piece.start()].endswith(".")
