"""Separate calls that send the same write, as when a checkout starts again after a failure."""

from collections import defaultdict
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from retrylab.analysis.calls.grouping import CallGrouper, InferredCall
from retrylab.analysis.calls.requests import RequestFacts
from retrylab.analysis.calls.verdicts import WriteCase, accepts
from retrylab.protocols.messages import split_url
from retrylab.record.model.entries import FAILS_NO_DUPLICATES, Attempt, RepeatOccasion
from retrylab.record.model.events import WriteVerdict

_WITHIN_MS = 60_000
_WITH_RETRY_MS = 250
_CHANGE_OF_MIND_MS = 1000  # an app that drops a request this soon has only lost interest in it
_MAX_FAILURES_TRIED = 50


class _Suspicion(NamedTuple):
    earlier: InferredCall
    occasion: RepeatOccasion
    is_resend: bool = False  # so it needs no different IDs as proof


class RepeatFinder:
    """A user may well do a thing twice, so a repeat needs an occasion as well as a likeness."""

    def __init__(self, grouper: CallGrouper) -> None:
        self._grouper = grouper
        self._latest: dict[object, InferredCall] = {}  # by its likeness, oldest first
        self._suspicions: dict[InferredCall, _Suspicion] = {}
        self._followers: dict[InferredCall, InferredCall] = {}
        # By client, and then by operation and path: when a failure that is not made good came.
        self._failures: defaultdict[str, dict[tuple[str, str], float]] = defaultdict(dict)

    def add_call(self, call: InferredCall, request: RequestFacts, arrived_ms: float) -> None:
        if not request.operation.writes or request.content is None:
            return
        earlier = self._latest.pop(request.likeness, None)
        self._latest[request.likeness] = call
        while call.start_ms - next(iter(self._latest.values())).latest_start_ms > _WITHIN_MS:
            del self._latest[next(iter(self._latest))]
        if not earlier or earlier is call or call.start_ms - earlier.latest_start_ms > _WITHIN_MS:
            return
        suspicion = self._suspicion(earlier, call, arrived_ms)
        if suspicion and self._grouper.differs_in_fresh_uuids(earlier, request, call.since):
            self._suspicions[call], self._followers[earlier] = suspicion, call

    def add_attempt(self, call: InferredCall, attempt: Attempt, status: int | None) -> None:
        """`status` is the HTTP status that says the same as the answer that the app got."""
        if not (request := call.request) or request.operation.is_stream or call.is_poll:
            return
        failures, place = self._failures[call.client], (request.operation.name, request.path)
        if attempt.succeeded:
            failures.pop(place, None)
        elif _is_network_trouble(attempt, status):
            failures.pop(place, None)
            failures[place] = attempt.end_ms

    def follower_of(self, call: InferredCall) -> InferredCall | None:
        """A later call whose verdict depends on this one's answers."""
        return self._followers.get(call)

    def verdict_on(self, call: InferredCall) -> WriteVerdict | None:
        if not (suspicion := self._suspicions.get(call)):
            return None
        earlier, occasion, is_resend = suspicion
        if not (call.write and call.write.taken and earlier.write and earlier.write.taken):
            return None
        # Each call's own resends have a verdict of their own.
        first = replace(earlier.write, taken=earlier.write.taken[-1:], arrivals=1)
        both = first.followed_by(replace(call.write, taken=call.write.taken[-1:], arrivals=1))
        if is_resend:
            verdict = both.verdict(succeeded=True)
        elif (case := WriteCase(both, True)).match.kind == "differentIds" and not both.is_login:
            verdict = WriteVerdict(True, "repeated", case.evidence("repeated"))
        else:
            return None
        if not (verdict.evidence and verdict.duplicate in FAILS_NO_DUPLICATES):
            return None
        evidence = replace(verdict.evidence, occasion=occasion)
        return verdict._replace(evidence=evidence, repeat_of=earlier.index)

    def _suspicion(
        self, earlier: InferredCall, call: InferredCall, arrived_ms: float
    ) -> _Suspicion | None:
        last = earlier.last
        if last and not (last.succeeded or earlier.running) and earlier.end_ms <= arrived_ms:
            # The app's own counter or the poll's pace made this a new call, but not a new write.
            return _Suspicion(earlier, "afterFailure", is_resend=not call.is_poll)
        if earlier.running or call.start_ms < earlier.end_ms - _overlap_ms(last):
            return _Suspicion(earlier, "whileWaiting")
        if earlier.attempts > 1 and call.start_ms - earlier.latest_start_ms <= _WITH_RETRY_MS:
            return _Suspicion(earlier, "withRetry")
        latest = islice(reversed(self._failures[call.client].items()), _MAX_FAILURES_TRIED)
        paths = [path for (_, path), at_ms in latest if at_ms >= earlier.start_ms]
        if _result_page(earlier) in paths:
            return _Suspicion(earlier, "afterRedirect", is_resend=True)
        return _Suspicion(earlier, "afterFailure") if paths else None


def _overlap_ms(last: Attempt | None) -> float:
    """An app may act on an answer's head, and connect again before its last byte has gone."""
    return (last.timing.download_ms or 0) + 5 if last else 0


def _is_network_trouble(attempt: Attempt, status: int | None) -> bool:
    if attempt.error == "abandoned":
        return attempt.injected or attempt.end_ms - attempt.start_ms >= _CHANGE_OF_MIND_MS
    if status is None:
        return attempt.error is not None
    return not 400 <= status < 500 or status in (408, 429)


def _result_page(call: InferredCall) -> str | None:
    arrival = call.write.last if call.write else None
    if not (call.request and arrival and (answer := arrival.answer)):
        return None
    location = answer.headers.get("location", "")
    if not (location and accepts(answer.status, call.request.method)):
        return None
    if not (location.startswith("/") or "://" in location):
        location = f"{call.request.path.rpartition('/')[0]}/{location}"
    return split_url(location.partition("#")[0])[1]
