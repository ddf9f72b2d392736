"""Answers that stop partway through their bodies."""

from pydantic import Field

from retrylab.formats.model import Percent
from retrylab.network.conditions.request_fault import AimedFault, RequestFaultCondition
from retrylab.network.faults.action import FaultAction


class CutResponse(AimedFault):
    """The app gets the head and a share of the body. An answer with no body is spared."""

    keep_percent: Percent = Field(
        default=50, title="Keep", description="The share of the body that arrives."
    )
    silent: bool = Field(default=False, description="Nothing follows, not even a reset.")

    @property
    def action(self) -> FaultAction:
        return FaultAction(
            keep_percent=self.keep_percent, breaks="silent" if self.silent else "reset"
        )

    @property
    def name(self) -> str:
        return f"{'Stall' if self.silent else 'Cut'} response at {self.keep_percent:g}%"

    @property
    def headline(self) -> str:
        return f"Only {self.keep_percent:g}% of the answer to {self.requests_in_words} arrives."


class CutResponsesCondition(RequestFaultCondition):
    key = "cut_responses"
    title = "Cut response"
    help_text = "The app gets the head and a share of the body, and then a reset or nothing."
    off_text = "Responses are whole"
    model = CutResponse
    stage = "body"
    position = 65
    precedence = 65


CONDITION = CutResponsesCondition()
