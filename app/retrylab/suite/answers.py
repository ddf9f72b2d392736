"""A step's answer as the app got it, with nothing masked. It lives in memory only."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from retrylab.formats.content_coding import UndecodableError, as_text
from retrylab.formats.errors import quoted
from retrylab.formats.storage import MIB
from retrylab.masking.learning import distinctive_credentials
from retrylab.record.messages import KEPT_BODY_BYTES, BodyPrefix, RawHeaders, header_value
from retrylab.suite.steps import Capture

LARGEST_READ_BODY = 16 * MIB


class UnreadableError(Exception):
    """The answer does not hold what was asked for. The message says why, as a clause."""


class Answer:
    def __init__(self, status: int, headers: RawHeaders, body: BodyPrefix) -> None:
        self.status = status
        self.size = body.size
        self._headers = headers
        self._body = body

    def header_values(self, name: str) -> list[str]:
        wanted = name.strip().lower().encode(errors="replace")
        values = (value for found, value in self._headers if found.lower() == wanted)
        return [value.decode(errors="replace") for value in values]

    def header(self, name: str) -> str | None:
        """The first, if it is repeated."""
        return next(iter(self.header_values(name)), None)

    @cached_property
    def text(self) -> str:
        """Raises UnreadableError."""
        try:
            content = self._body.decoded(self._headers, LARGEST_READ_BODY + 1)
            if len(content) > LARGEST_READ_BODY or self._body.size > len(self._body.start):
                raise UnreadableError(
                    f"the body is over the limit of {LARGEST_READ_BODY // MIB} MiB"
                )
            text = as_text(content, header_value(self._headers, "content-type"))
        except UndecodableError:
            raise UnreadableError("the body could not be decoded") from None
        return text.removeprefix("\ufeff")

    @cached_property
    def data(self) -> Any:
        """The body as JSON. Raises UnreadableError."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            raise UnreadableError(f"the body was {'not JSON' if self.text else 'empty'}") from None

    @property
    def named_credentials(self) -> list[str]:
        """Tokens that the body names as such, which a later answer may hold under any name."""
        try:
            text = self.text[:KEPT_BODY_BYTES]
        except UnreadableError:
            return []
        return list(distinctive_credentials(text))

    def matches(self, json_path: str) -> list[Any]:
        """Raises UnreadableError, or InputError if `json_path` is no JSONPath."""
        from jsonpath import JSONPathError

        from retrylab.formats.patterns import TooSlowError, compiled_json_path, time_limit

        path = compiled_json_path(json_path)
        # The library takes a string for a document that it has yet to parse.
        data = self.text if isinstance(self.data, str) else self.data
        try:
            with time_limit(json_path):
                return list(path.findall(data))
        except TooSlowError as error:
            raise UnreadableError(str(error)) from None
        except (JSONPathError, RecursionError):
            raise UnreadableError("the JSONPath could not be applied to the body") from None

    def captured_by(self, capture: Capture) -> str:
        """Raises UnreadableError if there is no such value."""
        if capture.json_path is not None:
            if matches := self.matches(capture.json_path):
                return as_variable(matches[0])
        elif capture.header is not None:
            if (value := self.header(capture.header)) is not None:
                return value
            raise UnreadableError(f"the answer had no header {quoted(capture.header)}")
        elif (found := self._found_by(capture.expression)) is not None:
            return found
        raise UnreadableError(f"nothing in the body matched {quoted(capture.expression)}")

    def _found_by(self, pattern: str) -> str | None:
        from retrylab.formats.patterns import TooSlowError, find, time_limit

        text = self.text
        try:
            with time_limit(pattern):
                match = find(pattern, text)
        except TooSlowError as error:
            raise UnreadableError(str(error)) from None
        return match[1 if match.re.groups else 0] if match else None


def as_variable(value: Any) -> str:
    """A JSON value as a variable holds it: a string without its quotes, anything else as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def strings_in(data: Any) -> Iterator[str]:
    """Every string among the values of some JSON, at any depth."""
    values = [data]
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | dict):
            values += value.values() if isinstance(value, dict) else value
