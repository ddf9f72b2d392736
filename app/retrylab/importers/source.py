"""Reading another tool's JSON or YAML file, and taking values from it whatever their type."""

import json
from pathlib import Path
from typing import Any

from retrylab.formats.errors import InputError
from retrylab.formats.storage import MIB, read_bounded
from retrylab.request.bodies import is_json_document
from retrylab.request.model import Body

LARGEST_SOURCE = 64 * MIB
MAX_DEPTH = 200
Fields = dict[str, Any]


def read_text(path: Path, max_bytes: int = LARGEST_SOURCE) -> str:
    content = read_bounded(path, max_bytes)
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text; save it as UTF-8") from None
    if not text.strip():
        raise InputError("is empty")
    return text


def is_json(text: str) -> bool:
    return text[:1000].lstrip().startswith(("{", "["))


def parse_json(text: str) -> object:
    try:
        data = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"is not valid JSON at {where}: {error.msg}") from None
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        raise InputError("holds a number with too many digits") from None
    level = [data]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else list_of(parent))
            if isinstance(child, dict | list)
        ]
    if level:
        raise too_deep()
    return data


def too_deep() -> InputError:
    return InputError(f"is nested too deeply: the limit is {MAX_DEPTH} levels")


def fields_of(value: object) -> Fields:
    return value if isinstance(value, dict) else {}


def list_of(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def rows_of(value: object) -> list[Fields]:
    return [row for row in list_of(value) if isinstance(row, dict)]


def text_of(value: object) -> str:
    """Any other value is written as JSON, and null as nothing."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if not isinstance(value, str):
        value = "" if value is None else compact_json(value)
    # JSON can hold half of a surrogate pair, which no output can encode.
    return value if value.isascii() else value.encode(errors="replace").decode()


def body_of_text(text: str, content_type: str) -> Body:
    """A JSON body escapes its variables' values, so a text that holds any stays a text."""
    is_json = "json" in content_type.lower() and "{{" not in text and is_json_document(text)
    return Body(kind="json" if is_json else "text", text=text)


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
