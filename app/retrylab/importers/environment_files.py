"""Postman environments and .env files."""

import io
import re
from pathlib import Path

from retrylab.formats.errors import InputError, coming_from
from retrylab.formats.storage import MIB
from retrylab.importers.collection import VariableSet
from retrylab.importers.names import variable_name
from retrylab.importers.postman.variables import postman_variables
from retrylab.importers.source import (
    fields_of,
    is_json,
    parse_json,
    read_text,
    text_of,
)
from retrylab.request.variables import reference

LARGEST_ENVIRONMENT = 4 * MIB
_EXPANSION = re.compile(r"\$\{(\w++)(?::-([^{}]*+))?\}")


def read_variables(path: Path) -> VariableSet:
    with coming_from(path):
        text = read_text(path, LARGEST_ENVIRONMENT)
        variables = _postman_environment(parse_json(text)) if is_json(text) else _dotenv(text)
    variables.name = variables.name or path.name.replace(".env", "").strip(".") or "Imported"
    return variables


def is_postman_environment(data: object) -> bool:
    fields = fields_of(data)
    return isinstance(fields_of(fields.get("environment", fields)).get("values"), list)


def is_dotenv_name(path: Path) -> bool:
    return "env" in path.name.lower().split(".") and path.suffix.lower() != ".json"


def _postman_environment(data: object) -> VariableSet:
    if not is_postman_environment(data):
        raise InputError("is neither a Postman environment nor a .env file")
    fields = fields_of(fields_of(data).get("environment", data))
    variables = postman_variables(fields["values"])
    variables.name = text_of(fields.get("name")).strip()[:100]
    return variables


def _dotenv(text: str) -> VariableSet:
    from dotenv.parser import parse_stream

    variables = VariableSet(only_if_used=True)

    def expanded(match: re.Match[str]) -> str:
        # The process environment is not read: its values would end up in the test file.
        name = variable_name(match[1])
        return reference(name) if name in variables.values or match[2] is None else match[2]

    for line in parse_stream(io.StringIO(text, newline=None)):
        if line.error:
            # The line is not shown: it may hold a credential.
            blank = re.findall(r"\A\s*", line.original.string)[0].count("\n")
            raise InputError(f"line {line.original.line + blank} is not of the form NAME=value")
        if line.key and line.value is not None:
            is_literal = re.search(r"=\s*'", line.original.string)
            value = line.value if is_literal else _EXPANSION.sub(expanded, line.value)
            variables.values[variable_name(line.key)] = value
    if not variables.values:
        raise InputError("is neither a Postman environment nor a .env file with NAME=value lines")
    return variables
