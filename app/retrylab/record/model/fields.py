"""The fields of a run."""

from datetime import datetime
from typing import ClassVar, Literal

from pydantic import ConfigDict, Field

from retrylab.formats.document import Document
from retrylab.formats.storage import MIB
from retrylab.network.conditions import Conditions
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy
from retrylab.record.model.entries import (
    BreakerChange,
    CallRecord,
    IgnoredOperation,
    Ms,
    NetworkChange,
    Note,
    PolicyChange,
    RunFinding,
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
    version: Literal[1, 2, 3] = 3
    source: RunSource = "live"
    started_at: datetime | None = None
    end_ms: Ms = 0
    seed: int = 0
    request: Request | None = Field(default_factory=Request)
    policy: Policy | None = None
    scenario: Scenario | None = None
    metrics: Metrics = Field(default_factory=Metrics)
    findings: list[RunFinding] = Field(default_factory=list)
    ignored: list[IgnoredOperation] = Field(default_factory=list)
    notes: list[Note] = Field(default_factory=list)
    sends: list[Send] = Field(default_factory=list)
    policy_changes: list[PolicyChange] = Field(default_factory=list)
    step_policies: list[Policy] = Field(default_factory=list)
    tunnels: list[UnreadHost] = Field(default_factory=list)
    network: list[NetworkChange] = Field(default_factory=lambda: [NetworkChange(0, Conditions())])
    breaker: list[BreakerChange] = Field(default_factory=list)
    calls: list[CallRecord] = Field(default_factory=list)
