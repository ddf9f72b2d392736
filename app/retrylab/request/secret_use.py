"""A value is a secret by where it is used: `{{t}}` in `Authorization: Bearer {{t}}` is one."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from retrylab.masking import DISTINCTIVE_LENGTH, marks_credential
from retrylab.request.masking import has_literal_text, secrets_in, without_secrets
from retrylab.request.model import Request
from retrylab.request.texts import with_texts
from retrylab.request.variables import DEEPEST_NESTING, REFERENCE

# A marker is all digits, so that it can stand for a JSON number as well as for text.
_MARKER_START = "7041952863"
_MARKER = re.compile(rf"{_MARKER_START}(\d{{6}})")
_MAX_EXPANSIONS = 10_000
# The window saves all steps after each edit, and only one of them has changed.
_REMEMBERED: dict[bytes, frozenset[str]] = {}
_MAX_REMEMBERED = 10_000


def secret_names_among(values: Mapping[str, str], requests: Iterable[Request]) -> frozenset[str]:
    """Which of these plain variables must not be saved or shown.

    One is a secret if its name or its value's shape marks a credential, or if any of `requests`
    puts it where a credential goes, directly or through another variable.
    """
    secrets = {name for name, value in values.items() if _is_credential_itself(name, value)}
    for request in requests if values else ():
        written = request.model_dump_json()
        if used := _values_used(written, values):
            key = hashlib.blake2b(ascii((written, used)).encode()).digest()
            if (names := _REMEMBERED.get(key)) is None:
                if len(_REMEMBERED) >= _MAX_REMEMBERED:
                    _REMEMBERED.clear()
                names = _REMEMBERED[key] = _used_as_credentials(request, used)
            secrets |= names
    return frozenset(secrets)


def _values_used(text: str, values: Mapping[str, str]) -> dict[str, str]:
    used: dict[str, str] = {}
    names = REFERENCE.findall(text)
    for name in names:
        if name in values and name not in used:
            used[name] = values[name]
            names += REFERENCE.findall(values[name])
    return used


def _used_as_credentials(request: Request, values: Mapping[str, str]) -> frozenset[str]:
    candidates = [name for name, value in values.items() if has_literal_text(value)]
    markers = {name: f"{_MARKER_START}{index:06}" for index, name in enumerate(candidates)}
    marked = with_texts(request, _Expansion(values, markers))
    gone = _markers_in(marked) - _markers_in(without_secrets(marked))
    # Some places, such as `code=`, hold a credential only if the value looks like one.
    found = set(secrets_in(with_texts(request, _Expansion(values, {}))))
    return frozenset(
        name
        for index, name in enumerate(candidates)
        if index in gone or (values[name] in found and len(values[name]) >= DISTINCTIVE_LENGTH)
    )


def _is_credential_itself(name: str, value: str) -> bool:
    return bool(value.strip()) and "{{" not in value and marks_credential(name, value=value)


class _Expansion:
    """Puts markers, or else values, in the place of references. Undefined ones stay."""

    def __init__(self, values: Mapping[str, str], markers: Mapping[str, str]) -> None:
        self._values = values
        self._markers = markers
        self._left = _MAX_EXPANSIONS

    def __call__(self, field: str, text: str, depth: int = 0) -> str:
        def expanded(match: re.Match[str]) -> str:
            self._left -= 1
            value = self._values.get(match[1])
            if value is None or depth >= DEEPEST_NESTING or self._left < 0:
                return match[0]
            is_name = field == "name" or text.startswith(("=", '":'), match.end())
            marker = "" if is_name else self._markers.get(match[1], "")
            if "{{" in value:
                return marker + self(field, value, depth + 1)
            return marker or value

        return REFERENCE.sub(expanded, text)


def _markers_in(request: Request) -> Counter[int]:
    return Counter(map(int, _MARKER.findall(request.model_dump_json())))
