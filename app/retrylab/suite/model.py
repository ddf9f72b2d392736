"""The test file: everything that a run needs, and what it must show."""

import json
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Discriminator, Field, Tag, field_validator

from retrylab.formats.document import Document
from retrylab.formats.model import Model, Whole
from retrylab.formats.storage import MIB
from retrylab.network.draws import MAX_SEED
from retrylab.network.scenario import Load, Scenario
from retrylab.policy.model import DEFAULT_PRESET, Policy
from retrylab.record.analysis.expectations import Expectations
from retrylab.request.masking import without_secrets
from retrylab.request.model import Request
from retrylab.suite.variables import plain_variable, secret_variable

_BY_FORM = Discriminator(lambda value: "<name>" if isinstance(value, str) else "<whole>")
_Name = Annotated[str, Tag("<name>")]
PolicyOrName = Annotated[_Name | Annotated[Policy, Tag("<whole>")], _BY_FORM]
ScenarioOrName = Annotated[_Name | Annotated[Scenario, Tag("<whole>")], _BY_FORM]


class TestFile(Document):
    """A RetryLab test. Times are in milliseconds, and paths start beside the file."""

    __test__: ClassVar[bool] = False  # keeps pytest from collecting it
    max_bytes: ClassVar[int] = 16 * MIB

    format: Literal["retrylab.test"] = "retrylab.test"
    version: Literal[1] = 1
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

    def to_json(self) -> str:
        """Leaves out what is not in use, and masks any credential typed into the request."""
        data = self.model_dump(mode="json")
        request = without_secrets(self.request)
        data["request"] = {"method": request.method, "url": request.url}
        data["request"] |= _without_defaults(request)
        data["expect"] = _without_defaults(self.expect)
        data["variables"] = dict(sorted(self.variables.items()))
        kept = {key: value for key, value in data.items() if value not in (None, "", {}, [])}
        return json.dumps(kept, indent=2, ensure_ascii=False) + "\n"


def _without_defaults(model: Model) -> dict[str, Any]:
    """pydantic's `exclude_defaults` has no effect on a Model, whose fields have a serializer."""
    written = model.model_dump(mode="json")
    for name, field in type(model).model_fields.items():
        key, value = field.alias or name, getattr(model, name)
        if value == field.default:
            del written[key]
        elif isinstance(value, Model):
            written[key] = _without_defaults(value)
        elif isinstance(value, tuple):
            written[key] = list(map(_without_defaults, value))
    return written
