"""YAML as version 1.2 reads it, in which `NO`, `on`, `12:30` and `2024-01-01` are all text.

PyYAML's parser is used, but not its loader: that follows version 1.1, and has no limit on how deep
a file is or on how far its aliases expand.
"""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from retrylab.formats.errors import InputError
from retrylab.formats.storage import MIB, too_large
from retrylab.importers.source import MAX_DEPTH, too_deep

LARGEST_YAML = 16 * MIB
MAX_EXPANDED_SIZE = 4 * LARGEST_YAML

_WORDS = (
    dict.fromkeys(("", "~", "null", "Null", "NULL"))
    | dict.fromkeys(("true", "True", "TRUE"), True)
    | dict.fromkeys(("false", "False", "FALSE"), False)
)
_NUMBER = re.compile(
    r"(?P<whole>[-+]?[0-9]{1,100})|(?P<based>0o[0-7]{1,100}|0x[0-9a-fA-F]{1,100})"
    r"|[-+]?(?:\.[0-9]++|[0-9]{1,100}+(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]{1,2})?"
)
_SIZE_OF_A_VALUE = 8


@dataclass
class _OpenNode:
    """A list or a mapping whose end has not been read. A mapping's keys and values alternate."""

    items: list[Any]
    is_mapping: bool = False
    anchor: str | None = None
    size: int = 0
    depth: int = 0


def parse_yaml(text: str) -> object:
    """The first document. Keys are always text, as in JSON."""
    if len(text) > LARGEST_YAML:
        raise too_large(LARGEST_YAML)
    try:
        return _build(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        cause = getattr(error, "problem", None) or getattr(error, "reason", "it cannot be read")
        if "nesting depth" in str(cause):  # the parser's own limit, met while it looks ahead
            raise too_deep() from None
        raise InputError(f"is not valid YAML{where}: {cause}") from None


def _build(text: str) -> object:
    stack = [_OpenNode([])]
    anchors: dict[str | None, tuple[object, int, int]] = {}
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append(_OpenNode([], isinstance(event, yaml.MappingStartEvent), event.anchor))
            if len(stack) > MAX_DEPTH:
                raise too_deep()
        elif finished := _finished(event, stack, anchors):
            value, size, depth = finished
            parent = stack[-1]
            parent.items.append(value)
            parent.size, parent.depth = parent.size + size, max(parent.depth, depth)
            if parent.size > MAX_EXPANDED_SIZE:
                raise InputError("is too large once its aliases are expanded")
            if len(stack) + depth > MAX_DEPTH:
                raise too_deep()
        elif isinstance(event, yaml.DocumentEndEvent):
            break
    return next(iter(stack[0].items), None)


def _finished(
    event: Any, stack: list[_OpenNode], anchors: dict[str | None, tuple[object, int, int]]
) -> tuple[object, int, int] | None:
    """The value that this event completes, with its size and its depth."""
    if isinstance(event, yaml.ScalarEvent):
        is_key = stack[-1].is_mapping and len(stack[-1].items) % 2 == 0
        is_plain = event.implicit[0] and not is_key
        value = _plain_value(event.value) if is_plain else event.value
        anchors[event.anchor] = finished = value, len(event.value) + _SIZE_OF_A_VALUE, 0
        return finished
    if isinstance(event, yaml.CollectionEndEvent):
        node = stack.pop()
        value = _mapping(node.items) if node.is_mapping else node.items
        anchors[node.anchor] = finished = value, node.size + _SIZE_OF_A_VALUE, node.depth + 1
        return finished
    if isinstance(event, yaml.AliasEvent):
        if event.anchor not in anchors:
            line = event.start_mark.line + 1
            raise InputError(f"has an alias at line {line} to an anchor that is not yet defined")
        return anchors[event.anchor]
    return None


def _plain_value(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    return int(text) if number["whole"] else int(text, 0) if number["based"] else float(text)


def _mapping(items: list[Any]) -> dict[str, Any]:
    own = {str(key): value for key, value in zip(items[::2], items[1::2], strict=True)}
    merged = own.pop("<<", [])
    for other in merged if isinstance(merged, list) else [merged]:
        if isinstance(other, dict):
            own |= {key: value for key, value in other.items() if key not in own}
    return own
