"""What every importer produces: requests in order, their variables, and what was left out."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from retrylab.formats.errors import InputError
from retrylab.request.model import Request

MAX_REQUESTS = 2_000


class ValueSource(NamedTuple):
    """Where in an answer a variable's value is."""

    kind: Literal["json", "header", "regex"]
    expression: str
    optional: bool = False
    secret: bool = False


class RecordedAnswer(NamedTuple):
    headers: list[tuple[str, str]]
    text: str


@dataclass
class AnswerChecks:
    status: tuple[int, ...] = ()
    json_values: dict[str, Any] = field(default_factory=dict)
    exists: list[str] = field(default_factory=list)
    headers: dict[str, str | None] = field(default_factory=dict)
    body_contains: list[str] = field(default_factory=list)


@dataclass
class ImportedCall:
    name: str
    request: Request = field(default_factory=Request)
    folder: str = ""
    enabled: bool = True
    assignments: dict[str, str] = field(default_factory=dict)
    """Variables that get a value before the request is sent."""
    keep: list[str] = field(default_factory=list)
    """Variables whose random value is made for this request, and used again later."""
    captures: dict[str, ValueSource] = field(default_factory=dict)
    checks: AnswerChecks = field(default_factory=AnswerChecks)
    answer: RecordedAnswer | None = field(default=None, repr=False)
    left_out: list[str] = field(default_factory=list)


@dataclass
class VariableSet:
    name: str = ""
    values: dict[str, str] = field(default_factory=dict)
    secret_names: set[str] = field(default_factory=set)
    """Those that the source itself marks as secret."""
    left_out: list[str] = field(default_factory=list)
    only_if_used: bool = False
    """A .env file also holds a program's other settings, which do not belong in a test."""


@dataclass
class Collection:
    name: str
    calls: list[ImportedCall] = field(default_factory=list)
    variables: VariableSet = field(default_factory=VariableSet)
    left_out: list[str] = field(default_factory=list)
    recorded_secrets: list[str] = field(default_factory=list, repr=False)
    """Credentials in recorded traffic, which a request may hold under an ordinary name."""


def check_count(requests: int) -> None:
    if requests > MAX_REQUESTS:
        raise InputError(
            f"has {requests:,} requests, and a test can hold {MAX_REQUESTS:,}; export a part of it"
        )
