"""What one run shows about each fault that hit in it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from retrylab.analysis.calls.findings import (
    STORM_ATTEMPTS,
    Symptom,
    is_from_browser,
    symptoms_of,
)
from retrylab.analysis.calls.saved_runs import read_again
from retrylab.explore.faults import FAULTS, FaultPair
from retrylab.explore.reference import JourneyOperation, Reference, alike
from retrylab.formats.units import counted, rough_duration
from retrylab.protocols.keys import key_of
from retrylab.protocols.rules import FindingCode
from retrylab.record.model.entries import Attempt, CallRecord, SentRequest
from retrylab.record.model.run import Run

LONG_WAIT_MS = 10_000
_PACE_SLACK_MS = 100
# A process that is ended drops its connections as it goes. An app that hangs up by itself lives on.
_PROCESS_ENDS_WITHIN_MS = 5
_BROWSER_ENDS_WITHIN_MS = 2000
_WITH_DIGIT = re.compile(r"(?<![\w-])[A-Za-z_-]*+\d[\w-]*+")
_BETWEEN_FIELDS = re.compile(r"\s*[,&?{}\[\]\n]\s*")
_ABOUT_RETRYING = re.compile(r"retr[yi]|resen[dt]|attempt", re.IGNORECASE)


class Sign(NamedTuple):
    """A finding, as one run shows it."""

    code: FindingCode
    call: int
    symptom: Symptom
    is_warning: bool = False  # though its code is that of an error


@dataclass(frozen=True)
class JourneyRun:
    run: Run
    hits: Mapping[
        FaultPair, int
    ]  # the index of the call that each fault hit, in the order of the hits
    passed: bool
    end_ms: float
    output: str = ""
    stopped_early: bool = False  # by Explore, so that it neither passed nor failed


@dataclass(frozen=True)
class Reading:
    pair: FaultPair
    journey: JourneyRun
    reference: Reference
    patience_ms: float

    @property
    def index(self) -> int:
        return self.journey.hits[self.pair]

    @property
    def call(self) -> CallRecord:
        return self.journey.run.calls[self.index]

    @cached_property
    def signs(self) -> list[Sign]:
        """The findings that the traffic alone proves."""
        signs = [
            Sign(code, index, symptom)
            for index, call in self._calls_it_caused()
            for code, symptom in symptoms_of(call).items()
            if (index == self.index or code == "duplicate-write")
            and not self._happens_anyway(code, call)
        ]
        codes = {sign.code for sign in signs}
        if "duplicate-write" not in codes and (sign := self._changed_resend):
            signs.append(sign)
        if "retry-storm" not in codes and self.pair.operation.is_sent_once:
            # An app's own loop around an SDK makes a new call each time.
            loop = replace(self.call, attempts=alike(self.call, self.journey.run.calls))
            if storm := symptoms_of(loop).get("retry-storm"):
                signs.append(Sign("retry-storm", self.index, storm))
        if self._waited_ms >= self.patience_ms and not self._retries:
            waited = rough_duration(self.patience_ms)
            summary = (
                f"{self.call.operation} waited for {waited} with no answer, and never gave up."
            )
            signs.append(Sign("no-timeout", self.index, Symptom(summary)))
        return signs

    @property
    def suspicion(self) -> Sign | None:
        """The finding that the exit code suggests, if this fault alone is to blame for it."""
        name, title = self.call.operation, FAULTS[self.pair.fault].title.lower()
        attempts = counted(len(self.call.attempts), "attempt")
        if self.journey.passed:
            if self.is_too_soon or not self._never_arrived:
                return None
            summary = f"The journey passed, though {name} never reached the server in {attempts}."
            return Sign("lost-write", self.index, Symptom(summary))
        if self.explains_failure or self.is_too_soon:
            return None
        if self._is_still_waiting:
            waited = rough_duration(self._waited_ms)
            summary = f"The journey failed after {name} had waited for {waited} with no answer."
            return Sign("no-timeout", self.index, Symptom(summary), is_warning=True)
        if not self.pair.is_safe_to_retry:
            return None
        retry = "though the app's retry succeeded" if self.recovered else "and no retry succeeded"
        retry = retry if self._retries else "and the app did not retry it"
        summary = f"The journey failed after one fault on {name} ({title}), {retry}."
        return Sign("no-recovery", self.index, Symptom(summary))

    @property
    def explains_failure(self) -> bool:
        return any(
            sign.code in ("duplicate-write", "false-failure", "no-timeout") for sign in self.signs
        )

    @property
    def was_retried(self) -> bool:
        return bool(self._retries)

    @property
    def recovered(self) -> bool:
        """Whether the app sent the request again, and got a good answer."""
        return any(each.succeeded or (each.cancelled and each.bytes_down) for each in self._retries)

    @property
    def is_too_soon(self) -> bool:
        """Whether the journey ended before the app had finished dealing with the fault."""
        if self._is_still_waiting:
            return self.journey.passed or self._waited_ms < LONG_WAIT_MS
        waits_ms = [each.wait_ms for each in self.call.attempts if each.wait_ms]
        if not (self.journey.passed and waits_ms) or self.recovered:
            return False
        first, last, end_ms = self.call.attempts[0], self.call.attempts[-1], self.journey.end_ms
        held_up = end_ms - first.start_ms > self.pair.operation.rest_ms + sum(waits_ms) / 2
        return not held_up and end_ms - last.end_ms < 2.5 * max(waits_ms)

    @property
    def came_last(self) -> bool:
        """Whether the journey made no other call after this one."""
        return not self._calls_after(self.call.attempts[0].end_ms)

    @property
    def _changed_resend(self) -> Sign | None:
        """One write more than a clean run makes, which resembles this one."""
        call, operation, calls = self.call, self.pair.operation, self.journey.run.calls
        if not (self.pair.may_duplicate and call.writes and call.request and operation.usual_calls):
            return None
        done = [
            (index, each.request)
            for index, each in enumerate(calls)
            if each.operation == call.operation and each.request and each.outcome == "success"
        ]
        if call.outcome == "success" or operation.poll_gap_ms or len(done) < operation.usual_calls:
            return None
        judged, key = alike(call, calls), _key_of(call.request)  # those have a verdict already
        for index, sent in done:
            is_safe = sent.method in ("PUT", "DELETE") and sent.url == call.request.url
            is_judged = calls[index].attempts[0] in judged or (key and key == _key_of(sent))
            if index > self.index and not (is_safe or is_judged) and _resembles(sent, call.request):
                summary = (
                    f"{call.operation} was sent again with a small change, so the server "
                    f"carried out {len(done) + 1} in place of the usual {operation.usual_calls}."
                )
                return Sign("duplicate-write", index, Symptom(summary))
        return None

    @cached_property
    def _retries(self) -> list[Attempt]:
        """An app that stops waiting may leave its connection open, and so start another call."""
        first, *own = self.call.attempts
        if own or self.pair.fault != "hang":
            return own
        later = (e for e in alike(self.call, self.journey.run.calls) if e.start_ms > first.start_ms)
        return [e for e in later if not self._is_usual(self.pair.operation, self.call, first, e)]

    @property
    def _waited_ms(self) -> float:
        first = self.call.attempts[0]
        return first.end_ms - first.start_ms if self.pair.fault == "hang" else 0

    @property
    def _is_still_waiting(self) -> bool:
        first = self.call.attempts[0]
        if self.pair.fault != "hang" or first.status is not None or self._retries:
            return False
        # A journey that ended at its usual time did not end because the app gave this request up.
        usual_ms = self.pair.operation.rest_ms + self._waited_ms / 2
        is_loose = is_from_browser(self.call) or self.journey.end_ms - first.start_ms < usual_ms
        within_ms = _BROWSER_ENDS_WITHIN_MS if is_loose else _PROCESS_ENDS_WITHIN_MS
        return self.journey.end_ms - first.end_ms < within_ms and self.came_last

    @property
    def _never_arrived(self) -> bool:
        call, operation, calls = self.call, self.pair.operation, self.journey.run.calls
        if not (operation.writes and call.request) or any(
            each.reached for each in call.attempts[:1]
        ):
            return False
        url = call.request.url.partition("?")[0]
        if operation.poll_gap_ms or any(
            each.request.method == "PUT" and each.request.url.partition("?")[0] == url
            for each in calls[self.index :]
            if each.request and any(attempt.reached for attempt in each.attempts)
        ):
            return False
        sent = alike(call, calls)
        if self._arrived_changed(sent):
            return False
        retried_by_itself = any(each.reached for each in call.attempts)
        arrived = sum(each.reached for each in sent)
        # The app's usual second write may have been taken for a retry of the first.
        if retried_by_itself and not self._is_usual(operation, call, *call.attempts[:2]):
            return False
        return arrived < (operation.most_alike if operation.repeat_gaps_ms else 1)

    def _arrived_changed(self, unchanged: list[Attempt]) -> bool:
        """Whether a later call resembles this one, and the server got all its usual writes."""
        call, calls = self.call, self.journey.run.calls
        arrived = [
            (index, each)
            for index, each in enumerate(calls)
            if each.operation == call.operation and any(e.reached for e in each.attempts)
        ]
        return len(arrived) >= (self.pair.operation.usual_calls or 0) and any(
            index > self.index
            and each.attempts[0] not in unchanged
            and each.request
            and call.request
            and _resembles(each.request, call.request)
            for index, each in arrived
        )

    def _calls_after(self, at_ms: float) -> list[CallRecord]:
        polls = self.reference.poll_gaps_ms
        later = self.journey.run.calls[self.index + 1 :]
        return [e for e in later if e.start_ms > at_ms and not (e.poll or e.operation in polls)]

    def _calls_it_caused(self) -> Iterator[tuple[int, CallRecord]]:
        """Its own call, and those up to the next fault, as when a checkout starts again."""
        calls = self.journey.run.calls
        later_hits = (index for index in self.journey.hits.values() if index > self.index)
        for index in range(self.index, min(later_hits, default=len(calls))):
            yield index, calls[index]

    def _happens_anyway(self, code: FindingCode, call: CallRecord) -> bool:
        """Whether the requests that look like retries are ones that a clean run also sends."""
        operation = self.reference.operation_of(call)
        if not operation or (operation.most_alike < 2 and not operation.poll_gap_ms):
            return False
        if any(each.resent_by for each in call.attempts) or call.duplicate == "keyIgnored":
            return False
        sent = alike(call, self.journey.run.calls)
        if code == "retry-storm":
            return not operation.poll_gap_ms and len(sent) < operation.most_alike + STORM_ATTEMPTS
        if code == "ignores-retry-after":
            return self._is_usual(operation, call, *call.attempts[:2])
        if operation.poll_gap_ms:
            return call.repeat_of is not None
        calls = (e for e in self.journey.run.calls if e.duplicate == "keyHonoured")
        replays = sum(e.retries for e in calls if e.operation == call.operation)
        return sum(each.reached for each in sent) - replays <= operation.most_alike

    def _is_usual(
        self, operation: JourneyOperation, call: CallRecord, first: Attempt, later: Attempt
    ) -> bool:
        if not operation.repeat_gaps_ms:
            return False
        (least_ms, most_ms), gap_ms = operation.repeat_gaps_ms, later.start_ms - first.start_ms
        is_extra = len(alike(call, self.journey.run.calls)) > operation.most_alike
        is_late = gap_ms > 2 * most_ms + _PACE_SLACK_MS and not operation.poll_gap_ms
        return not (is_extra and (is_late or gap_ms < least_ms / 2))


def _key_of(sent: SentRequest) -> object:
    return key_of(read_again(sent))


def _resembles(later: SentRequest, first: SentRequest) -> bool:
    """It keeps each field of the first, apart from IDs, times and retry marks. It may add some."""
    return _fields_of(later) >= _fields_of(first)


def _fields_of(sent: SentRequest) -> set[str]:
    text = _WITH_DIGIT.sub("", f"{sent.url}\n{sent.body.text}")
    return {e for e in _BETWEEN_FIELDS.split(text) if e and not _ABOUT_RETRYING.search(e)}
