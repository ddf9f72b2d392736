"""Which version of its format a file needs, and how an older file is brought up to date.

A file is written in the lowest version that can hold it, so that older releases can still read it.
Mark what a later version added, and `Document` does the rest:

    on_body: tuple[Text, ...] = since(2, default=())
    backoff: Annotated[Backoff, Since(2, lambda value: value == "list")] = "fixed"
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

Migration = Callable[[dict[str, Any]], dict[str, Any]]
# By format and version: what turns a file's data into that of the next version. A version that
# only adds fields needs no entry.
MIGRATIONS: dict[tuple[str, int], Migration] = {}


@dataclass(frozen=True)
class Since:
    """The values of a field for which `needed_by` is true came with this version."""

    version: int
    needed_by: Callable[[Any], bool]
    whole_field: bool = False


class NewerField(NamedTuple):
    path: str
    version: int


def since(version: int, *, default: Any, **options: Any) -> Any:
    """A field that this version added. It is not written while it holds its default."""
    field: Any = Field(default=default, exclude_if=lambda value: value == default, **options)
    field.metadata.append(Since(version, lambda value: value != default, whole_field=True))
    return field


def migrated(data: dict[str, Any], format_name: str, version: int, newest: int) -> dict[str, Any]:
    for step in range(version, newest):
        if migrate := MIGRATIONS.get((format_name, step)):
            data = migrate(data) | {"version": step + 1}
    return data


def newer_fields(model: BaseModel, *, as_read: bool = False) -> Iterator[NewerField]:
    """The fields in and below `model` that version 1 cannot hold.

    With `as_read`, a field counts if the file names it at all, and a document inside another is
    passed over if it states a version of its own.
    """
    for name, key, marks in _marks_by_field(type(model)):
        value = getattr(model, name)
        for mark in marks:
            named = as_read and mark.whole_field and name in model.model_fields_set
            if named or mark.needed_by(value):
                yield NewerField(key, mark.version)
        for index, child in _children(value):
            if not (as_read and "version" in child.model_fields_set):
                for path, version in newer_fields(child, as_read=as_read):
                    yield NewerField(f"{key}{index}.{path}", version)


def _children(value: object) -> Iterator[tuple[str, BaseModel]]:
    if isinstance(value, tuple):
        yield from ((f"[{n}]", item) for n, item in enumerate(value) if isinstance(item, BaseModel))
    elif isinstance(value, BaseModel):
        yield "", value


@cache
def _marks_by_field(model: type[BaseModel]) -> list[tuple[str, str, list[Since]]]:
    return [
        (name, field.alias or name, [mark for mark in field.metadata if isinstance(mark, Since)])
        for name, field in model.model_fields.items()
    ]
