"""Values that are credentials by their shape, whatever they are called."""

import re
from collections.abc import Iterator

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_PIECE = re.compile(r"[A-Z]{2,}+(?![a-z])|[A-Z]?[a-z]++|[A-Z]|\d++")
_JWT_TAIL = r"[\w-]*+={0,2}+(?P<needed>(?>\.{1,2}[\w-]++={0,2}+){1,4}+)?"
_KEY_TAIL = r"(?P<needed>[\w-]{16,}+)"
_PEM_TAIL = r"[A-Z ]{0,20}?PRIVATE KEY-----(?P<value>(?P<needed>(?>[^-\"]++|-(?!----))++))"
# The digit tells a token from the word that follows "Bearer" in a sentence.
_BEARER_TAIL = r"(?: |%20|\+)(?P<value>(?P<needed>(?=[\w.~+/-]{0,60}\d)[\w.~+/-]{8,}+=*+))"

# Each pattern starts with plain text, which is found far faster than a choice of several starts.
_SHAPES = {
    start: re.compile(re.escape(start) + tail, re.ASCII)
    for start, tail in {
        "eyJ": _JWT_TAIL,
        "eyAi": _JWT_TAIL,
        "ewog": _JWT_TAIL,
        "Bearer": _BEARER_TAIL,
        "bearer": _BEARER_TAIL,
        "Token ": r"(?P<value>(?P<needed>(?=[\w-]{0,60}\d)[\w-]{20,}+))",
        "Basic ": r"(?P<value>(?P<needed>(?=.[a-z]{0,9}[A-Z]\w{0,20}[\d=])[\w+/]{8,}+=*+))",
        "-----BEGIN ": _PEM_TAIL,
        "v2.local.": _KEY_TAIL,
        "v4.": r"(?:local|public)\." + _KEY_TAIL,
        "sk_": r"(?<![A-Za-z]sk_)(?:live|test)_(?P<needed>\w{8,}+)",
        "rk_live_": _KEY_TAIL,
        "sk-": r"(?<![A-Za-z]sk-)(?:proj-|ant-|(?=[A-Za-z0-9]{32}))" + _KEY_TAIL,
        "gh": r"(?<![A-Za-z]gh)[pousr]_(?P<needed>[A-Za-z0-9]{20,}+)",
        "github_pat_": _KEY_TAIL,
        "glpat-": _KEY_TAIL,
        "xox": r"[abprs]-" + _KEY_TAIL,
        "AIza": r"(?<![\w+/]AIza)(?P<needed>[\w-]{35})(?![\w+/])",
        "ya29.": r"(?P<needed>[\w.-]{20,}+)",
    }.items()
}


def credential_shapes(text: str) -> Iterator[tuple[int, int]]:
    """Where `text` holds a JWT, a bearer token, a private key or a well-known service's key."""
    for start, pattern in _SHAPES.items():
        if start in text:
            for match in pattern.finditer(text):
                if match["needed"]:
                    yield match.span("value" if "value" in pattern.groupindex else 0)


def looks_random(value: str) -> bool:
    """Tells `4f9aXk20Zp81bQe7` from `INSUFFICIENT_FUNDS`, whose pieces are whole words."""
    if len(value) < 16 or " " in value or _UUID.fullmatch(value):
        return False
    pieces = _PIECE.findall(value[:200])
    return sum(map(len, pieces)) < 3 * len(pieces)
