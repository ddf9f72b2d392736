"""Picking the secrets out of a message, so that they can be masked where they have no name."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from urllib.parse import unquote, unquote_plus

from retrylab.masking.fields import credential_values, url_credentials
from retrylab.masking.names import is_credential, is_credential_parameter
from retrylab.masking.spans import MASK, Found

SHORTEST_SECRET = 3
# A shorter value also occurs by chance, so it is masked only where it stands as a word.
DISTINCTIVE_LENGTH = 8
MAX_FIELD_SECRETS = 100
# How many of the credentials found in a text are also searched for in the rest of that text.
MAX_REPEATED_SECRETS = 8

AUTH_SCHEME = re.compile(r"(?i)\A\s*+(?:Bearer|Basic|Token|Digest|Api-?Key|OAuth|JWT) +")
_OWN_SCHEME = re.compile(r"[A-Za-z][\w-]*+ ++([^\s{}]{8,}+)")  # such as `SSWS 00Qx…`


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
    for found in url_credentials(url):
        if not found.may_be_id:
            value = url[found.start : found.end]
            yield from {value, unquote(value), unquote_plus(value)}


def secrets_in_text(text: str) -> Iterator[str]:
    for found in islice(credential_values(text), MAX_FIELD_SECRETS):
        value = text[found.start : found.end]
        # What is nested under a credential's name includes words such as "basic".
        shortest = DISTINCTIVE_LENGTH * (2 if value.isalpha() else 1)
        if not found.may_be_id and (found.name_start >= 0 or len(value) >= shortest):
            yield from {value, unquote_plus(value), json_unescaped(value), html.unescape(value)}


def distinctive_credentials(text: str) -> Iterator[str]:
    """The first few that stand under their own name, and that would not occur by chance."""
    for value in distinctive_values(text, credential_values(text)):
        yield json_unescaped(value)


def distinctive_values(text: str, found: Iterable[Found]) -> Iterator[str]:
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
            yield (from_base64(token) or b"").decode(errors="replace").partition(":")[2]


def _cookie_secrets(cookie: str) -> Iterator[str]:
    name, _, content = (piece.strip(' "') for piece in cookie.partition("="))
    # Masking a setting such as `dark` or `1` wherever it occurs would garble the text.
    if content != "deleted" and (is_credential(name) or len(content) >= 6):
        yield from {content, unquote(content)}
    elif len(content) >= SHORTEST_SECRET:
        yield cookie.strip()


def json_unescaped(value: str) -> str:
    try:
        return str(json.loads(f'"{value}"'))
    except ValueError:
        return value


def from_base64(text: str) -> bytes | None:
    try:
        return base64.b64decode(text)
    except ValueError:
        return None
