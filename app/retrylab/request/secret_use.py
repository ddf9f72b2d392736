"""A value is a secret by where it is used: `{{t}}` in `Authorization: Bearer {{t}}` is one."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

from retrylab.request.credentials import marks_credential
from retrylab.request.masking import has_literal_text, secrets_in, without_secrets
from retrylab.request.model import Request
from retrylab.request.texts import with_texts
from retrylab.request.variables import DEEPEST_NESTING, REFERENCE

# A marker is all digits, so that it can stand for a JSON number as well as for text.
_MARKER_START = "7041952863"
_MARKER = re.compile(rf"{_MARKER_START}(\d{{6}})")
_MAX_EXPANSIONS = 10_000


def secret_names_among(values: Mapping[str, str], requests: Iterable[Request]) -> frozenset[str]:
    """Which of these plain variables must not be saved or shown.

    One is a secret if its name or its value's shape marks a credential, or if any of `requests`
    puts it where a credential goes, directly or through another variable.
    """
    candidates = [name for name, value in values.items() if has_literal_text(value)]
    secrets = {name for name in candidates if _is_credential_itself(name, values[name])}
    pairs = tuple(values.items())
    uses = (_secrets_by_use(request, pairs) for request in (requests if candidates else ()))
    return frozenset(secrets.union(*uses))


# The window saves its state after each edit, when only one of up to 2,000 requests is new.
@lru_cache(maxsize=4096)
def _secrets_by_use(request: Request, pairs: tuple[tuple[str, str], ...]) -> frozenset[str]:
    if "{{" not in request.model_dump_json():
        return frozenset()
    values = dict(pairs)
    candidates, markers = _markers_for(pairs)
    marked = with_texts(request, _Expansion(values, markers))
    gone = _markers_in(marked) - _markers_in(without_secrets(marked))
    secrets = {candidates[index] for index in gone if index < len(candidates)}
    # Some places, such as `code=`, hold a credential only if the value looks like one.
    found = set(secrets_in(with_texts(request, _Expansion(values, {}))))
    secrets.update(name for name in candidates if values[name] in found and len(values[name]) > 7)
    return frozenset(secrets)


@lru_cache(maxsize=1)
def _markers_for(pairs: tuple[tuple[str, str], ...]) -> tuple[list[str], dict[str, str]]:
    names = [name for name, value in pairs if has_literal_text(value)]
    return names, {name: f"{_MARKER_START}{index:06}" for index, name in enumerate(names)}


def _is_credential_itself(name: str, value: str) -> bool:
    return "{{" not in value and marks_credential(name, value=value)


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
