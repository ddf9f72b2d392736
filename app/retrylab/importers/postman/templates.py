"""From Postman's `{{name}}` texts to RetryLab's, which differ in a few corners."""

import re
from collections.abc import Mapping

from retrylab.importers.names import variable_name
from retrylab.request.dynamic_variables import DYNAMIC
from retrylab.request.variables import DEEPEST_NESTING, PER_CALL_NAMES, REFERENCE, reference

BACKSLASH = "backslash"
"""A variable for the one character that cannot be written right before a reference."""

_REFERENCE = re.compile(r"(\\?)\{\{([^{}\"\n]{1,100}+)\}\}")
_IN_A_NAME = re.compile(r"(\{\{[\w.-]*+)\{\{([^{}]{1,100}+)\}\}(?=[\w.-]*+\}\})")
_LONGEST_RESOLVED = 100_000


def template_of(text: str, values: Mapping[str, str]) -> str:
    """`values` are needed only for a name that is made from another, as in `{{url_{{stage}}}}`."""
    if "{{" not in text:
        return text
    text = _IN_A_NAME.sub(
        lambda match: match[1] + values.get(variable_name(match[2]), reference(match[2])), text
    )
    return _REFERENCE.sub(_reference, text)


def names_as_typed(text: str) -> list[str]:
    return [match[2] for match in _REFERENCE.finditer(text) if not match[2].startswith("$")]


def is_dynamic(template: str) -> bool:
    return any(name in DYNAMIC or name in PER_CALL_NAMES for name in REFERENCE.findall(template))


def resolved(template: str, values: Mapping[str, str]) -> str:
    """As far as `values` go. Other references stay."""
    room = _LONGEST_RESOLVED

    def value(match: re.Match[str]) -> str:
        nonlocal room
        room -= len(text := values.get(match[1], match[0]))
        return text if room > 0 else match[0]

    for _ in range(DEEPEST_NESTING):
        if (filled := REFERENCE.sub(value, template)) == template:
            break
        template = filled
    return template


def _reference(match: re.Match[str]) -> str:
    name = match[2]
    is_built_in = name.startswith("$") and (name in DYNAMIC or name in PER_CALL_NAMES)
    before = reference(BACKSLASH) if match[1] else ""
    return before + reference(name if is_built_in else variable_name(name))
