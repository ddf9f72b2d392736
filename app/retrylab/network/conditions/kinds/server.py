"""An answer, usually an error, that RetryLab gives in the server's place."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, field_validator

from retrylab.formats.model import Whole, omittable
from retrylab.network.conditions.aim import RequestShare, RequestTarget
from retrylab.network.conditions.definition import (
    Condition,
    Toggle,
)
from retrylab.policy.model import HeaderName

if TYPE_CHECKING:
    from retrylab.network.conditions import Conditions

MAX_BODY_LENGTH = 4000
_STATUSES_WITHOUT_BODY = (204, 205, 304)


class InjectedAnswer(RequestShare):
    """An answer that is given in the endpoint's place."""

    status: Whole = Field(default=503, ge=200, le=599)
    retry_after: Annotated[str, Field(max_length=200)] | None = None
    wait_header: HeaderName = omittable(
        "Retry-After", description="The header that carries retryAfter."
    )
    body: str = omittable("", max_length=MAX_BODY_LENGTH)

    @property
    def is_failure(self) -> bool:
        """A body under a good status is there to stand for a failure, as with GraphQL."""
        return self.status >= 400 or bool(self.content)

    @property
    def content(self) -> bytes:
        return b"" if self.status in _STATUSES_WITHOUT_BODY else self.body.encode()

    @property
    def headers(self) -> dict[str, str]:
        headers = {"Content-Length": str(len(self.content))}
        if self.content:
            is_json = self.body.lstrip().startswith(("{", "["))
            headers["Content-Type"] = "application/json" if is_json else "text/plain; charset=utf-8"
        if self.retry_after is not None:
            headers[self.wait_header] = self.retry_after
        return headers

    @field_validator("retry_after", mode="before", json_schema_input_type=str | int | None)
    @classmethod
    def _seconds_as_text(cls, value: object) -> object:
        return str(value) if type(value) is int else value


class ServerCondition(Condition):
    key = "server"
    title = "Server error"
    help_text = "RetryLab gives this answer in the server's place, and the server sees nothing."
    input_kind = "answer"
    position = 70
    precedence = 50

    @property
    def field(self) -> tuple[Any, Any]:
        return InjectedAnswer | None, None

    @property
    def toggles(self) -> list[Toggle]:
        return [Toggle(self.title, InjectedAnswer(), self.help_text, has_settings=True)]

    def step_text(self, value: InjectedAnswer | None) -> str:
        return f"Server {value.status}{value.in_brackets()}" if value else "No server error"

    def toggle_text(self, toggle: Toggle, value: InjectedAnswer) -> str:
        return f"Server {value.status}{value.in_brackets(brief=True)}"

    def lane_text(self, conditions: Conditions) -> str:
        answer = conditions.server
        return self.step_text(answer) if answer and answer.hits_any else ""

    def headline(self, conditions: Conditions) -> str:
        return f"The server answers {conditions.server.status} to {conditions.server.in_words}."

    def value_for(self, value: RequestShare | None, target: RequestTarget) -> RequestShare | None:
        return value if value and value.matches(target) else None


CONDITION = ServerCondition()
