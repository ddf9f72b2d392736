"""Windows quoting, in its two stages: cmd takes out carets, then curl's C runtime splits words."""

import re

from retrylab.formats.errors import InputError
from retrylab.importers.curl.words import (
    RAW_BYTE,
    Notes,
    ShellCommand,
    check_unquoted,
    shell_variable,
)

_FOR_CMD = re.compile(
    r"""\^[ \t]*+\n(?P<after_break>\n?) | \^(?P<escaped>.?) | "
        | %(?![0-9A-F]{2}[A-Z0-9_]{0,5}%)(?P<name>[A-Z_][A-Z0-9_]{2,99}+)%(?![0-9A-F]{2})""",
    re.VERBOSE | re.DOTALL,
)
_GAP = re.compile(r"(?>[ \t\xa0]++|\n\s*+(?=-)|[012]?>>?(?:&[12]|[ \t]*+[^\s&|<>]++))*+")
_PIECE = re.compile(
    r'(?P<slashes>\\*+)(?P<quote>")|(?P<text>\\++|[^\\" \t\n\xa0&|]++)|(?P<stop>.)', re.DOTALL
)
# For some years Chrome put carets inside plain quotes, where cmd leaves them in the text.
_CARETS_IN_PLAIN_QUOTES = re.compile(r'\s"[^"]*?\^(?:\\\^"|[{\[%])')
_DOUBLED_BACKSLASH = re.compile(r'(?<!\^\\)(?>\^\\\^\\)++(?!\^[\\"])')
_PLAIN_WORD = re.compile(r"[\w@+:./-]+", re.ASCII)


def split(text: str, notes: Notes) -> ShellCommand:
    line = _without_carets(text.replace("\r\n", "\n"), notes)
    words: list[str] = []
    position = 0
    while True:
        start = gap.end() if (gap := _GAP.match(line, position)) else position
        word, position = _word(line, start)
        if position == start:
            return ShellCommand(words, line[position:])
        words.append(word)


def quote(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    if re.search(r"[\0\r\x1a]", word) or RAW_BYTE.search(word):
        raise InputError("holds bytes that cmd cannot carry; copy for bash, or send it from a file")
    for_runtime = re.sub(
        r'(\\*+)("|\Z)|\\++',
        lambda match: match[0] if match[2] is None else match[1] * 2 + (match[2] and '\\"'),
        word,
    )
    # A caret after % keeps cmd from reading a variable's name there.
    for_cmd = re.sub(r'[\^"&|<>()%!]|(?<=%)\w', r"^\g<0>", f'"{for_runtime}"')
    return for_cmd.replace("\n", "^\n\n")


def _without_carets(text: str, notes: Notes) -> str:
    always_escape = bool(_CARETS_IN_PLAIN_QUOTES.search(text))
    if _DOUBLED_BACKSLASH.search(text):
        notes.add(
            "Browsers double backslashes when they copy for cmd, and curl sends both; "
            "copy for bash to get the request exactly as it was."
        )
    quoted = False

    def meaning(match: re.Match[str]) -> str:
        nonlocal quoted
        if match["name"]:
            return shell_variable(match["name"], match[0], notes)
        if match["after_break"] is not None:
            return match["after_break"]
        if match["escaped"] is not None and (always_escape or not quoted):
            return match["escaped"]
        quoted ^= match[0].endswith('"')
        return match[0]

    return _FOR_CMD.sub(meaning, text)


def _word(line: str, position: int) -> tuple[str, int]:
    pieces: list[str] = []
    quoted = False
    while (piece := _PIECE.match(line, position)) and (quoted or not piece["stop"]):
        position = piece.end()
        if not piece["quote"]:
            check_unquoted("" if quoted else piece[0])
            pieces.append(piece[0])
            continue
        pairs, odd = divmod(len(piece["slashes"]), 2)
        pieces.append("\\" * pairs)
        if odd:
            pieces.append('"')
        elif quoted and line.startswith('"', position):
            pieces.append('"')
            position += 1
        else:
            quoted = not quoted
    if quoted:
        raise InputError("has a quote that is never closed; is it cut short?")
    return "".join(pieces), position
