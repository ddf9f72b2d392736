"""Telling, from outside an app, which of its requests are attempts of the same call."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from retrylab.analysis.calls.earlier_traffic import EarlierTraffic
from retrylab.analysis.calls.polls import PollTracker
from retrylab.analysis.calls.requests import RequestFacts
from retrylab.analysis.calls.verdicts import WriteHistory
from retrylab.record.model.entries import Attempt

REMEMBERED_MS = 5 * 60_000
_MAX_TRIED = 50  # of the failing calls that are alike, so that thousands cost no more than a few


@dataclass(slots=True, eq=False)
class InferredCall:
    index: int
    client: str
    host: str
    start_ms: float
    request: RequestFacts | None = None  # its latest. None while it is named by its host alone
    since: int = 0  # the number, in the traffic, of its first request
    write: WriteHistory | None = None
    is_poll: bool = False
    attempts: int = 0
    running: int = 0
    latest_start_ms: float = 0
    failed_at_ms: float = 0
    end_ms: float = 0
    last: Attempt | None = None
    last_was_on_reused_connection: bool = False


_Calls = dict[InferredCall, None]


class CallGrouper:
    """It remembers the calls that a retry could continue, and those with an ID or a key."""

    def __init__(self, traffic: EarlierTraffic, polls: PollTracker) -> None:
        self._traffic = traffic
        self._polls = polls
        self._keeps_keys: set[str] = set()  # operations whose retries were seen to keep their key
        self.forget_calls()

    def forget_calls(self) -> None:
        self._by_mark: dict[tuple[str, ...], InferredCall] = {}
        self._by_request_id: dict[str, InferredCall | None] = {}  # None if several calls share it
        self._failing: dict[object, _Calls] = {}  # under each of `_places`, oldest failure first
        self._places: dict[InferredCall, tuple[object, ...]] = {}

    def call_of(self, request: RequestFacts, start_ms: float, number: int) -> InferredCall | None:
        """The earlier call that this request continues. The best evidence is tried first."""
        mark, name = request.mark, request.operation.name
        if mark.call_id:
            return self._by_mark.get(("id", name, mark.call_id)) or self._unnamed(request, start_ms)
        if request.key and (call := self._by_mark.get(("key", request.host, name, request.key))):
            return call
        if not self._failing or mark.retries == 0:
            return None
        call = self._unnamed(request, start_ms) or self._with_request_id(request)
        if call or (request.key and name in self._keeps_keys and not mark.retries):
            return call
        for call in self._alike(request, number):
            if mark.retries or self._is_retry_by_time(call, request, start_ms):
                return call
        same_operation = self._failing.get((request.client, request.host, name), {})
        counted = (each for each in reversed(same_operation) if each.attempts == mark.retries)
        return next(counted, None) if mark.retries else None

    def call_of_connection(self, client: str, host: str, at_ms: float) -> InferredCall | None:
        """The call that a connection joins if it fails before any request could be read."""
        latest = next(reversed(self._failing.get((client, host), {})), None)
        return latest if latest and at_ms - latest.failed_at_ms <= REMEMBERED_MS else None

    def join(self, call: InferredCall, request: RequestFacts | None, start_ms: float) -> None:
        self._forget_failure(call)
        call.attempts += 1
        call.running += 1
        call.latest_start_ms = start_ms
        if request:
            if request.key and call.request and call.request.key == request.key:
                self._keeps_keys.add(request.operation.name)
            self.update(call, request)

    def update(self, call: InferredCall, request: RequestFacts) -> None:
        """A body that was cut short does not take the place of a whole one."""
        if request.content is not None or not (call.request and call.request.could_be(request)):
            call.request = request
        mark, name = request.mark, request.operation.name
        if mark.call_id:
            self._by_mark["id", name, mark.call_id] = call
        if request.key:
            self._by_mark["key", request.host, name, request.key] = call
        if mark.request_id and self._by_request_id.setdefault(mark.request_id, call) is not call:
            self._by_request_id[mark.request_id] = None

    def expect_retry(self, call: InferredCall, at_ms: float) -> None:
        self._forget_failure(call)
        call.failed_at_ms, origin = at_ms, (call.client, call.host)
        if request := call.request:
            exact = request.likeness, request.uuids
            places = (*origin, request.operation.name), request.line, request.likeness, exact
            self._places[call] = origin, *places
        else:
            self._places[call] = origin, (*origin, None)
        for place in self._places[call]:
            self._failing.setdefault(place, {})[call] = None

    def differs_in_fresh_uuids(
        self, call: InferredCall, request: RequestFacts, number: int
    ) -> bool:
        """Whether any UUIDs in which the two differ were made up for these very requests."""
        is_new = self._traffic.is_new_after
        return call.request is not None and all(
            old == new or (is_new(old, call.since - 1) and is_new(new, number - 1))
            for old, new in zip(call.request.uuids, request.uuids, strict=False)
        )

    def _unnamed(self, request: RequestFacts, start_ms: float) -> InferredCall | None:
        calls = self._failing.get((request.client, request.host, None), ())
        return next((e for e in calls if 0 <= start_ms - e.failed_at_ms <= REMEMBERED_MS), None)

    def _with_request_id(self, request: RequestFacts) -> InferredCall | None:
        """Some apps keep one for a whole session, so it counts only where the line is the same."""
        call = self._by_request_id.get(request.mark.request_id)
        same = call and call.request and call.request.line == request.line
        same = same and call and call.request and call.request.operation == request.operation
        return call if same and call in self._places else None

    def _alike(self, request: RequestFacts, number: int) -> Iterator[InferredCall]:
        if request.content is None:
            cut: Iterable[InferredCall] = self._oldest(request.line)
        else:
            yield from self._oldest((request.likeness, request.uuids))
            if request.uuids:
                calls = self._oldest(request.likeness)
                yield from (e for e in calls if self.differs_in_fresh_uuids(e, request, number))
            cut = self._oldest((request.line, None))
        yield from (each for each in cut if each.request and each.request.could_be(request))

    def _oldest(self, place: object) -> list[InferredCall]:
        latest = islice(reversed(self._failing.get(place, {})), _MAX_TRIED)
        return sorted(latest, key=lambda call: call.index)

    def _is_retry_by_time(self, call: InferredCall, request: RequestFacts, start_ms: float) -> bool:
        since_end_ms = start_ms - call.failed_at_ms
        if not 0 <= since_end_ms <= REMEMBERED_MS:
            return False
        if self._polls.is_next_poll(request, start_ms - call.latest_start_ms, since_end_ms):
            self._forget_failure(call)
            return False
        return True

    def _forget_failure(self, call: InferredCall) -> None:
        for place in self._places.pop(call, ()):
            del self._failing[place][call]
            if not self._failing[place]:
                del self._failing[place]
