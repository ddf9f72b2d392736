"""A run: its events folded into one record, which is also the run file."""

import io
from bisect import bisect_right
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from retrylab.formats.document import Document, validate
from retrylab.formats.errors import InputError, coming_from
from retrylab.formats.storage import MIB, file_to_read, too_large
from retrylab.network.conditions import Conditions
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy
from retrylab.record.file import run_file
from retrylab.record.file.chunks import save_chunks
from retrylab.record.file.validation import check_run
from retrylab.record.model import events
from retrylab.record.model.entries import (
    BreakerChange,
    CallRecord,
    Hold,
    Ms,
    NetworkChange,
    Note,
    PolicyChange,
    Send,
)
from retrylab.record.model.metrics import Metrics
from retrylab.request.model import Request


class Run(Document):
    """`request`, `policy` and `scenario` are those it began with. Times count from its start."""

    model_config = ConfigDict(frozen=False)
    max_bytes: ClassVar[int] = 1024 * MIB

    format: Literal["retrylab.run"] = "retrylab.run"
    version: Literal[1] = 1
    started_at: datetime | None = None
    end_ms: Ms = 0
    seed: int = 0
    request: Request = Field(default_factory=Request)
    policy: Policy = Field(default_factory=Policy)
    scenario: Scenario | None = None
    metrics: Metrics = Field(default_factory=Metrics)
    notes: list[Note] = Field(default_factory=list)
    sends: list[Send] = Field(default_factory=list)
    policy_changes: list[PolicyChange] = Field(default_factory=list)
    network: list[NetworkChange] = Field(default_factory=lambda: [NetworkChange(0, Conditions())])
    breaker: list[BreakerChange] = Field(default_factory=list)
    calls: list[CallRecord] = Field(default_factory=list)

    @model_validator(mode="after")
    def _recount(self) -> Self:
        self.metrics = Metrics.of(self.calls)
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        with coming_from(path), file_to_read(path) as file:
            return cls._read(file)

    @classmethod
    def from_json(cls, source: bytes | str) -> Self:
        raw = source.encode(errors="replace") if isinstance(source, str) else source
        return cls._read(io.BytesIO(raw))

    @classmethod
    def _read(cls, file: BinaryIO) -> Self:
        if file.seek(0, io.SEEK_END) > cls.max_bytes:
            raise too_large(cls.max_bytes)
        file.seek(0)
        head, lists = run_file.read_fields(file)
        run = validate(cls, head).model_copy(update=lists)
        if "calls" not in lists:
            raise InputError("is missing", "calls")
        run.end_ms = check_run(run)
        run.metrics = Metrics.of(run.calls)
        return run

    def write(self, file: BinaryIO) -> None:
        for piece in run_file.chunks_of(self):
            file.write(piece)

    def save(self, path: Path) -> None:
        save_chunks(path, run_file.chunks_of(self))

    def to_json(self) -> str:
        return b"".join(run_file.chunks_of(self)).decode()

    def snapshot(self) -> Self:
        """A copy for another thread, which later events leave alone. Ended calls are shared."""
        lists = {name: list(getattr(self, name)) for name, _ in run_file.LISTS.values()}
        lists["calls"] = [
            call
            if call.outcome
            else replace(call, attempts=list(call.attempts), holds=list(map(replace, call.holds)))
            for call in self.calls
        ]
        return self.model_copy(update={**lists, "metrics": replace(self.metrics)})

    def policy_of(self, call: CallRecord) -> Policy:
        return self.policy_changes[call.policy - 1].policy if call.policy else self.policy

    def policy_at(self, at_ms: float) -> Policy:
        changes = bisect_right(self.policy_changes, at_ms, key=lambda change: change.at_ms)
        return self.policy_changes[changes - 1].policy if changes else self.policy

    def apply(self, event: events.Event) -> None:
        self.end_ms = max(self.end_ms, event.at_ms)
        if isinstance(event, events.CallEvent):
            self._apply_to_call(event, self.calls[event.call])
        elif isinstance(event, events.CallStarted):
            policy = len(self.policy_changes)
            self.calls.append(
                CallRecord(start_ms=event.at_ms, policy=policy, request=event.request)
            )
            self.metrics.calls += 1
        elif self.sends:
            self._append(event)
        else:
            self._set_starting_state(event)

    def _set_starting_state(self, event: events.Event) -> None:
        match event:
            case events.RunStarted():
                self.started_at, self.seed = event.started_at, event.seed
            case PolicyChange():
                self.policy = event.policy
            case NetworkChange():
                self.network = [NetworkChange(0, event.conditions)]
            case BreakerChange():
                self.breaker = [] if event.state == "off" else [event]
            case Send():
                self.request, self.scenario = event.request, event.scenario
                self.sends.append(event)

    def _append(self, event: events.Event) -> None:
        match event:
            case PolicyChange():
                self.policy_changes.append(event)
            case NetworkChange():
                self.network.append(event)
            case BreakerChange():
                self.breaker.append(event)
            case Send():
                self.sends.append(event)
            case Note():
                self.notes.append(event)

    def _apply_to_call(self, event: events.CallEvent, call: CallRecord) -> None:
        if call.holds and call.holds[-1].end_ms is None:
            call.holds[-1].end_ms = event.at_ms
        match event:
            case events.CallHeld():
                call.holds.append(Hold(event.at_ms))
            case events.AttemptStarted():
                call.running_since_ms = event.at_ms
                self.metrics.attempts += 1
                self.metrics.retries += bool(call.attempts)
            case events.AttemptFinished():
                call.running_since_ms = None
                call.attempts.append(event.attempt)
            case events.CallFinished():
                call.end_ms, call.outcome, call.reason = event.at_ms, event.outcome, event.reason
                call.cause, call.moved_breaker_to = event.cause, event.moved_breaker_to
                self.metrics.count_outcome(event.outcome, len(call.attempts))
