"""Changing every text of a request that holds a reference, whether or not it is in use."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from retrylab.formats.model import Model

Value = TypeVar("Value")
TextChange = Callable[[str, str], str]
"""Takes a field's name and its text, and gives the new text."""


def with_texts(value: Value, change: TextChange, field: str = "") -> Value:
    changed: Any = value
    if isinstance(value, str) and "{{" in value:
        changed = change(field, value)
    elif isinstance(value, tuple):
        changed = tuple(with_texts(item, change, field) for item in value)
    elif isinstance(value, Model):
        fields = {name: with_texts(item, change, name) for name, item in value.__dict__.items()}
        changed = value if fields == value.__dict__ else value.model_copy(update=fields)
    return cast(Value, changed)
