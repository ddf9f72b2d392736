"""PyYAML, set to read as version 1.2 does, in which `NO`, `12:30` and `2024-01-01` are text."""

import re
from functools import cache
from typing import Any

import yaml

from retrylab.formats.errors import InputError
from retrylab.formats.storage import MIB, too_large
from retrylab.importers.source import MAX_DEPTH, too_deep

LARGEST_YAML = 16 * MIB
_TAG = "tag:yaml.org,2002:"
_PLAIN_VALUES = {
    "null": r"|~|null|Null|NULL",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]{1,100}|0o[0-7]{1,100}|0x[0-9a-fA-F]{1,100}",
    "float": r"[-+]?(?:\.[0-9]++|[0-9]{1,100}+(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]{1,2})?",
    "merge": "<<",
}


class _YamlLoader(yaml.CSafeLoader):  # type: ignore[misc]
    yaml_implicit_resolvers: Any = {  # noqa: RUF012
        None: [(_TAG + tag, re.compile(rf"(?:{form})\Z")) for tag, form in _PLAIN_VALUES.items()]
    }

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[str, Any]:
        """Keys are always text, as in JSON."""
        self.flatten_mapping(node)
        return {str(key.value): self.construct_object(value, deep) for key, value in node.value}


_YamlLoader.add_constructor(
    _TAG + "int", lambda _, node: int(node.value, 0 if node.value[:2] in ("0o", "0x") else 10)
)
for _tag in (None, _TAG + "binary", _TAG + "timestamp", _TAG + "set"):  # JSON has no such values
    _YamlLoader.add_constructor(_tag, lambda _, node: node.value if node.id == "scalar" else None)


def parse_yaml(text: str) -> object:
    """The first document."""
    if len(text) > LARGEST_YAML:
        raise too_large(LARGEST_YAML)
    try:
        loader = _YamlLoader(text)
        root = loader.get_node() if loader.check_node() else None
        return root and loader.construct_document(_bounded(root))
    except InputError:
        raise
    except RecursionError:  # as when an alias stands inside its own anchor
        raise too_deep() from None
    except (yaml.YAMLError, ValueError, LookupError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        cause = getattr(error, "problem", None) or getattr(error, "reason", "a tag does not fit")
        if "nesting depth" in cause:
            raise too_deep() from None
        raise InputError(f"is not valid YAML{where}: {cause}") from None


def _bounded(root: Any) -> Any:
    """PyYAML sets no limit on how far aliases expand."""

    @cache
    def size_and_depth(node: Any) -> tuple[int, int]:
        if isinstance(node, yaml.ScalarNode):
            return len(node.value) + 8, 0
        inner = list(map(size_and_depth, node.value if isinstance(node, yaml.Node) else node))
        depth = max((depth for _, depth in inner), default=0) + isinstance(node, yaml.Node)
        return sum(size for size, _ in inner) + 8, depth

    size, depth = size_and_depth(root)
    if size > 4 * LARGEST_YAML:
        raise InputError("is too large once its aliases are expanded")
    if depth > MAX_DEPTH:
        raise too_deep()
    return root
