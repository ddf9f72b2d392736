"""The fields of a run, and which version of the run file they need."""

from collections.abc import Iterator
from datetime import datetime
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from retrylab.formats.document import Document
from retrylab.formats.storage import MIB
from retrylab.formats.versions import newer_fields, since
from retrylab.network.conditions import Conditions
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy
from retrylab.record.model.entries import (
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
    for key, used in (
        ("reason", call.reason == "gaveUp"),
        ("step", call.step),
        ("stepPolicy", call.step_policy is not None),
        ("checks", call.checks),
        ("host", call.host),
        ("client", call.client),
        ("alsoRunningSinceMs", call.also_running_since_ms),
    ):
        if used:
            yield key
    for index, attempt in enumerate(call.attempts):
        for key, newer in (
            ("error", attempt.error == "abandoned"),
            ("request", attempt.request),
            ("beforeRequest", attempt.before_request),
            ("failedBody", attempt.failed_body),
            ("waitHeader", attempt.wait_header),
            ("ledToRefresh", attempt.led_to_refresh),
            ("httpVersion", attempt.http_version != "HTTP/1.1"),
        ):
            if newer:
                yield f"attempts[{index}].{key}"
