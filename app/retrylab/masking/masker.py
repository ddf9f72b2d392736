"""Writing a mask in the place of each credential in a text, a URL or a header."""

import base64
import html
import json
from collections.abc import Iterable, Iterator
from copy import copy
from functools import cached_property, lru_cache
from typing import Self
from urllib.parse import quote, quote_plus

from ahocorasick_rs import BytesAhoCorasick, Implementation

from retrylab.masking.fields import credential_values, url_credentials
from retrylab.masking.learning import (
    AUTH_SCHEME,
    DISTINCTIVE_LENGTH,
    SHORTEST_SECRET,
    distinctive_values,
)
from retrylab.masking.names import is_credential, is_credential_parameter
from retrylab.masking.random_values import (
    SHORTEST_RANDOM_VALUE,
    identifies_call,
    is_under_identifying_name,
    random_values,
    unescaped,
)
from retrylab.masking.spans import MASK, Found, fingerprinted

URL_HEADERS = frozenset({"location", "content-location", "referer", "origin"})
_HOST_HEADERS = frozenset({"host", ":authority", "x-forwarded-host"})
_REMEMBERED_CALL_KEYS = 2000


class Masker:
    """Masks the given secrets wherever they occur, credentials, and long random-looking values."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._spellings = _spellings_of(secrets)
        # A call's key stays whole where an answer echoes it, or it would pass for a new ID.
        self._call_keys: set[str] = set()

    def including(self, secrets: Iterable[str]) -> Self:
        """A masker that knows these secrets too. It is this one if none of them is new."""
        return self._with(_spellings_of(secrets))

    def __or__(self, other: "Masker") -> Self:
        """A masker that knows the secrets of both."""
        return self._with(other._spellings)

    def text(self, text: str) -> str:
        return self._masked(text, [*credential_values(text), *self._random_values(text)])

    def known(self, text: str) -> str:
        """Masks only the given secrets, in a text that is otherwise masked already."""
        return self._masked(text, [])

    def occurs_in(self, encoded: bytes | bytearray) -> bool:
        """Whether a given secret is in much text, which has the form that `searchable` gives it."""
        return bool(self._spellings and _finder(self._spellings).find_matches_as_indexes(encoded))

    def url(self, url: str) -> str:
        return self._masked(url, [*url_credentials(url), *self._random_values(url)])

    def headers(self, headers: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
        return tuple((name, self.header(name, value)) for name, value in headers)

    def header(self, name: str, value: str) -> str:
        if is_credential_parameter(name):
            scheme = match[0] if (match := AUTH_SCHEME.match(value)) else ""
            return scheme + self.whole(value[len(scheme) :])
        if identifies_call(name) or name.lower() in _HOST_HEADERS:
            self._keep_whole(value[each.start : each.end] for each in random_values(value))
        return self.url(value) if name.lower() in URL_HEADERS else self.text(value)

    def whole(self, value: str) -> str:
        return MASK if self.is_sensitive(value) else value

    def is_sensitive(self, value: str) -> bool:
        return bool(value.strip())

    def _with(self, spellings: frozenset[str]) -> Self:
        if spellings <= self._spellings:
            return self
        wider = copy(self)
        wider._spellings = self._spellings | spellings
        wider.__dict__.pop("_index", None)
        return wider

    def _random_values(self, text: str) -> list[Found]:
        if len(text) < SHORTEST_RANDOM_VALUE or not (found := list(random_values(text))):
            return []
        keys = (each for each in found if is_under_identifying_name(text, each.start))
        self._keep_whole(text[each.start : each.end] for each in keys)
        return [each for each in found if text[each.start : each.end] not in self._call_keys]

    def _keep_whole(self, keys: Iterable[str]) -> None:
        if len(self._call_keys) > _REMEMBERED_CALL_KEYS:
            self._call_keys.clear()
        self._call_keys.update(keys)

    def _masked(self, text: str, named: list[Found]) -> str:
        known = list(self._known_values(text)) if self._spellings else []
        if not (named or known):
            return text
        names = {found.name_start for found in named}
        # With "password" as the password, the field's name stays readable.
        known = [
            found
            for found in known
            if found.start not in names or not is_credential(text[found.start : found.end])
        ]
        named = [found for found in named if self.is_sensitive(text[found.start : found.end])]
        pieces: list[str] = []
        done = 0
        for found in _merged([*named, *known, *_repeats(text, named)]):
            mask = self._mask_for(text[found.start : found.end]) if found.may_be_id else MASK
            pieces += text[done : found.start], f'"{mask}"' if found.is_number else mask
            done = found.end
        return "".join(pieces) + text[done:]

    def _mask_for(self, possible_id: str) -> str:
        return fingerprinted(unescaped(possible_id))

    @cached_property
    def _index(self) -> tuple[BytesAhoCorasick, list[list[str]]]:
        """Finds the start of any secret in one pass, and lists the secrets with each start."""
        by_start: dict[str, list[str]] = {}
        for spelling in self._spellings:
            by_start.setdefault(spelling[:DISTINCTIVE_LENGTH], []).append(spelling)
        return _finder(by_start), list(by_start.values())

    def _known_values(self, text: str) -> Iterator[Found]:
        finder, secrets = self._index
        for index, start, _ in finder.find_matches_as_indexes(searchable(text), overlapping=True):
            for secret in secrets[index]:
                there = text[start : (end := start + len(secret))]
                if there == secret:
                    if len(secret) >= DISTINCTIVE_LENGTH or _stands_alone(text, start, end):
                        yield Found(start, end)
                elif start and secret.startswith(there):  # the body was cut short
                    yield Found(start, len(text))


def searchable(text: str) -> bytes:
    """One byte for each character, so that a position in it is also one in the text."""
    return text.encode("ascii", "replace")


def _finder(patterns: Iterable[str]) -> BytesAhoCorasick:
    quick_to_build = Implementation.NoncontiguousNFA
    return BytesAhoCorasick(map(searchable, patterns), implementation=quick_to_build)


def _merged(spans: list[Found]) -> list[Found]:
    """Values that overlap become one, which is a credential if any of them is."""
    merged: list[Found] = []
    for found in sorted(spans, key=lambda found: (found.start, -found.end, not found.is_number)):
        if merged and found.start < (last := merged[-1]).end:
            may_be_id = last.may_be_id and found.may_be_id
            merged[-1] = last._replace(end=max(last.end, found.end), may_be_id=may_be_id)
        else:
            merged.append(found)
    return merged


def _spellings_of(secrets: Iterable[str]) -> frozenset[str]:
    stripped = {secret.strip() for secret in secrets}
    usable = (each for each in stripped if len(each) >= SHORTEST_SECRET and each not in MASK)
    return frozenset().union(*map(_spellings, usable))


def _repeats(text: str, named: list[Found]) -> Iterator[Found]:
    """An answer may hold a token under its name, and again inside a link."""
    for value in distinctive_values(text, named):
        end = 0
        while (start := text.find(value, end)) >= 0:
            yield Found(start, end := start + len(value))


@lru_cache(maxsize=1024)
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
