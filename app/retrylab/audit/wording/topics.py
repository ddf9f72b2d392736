"""What was observed, topic by topic, beside what the expected policy says."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from retrylab.audit.inference.behaviour import Behaviour
from retrylab.audit.inference.differences import Difference
from retrylab.audit.model import ERRORS, Failure, ProbeResult
from retrylab.audit.wording.phrases import about, failure_name, jitter_text, series
from retrylab.formats.units import counted, listed, rough_duration
from retrylab.policy.backoff import delay_ms
from retrylab.policy.envelope import wait_ranges
from retrylab.policy.model import Policy
from retrylab.policy.retry_after import reads_retry_after


class Topic(NamedTuple):
    title: str
    sentence: str
    observed: bool
    expected: str  # empty with no expected policy
    differences: list[Difference]
    probes: list[ProbeResult]  # those that show it


class _Told(NamedTuple):
    sentence: str
    probes: Sequence[ProbeResult] = ()
    observed: bool = True


_UNKNOWN = _Told("Not observed.", observed=False)


def _retries(seen: Behaviour) -> _Told:
    evidence, most = seen.evidence, seen.evidence.most_retries
    if seen.never_retries:
        told = "Never reconnects." if seen.operation.is_stream else "Never retries this call."
        if seen.transport_resends_after:
            told = "The app's own code never retries this call."
        return _Told(told, evidence.of("once", "schedule"))
    if not evidence.schedules:
        return _UNKNOWN
    if seen.endless:
        told = "Retries without end: it made over 100 retries."
    elif seen.max_retries is not None and seen.operation.is_stream:
        told = f"Tries {_times(most)} to reconnect after {failure_name(evidence.failure)}."
    elif seen.max_retries is not None:
        told = f"Retries {_times(most)} after {failure_name(evidence.failure)}."
    elif seen.endless is None:
        told = (
            f"Was still retrying after {counted(most, 'retry', 'retries')}, when the probe ended."
        )
    elif seen.limits.may_hide_retries:
        told = f"Retries up to {_times(most)} before its deadline, which may hide a higher limit."
    else:
        told = f"Retries at least {_times(most)}."
    return _Told(told, evidence.schedules)


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _waits(seen: Behaviour) -> _Told:
    waits, fitted = seen.waits, seen.waits.fitted
    if fitted is None:
        return _UNKNOWN
    delays = [delay_ms(fitted, n + 1) for n in range(len(waits.by_retry))]
    if waits.are_negligible:
        return _Told("Retries at once, with no wait.", seen.evidence.timed)
    if not waits.is_shape_clear:
        return _Told(f"Was seen to wait {series(waits.medians_ms)}.", seen.evidence.timed)
    shape = {"list": "", "fixed": ""}.get(fitted.backoff, f", which is {fitted.backoff} backoff")
    told = f"about {series(waits.medians_ms)}" if waits.jitter else series(delays)
    return _Told(f"Waits {told}{shape}.", seen.evidence.schedules or seen.evidence.timed)


def _jitter(seen: Behaviour) -> _Told:
    waits = seen.waits
    if waits.jitter is None or waits.fitted is None:
        return _UNKNOWN
    told = "Has no jitter, so phones that fail together retry together."
    if waits.jitter:
        told = f"Has jitter of about {jitter_text(waits.fitted)}, judged from {waits.count} waits."
    return _Told(told, seen.evidence.timed)


def _reactions(seen: Behaviour, word: str, answers: dict[Failure, bool | None]) -> _Told:
    """Which of these failures it retried, and at which it gave up."""
    evidence, parts = seen.evidence, []
    unsure = [each for each in answers if evidence.stopped_unconfirmed(each)]
    for sentence, failures in (
        (f"Retries {word} {{}}.", [each for each in answers if answers[each]]),
        (f"Gives up {word} {{}}.", [each for each in answers if answers[each] is False]),
        (f"Did not retry {word} {{}}, but earlier probes may be the cause.", unsure),
        (
            "After {} it tries once with new credentials, as a token refresh does.",
            list(filter(evidence.is_new_login, answers)),
        ),
    ):
        names = [{"timeout": "a timeout"}.get(str(e)) or failure_name(e) for e in failures]
        if names:
            parts.append(sentence.format(" or ".join(names) if word == "after" else listed(names)))
    probes = [call for each in answers for call in evidence.plain(each)[-1:]]
    return _Told(" ".join(parts), probes) if parts else _UNKNOWN


def _statuses(seen: Behaviour) -> _Told:
    answers = seen.operation.answers
    return _reactions(seen, "on", {each: seen.evidence.retries_after(each) for each in answers})


def _errors(seen: Behaviour) -> _Told:
    return _reactions(
        seen, "after", dict(zip(ERRORS, (seen.on_reset, seen.on_timeout), strict=True))
    )


def _writes(seen: Behaviour) -> _Told:
    operation, evidence = seen.operation, seen.evidence
    what = operation.method if operation.name.startswith(operation.method) else "the write"
    failures = operation.failures_after_work
    probes = [call for each in failures for call in evidence.plain(each)]
    if seen.resends_writes is None:
        if stopped := [each for each in failures if evidence.retries_after(each) is False]:
            names = listed(map(failure_name, stopped))
            return _Told(f"Did not send {what} again after {names}. The rest is not known.", probes)
        return _UNKNOWN
    if seen.resends_writes == "never":
        return _Told(f"Does not send {what} again once the server may have it.", probes)
    resent = [each for each in failures if seen.resending_after(each) == seen.resends_writes]
    twice = "so a lost answer orders twice"
    if not set(resent) & set(ERRORS):
        twice = f"after {listed(resent)}, when the server may already have carried it out"
    told = {
        "keyed": f"with the same {seen.key_name}, which is safe if the server honours it",
        "newKey": f"with a new {seen.key_name}, {twice}",
        "unkeyed": f"without a key, {twice}",
    }[seen.resends_writes]
    return _Told(f"Sends {what} again {told}.", probes)


def _transport(seen: Behaviour) -> _Told:
    if not (failures := seen.transport_resends_after):
        return _UNKNOWN
    causes = ["when a reused connection breaks" if e == "reset" else f"after {e}" for e in failures]
    told = (
        f"{seen.operation.transport or 'The HTTP library'} sends the request again at once "
        f"{listed(causes)}. These resends are not counted as the app's retries."
    )
    return _Told(told, [each for each in seen.evidence.results if each.resends])


def _retry_after(seen: Behaviour) -> _Told:
    if seen.retry_after is None:
        return _UNKNOWN
    calls = seen.evidence.of("retryAfter")
    header = "the server's pushback" if seen.operation.is_grpc else "Retry-After"
    if seen.refused_wait_ms and not any(map(seen.obeyed, calls)):
        asked = rough_duration(seen.refused_wait_ms)
        return _Told(f"Reads {header}, and gives up when it asks for {asked}.", calls)
    obeyed, ignored = (
        listed(statuses)
        if (statuses := {e.probe.failure for e in calls if seen.obeyed(e) is so})
        else ""
        for so in (True, False)
    )
    if obeyed and ignored:
        return _Told(f"Waits for {header} on {obeyed}, but not on {ignored}.", calls)
    return _Told(f"Waits for {header}." if obeyed else f"Ignores {header}.", calls)


def _attempt(seen: Behaviour) -> _Told:
    limits, probes = seen.limits, seen.evidence.plain("timeout")
    if hedge_ms := seen.evidence.hedge_ms:
        told = (
            f"After {rough_duration(hedge_ms)} with no answer, sends the request again while it "
            "still waits for the first, as hedging does."
        )
        if limits.hang_up_ms:
            told += f" Hangs up after {rough_duration(limits.hang_up_ms)}."
        return _Told(told, probes)
    if limits.attempt_ms:
        return _Told(f"Hangs up after {rough_duration(limits.attempt_ms)} with no answer.", probes)
    if limits.hang_up_ms:
        return _Told("Waits for an answer until the whole call's deadline.", probes)
    if limits.outwaited_ms:
        waited = rough_duration(limits.outwaited_ms)
        return _Told(f"Was still waiting for an answer after {waited}.", probes)
    return _UNKNOWN


def _total(seen: Behaviour) -> _Told:
    limits, probes = seen.limits, seen.evidence.of("slow")
    if limits.total and limits.ends_attempts:
        return _Told(f"Ends a call after {about(limits.total)} in all.", probes)
    if limits.total:
        return _Told(f"Stops retrying once a call has taken {about(limits.total)}.", probes)
    if probes and not (limits.early_stops or limits.ends_attempts):
        return _Told(f"Has no deadline within {rough_duration(limits.went_on_ms)}.", probes)
    return _UNKNOWN


def _breaker(seen: Behaviour) -> _Told:
    breaker, parts = seen.breaker, []
    if breaker and breaker.opened:
        after = f"{counted(breaker.calls, 'failed call')} ({counted(breaker.attempts, 'attempt')})"
        lasts = f" for {about(breaker.open_for)}" if breaker.open_for else ""
        parts.append(f"Stops sending{lasts} after {after}, as a circuit breaker does.")
    elif breaker:
        parts.append(f"No breaker opened in {counted(breaker.calls, 'failed call')}.")
    if seen.evidence.withholds_retries:
        parts.append("Holds retries back after many failures, as a retry budget does.")
    return _Told(" ".join(parts), seen.evidence.of("breaker")) if parts else _UNKNOWN


def _layers(seen: Behaviour) -> _Told:
    if (layers := seen.layers) is None:
        return _UNKNOWN
    made = f"After {failure_name(layers.failure)}, one call makes {layers.attempts} attempts"
    if layers.inner:
        told = (
            f"Two layers retry, and they multiply. {made}: {layers.outer} rounds of {layers.inner}."
        )
    else:
        told = f"A second layer resends at once, on top of the app's own retries. {made}."
    return _Told(told, seen.evidence.of("schedule", "layers", failure=layers.failure))


def _expected_waits(policy: Policy) -> str:
    waits = [each.typical_ms for each in wait_ranges(policy.retry)]
    return f"{'about ' * bool(policy.retry.jitter)}{series(waits)}" if waits else "none"


def _expected_breaker(policy: Policy) -> str:
    parts = ["a retry budget"] if policy.budget else []
    if breaker := policy.breaker:
        opens = f"{breaker.failure_threshold} failed {breaker.counts}"
        if breaker.failure_percent:
            opens = f"{breaker.failure_percent:g}% failures"
        parts.insert(0, f"opens for {rough_duration(breaker.open_ms)} at {opens}")
    return ", and ".join(parts) or "none"


class _TopicKind(NamedTuple):
    title: str
    tell: Callable[[Behaviour], _Told]
    expected: Callable[[Policy], str]
    fields: tuple[str, ...]  # the starts of the paths whose differences belong to it


_UNSAFE = {"never": "never sent again", "keyed": "sent again with a key", "always": "sent again"}
_WAIT_FIELDS = ("backoff", "baseDelayMs", "delaysMs", "multiplier", "maxDelayMs")
_LAYERS = _TopicKind("Layers", _layers, lambda _: "", ())
_TRANSPORT = _TopicKind("Transport", _transport, lambda _: "", ())
_WRITES = _TopicKind(
    "Writes",
    _writes,
    lambda policy: _UNSAFE[policy.retry.unsafe_methods],
    ("retry.unsafeMethods", "retry.keyHeader"),
)
_KINDS = (
    _LAYERS,
    _TopicKind("Retries", _retries, lambda p: str(p.retry.max_retries), ("retry.maxRetries",)),
    _TopicKind("Waits", _waits, _expected_waits, tuple(f"retry.{each}" for each in _WAIT_FIELDS)),
    _TopicKind("Jitter", _jitter, lambda p: jitter_text(p.retry), ("retry.jitter",)),
    _WRITES,
    _TRANSPORT,
    _TopicKind(
        "Statuses", _statuses, lambda p: listed(p.retry.on_status or ["none"]), ("retry.onStatus",)
    ),
    _TopicKind(
        "Errors", _errors, lambda p: listed(p.retry.on_error or ["none"]), ("retry.onError",)
    ),
    _TopicKind(
        "Retry-After",
        _retry_after,
        lambda p: "waited for" if p.retry.retry_after and reads_retry_after(p.retry) else "ignored",
        ("retry.retryAfter",),
    ),
    _TopicKind(
        "Attempt timeout",
        _attempt,
        lambda p: rough_duration(p.timeouts.attempt_ms),
        ("timeouts.attemptMs",),
    ),
    _TopicKind(
        "Total timeout",
        _total,
        lambda p: rough_duration(p.timeouts.total_ms) if p.timeouts.total_ms else "none",
        ("timeouts.totalMs",),
    ),
    _TopicKind("Breaker", _breaker, _expected_breaker, ("breaker", "budget")),
)


def topics_of(seen: Behaviour, policy: Policy | None, found: list[Difference]) -> list[Topic]:
    topics = []
    for kind in _KINDS:
        sentence, probes, observed = kind.tell(seen)
        differences = [each for each in found if each.field.startswith(kind.fields)]
        only_if_seen = kind in (_LAYERS, _TRANSPORT)
        if (only_if_seen and not observed) or (kind is _WRITES and not seen.operation.is_unsafe):
            continue
        expected = kind.expected(policy) if policy else ""
        topics.append(Topic(kind.title, sentence, observed, expected, differences, list(probes)))
    return topics
