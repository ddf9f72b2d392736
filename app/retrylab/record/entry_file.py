"""A large JSON document whose lists hold one entry on each line, which suits grep and diff.

It is written and read an entry at a time. The window does both on a worker thread, which must
never hold the interpreter for long.
"""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, get_origin

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from retrylab.formats.document import Document, input_error, parse_json_object
from retrylab.formats.errors import InputError, Problem
from retrylab.formats.model import Model, respell

_LIST_START = re.compile(r'  "(\w+)": \[\s*')
_ENTRY_START = '    {"'


class EntryList:
    """One of a document's lists, with the means to write and read its entries."""

    def __init__(self, name: str, key: str, annotation: Any) -> None:
        self.name, self.key = name, key
        # Entries go through it as lists of one, because a bare dataclass takes no naming rules.
        self._adapter: TypeAdapter[list[Any]] = TypeAdapter(annotation, config=Model.model_config)

    def build(self) -> None:
        self._adapter.rebuild()

    def dump(self, entry: object) -> bytes:
        return self._adapter.dump_json([entry])[1:-1]

    def parse(self, text: str, index: int) -> Any:
        place = f"{self.key}[{index}]"
        try:
            if self.key == "calls":  # the others hold models, whose own validators are lenient
                return self._adapter.validate_json(f"[{text}]", strict=True, by_name=False)[0]
            return self._adapter.validate_python([from_json(text)], by_name=False)[0]
        except ValidationError as error:
            problems = input_error(error).problems
            raise InputError.of(
                [Problem(place + field.removeprefix("[0]"), cause) for field, cause in problems]
            ) from None
        except ValueError as error:
            raise InputError(f"is not valid JSON: {error}", place) from None


@cache
def lists_of(kind: type[Document]) -> dict[str, EntryList]:
    """By their keys in the file."""
    return {
        key: EntryList(name, key, field.annotation)
        for name, field in kind.model_fields.items()
        if get_origin(field.annotation) is list and (key := field.alias or name)
    }


def head_of(document: Document) -> dict[str, Any]:
    """The fields that are not lists."""
    lists = lists_of(type(document)).values()
    return document.model_dump(mode="json", exclude={each.name for each in lists})


def chunks_of(document: Document) -> Iterator[bytes]:
    yield json.dumps(head_of(document), indent=2).removesuffix("\n}").encode()
    for key, each in lists_of(type(document)).items():
        entries = getattr(document, each.name)
        yield f',\n  "{key}": ['.encode()
        for index, entry in enumerate(entries):
            yield (b",\n    " if index else b"\n    ") + each.dump(entry)
        yield b"\n  ]" if entries else b"]"
    yield b"\n}\n"


def read_entries(
    kind: type[Document], lines: Iterable[str], rest: dict[str, Any]
) -> Iterator[tuple[EntryList, str]]:
    """Yields each entry's list and text, and then fills `rest` with the other fields.

    What is laid out in another way, as after `jq`, is parsed in one piece at the end. In `rest`,
    each list that the file names is empty.
    """
    lists, checked = lists_of(kind), False
    others: list[str] = []
    current: EntryList | None = None
    for line in lines:
        if current and line.startswith(_ENTRY_START) and line.endswith(("},\n", "}\n")):
            if not checked:
                kind.check_header(parse_json_object("".join(others) + "]}"))
                checked = True
            yield current, line.rstrip(",\n")
            others.append("\n")  # keeps the line numbers in errors right
        else:
            start = _LIST_START.fullmatch(line)
            current = lists.get(start[1]) if start else None
            others.append(line)
    fields = parse_json_object("".join(others))
    kind.check_header(fields)
    for typed_key, value in fields.items():
        if (key := respell(typed_key, lists)) in lists and isinstance(value, list):
            yield from ((lists[key], json.dumps(entry)) for entry in value)
            rest[key] = []
        else:
            rest[key] = value
    try:
        json.dumps(rest, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise InputError("holds a broken Unicode character") from None
