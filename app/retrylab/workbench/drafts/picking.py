"""The value at a place in a response, and how to capture or expect it.

This reads the masked text that is on screen, so a masked value has its JSONPath like any other.
"""

import json
import re
from typing import NamedTuple

from retrylab.masking import ANY_MASK, MASK, is_masked
from retrylab.request.variables import as_literal
from retrylab.suite.steps import Capture
from retrylab.workbench.drafts.checks import TypedCheck

_JSON_START = re.compile(r"\s*+[{\[]")
_TOKEN = re.compile(r'"(?>[^"\\]++|\\.?)*+"?|[{}\[\],:]|[^\s"{}\[\],:]++', re.DOTALL)
_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]*+")
_CONTEXT_LENGTH = 24


class PickedValue(NamedTuple):
    start: int
    end: int
    check: TypedCheck | None
    capture: Capture | None = None
    name: str = ""
    """A suggestion for the variable."""


def picked_status(status: int, start: int, end: int) -> PickedValue:
    return PickedValue(start, end, TypedCheck("status", value=str(status)))


def picked_header(name: str, value: str, start: int, end: int) -> PickedValue:
    masked = is_masked(value)
    check = (
        TypedCheck("hasHeader", name) if masked else TypedCheck("header", name, as_literal(value))
    )
    return PickedValue(
        start, end, check, Capture(header=name, secret=MASK in value), variable_name(name)
    )


def picked_in_body(body: str, start: int, end: int) -> PickedValue | None:
    """In JSON, the value or key at `start`. In other text, the selection or the mask there."""
    if _JSON_START.match(body):
        return _picked_in_json(body, start)
    for mask in ANY_MASK.finditer(body):
        if mask.start() <= start <= mask.end():
            start, end = mask.span()
    return _picked_text(body, start, end) if body[start:end].strip() else None


def variable_name(words: str) -> str:
    """`requestId` for `X-Request-Id`, and `access_token` for itself."""
    first, *rest = re.findall(r"[^\W\d]\w{0,30}", re.sub("(?i)^x-", "", words))[:3] or ["value"]
    first = first.lower() if first.isupper() else first[0].lower() + first[1:]
    return str(first + "".join(word.capitalize() for word in rest))


def _picked_in_json(body: str, position: int) -> PickedValue | None:
    path: list[str | int | None] = []  # None in an object whose next key is still to come
    on_key = False
    for token in _TOKEN.finditer(body):
        text, here = token[0], token.start() <= position <= token.end()
        if token.start() > position and not on_key:
            break
        if text in ("}", "]"):
            del path[-1:]
        elif text == "," and path:
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif text != ":" and path and path[-1] is None:
            path[-1], on_key = str(_parsed(text, text.strip('"'))), here
        elif text != ":":
            is_nested = text in ("{", "[")
            if path and (on_key or (here and not (is_nested and position == token.end()))):
                return _picked_json_value(path, token)
            if is_nested:
                path.append(0 if text == "[" else None)
    return None


def _picked_json_value(path: list[str | int | None], token: re.Match[str]) -> PickedValue:
    json_path = "$" + "".join(
        f".{key}" if isinstance(key, str) and _PLAIN_KEY.fullmatch(key) else f"[{_json(key)}]"
        for key in path
    )
    is_secret, value = MASK in token[0], _parsed(token[0], ...)
    if is_masked(token[0]) or value is ...:
        check = TypedCheck("exists", json_path)
    else:
        check = TypedCheck(
            "json", json_path, _json(as_literal(value) if type(value) is str else value)
        )
    name = variable_name(next((key for key in reversed(path) if isinstance(key, str)), ""))
    return PickedValue(*token.span(), check, Capture(json_path=json_path, secret=is_secret), name)


def _picked_text(body: str, start: int, end: int) -> PickedValue:
    text, after = body[start:end], body[end : end + 1].strip()
    before = ANY_MASK.split(body[max(0, start - _CONTEXT_LENGTH) : start].rpartition("\n")[2])[-1]
    value = rf"[^\r\n{re.escape(after)}]+" if after else r"[^\r\n]+" if " " in text else r"\S+"
    capture = Capture(regex=f"{re.escape(before) or '(?m)^'}({value})", secret=MASK in text)
    check = None if is_masked(text) else TypedCheck("bodyContains", value=as_literal(text))
    words = [word for word in re.findall(r"[^\W\d]\w*", before) if word not in ("value", "content")]
    return PickedValue(start, end, check, capture, variable_name(words[-1] if words else ""))


def _parsed(token: str, otherwise: object) -> object:
    """A bracket, or a value that was cut short, gives `otherwise`."""
    try:
        return json.loads(token)
    except ValueError:
        return otherwise


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
