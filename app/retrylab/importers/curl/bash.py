"""Bash's quoting. shlex will not do: it lacks the $'...' strings that browsers copy."""

import re

from retrylab.formats.errors import InputError
from retrylab.importers.curl.words import (
    Notes,
    ShellCommand,
    check_unquoted,
    marked,
    shell_variable,
)

_EXPANSION = r"""
      (?P<uuid>\$\(uuidgen\)|`uuidgen`)
    | \$(?P<name>[A-Za-z_][A-Za-z0-9_]{0,99}+) | \$\{(?P<braced>[A-Za-z_][A-Za-z0-9_]{0,99}+)\}
    | (?P<substitution>\$[({]|`)
"""
# A no-break space comes from web pages, and a backslash before spaces from a one-line field.
_GAP = re.compile(r"(?>[ \t\r\xa0]++|\\[ \t\r]*+\n|\\[ \t\xa0]|\\\Z|\n\s*+(?=-)|#[^\n]*+)*+")
_PIECE = re.compile(
    rf"""
      (?P<plain>[^ \t\r\n\xa0'"\\$`;&|<>]++)
    | '(?P<single>[^']*+)'
    | \$'(?P<ansi>(?>[^'\\]++|\\.)*+)'
    | \$?"(?P<double>(?>[^"\\]++|\\.)*+)"
    | (?P<unclosed>\$?['"])
    | \\\r?\n | \\(?P<escaped>.?)
    | {_EXPANSION}
    | (?P<dollar>\$)
    """,
    re.VERBOSE | re.DOTALL,
)
_IN_DOUBLE_QUOTES = re.compile(rf'\\\n | \\(?P<escaped>["\\$`]) | {_EXPANSION}', re.VERBOSE)
_REDIRECTION = re.compile(r"[012&]?>>?(?:&[12]|[ \t]*+[^\s;&|<>]++)")
_INPUT = re.compile(r"0?(<<<|<<-?|<)[ \t]*+")
_REST_OF_LINE = re.compile(r"""(?>[^\n'"\\]++|\\.|'[^']*+'|"(?>[^"\\]++|\\.)*+")*+""", re.DOTALL)
_IN_HERE_DOCUMENT = re.compile(rf"\\\n | \\(?P<escaped>[\\$`]) | {_EXPANSION}", re.VERBOSE)
_ANSI_ESCAPE = re.compile(
    r"""\\(?: u(?P<high>[dD][89abAB]\w\w)\\u(?P<low>[dD][c-fC-F]\w\w)
            | u(?P<short>\w{1,4}) | U(?P<long>\w{1,8}) | x(?P<hex>\w{1,2})
            | (?P<octal>[0-7]{1,3}) | c(?P<control>[@-_a-z]) | (?P<other>.) )""".replace(
        r"\w", "[0-9a-fA-F]"
    ),
    re.VERBOSE | re.DOTALL,
)
_ANSI_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_PLAIN_WORD = re.compile(r"[\w@%+=:,./-]+", re.ASCII)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\udc80-\udcff]")


def split(text: str, notes: Notes) -> ShellCommand:
    words: list[str] = []
    input_text = input_file = None
    position = 0
    while True:
        position = gap.end() if (gap := _GAP.match(text, position)) else position
        if redirection := _REDIRECTION.match(text, position):
            position = redirection.end()
            continue
        operator = _INPUT.match(text, position)
        start = operator.end() if operator else position
        word, position = _word(text, start, notes)
        if position == start:
            return ShellCommand(words, text[position:], input_text, input_file)
        if not operator:
            words.append(word)
        elif input_text is not None or input_file is not None:
            raise InputError("has more than one standard input")
        elif operator[1] == "<":
            input_file = word
        elif operator[1] == "<<<":
            input_text = word + "\n"
        else:
            input_text, text = _cut_here_document(text, position, word, operator[1] == "<<-")
            if text[start:position] == word:  # with quotes around it, nothing is expanded
                input_text = _IN_HERE_DOCUMENT.sub(lambda each: _meaning(each, notes), input_text)


def _word(text: str, position: int, notes: Notes) -> tuple[str, int]:
    pieces = []
    while piece := _PIECE.match(text, position):
        pieces.append(_meaning(piece, notes))
        position = piece.end()
    return "".join(pieces), position


def _cut_here_document(text: str, position: int, last: str, strips_tabs: bool) -> tuple[str, str]:
    """The document that starts on the next line, and `text` without it."""
    line_end = line.end() if (line := _REST_OF_LINE.match(text, position)) else position
    lines = text[line_end + 1 :].split("\n")
    lines = [line.lstrip("\t") for line in lines] if strips_tabs else lines
    # A command that is copied from a document may be indented as a whole.
    count = lines.index(last) if last in lines else None
    if count is None:
        count = next((n for n, line in enumerate(lines) if line.strip() == last), None)
    if count is None:
        raise InputError("has a here-document that never ends; is it cut short?")
    document = "".join(f"{line}\n" for line in lines[:count])
    return document, text[:line_end] + ";" + "\n".join(lines[count + 1 :])


def quote(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    if "\0" in word:
        raise InputError("holds a zero byte, which a command cannot carry; send it from a file")
    if not _UNPRINTABLE.search(word):
        return "'" + word.replace("'", "'\\''") + "'"
    escaped = word.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
    return "$'" + _UNPRINTABLE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", escaped) + "'"


def _meaning(piece: re.Match[str], notes: Notes) -> str:
    match kind := piece.lastgroup:
        case None:
            return ""
        case "plain":
            check_unquoted(piece[kind])
        case "double":
            return _IN_DOUBLE_QUOTES.sub(lambda inner: _meaning(inner, notes), piece[kind])
        case "ansi":
            return _ansi_string(piece[kind], notes)
        case "name" | "braced":
            return shell_variable(piece[kind], piece[0], notes)
        case "uuid":
            notes.add("uuidgen became {{uuid}}, which is new for each call.")
            return marked("uuid")
        case "substitution":
            raise InputError(
                f"uses {piece[0]} to have the shell work out a value, and RetryLab runs nothing; "
                "put the value itself there"
            )
        case "unclosed":
            line = piece.string.count("\n", 0, piece.start()) + 1
            raise InputError(f"has a quote on line {line} that is never closed; is it cut short?")
    return piece[kind]


def _ansi_string(content: str, notes: Notes) -> str:
    text = _ANSI_ESCAPE.sub(_ansi_character, content)
    if "\0" in text:
        notes.add("A zero byte is kept, though bash would cut the text off there.")
    # Escaped bytes that spell a UTF-8 character become that character.
    return text.encode(errors="surrogateescape").decode(errors="surrogateescape")


def _ansi_character(escape: re.Match[str]) -> str:
    match kind := escape.lastgroup:
        case "low":
            return bytes.fromhex(escape["high"] + escape["low"]).decode("utf-16-be")
        case "short" | "long":
            code = int(escape[kind], 16)
            return "\ufffd" if 0xD800 <= code <= 0xDFFF or code > 0x10FFFF else chr(code)
        case "hex" | "octal":
            byte = int(escape[kind], 16 if kind == "hex" else 8) & 0xFF
            return bytes([byte]).decode(errors="surrogateescape")
        case "control":
            return chr(ord(escape[kind]) & 0x1F)
    return _ANSI_LETTERS.get(escape["other"], escape[0])
