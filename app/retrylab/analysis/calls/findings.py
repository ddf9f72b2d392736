"""The bugs that one run through the proxy shows in an app."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from statistics import median
from typing import Literal, NamedTuple, Protocol

from retrylab.analysis.calls.duplicates import duplicate_of, evidence_lines
from retrylab.analysis.calls.transports import transport_named_by
from retrylab.formats.units import rough_duration
from retrylab.protocols.messages import split_url
from retrylab.protocols.rules import FindingCode, Rules
from retrylab.record.model.entries import Attempt, CallRecord, RunFinding
from retrylab.record.model.run import Run

STORM_ATTEMPTS = 10
_STORM_WAIT_MS = 1000
_STEADY_STREAM_MS = 5000  # a stream that lasted this long had recovered
_NOISE_MS = 50
_TIMER_SLACK_MS = 50
_MAX_ATTEMPTS_READ = 300
_MAX_CALLS_LISTED = 100


class FindingKind(NamedTuple):
    severity: Literal["error", "warning"]
    title: str
    for_user: str  # what the app's user goes through
    fix: str


FINDING_KINDS: dict[str, FindingKind] = {
    "duplicate-write": FindingKind(
        "error",
        "Duplicate write",
        "The user does something once, and it may happen twice.",
        "Make one idempotency key when the user acts, send it with every attempt, and have the "
        "server return its first answer for a key that it knows.",
    ),
    "retry-storm": FindingKind(
        "error",
        "Retry storm",
        "The app drains the battery, and keeps a struggling server down.",
        "Double the wait after each failure, add jitter, and limit the number of attempts.",
    ),
    "no-timeout": FindingKind(
        "error",
        "No timeout",
        "The user waits for an answer that will never come.",
        "Give the request a timeout, and then retry it or show an error.",
    ),
    "ignores-retry-after": FindingKind(
        "warning",
        "Ignores Retry-After",
        "The app uses up its retries while the server is still asking for time.",
        "Wait for at least as long as Retry-After asks.",
    ),
    "false-failure": FindingKind(
        "warning",
        "False failure",
        "The user is told that it failed, though it worked.",
        "Have the server answer a resend as it answered the first attempt, or read the state "
        "again before showing an error.",
    ),
    "no-recovery": FindingKind(
        "warning",
        "No recovery",
        "One brief network fault ends what the user was doing.",
        "Retry this request a few times, with growing waits.",
    ),
    "lost-write": FindingKind(
        "warning",
        "Lost write",
        "The user believes that it was saved, and the server never got it.",
        "Keep the write until the server has confirmed it, or tell the user that it failed.",
    ),
}


class AnyFinding(Protocol):
    """One of a run's, or of an exploration's."""

    @property
    def code(self) -> str: ...
    @property
    def severity(self) -> str: ...
    @property
    def operation(self) -> str: ...
    @property
    def summary(self) -> str: ...
    @property
    def accepted(self) -> bool: ...
    @property
    def evidence(self) -> tuple[str, ...]: ...


class Symptom(NamedTuple):
    summary: str
    evidence: tuple[str, ...] = ()


def _duplicate_write(call: CallRecord) -> Symptom | None:
    if call.duplicate in ("repeated", "keyIgnored") and (duplicate := duplicate_of(call)):
        return Symptom(duplicate.sentence, evidence_lines(call))
    return None


def _false_failure(call: CallRecord) -> Symptom | None:
    if call.duplicate == "resendRefused" and (duplicate := duplicate_of(call)):
        return Symptom(duplicate.sentence, evidence_lines(call))
    return None


def _retry_storm(call: CallRecord) -> Symptom | None:
    for attempts in _spells(call):
        waits = [
            max(0, after.start_ms - before.end_ms)
            for before, after in pairwise(attempts)
            if not after.resent_by
        ]
        if len(attempts) <= STORM_ATTEMPTS or len(waits) < 4 or median(waits) >= _STORM_WAIT_MS:
            continue
        if median(waits[len(waits) // 2 :]) <= 1.5 * max(waits[:2]) + _NOISE_MS:
            tried = len(call.attempts) if len(attempts) == _MAX_ATTEMPTS_READ else len(attempts)
            first = ", ".join(map(rough_duration, waits[:STORM_ATTEMPTS]))
            return Symptom(
                f"{call.operation} was tried {tried:,} times, about "
                f"{rough_duration(median(waits))} apart, and the waits did not grow.",
                (f"The first waits were {first}.",),
            )
    return None


def _spells(call: CallRecord) -> Iterator[Sequence[Attempt]]:
    """A stream may break and come back many times in a long session, and that is no storm."""
    spell: list[Attempt] = []
    for attempt in islice(call.attempts, _MAX_ATTEMPTS_READ):
        opened = call.is_stream and attempt.bytes_down
        if opened and attempt.end_ms - attempt.start_ms >= _STEADY_STREAM_MS:
            yield [*spell, attempt]
            spell = []
        spell.append(attempt)
    yield spell


def _ignores_retry_after(call: CallRecord) -> Symptom | None:
    if call.protocol == "webSocket" or (call.protocol == "events" and is_from_browser(call)):
        return None  # a page cannot read the header
    for before, after in pairwise(islice(call.attempts, _MAX_ATTEMPTS_READ)):
        asked_ms, waited_ms = before.retry_after_ms, after.start_ms - before.end_ms
        slack_ms = _TIMER_SLACK_MS + (before.timing.download_ms or 0)
        if asked_ms and waited_ms >= 0 and waited_ms < asked_ms - slack_ms:
            return Symptom(
                f"{call.operation} came back after {rough_duration(waited_ms)}, though "
                f"Retry-After asked for {rough_duration(asked_ms)}."
            )
    return None


def is_from_browser(call: CallRecord) -> bool:
    headers = call.request.headers if call.request else ()
    return any(n.lower() == "user-agent" and transport_named_by(v) == "browser" for n, v in headers)


_SYMPTOMS: dict[FindingCode, Callable[[CallRecord], Symptom | None]] = {
    "duplicate-write": _duplicate_write,
    "retry-storm": _retry_storm,
    "ignores-retry-after": _ignores_retry_after,
    "false-failure": _false_failure,
}


def symptoms_of(call: CallRecord) -> dict[FindingCode, Symptom]:
    named = _named(call)
    return {code: found for code, symptom in _SYMPTOMS.items() if (found := symptom(named))}


class FindingList:
    """Keeps the findings up to date as calls end, reopen and are revised."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._calls: dict[tuple[FindingCode, str], dict[int, None]] = {}  # by code and operation
        self._places: dict[int, list[tuple[FindingCode, str]]] = {}

    def update(self, index: int, call: CallRecord) -> bool:
        """Returns whether the findings may have changed."""
        before = self._places.pop(index, [])
        if call.in_audit or not (before or call.duplicate or len(call.attempts) > 1):
            return False
        name = call.operation or call.host
        now = [(code, name) for code in symptoms_of(call)]
        for place in set(before) - set(now):
            del self._calls[place][index]
        for place in now:
            self._calls.setdefault(place, {})[index] = None
        if now:
            self._places[index] = now
        listed = (index in islice(self._calls[place], _MAX_CALLS_LISTED) for place in now)
        return bool(set(before) - set(now)) or any(listed)

    def current(self, run: Run) -> tuple[RunFinding, ...]:
        """The words come from the run, in which a secret that was learned late is masked."""
        found = []
        for (code, _), indices in self._calls.items():
            calls = tuple(islice(indices, _MAX_CALLS_LISTED))
            call = _named(run.calls[calls[0]]) if calls else None
            rule = self.rules.for_names(names_of(call) if call else ())
            if call and not rule.ignore and (symptom := _SYMPTOMS[code](call)):
                accepted = code in (rule.accept or ())
                severity = FINDING_KINDS[code].severity
                found.append(
                    RunFinding(
                        code, severity, call.operation, symptom[0], accepted, calls, symptom[1]
                    )
                )
        return worst_first(found)


def _named(call: CallRecord) -> CallRecord:
    return call if call.operation else replace(call, operation=f"Connecting to {call.host}")


def names_of(call: CallRecord) -> list[str]:
    """A rule may match its operation, or its method and real path."""
    sent = call.request
    return [call.operation, *([f"{sent.method} {split_url(sent.url)[1]}"] if sent else [])]


def worst_first(findings: Sequence[RunFinding]) -> tuple[RunFinding, ...]:
    return tuple(sorted(findings, key=lambda each: (each.accepted, each.severity != "error")))


def finding_label(finding: AnyFinding) -> str:
    """Such as `Error: Duplicate write`."""
    level = "Accepted" if finding.accepted else finding.severity.capitalize()
    kind = FINDING_KINDS.get(finding.code)
    return f"{level}: {kind.title if kind else finding.code}"


def finding_text(finding: AnyFinding) -> str:
    return " ".join((f"{finding_label(finding)}.", finding.summary, *finding.evidence))
