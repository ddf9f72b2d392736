"""Versioned JSON files: reading them with errors that name the field, and writing them."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from retrylab.formats.errors import InputError, Problem, coming_from
from retrylab.formats.model import Model, respell
from retrylab.formats.storage import MIB, read_bounded, save_atomically, too_large

MAX_PROBLEMS = 10
SomeModel = TypeVar("SomeModel", bound=BaseModel)


class Document(Model):
    """A model that is a whole file. Subclasses declare `format` and `version` with defaults.

    `version` lists every version that can be read, as in `Literal[1, 2] = 2`. Its default is the
    newest, which is the only one that is written.
    """

    max_bytes: ClassVar[int] = MIB

    @model_validator(mode="before")
    @classmethod
    def _drop_schema_link(cls, data: object) -> object:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if key != "$schema"}
        return data

    @field_validator("version", check_fields=False)
    @classmethod
    def _become_newest(cls, _version: int) -> int:
        return int(cls.model_fields["version"].default)

    @classmethod
    def check_header(cls, data: dict[str, Any]) -> None:
        """Do this first, because the errors about another kind of file would mislead."""
        name, newest = cls.model_fields["format"].default, cls.model_fields["version"].default
        header = {respell(key, ("format", "version")): value for key, value in data.items()}
        found, version = header.get("format", name), header.get("version", newest)
        if respell(found, [name]) != name:
            raise InputError(f'must be "{name}" (got {_shown(found)})', "format")
        if isinstance(version, bool):
            raise InputError(f"must be a number (got {_shown(version)})", "version")
        if isinstance(version, int | float) and version > newest:
            cause = f"{version} is newer than this RetryLab reads ({newest}); update RetryLab"
            raise InputError(cause, "version")

    @classmethod
    def from_json(cls, source: bytes | str) -> Self:
        raw = source.encode(errors="replace") if isinstance(source, str) else source
        if len(raw) > cls.max_bytes:
            raise too_large(cls.max_bytes)
        data = parse_json_object(raw)
        cls.check_header(data)
        return validate(cls, data)

    @classmethod
    def load(cls, path: Path) -> Self:
        with coming_from(path):
            return cls.from_json(read_bounded(path, cls.max_bytes))

    def to_json(self) -> str:
        text = json.dumps(self.model_dump(mode="json"), indent=2, ensure_ascii=False) + "\n"
        # An argument that was not UTF-8 holds surrogates, which JSON can carry only escaped.
        return text.encode(errors="backslashreplace").decode()

    def save(self, path: Path) -> None:
        save_atomically(path, self.to_json().encode())


def parse_json_object(raw: bytes | str) -> dict[str, Any]:
    if not raw.strip():
        raise InputError("is empty")
    try:
        data = json.loads(raw, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        if not error.doc.rstrip().endswith("}") or error.pos >= len(error.doc.rstrip()):
            error.msg += "; the file may be cut short"
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"is not valid JSON at {where}: {error.msg}") from None
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise InputError("is nested too deeply") from None
    except InputError:
        raise
    except ValueError:
        raise InputError("holds a number with too many digits") from None
    if not isinstance(data, dict):
        raise InputError("must hold a JSON object, in braces")
    return data


def validate(model: type[SomeModel], data: object) -> SomeModel:
    """Build a model from data with a file's key names, or raise InputError."""
    try:
        return model.model_validate(data, by_alias=True, by_name=False)
    except ValidationError as error:
        raise input_error(error) from None


def field_error(path: str, cause: str) -> PydanticCustomError:
    """For a model's validator to raise about a field below it, so that the error names that."""
    return PydanticCustomError("field_below", "{cause}", {"path": path, "cause": cause})


def input_error(error: ValidationError) -> InputError:
    return InputError.of([_problem(details) for details in error.errors()[:MAX_PROBLEMS]])


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    unique = dict(pairs)
    if len(unique) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"has the field {_shown(key)} twice")
    return unique


_CAUSES = {
    "extra_forbidden": "is not a known field",
    "unexpected_keyword_argument": "is not a known field",
    "missing": "is missing",
    "model_type": "must be an object, in braces",
    "tuple_type": "must be a list, in square brackets",
    "int_type": "must be a whole number",
    "float_type": "must be a number",
    "string_type": "must be text, in quotes",
    "string_unicode": "holds a broken Unicode character",
}


def _problem(details: ErrorDetails) -> Problem:
    # Union tags are written in angle brackets, and are no part of a field's path.
    parts = [part for part in details["loc"] if not re.fullmatch(r"<\w+>", str(part))]
    path = "".join(map(_path_step, parts))
    if details["type"] == "field_below":
        path += f".{details['ctx']['path']}"
    cause = _CAUSES.get(details["type"]) or (
        details["msg"]
        .removeprefix("Value error, ")
        .replace("Input should", "must")
        .replace("String should", "must")
        .replace("less than or equal to", "at most")
        .replace("greater than or equal to", "at least")
    )
    # A whole object is too long to help, and may hold a credential.
    value = details["input"]
    if details["type"] == "jitter_kind" and isinstance(value, dict):
        value = value.get("kind", value)
    if not isinstance(value, dict | list | tuple):
        cause += f" (got {_shown(value)})"
    return Problem(path.removeprefix("."), cause)


def _path_step(part: int | str) -> str:
    if isinstance(part, int):
        return f"[{part}]"
    return f".{part if part.isprintable() and 0 < len(part) <= 60 else _shown(part)}"


def _shown(value: object) -> str:
    text = json.dumps(value, default=str)
    return text if len(text) <= 60 else text[:60] + "…"
