"""Giving another tool's variables names that RetryLab accepts."""

import re

from retrylab.formats.errors import quoted
from retrylab.request.variables import NAME, PER_CALL_NAMES, reference

_NAME = re.compile(NAME)


def variable_name(name: str) -> str:
    """`name` itself wherever that is allowed."""
    if name == "uuid":
        return "uuid_"  # {{uuid}} is built in
    if _NAME.fullmatch(name) and name not in PER_CALL_NAMES:
        return name
    plain = re.sub(r"[^\w.-]+", "_", name.strip())[:90]
    return plain if _NAME.fullmatch(plain) else f"_{plain}"


def renaming_note(name: str) -> list[str]:
    if (new := variable_name(name)) == name:
        return []
    return [f"The variable {quoted(name)} is called {reference(new)}: its own name is not allowed."]
