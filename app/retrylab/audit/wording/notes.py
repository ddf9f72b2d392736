"""What a reader should know before trusting an audit."""

from collections.abc import Iterator

from retrylab.audit.inference.behaviour import Behaviour
from retrylab.audit.inference.time_limits import TimeRange
from retrylab.formats.units import rough_duration

_NOISY_MS = 50


def notes_on(seen: Behaviour, mode: str) -> Iterator[str]:
    evidence, limits, breaker = seen.evidence, seen.limits, seen.breaker
    yield f"RetryLab was the app's {mode} proxy." + (
        " Some libraries resend more readily behind a forward proxy than they do without one."
        if mode == "forward"
        else ""
    )
    if any(each.mixed_up for each in evidence.results):
        yield (
            "In some probes the request came again after a good answer, so they were left out. "
            "The app may reject a replayed answer, or call by itself, or need a longer --settle."
        )
    quiet = [each.quiet_ms for each in evidence.results if each.gave_up and each.stays_running]
    if quiet and not any(each.retries for each in evidence.as_sent):
        yield (
            f"No retry came within {rough_duration(max(quiet))} of a failure. If the app waits "
            "longer than that, raise the settle time (--settle) and audit it again."
        )
    if any(each.doubtful for each in evidence.results):
        yield (
            "Some probes were left out, because a resend came at once that could be the app's "
            "own or its HTTP library's."
        )
    if evidence.remembers:
        yield (
            "The app remembered earlier probes. It was given time and good answers to recover, "
            "and a call that gave up counts only if the app had recovered."
        )
    if evidence.withholds_retries or (breaker and breaker.opened and breaker.calls == 1):
        yield "The app's budget or breaker may end a call before its limit on retries does."
    if seen.max_retries and not limits.total:
        reach_ms, next_ms = limits.went_on_ms, limits.next_retry_by_ms
        if not TimeRange(reach_ms, next_ms).is_narrow:
            yield (
                f"A deadline between {rough_duration(reach_ms)} and {rough_duration(next_ms)} "
                "would look the same as the limit on retries."
            )
    if evidence.noise_ms > _NOISY_MS:
        yield f"This machine was busy, so times may be {rough_duration(evidence.noise_ms)} off."
