"""The fields of a run, and which version of the run file they need."""

from collections.abc import Iterator
from dataclasses import fields
from datetime import datetime
from operator import attrgetter
from typing import ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from retrylab.formats.document import Document
from retrylab.formats.storage import MIB
from retrylab.formats.versions import newer_fields, since
from retrylab.network.conditions import Conditions
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy
from retrylab.record.model.entries import (
    Attempt,
    BreakerChange,
    CallRecord,
    Ms,
    NetworkChange,
    Note,
    PolicyChange,
    Send,
    UnreadHost,
)
from retrylab.record.model.metrics import Metrics
from retrylab.request.model import Request

RunSource = Literal["live", "proxy"]


class RunFields(Document):
    """`request`, `policy` and `scenario` are those it began with. Times count from its start.

    A run through the proxy has no `request` and no `policy`, because the app chose them.
    """

    model_config = ConfigDict(frozen=False)
    max_bytes: ClassVar[int] = 1024 * MIB

    format: Literal["retrylab.run"] = "retrylab.run"
    version: Literal[1, 2] = 1
    source: RunSource = since(2, default="live")
    started_at: datetime | None = None
    end_ms: Ms = 0
    seed: int = 0
    request: Request | None = Field(default_factory=Request)
    policy: Policy | None = None
    scenario: Scenario | None = None
    metrics: Metrics = Field(default_factory=Metrics)
    notes: list[Note] = Field(default_factory=list)
    sends: list[Send] = Field(default_factory=list)
    policy_changes: list[PolicyChange] = Field(default_factory=list)
    step_policies: list[Policy] = Field(default_factory=list, exclude_if=lambda each: not each)
    tunnels: list[UnreadHost] = Field(default_factory=list, exclude_if=lambda each: not each)
    network: list[NetworkChange] = Field(default_factory=lambda: [NetworkChange(0, Conditions())])
    breaker: list[BreakerChange] = Field(default_factory=list)
    calls: list[CallRecord] = Field(default_factory=list)

    def settle_version(self) -> None:
        """Does nothing. A run grows, so its version is worked out when it is written."""

    def lowest_version(self) -> int:
        lacks_a_field = self.policy is None or self.request is None
        return 2 if lacks_a_field or any(self.newer_paths()) else 1

    def newer_paths(self) -> Iterator[str]:
        """The path of each value that a version 1 file cannot hold."""
        yield from (field.path for field in newer_fields(self))
        for key, entries in ("stepPolicies", self.step_policies), ("tunnels", self.tunnels):
            if entries:
                yield key
        for index, note in enumerate(self.notes):
            if note.pause_ms is not None:
                yield f"notes[{index}].pauseMs"
        yield from (f"breaker[{n}].origin" for n, each in enumerate(self.breaker) if each.origin)
        for place, model in self._nested_models():
            yield from (f"{place}.{field.path}" for field in newer_fields(model))
        for index, call in enumerate(self.calls):
            yield from (f"calls[{index}].{path}" for path in _newer_in_call(call))

    def _nested_models(self) -> Iterator[tuple[str, BaseModel]]:
        for key, entries, names in (
            ("sends", self.sends, ("request", "load", "scenario")),
            ("policyChanges", self.policy_changes, ("policy",)),
            ("network", self.network, ("conditions", "step")),
        ):
            for index, entry in enumerate(entries):
                for name in names:
                    if model := getattr(entry, name):
                        yield f"{key}[{index}].{name}", model


def _newer_in_call(call: CallRecord) -> Iterator[str]:
    if call.reason == "gaveUp":
        yield "reason"
    if _IN_CALL.values_of(call) != _IN_CALL.defaults:
        yield from _IN_CALL.keys_set_in(call)
    for index, attempt in enumerate(call.attempts):
        if attempt.error == "abandoned":
            yield f"attempts[{index}].error"
        if _IN_ATTEMPT.values_of(attempt) != _IN_ATTEMPT.defaults:
            yield from (f"attempts[{index}].{key}" for key in _IN_ATTEMPT.keys_set_in(attempt))


class _OptionalFields:
    """An entry's fields of version 2: those that are not written while they hold their default."""

    def __init__(self, kind: type[Attempt | CallRecord]) -> None:
        self._fields = [
            field
            for field in fields(kind)
            if any(getattr(mark, "exclude_if", None) for mark in get_args(field.type))
        ]
        self.values_of = attrgetter(*(field.name for field in self._fields))
        self.defaults = tuple(field.default for field in self._fields)

    def keys_set_in(self, entry: Attempt | CallRecord) -> Iterator[str]:
        used = (field for field in self._fields if getattr(entry, field.name) != field.default)
        return (to_camel(field.name) for field in used)


_IN_CALL, _IN_ATTEMPT = _OptionalFields(CallRecord), _OptionalFields(Attempt)
