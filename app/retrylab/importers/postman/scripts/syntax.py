"""Parsing JavaScript with tree-sitter, and reading its literals."""

import re
from functools import cache

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from retrylab.importers.postman.scripts.symbols import (
    TRUE,
    UNDEFINED,
    UNKNOWN,
    Constant,
    Regex,
    Symbol,
)
from retrylab.importers.source import text_of

_WORDS = {"true": TRUE, "false": Constant(False), "null": Constant(None), "undefined": UNDEFINED}
_ESCAPE = re.compile(
    r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|\r?\n|(.))", re.DOTALL
)
_LETTERS = dict(zip("nrtbfv0", "\n\r\t\b\f\v\0", strict=True))


@cache
def _language() -> Language:
    return Language(tree_sitter_javascript.language())


def parse(source: str) -> Node:
    return Parser(_language()).parse(source.encode()).root_node


def source_of(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def children_of(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def literal_of(node: Node) -> Symbol:
    match node.type:
        case "string":
            return Constant(unescaped(source_of(node)[1:-1]))
        case "number":
            return _number(source_of(node))
        case "regex":
            return _regex(node)
    return _WORDS.get(node.type, UNKNOWN)


def unescaped(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1] or match[2] or match[3]
        return chr(int(code, 16)) if code else _LETTERS.get(match[4], match[4] or "")

    # Two escapes may be the halves of one character.
    units = _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass")
    return text_of(units.decode("utf-16", "replace"))


def _number(text: str) -> Symbol:
    if not re.fullmatch(r"[0-9]{1,15}(?:\.[0-9]*)?|\.[0-9]+", text):
        return UNKNOWN
    number = float(text)
    return Constant(int(number) if number.is_integer() else number)


def _regex(node: Node) -> Symbol:
    flags = source_of(node.child_by_field_name("flags"))
    pattern = re.sub(r"\(\?<(?=\w)", "(?P<", source_of(node.child_by_field_name("pattern")))
    if set(flags) - set("ims"):
        return UNKNOWN
    return Regex(f"(?{flags}){pattern}" if flags else pattern)
