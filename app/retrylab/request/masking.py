"""Keeping credentials out of everything that is shown, recorded or saved."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Self
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from retrylab.request.credential_names import LONGEST_NAME, meaning_of
from retrylab.request.credentials import (
    Found,
    credential_values,
    is_credential,
    is_credential_field,
    is_credential_parameter,
)
from retrylab.request.model import Auth, Body, Pair, Part, Request
from retrylab.request.typed_commands import is_typed_command, masked_command
from retrylab.request.urls import split_url, user_and_password
from retrylab.request.variables import REFERENCE

__all__ = ["MASK", "Masker", "is_credential", "secrets_in", "without_secrets"]

MASK = "***masked***"
SHORTEST_SECRET = 3
# A shorter value also occurs by chance, so it is masked only where it stands as a word.
DISTINCTIVE_LENGTH = 8
MAX_FIELD_SECRETS = 100
# How many of the credentials found in a text are also searched for in the rest of that text.
MAX_REPEATED_SECRETS = 8

AUTH_SCHEME = re.compile(r"(?i)\A\s*+(?:Bearer|Basic|Token|Digest|Api-?Key|OAuth|JWT) +")
_OWN_SCHEME = re.compile(r"[A-Za-z][\w-]*+ ++([^\s{}]{8,}+)")  # such as `SSWS 00Qx…`
_COOKIE_NAME = re.compile(r"(?:^|;) *+[\w.-]++=")
_PASSWORD_WITH_SLASH = re.compile(r"[^:/?#\[]*+:(?!\d*+(?:[/?#]|$)|\{\{)([^@]*+)@")
_QUERY_ITEM = re.compile(r"[?&#]([^=&#?]*+)=([^&#]++)")
URL_HEADERS = frozenset({"location", "content-location", "referer", "origin"})


class Masker:
    """Masks the given values wherever they occur, and any value under a credential's name."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        usable = {secret.strip() for secret in secrets}
        self._spellings = {
            spelling
            for secret in usable
            if len(secret) >= SHORTEST_SECRET and secret not in MASK
            for spelling in _spellings(secret)
        }

    def including(self, secrets: Iterable[str]) -> Self:
        """A masker that knows these secrets too. It is this one if none of them is new."""
        wider = type(self)(secrets)
        if wider._spellings <= self._spellings:
            return self
        wider._spellings |= self._spellings
        return wider

    def __or__(self, other: "Masker") -> "Masker":
        """A masker that knows the secrets of both."""
        both = Masker()
        both._spellings = self._spellings | other._spellings
        return both

    def text(self, text: str) -> str:
        return self._masked(text, credential_values(text))

    def known(self, text: str) -> str:
        """Masks only the given values, in a text that is otherwise masked already."""
        return self._masked(text, ())

    def url(self, url: str) -> str:
        return self._masked(url, _url_values(url))

    def headers(self, headers: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
        return tuple((name, self.header(name, value)) for name, value in headers)

    def header(self, name: str, value: str) -> str:
        if is_credential_parameter(name):
            scheme = match[0] if (match := AUTH_SCHEME.match(value)) else ""
            return scheme + self.whole(value[len(scheme) :])
        return self.url(value) if name.lower() in URL_HEADERS else self.text(value)

    def whole(self, value: str) -> str:
        return MASK if self._is_sensitive(value) else value

    def _is_sensitive(self, value: str) -> bool:
        return bool(value.strip())

    def _masked(self, text: str, named: Iterable[Found]) -> str:
        named = list(named)
        if not named and not any(self._known_values(text)):
            return text
        names = {found.name_start for found in named}
        # With "password" as the password, the field's name stays readable.
        known = [
            found
            for found in self._known_values(text)
            if found.start not in names or not is_credential(text[found.start : found.end])
        ]
        named = [found for found in named if self._is_sensitive(text[found.start : found.end])]
        known += _repeats(text, named)
        pieces: list[str] = []
        done = 0
        for found in sorted(named + known, key=lambda found: (found.start, -found.end)):
            if found.start >= done:
                pieces += text[done : found.start], f'"{MASK}"' if found.is_number else MASK
            done = max(done, found.end)
        return "".join(pieces) + text[done:]

    def _known_values(self, text: str) -> Iterator[Found]:
        for secret in self._spellings:
            if secret[:DISTINCTIVE_LENGTH] not in text:
                continue
            end = 0
            while (start := text.find(secret, end)) >= 0:
                end = start + len(secret)
                if len(secret) >= DISTINCTIVE_LENGTH or _stands_alone(text, start, end):
                    yield Found(start, end)
            # A body that was cut short may end in the first part of a secret.
            start = text.find(secret[:DISTINCTIVE_LENGTH], -len(secret))
            if start > 0 and len(secret) > DISTINCTIVE_LENGTH and secret.startswith(text[start:]):
                yield Found(start, len(text))


class _TemplateMasker(Masker):
    """For text as typed, in which a `{{reference}}` is no secret."""

    def _is_sensitive(self, value: str) -> bool:
        rest, references = REFERENCE.subn("", value)
        if not references:
            return bool(value.strip())
        return any(map(str.isalnum, _COOKIE_NAME.sub("", AUTH_SCHEME.sub("", rest))))

    def _known_values(self, text: str) -> Iterator[Found]:
        blanked = REFERENCE.sub(lambda match: "\0" * len(match[0]), text)
        return super()._known_values(blanked)


def without_secrets(request: Request, known: Iterable[str] = ()) -> Request:
    """A copy that is safe to save. References stay, and literal credentials become MASK."""
    secrets = (*known, *secrets_in(request))
    masker = _TemplateMasker(secret for secret in secrets if len(secret) >= DISTINCTIVE_LENGTH)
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
    found = _url_values(template) if is_url else credential_values(template)
    return [each for each in found if has_literal_text(template[each.start : each.end])]


def has_literal_text(template: str) -> bool:
    """Whether a credential's field holds more than references and a word such as `Bearer`."""
    return _TemplateMasker()._is_sensitive(template)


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


def secrets_in_message(
    url: str, headers: Iterable[tuple[str, str]], body: str = ""
) -> Iterator[str]:
    """The credentials of a request or an answer as it went over the wire."""
    found = chain(secrets_in_headers(headers), secrets_in_url(url), secrets_in_text(body))
    return islice(found, MAX_FIELD_SECRETS)


def secrets_in_headers(headers: Iterable[tuple[str, str]]) -> Iterator[str]:
    for name, value in headers:
        yield from _header_secrets(name.strip(), value.strip())


def secrets_in_url(url: str) -> Iterator[str]:
    for found in _url_values(url):
        value = url[found.start : found.end]
        yield from {value, unquote(value), unquote_plus(value)}


def secrets_in_text(text: str) -> Iterator[str]:
    for found in islice(credential_values(text), MAX_FIELD_SECRETS):
        value = text[found.start : found.end]
        # What is nested under a credential's name includes words such as "basic".
        shortest = DISTINCTIVE_LENGTH * (2 if value.isalpha() else 1)
        if found.name_start >= 0 or len(value) >= shortest:
            yield from {value, unquote_plus(value), _json_unescaped(value)}


def distinctive_credentials(text: str) -> Iterator[str]:
    """The first few that stand under their own name, and that would not occur by chance."""
    for value in _distinctive_values(text, credential_values(text)):
        yield _json_unescaped(value)


def _distinctive_values(text: str, found: Iterable[Found]) -> Iterator[str]:
    named = (each for each in found if each.name_start >= 0 and not each.is_number)
    for each in islice(named, MAX_REPEATED_SECRETS):
        value = text[each.start : each.end]
        if len(value) >= 12 and value != MASK and " " not in value and "{{" not in value:
            yield value


def _header_secrets(name: str, value: str) -> Iterator[str]:
    if name.lower() == "cookie":
        for cookie in value.split(";"):
            yield from _cookie_secrets(cookie)
    elif name.lower() == "set-cookie":
        yield from _cookie_secrets(value.partition(";")[0])
    elif name.lower() == "location":
        yield from secrets_in_url(value)
    elif is_credential_parameter(name):
        yield (token := AUTH_SCHEME.sub("", value))
        if own_scheme := _OWN_SCHEME.fullmatch(token):
            yield own_scheme[1]
        if value.lower().startswith("basic "):
            yield (_decoded(token) or b"").decode(errors="replace").partition(":")[2]


def _cookie_secrets(cookie: str) -> Iterator[str]:
    name, _, content = (piece.strip(' "') for piece in cookie.partition("="))
    # Masking a setting such as `dark` or `1` wherever it occurs would garble the text.
    if content != "deleted" and (is_credential(name) or len(content) >= 6):
        yield from {content, unquote(content)}
    elif len(content) >= SHORTEST_SECRET:
        yield cookie.strip()


def credential_parts(body: Body) -> list[Part]:
    context = "".join(f"&{part.name}=" for part in body.parts[:MAX_FIELD_SECRETS])
    return [part for part in body.parts if is_credential_field(part.name, part.value, context)]


def _repeats(text: str, named: list[Found]) -> Iterator[Found]:
    """An answer may hold a token under its name, and again inside a link."""
    for value in _distinctive_values(text, named):
        end = 0
        while (start := text.find(value, end)) >= 0:
            yield Found(start, end := start + len(value))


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
    text = masker.text(body.text)
    if body.kind == "base64" and (content := _decoded(body.text)):
        readable = content.decode(errors="surrogateescape")
        if (masked := masker.text(readable)) != readable:
            text = base64.b64encode(masked.encode(errors="surrogateescape")).decode()
    return body.model_copy(update={"text": text, "parts": parts})


def _masked_auth(auth: Auth, masker: Masker) -> Auth:
    names = ("token", "key_value", "password" if auth.password else "username")
    return auth.model_copy(update={name: masker.whole(getattr(auth, name)) for name in names})


def _url_values(url: str) -> Iterator[Found]:
    typed = split_url(url)
    start = len(typed.scheme)
    user, _, password = typed.userinfo.removesuffix("@").partition(":")
    if password:
        yield Found(start + len(user) + 1, start + len(typed.userinfo) - 1)
    elif user:
        yield Found(start, start + len(user))
    elif match := _PASSWORD_WITH_SLASH.match(url, start):
        yield Found(*match.span(1))
    for item in _QUERY_ITEM.finditer(url):
        meaning = meaning_of(unquote(item[1])[-LONGEST_NAME:])
        if meaning.in_header_or_query:
            yield Found(*item.span(2), name_start=item.start(1), is_certain=meaning.is_certain)
    yield from credential_values(url)


@lru_cache(maxsize=256)
def _spellings(secret: str) -> frozenset[str]:
    raw = secret.encode(errors="replace")
    in_json = json.dumps(secret)[1:-1]
    spellings = {
        secret,
        quote(raw),
        quote(raw, safe=""),
        quote(raw, safe="!$&'()*+,/:;=?@[]%"),
        quote_plus(raw),
        in_json,
        in_json.replace("/", "\\/"),
        json.dumps(secret, ensure_ascii=False)[1:-1],
        html.escape(secret),
        raw.decode("latin-1"),
    }
    if len(secret) >= DISTINCTIVE_LENGTH:
        spellings.add(base64.b64encode(raw).decode().rstrip("="))
    return frozenset(spellings)


def _stands_alone(text: str, start: int, end: int) -> bool:
    return not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())


def _json_unescaped(value: str) -> str:
    try:
        return str(json.loads(f'"{value}"'))
    except ValueError:
        return value


def _decoded(text: str) -> bytes | None:
    try:
        return base64.b64decode(text)
    except ValueError:
        return None
