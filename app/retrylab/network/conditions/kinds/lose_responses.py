"""Answers that the server gives and the device never gets."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from retrylab.formats.model import Whole, omittable
from retrylab.network.conditions.request_fault import AimedFault, RequestFaultCondition
from retrylab.network.faults.action import FaultAction, GivenAnswer


class LostResponse(AimedFault):
    """The server does the work. By default, the app then gets a reset."""

    silent: bool = omittable(False, description="No answer or reset ever comes.")
    status: Annotated[Whole, Field(ge=200, le=599)] | None = omittable(
        None, description="The app gets this status in place of the answer, such as 504."
    )

    @model_validator(mode="after")
    def _check_one_ending(self) -> Self:
        if self.silent and self.status:
            raise ValueError("may be silent or have a status, but not both")
        return self

    @property
    def action(self) -> FaultAction:
        if self.status:
            return FaultAction(answer=GivenAnswer(self.status, (("Content-Length", "0"),)))
        return FaultAction(breaks="silent" if self.silent else "reset")

    @property
    def name(self) -> str:
        if self.status:
            return f"Lose response, give {self.status}"
        return "Lose response silently" if self.silent else "Lose response"

    @property
    def headline(self) -> str:
        if self.status:
            return f"The server does the work, but {self.requests_in_words} gets a {self.status}."
        return f"The network loses the answer to {self.requests_in_words}."


class LoseResponsesCondition(RequestFaultCondition):
    key = "lose_responses"
    title = "Lose response"
    help_text = "The server gets the request, but its answer never arrives."
    off_text = "Responses arrive"
    model = LostResponse
    stage = "delivery"
    position = 60
    precedence = 60


CONDITION = LoseResponsesCondition()
