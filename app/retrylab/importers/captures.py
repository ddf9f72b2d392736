"""Capturing a credential from the answer that gave it, since it will differ in the next run."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from retrylab.importers.collection import ImportedCall, RecordedAnswer, ValueSource
from retrylab.masking import DISTINCTIVE_LENGTH
from retrylab.request.filling import variables_used
from retrylab.request.texts import with_texts
from retrylab.request.variables import reference

_NAMED_VALUE = re.compile(
    r"""([\w-]{1,40}+(?:["']? (?:value|content)=|["']?[:=>] ?)["']?)([\w.~+/-]++=*+)"""
)


def capture_answered(calls: list[ImportedCall], secrets: Mapping[str, str]) -> dict[str, str]:
    """Returns the secrets that no answer gave before their first use."""
    unused = {value: name for name, value in secrets.items() if len(value) >= DISTINCTIVE_LENGTH}
    left = dict(secrets)
    for call in calls:
        for name in variables_used(call.request):
            unused.pop(secrets.get(name, ""), None)
        for value, source, scheme in _values_in(call.answer) if call.answer and unused else ():
            if name := unused.pop(value, ""):
                call.captures[name] = source._replace(secret=True)
                del left[name]
                if scheme:
                    _drop_scheme(calls, scheme, reference(name))
    return left


def _drop_scheme(calls: list[ImportedCall], scheme: str, variable: str) -> None:
    """A header is captured whole, with its `Bearer`."""
    for call in calls:
        call.request = with_texts(
            call.request, lambda _, text: text.replace(scheme + variable, variable)
        )


def _values_in(answer: RecordedAnswer) -> Iterator[tuple[str, ValueSource, str]]:
    with suppress(ValueError, RecursionError):
        for path, value in _texts_in(json.loads(answer.text), "$"):
            yield value, ValueSource("json", path), ""
    for name, value in answer.headers:
        token = value.removeprefix("Bearer ")
        yield token, ValueSource("header", name), value.removesuffix(token)
    starts: set[str] = set()
    for match in _NAMED_VALUE.finditer(answer.text):
        if match[1] not in starts:  # a capture takes the first match
            starts.add(match[1])
            pattern = rf"\b{re.escape(match[1])}([\w.~+/-]+=*)"
            yield match[2], ValueSource("regex", pattern), ""
    if (whole := answer.text.strip()).isascii() and not re.search(r"\s", whole):
        yield whole, ValueSource("regex", r"(\S+)"), ""


def _texts_in(data: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(data, str):
        yield path, data
    elif isinstance(data, list):
        for index, item in enumerate(data):
            yield from _texts_in(item, f"{path}[{index}]")
    elif isinstance(data, dict):
        for key, item in data.items():
            step = f".{key}" if key.isascii() and key.isidentifier() else f"[{json.dumps(key)}]"
            yield from _texts_in(item, path + step)
