"""What an expression of a script can stand for."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from tree_sitter import Node

from retrylab.importers.source import text_of
from retrylab.request.variables import as_literal


class Symbol:
    """By itself, a value that cannot be known without running the script."""


UNKNOWN = Symbol()


@dataclass(frozen=True)
class Constant(Symbol):
    value: Any
    """JavaScript's undefined is None, like null."""


UNDEFINED = Constant(None)
TRUE = Constant(True)


@dataclass(frozen=True)
class TemplateText(Symbol):
    """A text with {{references}}."""

    text: str


@dataclass(frozen=True)
class ObjectLiteral(Symbol):
    members: dict[str, Symbol]


@dataclass(frozen=True)
class Builtin(Symbol):
    """Something that Postman or JavaScript provides, by its dotted name."""

    name: str


STATUS = Builtin("pm.response.code")
BODY = Builtin("responseBody")


@dataclass(frozen=True)
class JsonAt(Symbol):
    path: str = "$"

    def child(self, key: object) -> "JsonAt":
        if isinstance(key, str) and re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII):
            return JsonAt(f"{self.path}.{key}")
        return JsonAt(f"{self.path}[{json.dumps(key, ensure_ascii=False)}]")


@dataclass(frozen=True)
class LengthOf(Symbol):
    array: JsonAt
    minus: int = 0


@dataclass(frozen=True)
class HeaderOf(Symbol):
    name: str


@dataclass(frozen=True)
class Regex(Symbol):
    pattern: str


@dataclass(frozen=True)
class BodyMatch(Symbol):
    pattern: str
    is_first_group: bool = False


@dataclass(frozen=True)
class Prefixed(Symbol):
    """A text and then a value from the answer, as in `"Bearer " + json.token`."""

    prefix: str
    value: Symbol


@dataclass(frozen=True)
class ScriptFunction(Symbol):
    node: Node


@dataclass(frozen=True)
class Check(Symbol):
    """Something about the answer that is true or false."""

    kind: Literal["status", "json", "exists", "header", "contains"]
    key: str = ""
    value: Any = None


@dataclass(frozen=True)
class AllOf(Symbol):
    parts: tuple[Symbol, ...]


@dataclass(frozen=True)
class Negation(Symbol):
    of: Symbol


@dataclass(frozen=True)
class Assertion(Symbol):
    """`pm.expect(subject)`, and the words that have followed it so far."""

    subject: Symbol
    words: tuple[str, ...] = ()


def template_in(symbol: Symbol) -> str | None:
    """The text that a symbol stands for, if it does not depend on the answer."""
    if isinstance(symbol, Constant):
        return text_of(symbol.value)
    return symbol.text if isinstance(symbol, TemplateText) else None


def equality(left: Symbol, right: Symbol) -> Symbol:
    if isinstance(left, Constant | TemplateText) and not isinstance(right, Constant):
        left, right = right, left
    text = template_in(right)
    match left, right:
        case _ if left == right and left is not UNKNOWN:
            return TRUE
        case Constant(), Constant():
            return Constant(False)
        case Builtin(STATUS.name), Constant(int(status)) if 100 <= status <= 999:
            return Check("status", value=(status,))
        case JsonAt(path), Constant(value):
            if right is UNDEFINED:
                return Negation(Check("exists", path))
            return Check("json", path, as_literal(value) if isinstance(value, str) else value)
        case JsonAt(path), TemplateText():
            return Check("json", path, text)
        case HeaderOf(name), _ if text:
            return Check("header", name, text)
    return UNKNOWN


def negated(symbol: Symbol) -> Symbol:
    return symbol.of if isinstance(symbol, Negation) else Negation(symbol)


def status_between(low: float, high: float) -> Symbol:
    """The statuses in that range that HTTP defines."""
    from http import HTTPStatus

    return Check("status", value=tuple(int(each) for each in HTTPStatus if low <= each <= high))
