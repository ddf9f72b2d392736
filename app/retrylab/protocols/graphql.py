"""GraphQL over HTTP: single, batched, persisted, by GET, and with uploads."""

import hashlib
import re
from functools import lru_cache
from typing import Any, NamedTuple

from retrylab.protocols.http import HttpProtocol
from retrylab.protocols.messages import (
    INJECTED_MESSAGE,
    AnswerResult,
    HttpAnswer,
    HttpRequest,
    Operation,
    batch_name,
    objects_in,
    one_line,
    parse_json,
)

UNPLACED = "persisted"  # stands for `query` or `mutation` while only a hash has been seen
_MAX_TOKENS = 10_000
_MAX_BATCH = 100
_ID_FIELDS = ("documentId", "doc_id", "queryId", "id")
_FIELDS = frozenset({"query", "variables", "operationName", "extensions", *_ID_FIELDS})
_DOCUMENT_START = re.compile(r"[\s,\ufeff]*+(?:[{#]|(?:query|mutation|subscription|fragment)\b)")
_NAME = re.compile(r"\w{1,100}", re.ASCII)
_UNKNOWN_HASH = re.compile(r"persisted_?query_?not_?(?:found|supported)", re.IGNORECASE)


class _Definition(NamedTuple):
    kind: str
    name: str
    first_field: str


class GraphQlProtocol(HttpProtocol):
    name = "graphql"

    def operation(self, request: HttpRequest) -> Operation | None:
        names = [_name_of(query, request) for query in _queries_in(request)]
        if not (names and all(names)):
            return None
        writing = ("mutation", UNPLACED) if request.method == "POST" else ("mutation",)
        writes = any(name.startswith(writing) for name in names)
        return Operation(batch_name(names), self.name, writes)

    def result(self, answer: HttpAnswer) -> AnswerResult:
        parts = objects_in(answer.json) if b'"errors"' in answer.body else []
        errors = next((part["errors"] for part in parts if part.get("errors")), None)
        if not errors:
            return super().result(answer)
        first = errors[0] if isinstance(errors, list) else errors
        message = one_line(first.get("message", "") if isinstance(first, dict) else first)
        said = f": {message}" if message else ""
        if any(_has_data(part.get("data")) for part in parts):
            return AnswerResult(answer.status, note=f"The answer has data, and an error too{said}")
        refused = len(parts) == 1 and bool(_UNKNOWN_HASH.search(str(first)))
        return AnswerResult(answer.status, True, refused, f"GraphQL error{said}")

    def request_content(self, request: HttpRequest) -> object:
        """A persisted query is the same with and without its text."""
        if request.boundary:
            return request.body
        return [
            [_hash_in(query) or query.get("query"), query.get("operationName"), _variables(query)]
            for query in _queries_in(request)
        ] or super().request_content(request)

    def answer_content(self, answer: HttpAnswer) -> object:
        parts = [part.get("data") for part in objects_in(answer.json)]
        return parts[0] if len(parts) == 1 else parts or answer.body

    def failure(self, request: HttpRequest, grpc_code: str) -> HttpAnswer:
        error = {"message": INJECTED_MESSAGE, "extensions": {"code": "INTERNAL_SERVER_ERROR"}}
        one = {"data": None, "errors": [error]}
        batch = len(_queries_in(request)) if isinstance(request.json, list) else 0
        return HttpAnswer.with_json(200, [one] * batch or one)


def document_hash(request: HttpRequest) -> str:
    """The hash of the request's document, with the name of the chosen operation."""
    queries = _queries_in(request)
    if len(queries) != 1:
        return ""
    text = queries[0].get("query")
    found = _hash_in(queries[0]) or (_sha256(text) if isinstance(text, str) else "")
    return f"{found} {queries[0].get('operationName') or ''}"


def load_parser() -> None:
    """The import takes long enough to distort the times of the first requests."""
    _definitions("{a}")


def _queries_in(request: HttpRequest) -> list[dict[str, Any]]:
    if request.method == "GET":
        mentioned = "query" in request.query.lower() or "documentId" in request.query
        return [dict(request.parameters)] if mentioned else []
    if request.method != "POST":
        return []
    if request.json is not None:
        return objects_in(request.json)[: _MAX_BATCH + 1]
    if request.content_type.partition(";")[0] == "application/graphql":
        return [{"query": request.body.decode(errors="replace")}]
    form = dict(request.form)
    if "operations" in form:
        return objects_in(parse_json(form["operations"].encode("latin-1", "replace")))
    return [form] if form else []


def _name_of(query: dict[str, Any], request: HttpRequest) -> str:
    text, chosen = query.get("query"), query.get("operationName") or ""
    if not isinstance(chosen, str) or (chosen and not _NAME.fullmatch(chosen)):
        return ""
    is_endpoint = "graphql" in request.path.lower()
    if text and isinstance(text, str):
        # A search for "{shoes}" is a valid document, but its other fields give it away.
        if not _DOCUMENT_START.match(text) or not (is_endpoint or query.keys() <= _FIELDS):
            return ""
        found = [each for each in _definitions(text) if chosen in ("", each.name)]
        return f"{found[0].kind} {found[0].name or found[0].first_field}" if len(found) == 1 else ""
    found_hash = _hash_in(query)
    if not found_hash or not (is_endpoint or "extensions" in query or chosen):
        return ""
    kind = "query" if request.method == "GET" else UNPLACED
    return f"{kind} {chosen or found_hash[:8]}"


@lru_cache(256)
def _definitions(text: str) -> tuple[_Definition, ...]:
    from graphql import FieldNode, GraphQLError, OperationDefinitionNode, parse

    try:
        document = parse(text, no_location=True, max_tokens=_MAX_TOKENS)
    except (GraphQLError, RecursionError):
        return ()
    found = []
    for node in document.definitions:
        if isinstance(node, OperationDefinitionNode):
            selected = node.selection_set.selections
            fields = [each.name.value for each in selected if isinstance(each, FieldNode)]
            first = next((name for name in fields if name != "__typename"), "__typename")
            name = node.name.value if node.name else ""
            found.append(_Definition(node.operation.value, name[:100], first[:100]))
    return tuple(found)


def _hash_in(query: dict[str, Any]) -> str:
    extensions = _decoded(query.get("extensions"))
    persisted = extensions.get("persistedQuery") if isinstance(extensions, dict) else None
    if isinstance(persisted, dict):
        return str(persisted.get("sha256Hash", ""))
    if query.get("query") or not query.keys() & {"variables", "operationName", "documentId"}:
        return ""
    found = (query[name] for name in _ID_FIELDS if isinstance(query.get(name), str))
    return next(found, "").removeprefix("sha256:")


def _variables(query: dict[str, Any]) -> object:
    return _decoded(query.get("variables")) or None


def _decoded(value: object) -> object:
    """In a URL or a form, an object is written as JSON."""
    return parse_json(value.encode(errors="replace")) if isinstance(value, str) else value


@lru_cache(256)
def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _has_data(data: object) -> bool:
    if not isinstance(data, dict):
        return data is not None
    return any(value is not None for name, value in data.items() if name != "__typename")
