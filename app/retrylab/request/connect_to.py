"""Connecting to another address than the URL's, as curl's --connect-to and --resolve do."""

import re
from collections.abc import Iterable

from retrylab.formats.errors import InputError, quoted

_HOST = r"(\[[0-9A-Fa-f:.]++\]|[\w.-]*+)"
_RULE = re.compile(rf"{_HOST}:([0-9]{{0,5}}):{_HOST}:([0-9]{{0,5}})", re.ASCII)


class ConnectTo:
    """Rules of the form HOST:PORT:OTHER_HOST:OTHER_PORT. The first one that matches counts.

    An empty HOST or PORT matches any, and an empty OTHER_HOST or OTHER_PORT keeps the URL's own.
    """

    def __init__(self, rules: Iterable[str]) -> None:
        self._rules = list(map(_parsed, rules))

    def __call__(self, host: str, port: int) -> tuple[str, int] | None:
        for from_host, from_port, to_host, to_port in self._rules:
            if from_host in ("", host.lower()) and from_port in (0, port):
                return to_host or host, to_port or port
        return None

    @property
    def hosts(self) -> list[str]:
        return [to_host for _, _, to_host, _ in self._rules if to_host]


def _parsed(rule: str) -> tuple[str, int, str, int]:
    match = _RULE.fullmatch(rule.strip().lower())
    if not match or any(port and not 0 < int(port) < 65536 for port in (match[2], match[4])):
        raise InputError(f"must be HOST:PORT:OTHER_HOST:OTHER_PORT (got {quoted(rule)})")
    return match[1].strip("[]"), int(match[2] or 0), match[3].strip("[]"), int(match[4] or 0)
