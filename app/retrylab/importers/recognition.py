"""Telling by its content which tool a file is from, and reading it."""

import json
import re
from pathlib import Path

from retrylab.formats.errors import InputError, coming_from
from retrylab.importers.collection import Collection, VariableSet
from retrylab.importers.curl import looks_like_command
from retrylab.importers.environment_files import is_dotenv_name, is_postman_environment
from retrylab.importers.har import is_har, read_har
from retrylab.importers.openapi import is_openapi, read_openapi
from retrylab.importers.postman.items import is_postman, read_postman
from retrylab.importers.source import fields_of, is_json, parse_json, read_text

_KINDS = "a Postman collection, an OpenAPI description, a HAR file or a network trace"
_ENVIRONMENT = "holds variables but no requests; import it together with a collection"
_BRUNO = "is from Bruno; export the collection there in Postman's format, and import that"
_INSOMNIA = "is from Insomnia; export the collection there as HAR, and import that"
_HTTP_FILE = "is a .http file; copy a request as cURL in your editor, and paste it as the URL"
# What marks the files of other tools, in their first lines or their JSON.
_OTHER_TOOLS = {
    r"\A\s*+(?:meta|vars) \{|^opencollection:|\"brunoConfig\"": _BRUNO,
    r'"__export_format"|^type: *+["\']?\w++\.insomnia\.rest/': _INSOMNIA,
    r"\A(?>\s++|(?:#|//|@).*+)*+(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS) ++(?:http|/|\{\{)": (
        _HTTP_FILE
    ),
}


def read_collection(path: Path, environment: VariableSet) -> tuple[str, Collection]:
    """The kind of file, in words, and its requests."""
    with coming_from(path):
        data = read_data(path)
        name = path.name.partition(".")[0]
        if is_postman(data):
            kind, collection = (
                "Postman collection",
                read_postman(fields_of(data), name, environment),
            )
        elif is_openapi(data):
            kind, collection = "OpenAPI description", read_openapi(fields_of(data), name)
        elif is_har(data):
            kind, collection = "HAR file", read_har(fields_of(data), name)
        else:
            raise InputError(_why_not(data, path))
        if not collection.calls:
            raise InputError("holds no requests")
        return kind, collection


def holds_requests(data: object) -> bool:
    return is_postman(data) or is_openapi(data) or is_har(data)


def read_data(path: Path) -> object:
    """A file that is neither JSON nor an OpenAPI description in YAML is given as its text."""
    text = read_text(path)
    if not is_json(text) and _other_tool(text, path):
        return text
    could_be_openapi = "openapi" in text or "swagger" in text
    if is_json(text):
        try:
            return parse_json(text)
        except InputError:
            if not (could_be_openapi and path.suffix.lower() in (".yaml", ".yml")):
                raise
    if not could_be_openapi or is_dotenv_name(path) or looks_like_command(text):
        return text
    from retrylab.importers.yaml_source import parse_yaml

    return parse_yaml(text)


def _other_tool(text: str, path: Path) -> str | None:
    """The tool that a file is from, and the way to bring it in."""
    marked = (way for mark, way in _OTHER_TOOLS.items() if re.search(mark, text[:5000], re.M))
    by_suffix = {".bru": _BRUNO, ".http": _HTTP_FILE, ".rest": _HTTP_FILE}
    return next(marked, by_suffix.get(path.suffix.lower()))


def why_other_tool(data: object, path: Path) -> str | None:
    fields = fields_of(data)
    if fields.get("version") == "1" and ("items" in fields or fields.get("type") == "collection"):
        return _BRUNO
    return _other_tool(data if isinstance(data, str) else json.dumps(list(fields)), path)


def _why_not(data: object, path: Path) -> str:
    if other := why_other_tool(data, path):
        return other
    if is_postman_environment(data) or is_dotenv_name(path):
        return _ENVIRONMENT
    if str(fields_of(data).get("format")).startswith("retrylab."):
        return "is one of RetryLab's own files, which needs no import"
    if isinstance(data, str) and looks_like_command(data):
        return "is a curl command; paste it into the URL field, or use retrylab run --curl"
    return f"is not {_KINDS}"
