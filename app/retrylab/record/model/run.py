"""A run: its events folded into one record, which is also the run file."""

import io
import json
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, Self

from pydantic import PrivateAttr, model_validator

from retrylab.formats.document import validate
from retrylab.formats.errors import InputError, coming_from
from retrylab.formats.storage import file_to_read, save_chunks, too_large
from retrylab.network.scenario import Scenario
from retrylab.policy.model import BreakerSettings, Policy
from retrylab.record import entry_file
from retrylab.record.model import events
from retrylab.record.model.entries import (
    BreakerChange,
    CallRecord,
    Hold,
    NetworkChange,
    Note,
    PolicyChange,
    Send,
    UnreadHost,
)
from retrylab.record.model.fields import RunFields
from retrylab.record.model.metrics import Metrics
from retrylab.record.model.migrations import with_typed_redirects
from retrylab.record.model.validation import check_run
from retrylab.runtime import collector

MAX_UNREAD_HOSTS = 500
_MAX_SHARED = 256


class Run(RunFields):
    """Build one by passing each event of a driver to `apply`, or open one with `load`."""

    _reopened: list[int] = PrivateAttr(default_factory=list)

    @model_validator(mode="after")
    def _recount(self) -> Self:
        self.metrics = Metrics.of(self.calls)
        return self

    @classmethod
    def through_proxy(cls, scenario: Scenario | None = None) -> Self:
        """An empty run of somebody else's app. It begins with the event `RunStarted`."""
        return cls(source="proxy", request=None, scenario=scenario)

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
        encoding = json.detect_encoding(file.read(4))
        file.seek(0)
        head: dict[str, Any] = {}
        try:
            with io.TextIOWrapper(file, encoding) as lines:
                return cls.from_entries(head, entry_file.read_entries(cls, lines, head))
        except UnicodeError:
            raise InputError("is not UTF-8 text; save it as UTF-8") from None

    @classmethod
    def from_entries(
        cls, head: dict[str, Any], entries: Iterable[tuple[entry_file.EntryList, str]]
    ) -> Self:
        """Checks the text of each entry, and then `head`, which holds the other fields."""
        lists: dict[str, list[Any]] = {}
        shared: dict[object, Any] = {}
        with collector.exempting():
            for kind, text in entries:
                parsed = lists.setdefault(kind.name, [])
                parsed.append(entry := kind.parse(text, len(parsed)))
                if isinstance(entry, CallRecord):
                    _share_repeats(entry, shared)
                # Otherwise the collector walks all that was read, again and again.
                collector.exempt_existing_objects()
        run = validate(cls, head).model_copy(update=lists)
        if "calls" not in head:
            raise InputError("is missing", "calls")
        if head.get("version") in (1, 2):
            run.calls = list(map(with_typed_redirects, run.calls))
        run.end_ms = check_run(run)
        run.metrics = Metrics.of(run.calls)
        return run

    @classmethod
    def warm_up(cls) -> None:
        """Builds the writers now, which a closing window would otherwise have to wait for."""
        for each in entry_file.lists_of(cls).values():
            each.build()

    def write(self, file: BinaryIO) -> None:
        for piece in entry_file.chunks_of(self):
            file.write(piece)

    def save(self, path: Path) -> None:
        save_chunks(path, entry_file.chunks_of(self))

    def to_json(self) -> str:
        return b"".join(entry_file.chunks_of(self)).decode()

    def snapshot(self) -> Self:
        """A copy for another thread, which later events leave alone. Ended calls are shared."""
        names = (each.name for each in entry_file.lists_of(type(self)).values())
        lists = {name: list(getattr(self, name)) for name in names}
        lists["calls"] = [call if call.outcome else call.copy() for call in self.calls]
        copy = self.model_copy(update={**lists, "metrics": replace(self.metrics)})
        copy._reopened = []
        return copy

    def with_only(self, indices: Iterable[int]) -> Self:
        """A snapshot that holds these calls, and the earlier calls that they repeat."""
        run, kept = self.snapshot(), set(indices)
        for index in reversed(range(len(run.calls))):
            if index in kept and (earlier := run.calls[index].repeat_of) is not None:
                kept.add(earlier)
        places = {old: new for new, old in enumerate(sorted(kept))}
        calls = (run.calls[index] for index in places)
        run.calls = [
            e if e.repeat_of is None else replace(e, repeat_of=places[e.repeat_of]) for e in calls
        ]
        findings = (
            replace(e, calls=tuple(places[i] for i in e.calls if i in places)) for e in run.findings
        )
        run.findings = [each for each in findings if each.calls]
        run.metrics, run.ignored, run.tunnels = Metrics.of(run.calls), [], []
        return run

    @property
    def inferred(self) -> bool:
        """Whether attempts were grouped into calls by watching them, and not by making them."""
        return self.source == "proxy"

    @property
    def begun(self) -> bool:
        return bool(self.sends) or (self.inferred and self.started_at is not None)

    @property
    def reopened(self) -> list[int]:
        """The index of each call that changed after it had ended, in the order of the changes."""
        return self._reopened

    def calls_end_ms(self) -> float:
        """When the last call ended. Conditions may have changed long after it."""
        ends = (self.end_ms if call.end_ms is None else call.end_ms for call in self.calls)
        return max(ends, default=self.end_ms)

    def policy_of(self, call: CallRecord) -> Policy | None:
        """None if the policy is unknown, as for somebody else's app."""
        if call.step_policy is not None:
            return self.step_policies[call.step_policy]
        return self.policy_changes[call.policy - 1].policy if call.policy else self.policy

    def breaker_settings_at(self, at_ms: float) -> BreakerSettings | None:
        policy = self.policy_at(at_ms)
        return policy.breaker if policy else None

    def policy_at(self, at_ms: float) -> Policy | None:
        changes = bisect_right(self.policy_changes, at_ms, key=lambda change: change.at_ms)
        return self.policy_changes[changes - 1].policy if changes else self.policy

    def apply(self, event: events.Event) -> None:
        if event.at_ms > self.end_ms:
            self.end_ms = event.at_ms
        if isinstance(event, events.CallEvent):
            self._apply_to_call(event)
        elif isinstance(event, events.CallStarted):
            self._add_call(event)
        elif isinstance(event, events.CallChecked):
            self.calls[event.call] = replace(self.calls[event.call], checks=event.checks)
        elif isinstance(event, events.CallRevised):
            self._revise(event.call, event.record)
        elif isinstance(event, events.FindingsChanged):
            self.findings = list(event.findings)
        elif isinstance(event, events.IgnoredChanged):
            self.ignored = list(event.ignored)
        elif isinstance(event, events.TunnelOpened | events.TunnelClosed):
            self._count_tunnel(event)
        elif self.begun:
            self._append(event)
        else:
            self._set_starting_state(event)

    def _set_starting_state(self, event: events.Event) -> None:
        match event:
            case events.RunStarted():
                self.started_at, self.seed = event.started_at, event.seed
                self.scenario = event.scenario or self.scenario
            case PolicyChange():
                self.policy = event.policy
            case NetworkChange():
                self.network = [NetworkChange(0, event.conditions)]
            case BreakerChange():
                self.breaker = [] if event.state == "off" else [event]
            case Send():
                self.request, self.scenario = event.request, event.scenario
                self.sends.append(event)
            case Note() if self.inferred:
                self.notes.append(event)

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

    def _add_call(self, event: events.CallStarted) -> None:
        call = CallRecord(
            start_ms=event.at_ms,
            policy=len(self.policy_changes),
            request=event.request,
            step=event.step,
            host=event.host,
            client=event.client,
            poll=event.poll,
            in_audit=event.in_audit,
        )
        if event.operation:
            call.operation, call.protocol, call.writes = event.operation
        if event.policy:
            if event.policy not in self.step_policies:
                self.step_policies.append(event.policy)
            call.step_policy = self.step_policies.index(event.policy)
        self.calls.append(call)
        self.metrics.calls += not call.in_audit

    def _apply_to_call(self, event: events.CallEvent) -> None:
        call = self.calls[event.call]
        metrics = Metrics() if call.in_audit else self.metrics
        if call.outcome:
            metrics.count_outcome(call.outcome, call.saved_by_retry, -1)
            call = self._reopen(event.call)
        if call.holds and call.holds[-1].end_ms is None:
            call.holds[-1].end_ms = event.at_ms
        match event:
            case events.CallHeld():
                call.holds.append(Hold(event.at_ms))
            case events.AttemptStarted():
                metrics.attempts += 1
                retries_before = call.retries
                call.start_attempt(event.at_ms, event.request)
                metrics.retries += call.retries - retries_before
            case events.AttemptFinished():
                call.finish_attempt(event.attempt)
            case events.CallFinished():
                call.end_ms, call.outcome, call.reason = event.at_ms, event.outcome, event.reason
                call.cause, call.moved_breaker_to = event.cause, event.moved_breaker_to
                if event.verdict:
                    call.writes, call.duplicate, call.evidence, call.repeat_of = event.verdict
                metrics.count_outcome(call.outcome, call.saved_by_retry)
        if call.attempts and self.source == "proxy":
            call.measure_waits()

    def _reopen(self, index: int) -> CallRecord:
        """The call is copied, because a snapshot may share the one that had ended."""
        call = self.calls[index] = self.calls[index].copy()
        call.outcome = call.reason = call.end_ms = None
        self._reopened.append(index)
        return call

    def _revise(self, index: int, record: CallRecord) -> None:
        self.metrics.count_call(self.calls[index], -1)
        self.metrics.count_call(record)
        # Later events change a running call in place, and other runs get the same event.
        self.calls[index] = record if record.outcome else record.copy()
        self._reopened.append(index)

    def _count_tunnel(self, event: events.TunnelOpened | events.TunnelClosed) -> None:
        index = next((n for n, each in enumerate(self.tunnels) if each.host == event.host), None)
        if index is None:
            if len(self.tunnels) >= MAX_UNREAD_HOSTS:
                return
            index = len(self.tunnels)
            self.tunnels.append(UnreadHost(event.at_ms, event.host))
        seen = self.tunnels[index]
        if isinstance(event, events.TunnelOpened):
            self.tunnels[index] = replace(seen, connections=seen.connections + 1)
        else:
            up, down = seen.bytes_up + event.bytes_up, seen.bytes_down + event.bytes_down
            self.tunnels[index] = replace(seen, bytes_up=up, bytes_down=down)


def _share_repeats(call: CallRecord, shared: dict[object, Any]) -> None:
    """As a live run does, so that an opened run takes no more memory than it did."""
    if len(shared) > _MAX_SHARED:
        shared.clear()
    call.request = shared.setdefault(call.request, call.request)
    for attempt in call.attempts:
        if response := attempt.response:
            object.__setattr__(response, "body", shared.setdefault(response.body, response.body))
            object.__setattr__(attempt, "response", shared.setdefault(response, response))
