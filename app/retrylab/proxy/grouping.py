"""Telling, from outside an app, which of its requests are attempts of the same call."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from retrylab.record.model.entries import Attempt

REMEMBERED_MS = 5 * 60_000
COMPARED_START_BYTES = 1024


class BodyFingerprint(NamedTuple):
    length: int | None  # None if it was neither declared nor seen
    start: bytes
    digest: bytes | None  # None if the attempt ended before the whole body had come

    def matches(self, other: "BodyFingerprint") -> bool:
        """A body that was cut short matches whatever it could have been the start of."""
        if self.digest and other.digest:
            return self.digest == other.digest
        if None not in (self.length, other.length) and self.length != other.length:
            return False
        return self.start.startswith(other.start) or other.start.startswith(self.start)


class RequestIdentity(NamedTuple):
    client: str
    host: str
    line: tuple[str, str]  # the method and the URL
    keys: tuple[bytes, ...]  # the values of its idempotency headers
    body: BodyFingerprint


@dataclass(slots=True, eq=False)
class InferredCall:
    index: int
    client: str
    host: str
    line: tuple[str, str] | None = None  # None while it is named by its host alone
    body: BodyFingerprint | None = None
    attempts: int = 0
    running: int = 0
    failed_at_ms: float = 0
    end_ms: float = 0
    last: Attempt | None = None


_FailingCalls = dict[tuple[object, ...], dict[InferredCall, None]]


class CallGrouper:
    """It remembers the calls whose last attempt failed, and those that carry a key."""

    def __init__(self) -> None:
        self.forget_calls()

    def forget_calls(self) -> None:
        self._by_key: dict[bytes, InferredCall] = {}
        # Each holds failing calls, in the order in which they failed.
        self._by_host: _FailingCalls = {}
        self._by_line: _FailingCalls = {}
        self._by_body: _FailingCalls = {}

    def call_of(self, request: RequestIdentity, arrived_ms: float) -> InferredCall | None:
        """The earlier call that this request is one more attempt of."""
        for key in request.keys:
            if call := self._by_key.get(key):
                return call
        if not self._by_host:
            return None
        unnamed = self._by_line.get((request.client, request.host, None), ())
        candidates = _recent(unnamed, arrived_ms) or [
            call
            for call in _recent(self._failing_like(request), arrived_ms)
            if call.body and call.body.matches(request.body)
        ]
        return min(candidates, key=lambda call: call.index, default=None)

    def depends_on_body(self, request: RequestIdentity, arrived_ms: float) -> bool:
        """Whether the rest of its body could change which call a request belongs to."""
        call = self.call_of(request, arrived_ms)
        keyed = any(key in self._by_key for key in request.keys)
        return call is not None and call.line is not None and not keyed

    def call_of_connection(self, client: str, host: str, at_ms: float) -> InferredCall | None:
        """The call that a connection joins if it fails before any request could be read."""
        latest = next(reversed(self._by_host.get((client, host), {})), None)
        return latest if latest and at_ms - latest.failed_at_ms <= REMEMBERED_MS else None

    def join(self, call: InferredCall, request: RequestIdentity | None) -> None:
        self._forget_failure(call)
        call.attempts += 1
        call.running += 1
        if request and request.keys:
            self._by_key |= dict.fromkeys(request.keys, call)

    def fail(self, call: InferredCall, request: RequestIdentity | None, at_ms: float) -> None:
        """Its last attempt has ended in an error, or in a status of 400 or more."""
        self._forget_failure(call)
        if request:
            call.client, call.host, call.line = request.client, request.host, request.line
            if request.body.digest or not (call.body and call.body.matches(request.body)):
                call.body = request.body
        call.failed_at_ms = at_ms
        for index, key in self._places_of(call):
            index.setdefault(key, {})[call] = None

    def _failing_like(self, request: RequestIdentity) -> Iterable[InferredCall]:
        """Thousands of different writes to one URL may be failing, so a whole body is looked up."""
        line = request.client, request.host, request.line
        if not (digest := request.body.digest):
            return self._by_line.get(line, ())
        return chain(self._by_body.get((*line, digest), ()), self._by_body.get((*line, None), ()))

    def _forget_failure(self, call: InferredCall) -> None:
        if call in self._by_host.get((call.client, call.host), ()):
            for index, key in self._places_of(call):
                del index[key][call]
                if not index[key]:
                    del index[key]

    def _places_of(self, call: InferredCall) -> Iterator[tuple[_FailingCalls, tuple[object, ...]]]:
        yield self._by_host, (call.client, call.host)
        yield self._by_line, (call.client, call.host, call.line)
        yield self._by_body, (call.client, call.host, call.line, call.body and call.body.digest)


def _recent(calls: Iterable[InferredCall], arrived_ms: float) -> list[InferredCall]:
    return [call for call in calls if 0 <= arrived_ms - call.failed_at_ms <= REMEMBERED_MS]
