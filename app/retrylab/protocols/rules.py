"""The rules file, in which the user says what cannot be seen on the wire."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from retrylab.formats.document import Document
from retrylab.formats.http import is_token
from retrylab.formats.model import Model, Text, omittable
from retrylab.protocols.keys import compiled_path
from retrylab.protocols.patterns import matches

FindingCode = Literal[
    "duplicate-write",
    "retry-storm",
    "no-timeout",
    "ignores-retry-after",
    "false-failure",
    "no-recovery",
    "lost-write",
]
MAX_RULES = 1000


def _checked_key(key: str) -> str:
    if key.startswith("$"):
        compiled_path(key)
    elif not is_token(key):
        raise ValueError("must be a header's name, or a JSONPath such as $.reference")
    return key


Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Flag = Annotated[bool, Field(strict=True)]


class OperationRule(Model):
    """A field that is left out is taken from the next entry that matches."""

    match: Line = Field(description="An operation's name, in any letter case. * is any text.")
    name: Line | None = omittable(None, description="What to call these operations.")
    writes: Flag | None = omittable(None, description="Whether it changes anything on the server.")
    key: Annotated[Line, AfterValidator(_checked_key)] | None = omittable(
        None, description="The header, or the JSONPath in the body, of its idempotency key."
    )
    ignore: Flag | None = omittable(None, description="Pass it on, and count it apart.")
    accept: tuple[FindingCode, ...] | None = omittable(None, description="Findings to accept.")
    why: Text | None = omittable(None, description="The reason for accepting them.")


class Rules(Document):
    """For each field, the first entry that matches an operation counts."""

    format: Literal["retrylab.rules"] = "retrylab.rules"
    version: Literal[1] = 1
    operations: tuple[OperationRule, ...] = Field(default=(), max_length=MAX_RULES)

    def for_names(self, names: Iterable[str]) -> OperationRule:
        """The entries that match any name of one operation, or the name they give it, as one."""
        names = list(names)
        entries = self._matching(names)
        if renamed := next((entry.name for entry in entries if entry.name), None):
            entries = self._matching([*names, renamed])
        said = {
            field: value
            for entry in reversed(entries)
            for field, value in entry
            if value is not None
        }
        return OperationRule.model_construct(**{"match": "*", **said, "name": renamed})

    def _matching(self, names: list[str]) -> list[OperationRule]:
        return [rule for rule in self.operations if any(matches(rule.match, n) for n in names)]


NO_RULES = Rules.model_construct()
