"""Where in the window each of a request's problems belongs, and what it is called there."""

import re

from retrylab.formats.errors import Problem
from retrylab.masking import MASK
from retrylab.request.filling import STILL_MASKED, map_texts
from retrylab.request.model import Request

_TABS = {
    "headers": "Headers",
    "body": "Body",
    "auth": "Auth",
    **dict.fromkeys(("tls", "proxy", "seed", "http2"), "Settings"),
    "capture": "Capture",
    "expect": "Expect",
    **dict.fromkeys(("conditions", "policy", "refresh"), "Step"),
}
_IN_STEP = re.compile(r"steps\[(\d+)\]\.?(?:request\.?)?")
_TITLES = {
    "url": "URL",
    "every": "Interval",
    "body.file": "File",
    "tls": "TLS",
    "tls.caFile": "Extra CA",
    "tls.clientCert": "Certificate",
    "tls.clientKey": "Private key",
    "tls.keyPassword": "Key password",
}


def tab_of(problem: Problem) -> str | None:
    """None if it belongs under the bar."""
    return _TABS.get(re.split(r"[.\[]", problem.field)[0])


def within_step(problems: list[Problem]) -> tuple[int | None, list[Problem]]:
    """The first step that is at fault, and the problems as the forms of that step know them."""
    matches = [(_IN_STEP.match(each.field), each) for each in problems]
    index = next((int(match[1]) for match, _ in matches if match), None)
    return index, [
        Problem(each.field[match.end() :], each.cause) if match else each
        for match, each in matches
        if not match or int(match[1]) == index
    ]


def row_of(problem: Problem) -> int | None:
    index = re.search(r"\[(\d+)\]$", problem.field)
    return int(index[1]) if index else None


def sentence(problem: Problem) -> str:
    field = problem.field
    if (index := row_of(problem)) is not None and tab_of(problem) in ("Headers", "Body"):
        field = f"{'Header' if tab_of(problem) == 'Headers' else 'Field'} {index + 1}"
    return str(Problem(_TITLES.get(field) or field[:1].upper() + field[1:], problem.cause))


def masked_fields(request: Request) -> list[Problem]:
    """Those in use that lost their credential when the request was saved."""
    fields: dict[str, None] = {}

    def note(field: str, text: str) -> str:
        if MASK in text:
            fields[field] = None
        return text

    map_texts(request, note)
    return [Problem(field, STILL_MASKED) for field in fields]
