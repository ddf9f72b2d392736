"""Indenting JSON without parsing it, so that numbers, repeated keys and a cut end stay as sent."""

import re

_TOKEN = re.compile(r'"(?>[^"\\]|\\.?)*+"?|\{\s*\}|\[\s*\]|[{}\[\],:]|[^\s"{}\[\],:]+', re.DOTALL)
_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[-\d"\[\]{]|true|false|null))')
_DEEPEST = 20  # a body of brackets alone would otherwise grow with the square of its size


def pretty(text: str) -> str:
    if not _START.match(text):
        return text
    pieces: list[str] = []
    depth, after_word = 0, False
    for token in _TOKEN.findall(text):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        new_line = "\n" + "  " * min(depth, _DEEPEST)
        word = token not in ("{", "[", "}", "]", ",", ":")
        if word:
            pieces += " " * after_word, token
        elif token in ("}", "]"):
            pieces += new_line, token
        else:
            pieces += token, " " if token == ":" else new_line
        after_word = word
    return "".join(pieces)
