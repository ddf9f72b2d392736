"""The conditions that a scenario's steps and the window's controls both change."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from retrylab.formats.model import Duration, Model, Percent, Whole
from retrylab.network.profiles import Profile, ProfileName, profile_of

Network = Annotated[
    Annotated[ProfileName, Tag("<name>")] | Annotated[Profile, Tag("<custom>")],
    Discriminator(lambda value: "<custom>" if isinstance(value, dict | Profile) else "<name>"),
]


class Handover(Model):
    """What a change between Wi-Fi and cellular does."""

    gap_ms: Duration = Field(default=1500, description="How long the device is offline.")
    silent: bool = Field(default=False, description="Old connections hang and are not reset.")


class RequestShare(Model):
    """Which of the requests that get through are hit. With neither field, all are."""

    next: Annotated[Whole, Field(ge=0)] | None = None
    percent: Percent | None = None

    @model_validator(mode="after")
    def _check_one_of(self) -> Self:
        if self.next is not None and self.percent is not None:
            raise ValueError("may have next or percent, but not both")
        return self


class InjectedAnswer(RequestShare):
    """An answer that is given in the endpoint's place."""

    status: Whole = Field(default=503, ge=200, le=599)
    retry_after: Annotated[str, Field(max_length=200)] | None = None

    @field_validator("retry_after", mode="before", json_schema_input_type=str | int | None)
    @classmethod
    def _seconds_as_text(cls, value: object) -> object:
        return str(value) if type(value) is int else value


class Conditions(Model):
    network: Network = "direct"
    handover: Handover = Field(default_factory=Handover)
    signal: Literal["ok", "lost", "dead"] = "ok"
    dns: Literal["ok", "fail"] = "ok"
    carrier: Literal["ok", "blocked"] = "ok"
    lose_responses: RequestShare | None = None
    server: InjectedAnswer | None = None
    server_delay_ms: Duration = 0
    app: Literal["foreground", "background"] = "foreground"

    @property
    def profile(self) -> Profile:
        return profile_of(self.network)

    @property
    def carrier_blocks(self) -> bool:
        return self.carrier == "blocked" and self.profile.kind == "cellular"

    def differences_from(self, other: "Conditions") -> dict[str, Any]:
        return {
            key: getattr(self, key)
            for key in Conditions.model_fields
            if getattr(self, key) != getattr(other, key)
        }
