"""A step of a flow: a request, what to capture from its answer, and what to expect of it.

As with a request, the texts are checked only before a run, so half-finished work can be saved.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, JsonValue, Tag, field_validator, model_validator

from retrylab.formats.model import Model, Text, Whole
from retrylab.network.scenario import Step
from retrylab.policy.call import Outcome
from retrylab.policy.model import Policy
from retrylab.request.model import Request

MAX_FLOW_STEPS = 2_000

BY_NAME_OR_WHOLE = Discriminator(lambda value: "<name>" if isinstance(value, str) else "<whole>")
Name = Annotated[str, Tag("<name>")]
PolicyOrName = Annotated[Name | Annotated[Policy, Tag("<whole>")], BY_NAME_OR_WHOLE]
Status = Annotated[Whole, Field(ge=100, le=999)]
CaptureSource = Literal["json", "header", "regex"]


class Capture(Model):
    """Where in the step's last answer a variable's value is. Give exactly one source."""

    # Its Python name differs from its key, because pydantic's models have a `json` method.
    json_path: Text | None = Field(default=None, alias="json", description="Its first match.")
    header: Text | None = None
    regex: Text | None = Field(default=None, description="Its first group, in the body.")
    secret: bool = Field(default=False, description="Masks a value that looks like no credential.")
    optional: bool = Field(default=False, description="If it is absent, the old value stays.")

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if [self.json_path, self.header, self.regex].count(None) != 2:
            raise ValueError("must have exactly one of json, header and regex")
        return self

    @property
    def source(self) -> CaptureSource:
        if self.json_path is not None:
            return "json"
        return "regex" if self.header is None else "header"

    @property
    def expression(self) -> str:
        return self.json_path or self.header or self.regex or ""


class StepExpectations(Model):
    """What the step's last answer must be like. Texts may hold {{variables}}."""

    status: tuple[Status, ...] = Field(default=(), description="One status, or a list of them.")
    outcome: Outcome | None = None
    json_values: dict[Text, JsonValue] = Field(
        default={},
        alias="json",
        description="From a JSONPath to the value that it must equal. Several matches are a list.",
    )
    exists: tuple[Text, ...] = Field(default=(), description="JSONPaths that must match.")
    headers: dict[Text, Text | None] = Field(
        default={}, description="From a name to its value. Null accepts any value."
    )
    body_contains: tuple[Text, ...] = Field(default=(), description="One text, or a list of them.")

    @field_validator("status", mode="before", json_schema_input_type=Status | list[Status])
    @classmethod
    def _list_statuses(cls, value: object) -> object:
        return _as_list(value)

    @field_validator(
        "exists", "body_contains", mode="before", json_schema_input_type=str | list[str]
    )
    @classmethod
    def _list_texts(cls, value: object) -> object:
        return _as_list(value)

    @field_validator("headers", mode="before", json_schema_input_type=dict[str, str | int | None])
    @classmethod
    def _numbers_as_text(cls, headers: Any) -> object:
        if not isinstance(headers, dict):
            return headers
        return {name: str(text) if type(text) is int else text for name, text in headers.items()}


class FlowStep(Model):
    """One call of a flow."""

    name: Text = Field(default="", description="The method and the URL, if left out.")
    enabled: bool = Field(default=True, description="A step that is switched off is never sent.")
    conditions: Step | None = Field(
        default=None, description="They apply as the step begins, and stay."
    )
    policy: PolicyOrName | None = Field(default=None, description="In place of the file's.")
    keep: tuple[Text, ...] = Field(
        default=(), description="Variables whose random value is made now, and kept from then on."
    )
    request: Request = Request()
    capture: dict[Text, Capture] = Field(default={}, description="By the variable's name.")
    expect: StepExpectations = StepExpectations()

    @field_validator("conditions")
    @classmethod
    def _refuse_a_time(cls, conditions: Step | None) -> Step | None:
        if conditions and conditions.at_ms:
            raise ValueError("apply as the step begins, so they cannot have atMs; use a scenario")
        return conditions


def _as_list(value: object) -> object:
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]
