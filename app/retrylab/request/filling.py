"""Putting variables' values into the fields of a request that are in use."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from retrylab.formats.document import MAX_PROBLEMS
from retrylab.formats.errors import InputError, Problem
from retrylab.formats.model import Model
from retrylab.masking import MASK
from retrylab.request.model import Auth, Body, Pair, Proxy, Request
from retrylab.request.urls import percent_encoded, split_url
from retrylab.request.variables import Filler, Variables, names_in

STILL_MASKED = (
    "holds a credential that was masked when it was saved; type it again, "
    "or put a secret {{variable}} in its place"
)

SomeModel = TypeVar("SomeModel", bound=Model)
Change = Callable[[str, str], str]
"""Takes a field's path and its text, and gives the new text."""

_AUTH_FIELDS = {
    "none": (),
    "bearer": ("token",),
    "basic": ("username", "password"),
    "digest": ("username", "password"),
    "apiKey": ("key_name", "key_value", "key_in"),
}
_TLS_FIELDS = ("ca_file", "client_cert", "client_key", "key_password")
_JSON_STRING = re.compile(r'("(?>[^"\\]++|\\.?)*+"?)', re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Problems:
    """Gathers what is wrong with several fields, so that one message names them all."""

    def __init__(self) -> None:
        self._found: list[Problem] = []

    @contextmanager
    def under(self, field: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._found += (Problem(own or field, cause) for own, cause in error.problems)
            if len(self._found) >= MAX_PROBLEMS:
                self.raise_any()

    def raise_any(self) -> None:
        if self._found:
            raise InputError.of(self._found) from None


def variables_used(request: Request) -> tuple[str, ...]:
    """The names that need a value before `request` can be sent."""
    texts: list[str] = []

    def collect(_field: str, text: str) -> str:
        texts.append(text)
        return text

    map_texts(request, collect)
    return names_in(texts)


def fill_request(request: Request, variables: Variables, uuid: str) -> Request:
    return fill_with(request, Filler(variables, uuid))


def fill_with(request: Request, filler: Filler) -> Request:
    problems = Problems()

    def fill(field: str, text: str) -> str:
        with problems.under(field):
            if field == "url" and request.encoding == "postman":
                return _checked(_as_postman_sends(filler.fill(text).strip()))
            if field in ("url", "proxy"):
                return _checked(_fill_url(text, filler))
            if field == "body" and request.body.kind == "json":
                return _checked(_fill_json(text, filler))
            return _checked(filler.fill(text))
        return text

    filled = map_texts(request, fill)
    problems.raise_any()
    return filled


def map_texts(request: Request, change: Change) -> Request:
    """Changes each text that is in use, and empties the rest. Rows keep their places."""
    auth, proxy = request.auth, request.proxy
    return Request(
        method=change("method", request.method),
        url=change("url", request.url),
        headers=tuple(
            _changed(header, ("name", "value"), f"headers[{index}]", change)
            if header.in_use
            else Pair(enabled=False)
            for index, header in enumerate(request.headers)
        ),
        body=_changed_body(request.body, change),
        auth=Auth(kind=auth.kind).model_copy(
            update={name: change("auth", getattr(auth, name)) for name in _AUTH_FIELDS[auth.kind]}
        ),
        tls=request.tls.model_copy(
            update={
                name: change(f"tls.{field.alias}", getattr(request.tls, name))
                for name, field in type(request.tls).model_fields.items()
                if name in _TLS_FIELDS
            }
        ),
        follow_redirects=request.follow_redirects,
        http2=request.http2,
        redirects=request.redirects,
        connect_to=tuple(change("connectTo", rule) for rule in request.connect_to),
        encoding=request.encoding,
        proxy=Proxy(
            kind=proxy.kind, url=change("proxy", proxy.url) if proxy.kind == "named" else ""
        ),
    )


def _changed(model: SomeModel, names: tuple[str, ...], field: str, change: Change) -> SomeModel:
    texts = {name: getattr(model, name) for name in names}
    return model.model_copy(
        update={name: change(field, text) for name, text in texts.items() if text}
    )


def _changed_body(body: Body, change: Change) -> Body:
    if body.kind == "none":
        return Body()
    if body.kind == "file":
        file = change("body.file", body.file)
        return Body(kind="file", file=file, strip_line_breaks=body.strip_line_breaks)
    if body.kind not in ("form", "multipart"):
        return Body(kind=body.kind, text=change("body", body.text))
    names = ("name", "value", "file", "filename", "content_type")
    parts = (
        _changed(part, names, f"body.parts[{index}]", change)
        if part.in_use
        else type(part)(enabled=False)
        for index, part in enumerate(body.parts)
    )
    return Body(kind=body.kind, parts=tuple(parts))


def _fill_url(url: str, filler: Filler) -> str:
    """A value is percent-encoded where it is data: in the login and in a query's values."""
    typed = split_url(url)
    path, mark, query = typed.rest.partition("?")
    items = (item.partition("=") for item in query.split("&"))
    return (
        typed.scheme
        + filler.fill(typed.userinfo, percent_encoded)
        + filler.fill(typed.host + path, str.strip)
        + mark
        + "&".join(
            filler.fill(name) + equals + filler.fill(value, percent_encoded)
            for name, equals, value in items
        )
    )


def _as_postman_sends(url: str) -> str:
    address, mark, query = url.partition("?")
    scheme = "http://" if url and not split_url(url).scheme else ""
    return scheme + address + mark + query.replace("'", "%27")


def _fill_json(text: str, filler: Filler) -> str:
    if "{{" not in text:
        return text
    return "".join(
        filler.fill(piece, _json_escaped if index % 2 else str)
        for index, piece in enumerate(_JSON_STRING.split(text))
    )


def _json_escaped(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)[1:-1]


def _checked(text: str) -> str:
    if MASK in text:
        raise InputError(STILL_MASKED)
    if not text.isascii() and _SURROGATE.search(text):
        raise InputError("holds bytes that are not UTF-8 text")
    return text
