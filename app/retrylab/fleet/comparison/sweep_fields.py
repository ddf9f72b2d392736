"""What a sweep can vary, and the policy and fleet at each of its values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from retrylab.fleet.simulator.model import Fleet
from retrylab.formats.document import validate
from retrylab.formats.errors import InputError, quoted
from retrylab.formats.model import DAY_MS
from retrylab.formats.units import (
    exact_duration,
    exact_number,
    listed,
    parse_duration_ms,
    parse_number,
)
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy

MAX_VALUES = 50
FLEET_FIELDS = ("clients", "capacity", "outage")
_GROUPED_DIGITS = re.compile(r"[0-9],0[0-9]{2}")
TITLES = {
    "retry.maxRetries": "Retries",
    "retry.baseDelayMs": "First delay",
    "timeouts.attemptMs": "Attempt timeout",
    "capacity": "Server capacity",
    "clients": "Devices",
    "outage": "Outage length",
}


@dataclass(frozen=True)
class Sweep:
    field: str  # a number's path in the policy file, or one of FLEET_FIELDS
    values: tuple[float, ...]

    def __post_init__(self) -> None:
        if not 1 <= len(self.values) <= MAX_VALUES:
            cause = f"needs from 1 to the limit of {MAX_VALUES} values (got {len(self.values):,})"
            raise InputError(cause, "sweep")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads FIELD=A,B,C."""
        typed, equals, values = text.partition("=")
        if not equals:
            cause = f"must be FIELD=A,B,C, such as retry.maxRetries=0,2,4 (got {quoted(text)})"
            raise InputError(cause, "sweep")
        known = [*FLEET_FIELDS, *_number_paths(Policy.model_json_schema())]
        field = next((each for each in known if each.casefold() == typed.strip().casefold()), None)
        if field is None:
            cause = f"{quoted(typed.strip())} is not a number that can be swept. These are:"
            raise InputError(f"{cause} {listed(dict.fromkeys(known))}", "sweep")
        return cls.of(field, values)

    @classmethod
    def of(cls, field: str, values: str, *, with_units: bool = False) -> Self:
        """`with_units` has times written as the window writes them, such as "500 ms, 2 s"."""
        parse = parse_duration_ms if with_units and cls(field, (0,)).is_time else parse_number
        if _GROUPED_DIGITS.search(values):
            raise InputError("needs values with no commas in them, such as 1000,2000", "sweep")
        try:
            numbers = [parse(value) for value in values.strip().removesuffix(",").split(",")]
        except InputError as error:
            raise InputError(f"has a value that {error}", "sweep") from None
        return cls(field, tuple(int(each) if each == int(each) else each for each in numbers))

    @property
    def typed_values(self) -> str:
        """Text that `of` reads back, with units."""
        return ", ".join(map(exact_duration if self.is_time else exact_number, self.values))

    @property
    def title(self) -> str:
        return TITLES.get(self.field, self.field)

    @property
    def changes_fleet(self) -> bool:
        return self.field in FLEET_FIELDS

    @property
    def is_time(self) -> bool:
        return self.field == "outage" or self.field.endswith("Ms")

    def value_text(self, value: float) -> str:
        if self.is_time:
            return exact_duration(value)
        return f"{value:,.10g}{'/s' if self.field == 'capacity' else ''}"

    def policy_at(self, policy: Policy, value: float) -> Policy:
        """Raises InputError if the policy has no such number, or cannot take the value."""
        if self.changes_fleet:
            return policy
        *sections, key = self.field.split(".")
        fields = part = policy.model_dump(mode="json")
        for section in sections:
            if (part := part[section]) is None:
                raise InputError(f"{policy.name!r} has no {section} to change", "sweep")
        part[key] = value
        try:
            return validate(Policy, fields)
        except InputError as error:
            raise self._refusal(value, f"for {policy.name!r}, {error.problems[0]}") from None

    def fleet_at(self, fleet: Fleet, value: float) -> Fleet:
        """Raises InputError past a limit."""
        try:
            if self.field == "capacity":
                return replace(fleet, capacity_rps=float(value))
            if self.field == "outage":
                return replace(fleet, scenario=_with_outage_of(fleet, value))
            if self.field == "clients":
                if value != int(value):
                    raise InputError("must be a whole number")
                return replace(fleet, devices=int(value))
        except InputError as error:
            raise self._refusal(value, error.problems[0].cause) from None
        return fleet

    def _refusal(self, value: float, cause: str) -> InputError:
        return InputError(f"cannot use {self.field}={value:.10g}: {cause}", "sweep")


def longest_outage(fleet: Fleet) -> tuple[float, float] | None:
    """The start and end of the longest outage that a step of the scenario ends."""
    times_ms = {step.at_ms for step in fleet.scenario.steps}
    ended = [outage for outage in fleet.schedule().outages() if outage.end_ms in times_ms]
    return max(ended, key=lambda outage: outage.end_ms - outage.start_ms, default=None)


def _with_outage_of(fleet: Fleet, length_ms: float) -> Scenario:
    """Steps inside the outage stretch with it, and later ones move with its end."""
    if not (outage := longest_outage(fleet)):
        raise InputError("the scenario has no outage that ends")
    start_ms, end_ms = outage
    if not 0 < length_ms <= DAY_MS - (fleet.scenario.steps[-1].at_ms - end_ms + start_ms):
        raise InputError("must be above 0, and leave the scenario within 24 h")

    def moved_ms(at_ms: float) -> float:
        share = min(max((at_ms - start_ms) / (end_ms - start_ms), 0), 1)
        return at_ms + share * (length_ms - (end_ms - start_ms))

    steps = (
        step.model_copy(update={"at_ms": moved_ms(step.at_ms)}) for step in fleet.scenario.steps
    )
    return fleet.scenario.model_copy(update={"steps": tuple(steps)})


def _number_paths(
    schema: dict[str, Any], part: dict[str, Any] | None = None, path: str = ""
) -> Iterator[str]:
    part = schema if part is None else part
    if "$ref" in part:
        part = schema["$defs"][part["$ref"].rpartition("/")[2]]
    if part.get("type") in ("integer", "number") and path != "version":
        yield path
    for option in (*part.get("anyOf", ()), *part.get("oneOf", ())):
        yield from _number_paths(schema, option, path)
    for key, inner in part.get("properties", {}).items():
        yield from _number_paths(schema, inner, f"{path}.{key}".removeprefix("."))
