"""Users' regular expressions, alone or inside JSONPath, each bounded in time.

Matching lets go of the interpreter, so a slow pattern does not freeze the window either.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache

import regex
from jsonpath import CompoundJSONPath, JSONPath, JSONPathEnvironment, JSONPathError
from jsonpath.function_extensions import ExpressionType, FilterFunction

from retrylab.formats.errors import InputError, quoted

LIMIT_S = 1.0
_LIMIT_ONCE_SLOW_S = 0.05  # or many calls, each at the limit, would keep Ctrl-C waiting
_INLINE_FLAGS = {re.ASCII: "a", re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s"}

_slow: set[str] = set()
_deadline_s: ContextVar[float] = ContextVar("deadline_s")


class TooSlowError(Exception):
    """The message is a clause."""


@lru_cache(maxsize=1024)
def compiled_regex(text: str) -> regex.Pattern[str]:
    try:
        return regex.compile(text)
    except (regex.error, RecursionError, OverflowError) as error:
        raise InputError(f"{quoted(text)} is not a regular expression: {error}") from None


@lru_cache(maxsize=4096)
def compiled_json_path(text: str) -> JSONPath | CompoundJSONPath:
    """Apply it only inside `time_limit`."""
    try:
        if not text.strip():
            raise ValueError("it is empty")
        return _JSON_PATHS.compile(text.strip())
    except (JSONPathError, ValueError, re.error, RecursionError, OverflowError) as error:
        why = str(error.args[0] if error.args else error).splitlines()[0][:100]
        raise InputError(f"{quoted(text)} is not a JSONPath such as $.items[0].id: {why}") from None


@contextmanager
def time_limit(expression: str) -> Iterator[None]:
    """All matching inside shares one limit. Raises TooSlowError."""
    limit_s = _LIMIT_ONCE_SLOW_S if expression in _slow else LIMIT_S
    token = _deadline_s.set(time.monotonic() + limit_s)
    try:
        yield
    except TimeoutError:
        _slow.add(expression)
        raise TooSlowError(f"{quoted(expression)} took too long to match") from None
    finally:
        _deadline_s.reset(token)


def find(pattern: str, text: str, *, whole: bool = False) -> regex.Match[str] | None:
    """Call it inside `time_limit`. Raises InputError if it is no regular expression."""
    compiled, left_s = compiled_regex(pattern), _deadline_s.get() - time.monotonic()
    if left_s <= 0:
        raise TimeoutError
    method = compiled.fullmatch if whole else compiled.search
    return method(text, timeout=left_s, concurrent=True)


class _RegexFunction(FilterFunction):
    arg_types = (ExpressionType.VALUE, ExpressionType.VALUE)
    return_type = ExpressionType.LOGICAL

    def __init__(self, *, whole: bool) -> None:
        self._whole = whole

    def __call__(self, value: object, pattern: object) -> bool:
        if not (isinstance(value, str) and isinstance(pattern, str)):
            return False
        try:
            return find(pattern, value, whole=self._whole) is not None
        except InputError:  # RFC 9535 says that a bad pattern matches nothing
            return False


class _BoundedJsonPaths(JSONPathEnvironment):
    def setup_function_extensions(self) -> None:
        super().setup_function_extensions()
        self.function_extensions["match"] = _RegexFunction(whole=True)
        self.function_extensions["search"] = _RegexFunction(whole=False)

    def compare(self, left: object, operator: str, right: object) -> bool:
        if operator == "=~" and isinstance(left, str) and isinstance(right, re.Pattern):
            flags = "".join(
                f"(?{name})" for bit, name in _INLINE_FLAGS.items() if right.flags & bit
            )
            return find(flags + right.pattern, left, whole=True) is not None
        return super().compare(left, operator, right)


_JSON_PATHS = _BoundedJsonPaths()
