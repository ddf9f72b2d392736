"""Values that are credentials by their shape, whatever they are called."""

import re
import string
from collections.abc import Iterator

from retrylab.masking.spans import Found, is_json_number

_JWT_TAIL = r"[\w-]*+={0,2}+(?P<needed>(?>\.{1,2}[\w-]++={0,2}+){1,4}+)?"
_KEY_TAIL = r"(?P<needed>[\w-]{16,}+)"
_PEM_TAIL = r"[A-Z ]{0,20}?PRIVATE KEY-----(?P<value>(?P<needed>(?>[^-\"]++|-(?!----))++))"
# The digit tells a token from the word that follows "Bearer" in a sentence.
_BEARER_TAIL = r"(?: |%20|\+)(?P<value>(?P<needed>(?=[\w.~+/-]{0,60}\d)[\w.~+/-]{8,}+=*+))"

_AWS_KEY_TAIL = r"(?<![\w+/]....)(?P<needed>[A-Z0-9]{16})(?![\w+/])"
_SENT_CODE_TAIL = r"(?P<value>(?P<needed>\d{4,8}+|\d{3}[ -]\d{3}))\b"
_LISTED_PHRASE = r'"(?P<value>(?P<needed>(?:[a-z]{3,8}+",\s*+"){11,24}+[a-z]{3,8}+))"\s*+\]'
_LAST_SEGMENT = r"(?>[\w@.-]++\\?/)*+(?P<value>(?P<needed>[\w-]{16,}+))"

# Each pattern starts with plain text, and is tried only where that text is found.
SHAPES = {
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
        "sk_": r"(?<![A-Za-z]sk_)(?:live|test|prod)_(?P<needed>\w{8,}+)",
        "rk_": r"(?<![A-Za-z]rk_)(?:live|test|prod)_(?P<needed>\w{8,}+)",
        "sk-": r"(?<![A-Za-z]sk-)(?:proj-|ant-|(?=[A-Za-z0-9]{32}))" + _KEY_TAIL,
        "gh": r"(?<![A-Za-z]gh)[pousr]_(?P<needed>[A-Za-z0-9]{20,}+)",
        "github_pat_": _KEY_TAIL,
        "glpat-": _KEY_TAIL,
        "xox": r"[aboprs]-(?P<needed>[\w-]{8,}+)",
        "AIza": r"(?<![\w+/]AIza)(?P<needed>[\w-]{35})(?![\w+/])",
        "ya29.": r"(?P<needed>[\w.-]{20,}+)",
        "AKIA": _AWS_KEY_TAIL,
        "ASIA": _AWS_KEY_TAIL,
        "ABIA": _AWS_KEY_TAIL,
        "ACCA": _AWS_KEY_TAIL,
        "A3T": r"(?<![\w+/]...)(?P<needed>[A-Z0-9]{17})(?![\w+/])",
        **dict.fromkeys(("SG.", "pscale_", "duffel_", "fio-u-"), r"(?P<needed>[\w.=-]{32,}+)"),
        "FLWSECK": r"[_-](?P<needed>[\w-]{12,}+)",
        "hooks.slack.com": r"\\?/" + _LAST_SEGMENT,
        "webhook.office.com": r"\\?/(?P<value>(?P<needed>[\w@/\\-]{36,}+))",
        "/api/webhooks/": r"\d++/(?P<value>(?P<needed>[\w-]{30,}+))",
        "/bot": r"\d{5,}+(?::|%3[Aa])(?P<value>(?P<needed>[\w-]{30,}+))",
        '"words"': r"\s*+:\s*+\[\s*+" + _LISTED_PHRASE,
        "code is ": _SENT_CODE_TAIL,
        "code is: ": _SENT_CODE_TAIL,
    }.items()
}

_KINDS = {string.ascii_lowercase: "a", string.digits: "0", " +-": " "}
_KIND_OF_BYTE = bytes(
    ord(next((kind for characters, kind in _KINDS.items() if chr(byte) in characters), "."))
    for byte in range(256)
)
_CARD_NUMBER = re.compile(
    r"(?:(?<=%2[02])|(?<=%3[AD])|(?<=\\n)|(?<![\w.-]))"
    r"(?:[2-6]\d{12,18}+|[2-6]\d{3}([ +-]|%20)\d{4,6}+(?:\1\d{3,5}+){1,3})(?!\w|[.-]\w)",
    re.ASCII,
)
# The first digits and the length of each card network's numbers.
_CARD_NETWORK = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(?:35|6\d)\d{14,17}"
)
_ID_NAME = re.compile(r"""(?:(?<![a-z])id|Id|ID)["']?\s*+[:=>]\s*+["']?$""")
_PHRASE = re.compile(r"(?<![\w+-])(?<![a-zA-Z] )(?>[a-z]{3,8}+[ +]){11,24}+[a-z]{3,8}+(?![ +]?\w)")
# No wallet's word list has these, and few sentences of twelve words do without them all.
_SENTENCE_WORDS = frozenset(
    {"the", "and", "for", "with", "from", "not", "was", "are", "has", "but"}
)


def shape_at(text: str, position: int, start: str) -> tuple[Found | None, int]:
    """The credential with this start, if one stands here, and where the search may go on."""
    if not (match := SHAPES[start].match(text, position)):
        return None, position
    span = match.span("value" if "value" in match.re.groupindex else 0)
    return Found(*span, is_certain=False) if match["needed"] else None, match.end()


def cards_and_phrases(text: str, encoded: bytes) -> Iterator[Found]:
    """Card numbers and wallets' recovery phrases. `encoded` has a byte for each character."""
    kinds = encoded.translate(_KIND_OF_BYTE)
    if b"0000000000000" in kinds or b"0000 0000" in kinds or b"0000.000000" in kinds:
        for match in _CARD_NUMBER.finditer(text):
            start, end = match.span()
            if _is_card(match[0]) and not _ID_NAME.search(text, max(0, start - 12), start):
                is_number = match[0].isdigit() and is_json_number(text, start)
                yield Found(start, end, is_number, is_certain=False, may_be_id=True)
    if kinds.count(b"aaa aaa") >= 6:
        for match in _PHRASE.finditer(text):
            words = match[0].replace("+", " ").split()
            if len(words) in (12, 15, 18, 21, 24, 25) and _SENTENCE_WORDS.isdisjoint(words):
                yield Found(*match.span(), is_certain=False, may_be_id=True)


def _is_card(written: str) -> bool:
    digits = re.sub(r"%20|\D", "", written)
    doubled = (sum(divmod(int(digit) * 2, 10)) for digit in digits[-2::-2])
    luhn_sum = sum(map(int, digits[::-2])) + sum(doubled)
    return luhn_sum % 10 == 0 and bool(_CARD_NETWORK.fullmatch(digits))
