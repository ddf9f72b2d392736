"""Writing a mask in the place of each credential in a text, a URL or a header."""

import base64
import html
import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Self
from urllib.parse import quote, quote_plus

from retrylab.masking.fields import Found, credential_values, url_credentials
from retrylab.masking.learning import (
    AUTH_SCHEME,
    DISTINCTIVE_LENGTH,
    MASK,
    SHORTEST_SECRET,
    distinctive_values,
)
from retrylab.masking.names import is_credential, is_credential_parameter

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
        return self._masked(url, url_credentials(url))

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


def _repeats(text: str, named: list[Found]) -> Iterator[Found]:
    """An answer may hold a token under its name, and again inside a link."""
    for value in distinctive_values(text, named):
        end = 0
        while (start := text.find(value, end)) >= 0:
            yield Found(start, end := start + len(value))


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
