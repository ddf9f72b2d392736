"""A step's expectations as a flat list, one for each line of the form."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from retrylab.formats.document import validate
from retrylab.formats.errors import InputError, quoted
from retrylab.suite.steps import StepExpectations

CheckKind = Literal["status", "outcome", "json", "exists", "header", "hasHeader", "bodyContains"]


class TypedCheck(NamedTuple):
    kind: CheckKind
    target: str = ""
    """A JSONPath or a header's name."""
    value: str = ""
    """As it is typed. For `json`, that is JSON."""


def checks_of(expect: StepExpectations) -> Iterator[TypedCheck]:
    if expect.status:
        yield TypedCheck("status", value=", ".join(map(str, expect.status)))
    if expect.outcome:
        yield TypedCheck("outcome", value=expect.outcome)
    for path, value in expect.json_values.items():
        yield TypedCheck("json", path, json.dumps(value, ensure_ascii=False))
    yield from (TypedCheck("exists", path) for path in expect.exists)
    for name, text in expect.headers.items():
        yield TypedCheck("hasHeader", name) if text is None else TypedCheck("header", name, text)
    yield from (TypedCheck("bodyContains", value=text) for text in expect.body_contains)


def expectations_of(checks: Iterable[TypedCheck]) -> StepExpectations:
    """A line with nothing typed in it is passed over. Raises InputError."""
    data: dict[str, Any] = {"json": {}, "exists": [], "headers": {}, "bodyContains": []}
    seen = set()
    for check in checks:
        kind, target, value = check.kind, check.target.strip(), check.value
        if not (target or value.strip()):
            continue
        if _subject(check) in seen:
            raise InputError(f"{quoted(target or kind)} is expected twice")
        seen.add(_subject(check))
        if kind in ("json", "header") and not target:
            raise InputError(f"{quoted(value)} needs a {'JSONPath' if kind == 'json' else 'name'}")
        match kind:
            case "status":
                data[kind] = _statuses(value)
            case "outcome":
                data[kind] = value
            case "json":
                data[kind][target] = _json_value(value)
            case "header" | "hasHeader":
                data["headers"][target] = value if kind == "header" else None
            case _:
                data[kind].append(target or value)
    return validate(StepExpectations, data)


def with_check(expect: StepExpectations, check: TypedCheck) -> StepExpectations:
    """It replaces an earlier check of the same thing."""
    others = (each for each in checks_of(expect) if _subject(each) != _subject(check))
    return expectations_of((*others, check))


def _subject(check: TypedCheck) -> tuple[str, str]:
    if check.kind in ("header", "hasHeader"):
        return "header", check.target.strip().casefold()
    return check.kind, check.value if check.kind == "bodyContains" else check.target.strip()


def _statuses(text: str) -> list[int]:
    words = text.replace(",", " ").split()
    if not all(len(word) == 3 and word.isdecimal() for word in words):
        raise InputError(f"{quoted(text)} is not a status, such as 200 or 200, 201")
    return list(map(int, words))


def _json_value(text: str) -> object:
    """What is not JSON is taken as text, so that `paid` needs no quotes."""
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text
