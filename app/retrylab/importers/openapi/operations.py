"""From a description's operations to requests."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from retrylab.formats.errors import InputError, quoted
from retrylab.importers.collection import Collection, ImportedCall, check_count
from retrylab.importers.names import variable_name
from retrylab.importers.openapi.parameters import (
    form_fields,
    joined_value,
    value_of_parameter,
)
from retrylab.importers.openapi.references import References
from retrylab.importers.openapi.request_bodies import (
    TypedBody,
    body_from_content,
    body_from_form_data,
    preferred_type,
)
from retrylab.importers.openapi.security import SecuritySchemes
from retrylab.importers.source import Fields, fields_of, list_of, rows_of, text_of
from retrylab.protocols.keys import is_key_header
from retrylab.request.bodies import JSON_TYPE
from retrylab.request.model import Pair, Request
from retrylab.request.urls import percent_encoded
from retrylab.request.variables import as_literal, reference

BASE = "base"
_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_PLACEHOLDER = re.compile(r"\{([^{}]++)\}")
_SET_ELSEWHERE = ("accept", "content-type", "content-length", "host")


def is_openapi(data: object) -> bool:
    return bool(fields_of(data).keys() & {"openapi", "swagger"})


def read_openapi(document: Fields, name: str) -> Collection:
    version = text_of(document.get("openapi") or document.get("swagger"))
    if not version.startswith(("2", "3")):
        raise InputError(f"is OpenAPI {quoted(version)}, and RetryLab reads 2.0, 3.0 and 3.1")
    return _Description(document, name).read()


class _Description:
    def __init__(self, document: Fields, name: str) -> None:
        self._document = document
        self._collection = Collection(text_of(fields_of(document.get("info")).get("title")) or name)
        self._values = self._collection.variables.values
        self._references = References(document)
        self._security = SecuritySchemes(document, self._references, self._collection.variables)
        self._servers: dict[str, str] = {}

    def read(self) -> Collection:
        collection = self._collection
        self._references.left_out = collection.left_out
        operations = list(self._operations())
        check_count(len(operations))
        self._server_variable(self._document.get("servers"))
        collection.calls = [self._call(*operation) for operation in operations]
        if self._document.get("webhooks"):
            collection.left_out.append("Webhooks are left out: the server sends those.")
        return collection

    def _operations(self) -> Iterator[tuple[str, str, Fields, Fields]]:
        for path, node in fields_of(self._document.get("paths")).items():
            item = {} if path.startswith("x-") else self._references.resolve(node)
            for method, operation in item.items():
                if method.lower() in _METHODS:
                    yield method.upper(), text_of(path), item, fields_of(operation)

    def _server_variable(self, servers: object) -> str:
        url = self._server_url(next(iter(rows_of(servers or self._document.get("servers"))), {}))
        if url not in self._servers:
            name = f"{BASE}{len(self._servers) + 1}" if self._servers else BASE
            self._servers[url] = name
            has_host = "://" in url
            self._values[name] = url if has_host else f"http://localhost/{url.lstrip('./')}"
            self._values[name] = self._values[name].rstrip("/")
            if not has_host:
                self._collection.left_out.append(
                    f"The description names no host, so {reference(name)} is "
                    f"{self._values[name]}; set it to your server."
                )
        return reference(self._servers[url])

    def _server_url(self, server: Fields) -> str:
        if server:
            variables = fields_of(server.get("variables"))
            url = _PLACEHOLDER.sub(
                lambda match: text_of(fields_of(variables.get(match[1])).get("default", match[0])),
                text_of(server.get("url")).strip(),
            )
            return f"https:{url}" if url.startswith("//") else url
        schemes = list_of(self._document.get("schemes"))
        scheme = "http" if "http" in schemes and "https" not in schemes else "https"
        host = text_of(self._document.get("host")).strip("/ ")
        base_path = "/" + text_of(self._document.get("basePath")).strip("/ ")
        return (f"{scheme}://{host}" if host and "://" not in host else host) + base_path

    def _call(self, method: str, path: str, item: Fields, operation: Fields) -> ImportedCall:
        name = text_of(operation.get("summary") or operation.get("operationId")).strip()
        call = ImportedCall(name or f"{method} {path}", folder=f"{method} {path}")
        self._references.left_out = call.left_out
        listed = (*list_of(item.get("parameters")), *list_of(operation.get("parameters")))
        places: dict[str, dict[str, Fields]] = {}
        for parameter in map(self._references.resolve, listed):
            place = places.setdefault(text_of(parameter.get("in")), {})
            place[text_of(parameter.get("name"))] = parameter
        security = self._security.of(operation)
        query = "&".join([*self._query(places.get("query", {}), call), *security.query])
        server = self._server_variable(operation.get("servers") or item.get("servers"))
        body, content_type = self._body(operation, places)
        cookies = [*self._cookies(places.get("cookie", {})), *security.cookies]
        implied = {
            "Accept": self._accepted_type(operation),
            "Content-Type": content_type,
            "Cookie": "; ".join(cookies),
        }
        taken = {header.name.lower() for header in security.headers}
        taken |= {"authorization"} if security.auth.kind != "none" else set()
        headers = [row for row in self._headers(places) if row.name.lower() not in taken]
        headers += security.headers + [Pair(*header) for header in implied.items() if header[1]]
        call.request = Request(
            method=method,
            url=server + self._path(path, places.get("path", {})) + (query and f"?{query}"),
            headers=tuple(headers),
            body=body,
            auth=security.auth,
        )
        return call

    def _path(self, path: str, parameters: dict[str, Fields]) -> str:
        def filled(match: re.Match[str]) -> str:
            parameter = parameters.get(match[1], {})
            text = joined_value(parameter, value_of_parameter(parameter, self._references))
            text, name = quote(text, safe=",=@:"), variable_name(match[1])
            # Two operations may use one name for different things.
            is_free = name not in self._collection.variables.secret_names and name != BASE
            shared = is_free and self._values.setdefault(name, text) == text
            styles = {"label": ".", "matrix": f";{match[1]}="}
            return styles.get(text_of(parameter.get("style")), "") + (
                reference(name) if shared else text
            )

        # Some descriptions tell two operations on one path apart by a fragment.
        return _PLACEHOLDER.sub(filled, "/" + path.partition("#")[0].removeprefix("/"))

    def _query(self, parameters: dict[str, Fields], call: ImportedCall) -> Iterator[str]:
        optional = [name for name, parameter in parameters.items() if not parameter.get("required")]
        if optional:
            names = ", ".join(map(quoted, optional))
            call.left_out.append(f"Optional query parameters are left out: {names}.")
        for name, parameter in parameters.items():
            if parameter.get("required"):
                value = value_of_parameter(parameter, self._references)
                for key, text in form_fields(parameter, name, value):
                    yield f"{percent_encoded(key)}={quote(text, safe=',', errors='replace')}"

    def _cookies(self, parameters: dict[str, Fields]) -> Iterator[str]:
        for name, parameter in parameters.items():
            if parameter.get("required"):
                yield f"{name}={self._header_value(parameter)}"

    def _headers(self, places: dict[str, dict[str, Fields]]) -> Iterator[Pair]:
        """An optional header is there, but switched off."""
        for name, parameter in places.get("header", {}).items():
            if name.lower() in _SET_ELSEWHERE:
                continue
            # With one fixed key, the server would take every later run for a repeat of the first.
            is_key = is_key_header(name)
            value = reference("uuid") if is_key else self._header_value(parameter)
            yield Pair(name, value, bool(parameter.get("required")))

    def _header_value(self, parameter: Fields) -> str:
        return as_literal(joined_value(parameter, value_of_parameter(parameter, self._references)))

    def _body(self, operation: Fields, places: dict[str, dict[str, Fields]]) -> TypedBody:
        consumes = self._listed_types(operation, "consumes")
        if fields := places.get("formData"):
            return body_from_form_data(list(fields.values()), consumes, self._references)
        content = fields_of(self._references.resolve(operation.get("requestBody")).get("content"))
        for parameter in places.get("body", {}).values():
            content = {preferred_type(consumes) or JSON_TYPE: parameter}
        return body_from_content(content, self._references)

    def _accepted_type(self, operation: Fields) -> str:
        responses = fields_of(operation.get("responses"))
        good = next((responses[status] for status in responses if status.startswith("2")), None)
        offered = list(fields_of(self._references.resolve(good).get("content")))
        return preferred_type(offered or self._listed_types(operation, "produces"))

    def _listed_types(self, operation: Fields, key: str) -> list[str]:
        return list(map(text_of, list_of(operation.get(key, self._document.get(key)))))
