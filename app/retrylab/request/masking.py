"""The credentials in a request as it was typed, and a copy of it that is safe to save."""

import base64
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from retrylab.masking import DISTINCTIVE_LENGTH, MASK, Masker
from retrylab.masking.fields import credential_values, is_credential_field, url_credentials
from retrylab.masking.learning import (
    AUTH_SCHEME,
    MAX_FIELD_SECRETS,
    from_base64,
    secrets_in_headers,
    secrets_in_text,
    secrets_in_url,
)
from retrylab.masking.names import meaning_of
from retrylab.masking.spans import Found
from retrylab.request.model import Auth, Body, Pair, Part, Request
from retrylab.request.typed_commands import is_typed_command, masked_command
from retrylab.request.urls import split_url, user_and_password
from retrylab.request.variables import REFERENCE

_COOKIE_NAME = re.compile(r"(?:^|;) *+[\w.-]++=")


class _TypedTextMasker(Masker):
    """For text as typed, in which a `{{reference}}` is no secret."""

    def is_sensitive(self, value: str) -> bool:
        rest, references = REFERENCE.subn("", value)
        if not references:
            return bool(value.strip())
        return any(map(str.isalnum, _COOKIE_NAME.sub("", AUTH_SCHEME.sub("", rest))))

    def _known_values(self, text: str) -> Iterator[Found]:
        return super()._known_values(_without_references(text))

    def _random_values(self, text: str) -> list[Found]:
        return super()._random_values(_without_references(text))

    def _mask_for(self, possible_id: str) -> str:
        return MASK  # a request that holds this mask is not sent


class _SavedTextMasker(_TypedTextMasker):
    """A test must still work when it is opened again, so the IDs that the user typed stay."""

    def _random_values(self, text: str) -> list[Found]:
        return []


def _without_references(text: str) -> str:
    return REFERENCE.sub(lambda match: "\0" * len(match[0]), text)


def without_secrets(request: Request, known: Iterable[str] = ()) -> Request:
    """A copy that is safe to save in a test. References stay, and credentials become MASK."""
    return _masked_request(request, known, _SavedTextMasker())


def as_recorded(request: Request, known: Iterable[str] = ()) -> Request:
    """The copy that a run holds, in which long random-looking values are masked as well."""
    return _masked_request(request, known, _TypedTextMasker())


def _masked_request(request: Request, known: Iterable[str], masker: Masker) -> Request:
    secrets = (*known, *secrets_in(request))
    masker = masker.including(secret for secret in secrets if len(secret) >= DISTINCTIVE_LENGTH)
    key_password = masker.whole(request.tls.key_password)
    return request.model_copy(
        update={
            "url": masked_command(request.url, masker)
            if is_typed_command(request.url)
            else masker.url(request.url),
            "headers": tuple(_masked_header(header, masker) for header in request.headers),
            "body": _masked_body(request.body, masker),
            "auth": _masked_auth(request.auth, masker),
            "tls": request.tls.model_copy(update={"key_password": key_password}),
            "proxy": request.proxy.model_copy(update={"url": masker.url(request.proxy.url)}),
        }
    )


def is_certainly_credential(name: str, value: str) -> bool:
    """Whether a variable is so plainly a credential that it may not have a plain value at all."""
    if meaning_of(name).is_certain:
        return has_literal_text(AUTH_SCHEME.sub("", value))
    return any(found.is_certain for found in literal_credentials(value, is_url="://" in value))


def literal_credentials(template: str, *, is_url: bool = False) -> list[Found]:
    found = url_credentials(template) if is_url else credential_values(template)
    return [each for each in found if has_literal_text(template[each.start : each.end])]


def has_literal_text(template: str) -> bool:
    """Whether a credential's field holds more than references and a word such as `Bearer`."""
    return _TypedTextMasker().is_sensitive(template)


def secrets_in(request: Request) -> Iterator[str]:
    """The credentials that a request holds, which a server may echo under any name."""
    auth = request.auth
    yield from (auth.token, auth.key_value, request.tls.key_password)
    yield from _login_secrets(auth.username, auth.password)
    for url in (request.url, request.proxy.url):
        yield from _login_secrets(*user_and_password(split_url(url).userinfo))
    yield from islice(_field_secrets(request), MAX_FIELD_SECRETS)


def basic_token(username: str, password: str) -> str:
    return base64.b64encode(f"{username}:{password}".encode(errors="replace")).decode()


def _login_secrets(username: str, password: str) -> Iterator[str]:
    if username or password:
        # Some APIs take their key as the user name, with no password.
        yield from (password or username, basic_token(username, password))


def _field_secrets(request: Request) -> Iterator[str]:
    yield from secrets_in_headers((header.name, header.value) for header in request.headers)
    yield from secrets_in_url(request.url)
    yield from (part.value for part in credential_parts(request.body))
    yield from secrets_in_text(request.body.text)


def credential_parts(body: Body) -> list[Part]:
    context = "".join(f"&{part.name}=" for part in body.parts[:MAX_FIELD_SECRETS])
    return [part for part in body.parts if is_credential_field(part.name, part.value, context)]


def _masked_header(header: Pair, masker: Masker) -> Pair:
    # A whole "Name: value" line is sometimes pasted into the name's cell.
    name, colon, rest = header.name.partition(":")
    return Pair(
        name + colon + masker.header(name, rest),
        masker.header(name.strip(), header.value),
        header.enabled,
    )


def _masked_body(body: Body, masker: Masker) -> Body:
    credentials = set(credential_parts(body))
    parts = tuple(
        part.model_copy(
            update={"value": (masker.whole if part in credentials else masker.text)(part.value)}
        )
        for part in body.parts
    )
    text = body.text
    if body.kind != "base64" or not (content := from_base64(text)) or "{{" in text:
        text = masker.text(text)
    elif masker.known(text) != text:
        text = masker.known(text)
    else:
        readable = content.decode(errors="surrogateescape")
        if (masked := masker.text(readable)) != readable:
            text = base64.b64encode(masked.encode(errors="surrogateescape")).decode()
    return body.model_copy(update={"text": text, "parts": parts})


def _masked_auth(auth: Auth, masker: Masker) -> Auth:
    names = ("token", "key_value", "password" if auth.password else "username")
    return auth.model_copy(update={name: masker.whole(getattr(auth, name)) for name in names})
