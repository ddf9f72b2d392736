"""The pieces of HTTP that every package shares: tokens, methods and statuses."""

import re

from retrylab.formats.errors import InputError, quoted

_TOKEN = re.compile(r"[!#$%&'*+\-.^_`|~0-9A-Za-z]+")
_STATUS_ITEM = re.compile(r"([0-9]{3})(?:-([0-9]{3}))?|([0-9])xx")
LONGEST_STATUS_LIST = 2000
FIRST_ERROR_STATUS = 400


def is_error_status(status: int) -> bool:
    return status >= FIRST_ERROR_STATUS


def is_token(text: str) -> bool:
    """Whether `text` can be a method or a header's name."""
    return _TOKEN.fullmatch(text) is not None


def parse_method(typed: str) -> str:
    method = typed.strip().upper()
    if not is_token(method):
        raise InputError(f"must be one word such as GET or POST (got {quoted(typed)})")
    if method == "CONNECT":
        raise InputError("CONNECT opens a tunnel, which is not a call that can be retried")
    return method


def parse_statuses(text: str) -> tuple[int, ...]:
    """Reads a list such as "408, 429 502-504 5xx"."""
    if len(text) > LONGEST_STATUS_LIST:
        raise InputError("is too long to be a list of statuses")
    joined = "-".join(part.strip() for part in text.casefold().replace("–", "-").split("-"))
    statuses: dict[int, None] = {}
    for item in joined.replace(",", " ").replace(";", " ").split():
        statuses.update(dict.fromkeys(_status_range(item)))
    return tuple(statuses)


def _status_range(item: str) -> range:
    match = _STATUS_ITEM.fullmatch(item)
    if not match:
        raise InputError(f"must be statuses such as 429, 502-504 or 5xx (got {quoted(item)})")
    first = int(match[1] or match[3] + "00")
    last = first + 99 if match[3] else int(match[2] or first)
    if not FIRST_ERROR_STATUS <= first <= last <= 599:
        raise InputError(f"must be from 400 to 599, low to high (got {item})")
    return range(first, last + 1)


def format_statuses(statuses: tuple[int, ...]) -> str:
    runs: list[list[int]] = []
    for status in statuses:
        if runs and runs[-1][-1] == status - 1:
            runs[-1].append(status)
        else:
            runs.append([status])
    return " ".join(
        f"{run[0]}-{run[-1]}" if len(run) > 2 else " ".join(map(str, run)) for run in runs
    )
