"""Turning what the proxy sees into the events of a run."""

import asyncio
import hashlib
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime

from retrylab.formats.units import counted
from retrylab.network.scenario import Scenario
from retrylab.proxy import limits
from retrylab.proxy.grouping import (
    COMPARED_START_BYTES,
    BodyFingerprint,
    CallGrouper,
    InferredCall,
    RequestIdentity,
)
from retrylab.proxy.masking import TrafficMasker
from retrylab.proxy.routing import Destination
from retrylab.record.messages import KEPT_BODY_BYTES, PREFIX_BYTES, BodyPrefix, RawHeaders
from retrylab.record.model import events
from retrylab.record.model.entries import Attempt, NetworkChange, Note, SentRequest
from retrylab.record.model.late_masking import masked_again
from retrylab.record.model.run import Run
from retrylab.shaping.clock import Clock
from retrylab.wire.messages import BodyPiece

_MASK_EARLIER_CALLS_AFTER_S = 0.5  # so that one search serves all that is learned meanwhile
_NO_BYTES = hashlib.sha256()  # a copy is quicker to make than a new one


class RunClock(Clock):
    """It runs before the run has `started`, because traffic that is not watched is shaped too."""

    def __init__(self) -> None:
        super().__init__()
        self.start()
        self.run_zero_ms: float | None = None

    @property
    def started(self) -> bool:
        return self.run_zero_ms is not None

    def in_run(self, at_ms: float) -> float:
        return 0 if self.run_zero_ms is None else max(0, at_ms - self.run_zero_ms)


def prefix_for(headers: RawHeaders) -> BodyPrefix:
    """Only a compressed body needs more bytes than are shown."""
    compressed = any(name.lower() == b"content-encoding" for name, _ in headers)
    return BodyPrefix(PREFIX_BYTES if compressed else KEPT_BODY_BYTES + 1)


class ProxyRecorder:
    """Keeps one run, and passes each of its events on. It is given times on the `RunClock`."""

    def __init__(
        self, clock: RunClock, emit: Callable[[events.Event], None] | None, secrets: Iterable[str]
    ) -> None:
        self.run = Run.through_proxy()
        self.clock = clock
        self.grouper = CallGrouper()
        self.masker = TrafficMasker(secrets, self._mask_earlier_calls_soon)
        self.late_maskings = 0
        self.closed = False
        self.running = 0  # attempts that have begun, and are not yet in the run
        self._emit = emit
        self._noted: set[str] = set()
        self.dropped = 0  # requests that came once the run was full

    def emit(self, event: events.Event) -> None:
        if not self.closed:
            self.run.apply(event)
            if self._emit:
                self._emit(event)

    def now_ms(self) -> float:
        return self.clock.in_run(self.clock.now_ms())

    def begin(self, seed: int, scenario: Scenario | None) -> None:
        self.emit(events.RunStarted(datetime.now(UTC), seed, scenario=scenario))

    def network_changed(self, change: NetworkChange) -> None:
        self.emit(replace(change, at_ms=self.clock.in_run(change.at_ms)))

    def note(self, text: str) -> None:
        """Each text is noted once."""
        if text not in self._noted and len(self._noted) < limits.MAX_NOTES:
            self._noted.add(text)
            self.emit(Note(self.now_ms(), text))

    def _mask_earlier_calls_soon(self) -> None:
        asyncio.get_running_loop().call_later(_MASK_EARLIER_CALLS_AFTER_S, self._mask_earlier_calls)

    def _mask_earlier_calls(self) -> None:
        """A login's answer may hold a token that only its later use shows to be one."""
        if hide := self.masker.late_secrets():
            self.late_maskings += 1
            for event in masked_again(self.run, hide):
                self.emit(event)

    def close(self) -> None:
        self._mask_earlier_calls()
        if self.dropped:
            text = f"{counted(self.dropped, 'request')} passed through and went unrecorded."
            self.emit(Note(self.now_ms(), text))
        self.emit(events.ActivityChanged(self.now_ms(), calling=False, playing=False))
        self.closed = True

    def failed_connection(self, client: str, host: str, attempt: Attempt) -> None:
        """An attempt that ended before TLS was set up. Its times are the run's."""
        known = self.grouper.call_of_connection(client, host, attempt.end_ms)
        if self.has_room(known):
            call = self.start_attempt(known, client, host, attempt.start_ms, None)
            self.grouper.join(call, None)
            if attempt.error:
                self.grouper.fail(call, None, attempt.end_ms)
            self.finish_attempt(call, attempt)

    def start_attempt(
        self,
        call: InferredCall | None,
        client: str,
        host: str,
        at_ms: float,
        request: SentRequest | None,
    ) -> InferredCall:
        """Starts a call if none is given. Ask first whether the run `has_room`."""
        if call is None:
            call = InferredCall(len(self.run.calls), client, host)
            self.emit(events.CallStarted(at_ms, request, host=host, client=client))
        self.emit(events.AttemptStarted(at_ms, call.index, request))
        return call

    def finish_attempt(self, call: InferredCall, attempt: Attempt) -> None:
        self.emit(events.AttemptFinished(attempt.end_ms, call.index, attempt))
        call.running -= 1
        call.end_ms = max(call.end_ms, attempt.end_ms)
        if call.last is None or attempt.start_ms >= call.last.start_ms:
            call.last = attempt
        if not call.running:
            self.emit(events.CallFinished.as_observed(call.end_ms, call.index, call.last))

    def has_room(self, call: InferredCall | None) -> bool:
        """Counts the request as dropped if there is none."""
        metrics = self.run.metrics
        if self.closed:
            return False
        if metrics.attempts >= limits.MAX_RECORDED_ATTEMPTS:
            limit = counted(limits.MAX_RECORDED_ATTEMPTS, "attempt")
        elif call is None and metrics.calls >= limits.MAX_RECORDED_CALLS:
            limit = counted(limits.MAX_RECORDED_CALLS, "call")
        else:
            return True
        if not self.dropped:
            text = f"The run is full at {limit}. Later traffic still flows, but is not recorded."
            self.emit(Note(self.now_ms(), text))
        self.dropped += 1
        return False


