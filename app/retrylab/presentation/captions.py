"""What happened to the calls and the breaker in a stretch of time, in a sentence or two."""

import math

from retrylab.analysis.calls.duplicates import duplicate_of
from retrylab.analysis.lanes import in_force
from retrylab.analysis.naming import call_name, rows_are_named
from retrylab.formats.units import counted, rough_duration
from retrylab.presentation.event_index import EventIndex, EventKind, IndexEntry
from retrylab.record.model.entries import Attempt, BreakerChange
from retrylab.record.model.run import Run

MAX_SENTENCES = 2
# What each counts, and its verb for one and for many. The weightiest news comes first.
_SUMS: dict[EventKind, tuple[str, str, str]] = {
    "failed": ("call", "gives up", "give up"),
    "rejected": ("call", "is rejected by the breaker", "are rejected by the breaker"),
    "success": ("call", "succeeds", "succeed"),
    "cancelled": ("call", "is cancelled", "are cancelled"),
    "setback": ("attempt", "fails", "fail"),
    "held": ("call", "waits for the network", "wait for the network"),
}
_MAX_ENTRIES_READ = 24
_LONGEST_NAME = 40
_TROUBLES = {
    "offline": "finds no network",
    "dns": "cannot look up the host",
    "connect": "cannot connect",
    "tls": "fails at TLS",
    "timeout": "times out",
    "reset": "loses its connection",
    "abandoned": "is abandoned by the app",
}
_MEANINGS = {401: "login refused", 423: "locked", 429: "too many requests"}
_ENDINGS = {
    "notRetryable": "{trouble}, and is not retried",
    "unsafe": "{trouble}, and is not safe to resend",
    "exhausted": "{trouble}, and gives up",
    "retryAfter": "is told to wait too long, and gives up",
    "budget": "gives up: the retry budget is spent",
    "deadline": "runs out of time",
    "gaveUp": "{trouble}",
}


def latest_news_ms(event_index: EventIndex, now_ms: float) -> float:
    changes = _breaker_changes(event_index.run, now_ms, -math.inf)
    return max([event_index.latest_ms(_SUMS, now_ms), *(change.at_ms for change in changes)])


def caption_of(event_index: EventIndex, until_ms: float, after_ms: float) -> str:
    """Calls are named while they are few, and counted when they are many."""
    run = event_index.run
    breaker = [_breaker(run, change) for change in _breaker_changes(run, until_ms, after_ms)]
    room = MAX_SENTENCES - len(breaker)
    counts = {
        kind: count for kind in _SUMS if (count := event_index.count(kind, until_ms, after_ms))
    }
    named = _latest_of_each_call(event_index, until_ms, after_ms)
    if len(named) <= room and sum(counts.values()) <= _MAX_ENTRIES_READ:
        sentences = [_sentence(run, kind, entry) for kind, entry in named]
    else:
        sentences = _summary(counts, room)
    return " ".join([*sentences, *breaker])


def _breaker_changes(run: Run, until_ms: float, after_ms: float) -> list[BreakerChange]:
    """The latest, if it is in the stretch. The state that a run starts in is no news."""
    latest = in_force(run.breaker, until_ms, until_ms)
    return [each for each in latest if each.at_ms > after_ms and each is not run.breaker[0]]


def _breaker(run: Run, change: BreakerChange) -> str:
    settings = run.breaker_settings_at(change.at_ms)
    how_long = f" for {rough_duration(settings.open_ms)}" if settings else ""
    breaker = f"The breaker for {change.origin}" if change.origin else "The breaker"
    return {
        "open": f"{breaker} opens{how_long}.",
        "halfOpen": f"{breaker} will let a probe through.",
        "closed": f"{breaker} closes.",
        "off": "The breaker is switched off.",
    }[change.state]


def _latest_of_each_call(
    event_index: EventIndex, until_ms: float, after_ms: float
) -> list[tuple[EventKind, IndexEntry]]:
    found = [
        (kind, entry)
        for kind in reversed(_SUMS)  # at equal times, a call's end has the last word
        for entry in event_index.entries(kind, until_ms, after_ms, _MAX_ENTRIES_READ)
    ]
    latest = {entry[1]: (kind, entry) for kind, entry in sorted(found, key=lambda each: each[1][0])}
    return [latest[call] for call in sorted(latest)]


def _summary(counts: dict[EventKind, int], sentences: int) -> list[str]:
    clauses = []
    for kind, count in counts.items():
        noun, one, many = _SUMS[kind]
        clauses.append(f"{counted(count, noun)} {one if count == 1 else many}")
    groups = clauses[:2], clauses[2:3]
    return [f"{' and '.join(group)}." for group in groups[:sentences] if group]


def _sentence(run: Run, kind: EventKind, entry: IndexEntry) -> str:
    _, index, number = entry
    call = run.calls[index]
    subject = (
        call_name(call)[:_LONGEST_NAME] if rows_are_named(run) else ""
    ) or f"Call {index + 1:,}"
    match kind:
        case "setback":
            attempt = call.attempts[number]
            again = (
                " again"
                if number and _trouble(call.attempts[number - 1]) == _trouble(attempt)
                else ""
            )
            wait = rough_duration(attempt.wait_ms or 0)
            return f"{subject} {_trouble(attempt)}{again}, and waits {wait}."
        case "held":
            return f"{subject} waits for the network."
        case "success":
            return f"{subject} succeeds{_how_it_succeeded(run, index)}."
        case "rejected":
            return f"The breaker stops call {index + 1:,}{'' if call.attempts else ' unsent'}."
        case "failed" if call.reason:
            trouble = _trouble(call.attempts[-1]) if call.attempts else "fails"
            if call.reason == "notRetryable" and len(call.attempts) > 1:
                return f"{subject} {trouble} on retry {len(call.attempts) - 1}, and stops."
            return f"{subject} {_ENDINGS[call.reason].format(trouble=trouble)}."
    return f"{subject} {'fails' if kind == 'failed' else 'is cancelled'}."


def _trouble(attempt: Attempt) -> str:
    if attempt.error == "reset" and attempt.reached:
        return "loses its answer"
    if attempt.cancelled:
        return "is cut off"
    if attempt.error:
        return _TROUBLES[attempt.error]
    meaning = _MEANINGS.get(attempt.status or 0)
    return f"gets a {attempt.status}{f' ({meaning})' if meaning else ''}"


def _how_it_succeeded(run: Run, index: int) -> str:
    call = run.calls[index]
    retries = len(call.attempts) - 1
    if retries < 1:
        return " after its wait" if call.holds else ""
    duplicate = duplicate_of(run.calls[index])
    if duplicate and duplicate.undecided:
        return f" on retry {retries}; whether it was carried out twice could not be told"
    if duplicate and duplicate.harmful:
        return f" on retry {retries}, but may have been carried out twice"
    if duplicate and duplicate.verdict == "keyHonoured":
        return f" on retry {retries}, and its key prevents a repeat"
    return f" on retry {retries}"
