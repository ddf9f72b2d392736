"""The test file: everything that a run needs, and what it must show."""

import json
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, Tag, field_validator, model_validator

from retrylab.analysis.expectations import Expectations
from retrylab.explore.settings import ExploreSettings
from retrylab.formats.document import Document
from retrylab.formats.model import Text, Whole, omittable
from retrylab.formats.storage import MIB
from retrylab.network.draws import MAX_SEED
from retrylab.network.scenario import Load, Scenario
from retrylab.policy.model import DEFAULT_PRESET
from retrylab.protocols.rules import Rules
from retrylab.request.model import Request
from retrylab.request.secret_use import secret_names_among
from retrylab.suite.command_model import CommandProxy
from retrylab.suite.steps import BY_NAME_OR_WHOLE, MAX_FLOW_STEPS, FlowStep, Name, PolicyOrName
from retrylab.suite.variables import plain_variable, secret_variable
from retrylab.suite.writing import without_defaults, written_request, written_step

ScenarioOrName = Annotated[Name | Annotated[Scenario, Tag("<whole>")], BY_NAME_OR_WHOLE]
RulesOrPath = Annotated[Name | Annotated[Rules, Tag("<whole>")], BY_NAME_OR_WHOLE]


class TestFile(Document):
    """A RetryLab test. Times are in milliseconds, and paths start beside the file."""

    __test__: ClassVar[bool] = False  # keeps pytest from collecting it
    max_bytes: ClassVar[int] = 16 * MIB

    format: Literal["retrylab.test"] = "retrylab.test"
    version: Literal[1, 2, 3] = 3
    name: str = Field(default="", description="The file's name, if left out.")
    request: Request = Field(default_factory=Request)
    policy: PolicyOrName = Field(
        default=DEFAULT_PRESET, description="A policy, its file, or a preset's name."
    )
    scenario: ScenarioOrName | None = Field(
        default=None, description="A scenario, its file, or a bundled one's name."
    )
    # Its Python name differs from its key, because `load` opens a file.
    traffic: Load = Field(default_factory=Load, alias="load")
    seed: Annotated[Whole, Field(ge=0, le=MAX_SEED)] | None = None
    environment: str | None = Field(default=None, description="A saved environment's name.")
    variables: dict[str, str] = Field(default_factory=dict, description="Values, but no secrets.")
    secrets: tuple[str, ...] = Field(
        default=(), description="Variables whose values come from the process environment."
    )
    refresh: Text = omittable("", description="The step to run again after a 401.")
    steps: tuple[FlowStep, ...] = omittable(
        (),
        description="In place of request.",
        json_schema_extra={"maxItems": MAX_FLOW_STEPS},
    )
    command: tuple[Text, ...] = omittable(
        (), description="In place of request: a program and its arguments."
    )
    proxy: CommandProxy = omittable(CommandProxy(), description="For the command.")
    explore: ExploreSettings | None = omittable(None, description="In place of scenario.")
    rules: RulesOrPath | None = omittable(None, description="Rules for operations, or their file.")
    expect: Expectations = Field(default_factory=Expectations)

    @field_validator("variables", mode="plain", json_schema_input_type=dict[str, str | int])
    @classmethod
    def _check_variables(cls, variables: object) -> dict[str, str]:
        if not isinstance(variables, dict):
            raise ValueError("must be an object, in braces")
        checked = [plain_variable(name, value) for name, value in variables.items()]
        return {variable.name: variable.value for variable in checked}

    @field_validator("secrets")
    @classmethod
    def _check_secrets(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(secret_variable(name).name for name in names)

    @field_validator("steps", mode="before")
    @classmethod
    def _check_step_count(cls, steps: object) -> object:
        if isinstance(steps, list | tuple) and len(steps) > MAX_FLOW_STEPS:
            raise ValueError(f"has {len(steps):,} steps, and the limit is {MAX_FLOW_STEPS:,}")
        return steps

    @field_validator("command", mode="before")
    @classmethod
    def _check_command(cls, command: object) -> object:
        if isinstance(command, str):
            raise ValueError('must be a list of words, such as ["npm", "test"]; no shell splits it')
        return command

    @model_validator(mode="after")
    def _check_what_goes_with_a_command(self) -> Self:
        if not self.command and self.proxy != CommandProxy():
            raise ValueError("has proxy, which needs a command")
        if self.explore and not self.command:
            raise ValueError("has explore, which needs a command")
        if self.explore and (self.scenario or self.expect != Expectations()):
            other = "scenario" if self.scenario else "expect"
            raise ValueError(f"may have explore or {other}, but not both")
        unused = {
            "request": self.request != Request(),
            "steps": self.steps,
            "refresh": self.refresh,
            "policy": self.policy != DEFAULT_PRESET,
            "load": self.traffic != Load(),
        }
        if self.command and (key := next((key for key in unused if unused[key]), None)):
            raise ValueError(f"may have command or {key}, but not both: the app makes the calls")
        return self

    @model_validator(mode="after")
    def _check_request_or_steps(self) -> Self:
        if self.steps and self.request != Request():
            raise ValueError("may have request or steps, but not both")
        return self

    def to_json(self) -> str:
        """Leaves out what is not in use, and masks any credential that was typed in.

        A variable that is used as a credential is listed under `secrets`, without its value.
        """
        data = self.model_copy(update={"steps": ()}).model_dump(mode="json")
        data["request"] = None if self.steps else written_request(self.request)
        data["steps"] = list(map(written_step, self.steps))
        data["proxy"] = without_defaults(self.proxy)
        if self.command:
            data |= dict.fromkeys(("request", "policy", "load"))
        data["expect"] = without_defaults(self.expect)
        requests = (self.request, *(step.request for step in self.steps))
        secrets = sorted(secret_names_among(self.variables, requests))
        plain = self.variables.keys() - secrets
        data["variables"] = {name: self.variables[name] for name in sorted(plain)}
        data["secrets"] = list(dict.fromkeys((*self.secrets, *secrets)))
        keys = (field.alias or name for name, field in TestFile.model_fields.items())
        kept = {key: data[key] for key in keys if data.get(key) not in (None, "", {}, [])}
        if self.explore:
            kept["explore"] = without_defaults(self.explore)
        return json.dumps(kept, indent=2, ensure_ascii=False) + "\n"
