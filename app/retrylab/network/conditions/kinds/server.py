"""An answer, usually an error, that RetryLab gives in the server's place."""

from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from retrylab.formats.model import Whole, omittable
from retrylab.network.conditions.request_fault import AimedFault, RequestFaultCondition
from retrylab.network.faults.action import FaultAction, GivenAnswer
from retrylab.policy.model import HeaderName

MAX_BODY_LENGTH = 4000
_STATUSES_WITHOUT_BODY = (204, 205, 304)
_FRAMING_HEADERS = ("content-length", "transfer-encoding")
_CONTENT_TYPES = {"{": "application/json", "[": "application/json", "<": "text/html; charset=utf-8"}


def _one_line(value: str) -> str:
    if not value.strip().isprintable():
        raise ValueError("must be one line of text")
    return value.strip()


HeaderValue = Annotated[str, Field(max_length=2000), AfterValidator(_one_line)]


class InjectedAnswer(AimedFault):
    """An answer that is given in the server's place."""

    status: Whole = Field(default=503, ge=200, le=599, description="From 200 to 599.")
    retry_after: Annotated[str, Field(max_length=200)] | None = Field(
        default=None, title="Retry-After", description="Whole seconds, or an HTTP date."
    )
    wait_header: HeaderName = omittable(
        "Retry-After", description="The header that carries the wait, such as retry-after-ms."
    )
    headers: dict[HeaderName, HeaderValue] = omittable({}, max_length=50)
    body: str = omittable(
        "", max_length=MAX_BODY_LENGTH, description="Such as an error inside a 200."
    )

    def __hash__(self) -> int:
        return hash((self.status, self.retry_after, self.body, self.aim_text))

    @field_validator("retry_after", mode="before", json_schema_input_type=str | int | None)
    @classmethod
    def _seconds_as_text(cls, value: object) -> object:
        return str(value) if type(value) is int else value

    @field_validator("headers", mode="before")
    @classmethod
    def _numbers_as_text(cls, headers: object) -> object:
        if not isinstance(headers, dict):
            return headers
        return {name: cls._seconds_as_text(value) for name, value in headers.items()}

    @property
    def answer(self) -> GivenAnswer:
        body = b"" if self.status in _STATUSES_WITHOUT_BODY else self.body.encode()
        headers = [("Content-Length", str(len(body)))]
        if body:
            first = self.body.lstrip()[:1]
            headers.append(("Content-Type", _CONTENT_TYPES.get(first, "text/plain; charset=utf-8")))
        if self.retry_after is not None:
            headers.append((self.wait_header, " ".join(self.retry_after.split())))
        headers += (
            each for each in self.headers.items() if each[0].lower() not in _FRAMING_HEADERS
        )
        last_of_each = {name.lower(): (name, value) for name, value in headers}.values()
        sent = tuple((name, value.encode().decode("latin-1")) for name, value in last_of_each)
        return GivenAnswer(self.status, sent, body)

    @property
    def action(self) -> FaultAction:
        return FaultAction(reaches_server=False, answer=self.answer)

    @property
    def name(self) -> str:
        return f"Server {self.status}"

    @property
    def headline(self) -> str:
        return f"The server answers {self.status} to {self.requests_in_words}."


class ServerCondition(RequestFaultCondition):
    key = "server"
    title = "Server error"
    help_text = "RetryLab gives this answer in the server's place, and passes nothing on."
    off_text = "No server error"
    model = InjectedAnswer
    stage = "arrival"
    position = 70
    precedence = 50


CONDITION = ServerCondition()