class ObservedRequest:
    """One request on its way into the run. It joins a call as soon as its body allows."""

    def __init__(
        self,
        recorder: ProxyRecorder,
        client: str,
        destination: Destination,
        start_ms: float,
        arrived_ms: float,
    ) -> None:
        self.recorder = recorder
        self.start_ms = recorder.clock.in_run(start_ms)
        self.arrived_ms = recorder.clock.in_run(arrived_ms)
        self.call: InferredCall | None = None
        self.number = 0  # among its call's attempts, from 1
        self.secrets: set[str] = set()
        self._client = client
        self._head = destination.head
        self._host = destination.origin.host
        self._line = destination.head.method.decode(), destination.url
        self._body = prefix_for(self._head.headers) if self._head.body_bytes != 0 else BodyPrefix()
        self._hash = _NO_BYTES.copy()
        self._complete = False
        self._placed = self._ended = False
        self._failed_at_ms = math.inf
        self._shown: SentRequest | None = None
        self._shown_as_of = (-1, -1)
        recorder.running += 1

    def feed(self, piece: BodyPiece) -> None:
        if self._ended:
            return
        if piece.data:
            self._body.add(piece.data)
            self._hash.update(piece.data)
        if piece.last:
            self._complete = True
            self.place()

    def place_if_certain(self) -> None:
        """Lets a long upload show on the timeline while it lasts."""
        if not (
            self._placed or self.recorder.grouper.depends_on_body(self._identity(), self.arrived_ms)
        ):
            self.place()

    def place(self) -> None:
        if self._placed:
            return
        self._placed, recorder, identity = True, self.recorder, self._identity()
        call = recorder.grouper.call_of(identity, self.arrived_ms)
        if not recorder.has_room(call):
            return
        if call and not call.running:  # its connection may have been opened ahead of time
            self.start_ms = min(self.arrived_ms, max(self.start_ms, call.end_ms))
        call = recorder.start_attempt(call, self._client, self._host, self.start_ms, self.shown())
        recorder.grouper.join(call, identity)
        self.call, self.number = call, call.attempts

    def end(self, at_ms: float, *, failed: bool) -> None:
        """It has ended for the app, though `finish` may come later."""
        if not self._ended:
            self.place()
            self._ended = True
            if failed:
                self.expect_retry(at_ms)

    def expect_retry(self, at_ms: float) -> None:
        """Lets the same request join its call, unless a later attempt already has."""
        if self.call and self.number == self.call.attempts:
            self._failed_at_ms = min(self._failed_at_ms, at_ms)
            self.recorder.grouper.fail(self.call, self._identity(), self._failed_at_ms)

    def finish(self, attempt: Attempt | None) -> None:
        """It takes no attempt if it is in no call, because the run was full."""
        self.recorder.running -= 1
        if self.call and attempt:
            self.recorder.finish_attempt(self.call, attempt)

    def shown(self) -> SentRequest:
        as_of = self._body.size, self.recorder.late_maskings
        if self._shown is None or self._shown_as_of != as_of:
            self._shown_as_of = as_of
            self._shown = self.recorder.masker.request(
                *self._line, self._head.headers, self._body, self.secrets
            )
        return self._shown

    def differs_from_its_call(self, shown: SentRequest) -> bool:
        return self.call is not None and self.recorder.run.calls[self.call.index].request != shown

    def _identity(self) -> RequestIdentity:
        keys = tuple(
            [
                value
                for name, value in self._head.headers
                if b"idempotency" in name.lower() and value
            ]
        )
        body = BodyFingerprint(
            self._body.size if self._complete else self._head.body_bytes,
            bytes(self._body.start[:COMPARED_START_BYTES]),
            self._hash.digest() if self._complete else None,
        )
        return RequestIdentity(self._client, self._host, self._line, keys, body)
