"""The request of a load test, with its credentials left to the environment."""

import re
from collections.abc import Container
from itertools import count
from typing import NamedTuple

from retrylab.formats.errors import InputError
from retrylab.formats.model import Model
from retrylab.masking import MASK
from retrylab.masking.fields import credential_values
from retrylab.request.filling import map_texts, variables_used
from retrylab.request.masking import without_secrets
from retrylab.request.model import Body, Request
from retrylab.request.urls import parse_url, split_url
from retrylab.request.variables import names_in, reference


class LoadRequest(NamedTuple):
    request: Request
    variables: dict[str, str]
    """For each `{{name}}` in the request, the environment variable that holds its value."""

    @property
    def fields(self) -> object:
        """The request as JSON data, without what is at its default."""
        return _without_defaults(self.request)


def load_request(typed: Request) -> LoadRequest:
    """Every variable is left to the environment: one that is not marked secret may still be."""
    if typed.connect_to:
        cause = "is not supported in a load test, whose load would go to the URL's own host"
        raise InputError(cause, "connectTo")
    safe = without_secrets(typed)
    if _needs_whole_body(typed.body, safe.body):
        safe = safe.model_copy(update={"body": Body(kind=typed.body.kind, text=MASK)})
    names = set(variables_used(safe))

    def refer(field: str, text: str) -> str:
        def new_reference(_mask: re.Match[str]) -> str:
            names.add(name := _unused(_word_for(field, safe), names))
            return reference(name)

        return re.sub(re.escape(MASK), new_reference, text)

    request = map_texts(safe, refer)
    variables: dict[str, str] = {}
    for name in variables_used(request):
        variables[name] = _unused(f"RETRYLAB_{_snake_case(name).upper()}", variables.values())
    _check_url(request.url)
    return LoadRequest(request, variables)


def _check_url(url: str) -> None:
    """As far as that can be done before the variables have values."""
    typed = split_url(url.strip())
    if url.strip() and not names_in([typed.host]):
        try:
            parse_url(typed.scheme + typed.host + typed.rest)
        except InputError as error:
            raise InputError(str(error), "url") from None


def _without_defaults(value: object) -> object:
    if isinstance(value, tuple):
        return [_without_defaults(row) for row in value if row.in_use]
    if not isinstance(value, Model):
        return value
    return {
        field.alias: _without_defaults(getattr(value, name))
        for name, field in type(value).model_fields.items()
        if getattr(value, name) != field.default
    }


def _needs_whole_body(typed: Body, safe: Body) -> bool:
    """A reference cannot stand inside base64, and would turn a masked number into a string."""
    if typed.text == safe.text or typed.kind not in ("text", "json", "base64"):
        return False
    return typed.kind == "base64" or any(found.is_number for found in credential_values(typed.text))


def _word_for(field: str, request: Request) -> str:
    row = re.fullmatch(r"(headers|body\.parts)\[(\d+)\]", field)
    if row:
        rows = request.headers if row[1] == "headers" else request.body.parts
        field = rows[int(row[2])].name
    return f"secret_{_snake_case(field)[:60]}"


def _snake_case(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return "_".join(re.findall(r"[a-z0-9]+", spaced.lower())) or "value"


def _unused(name: str, taken: Container[str]) -> str:
    candidates = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(candidate for candidate in candidates if candidate not in taken)
