"""What must hold in an opened run, beyond its types, for every view to rely on it."""

from collections.abc import Iterator
from operator import attrgetter

from retrylab.formats.errors import InputError
from retrylab.network.draws import MAX_SEED
from retrylab.record.model.entries import Attempt, CallRecord, Timing
from retrylab.record.model.fields import RunFields

LATEST_MS = 10**12
MAX_BYTES = 10**15
_PHASES_MS = attrgetter(*Timing.__slots__)


def check_run(run: RunFields) -> float:
    """Raises InputError at the first fault. Returns the run's latest time."""
    started = run.started_at
    if started and not (started.tzinfo and 1970 <= started.year < 9000):
        raise InputError("must be a time since 1970, with its zone", "startedAt")
    _check_range("seed", run.seed, 0, MAX_SEED)
    if not run.network or run.network[0].at_ms:
        raise InputError("must begin with the conditions at 0 ms", "network")
    latest_ms = _in_order(0, run.end_ms, "endMs")
    for key, times in {
        "notes": [note.at_ms for note in run.notes],
        "sends": [send.at_ms for send in run.sends],
        "policyChanges": [change.at_ms for change in run.policy_changes],
        "network": [change.at_ms for change in run.network],
        "breaker": [change.at_ms for change in run.breaker],
    }.items():
        at_ms = 0.0
        for index, next_ms in enumerate(times):
            at_ms = _in_order(at_ms, next_ms, f"{key}[{index}].atMs")
        latest_ms = max(latest_ms, at_ms)
    _check_counts(run)
    # The proxy learns which call a request belongs to only once it has read the body.
    in_turn = run.source != "proxy"
    start_ms = 0.0
    for index, call in enumerate(run.calls):
        try:
            start_ms = _in_order(start_ms if in_turn else 0, call.start_ms, "startMs")
            _check_range("policy", call.policy, 0, len(run.policy_changes))
            if call.repeat_of is not None:
                _check_range("repeatOf", call.repeat_of, 0, len(run.calls) - 1)
            if call.step_policy is not None:
                _check_range("stepPolicy", call.step_policy, 0, len(run.step_policies) - 1)
            latest_ms = max(latest_ms, _check_call(call, in_turn))
        except InputError as error:
            [(field, cause)] = error.problems
            raise InputError(cause, f"calls[{index}].{field}") from None
    return latest_ms


def _check_counts(run: RunFields) -> None:
    for index, tunnel in enumerate(run.tunnels):
        for field, count in {
            "connections": tunnel.connections,
            "bytesUp": tunnel.bytes_up,
            "bytesDown": tunnel.bytes_down,
        }.items():
            _check_range(f"tunnels[{index}].{field}", count, 0, MAX_BYTES)
    for index, finding in enumerate(run.findings):
        for flagged in finding.calls:
            _check_range(f"findings[{index}].calls", flagged, 0, len(run.calls) - 1)


def _check_call(call: CallRecord, in_turn: bool) -> float:
    """With `in_turn`, each attempt must end before the next starts."""
    if (call.outcome is None) != (call.end_ms is None):
        raise InputError("must be set when the call has an outcome, and only then", "endMs")
    if (call.outcome == "failed") != (call.reason is not None):
        raise InputError("must be set when the call failed, and only then", "reason")
    if call.outcome and call.running_since_ms is not None:
        raise InputError("must be null once the call has ended", "runningSinceMs")
    if call.also_running_since_ms and call.running_since_ms is None:
        raise InputError("must be empty unless runningSinceMs is set", "alsoRunningSinceMs")
    deciding = call.attempts[-1:] if in_turn else call.attempts
    if call.outcome == "success" and not any(attempt.succeeded for attempt in deciding):
        raise InputError("is success, but the last attempt was none", "outcome")
    if call.request:
        _check_range("request.body.size", call.request.body.size, 0, MAX_BYTES)
    for index, attempt in enumerate(call.attempts):
        _check_attempt(attempt, f"attempts[{index}]")
    latest_ms = call.start_ms
    sequences = [_attempt_times(call)] if in_turn else _overlapping_times(call)
    for times in (*sequences, _hold_times(call)):
        at_ms = call.start_ms
        for field, next_ms in (*times, ("endMs", call.end_ms)):
            at_ms = at_ms if next_ms is None else _in_order(at_ms, next_ms, field)
        latest_ms = max(latest_ms, at_ms)
    return latest_ms


def _attempt_times(call: CallRecord) -> Iterator[tuple[str, float | None]]:
    for index, attempt in enumerate(call.attempts):
        yield f"attempts[{index}].startMs", attempt.start_ms
        yield f"attempts[{index}].endMs", attempt.end_ms
    yield from (("runningSinceMs", start_ms) for start_ms in call.running)


def _overlapping_times(call: CallRecord) -> list[Iterator[tuple[str, float | None]]]:
    """Sequences that must each be in order: the starts, each attempt, and those still running."""
    times = list(_attempt_times(call))
    ended, running = times[: 2 * len(call.attempts)], times[2 * len(call.attempts) :]
    spans = (ended[first : first + 2] for first in range(0, len(ended), 2))
    return list(map(iter, (ended[::2], *spans, running)))


def _hold_times(call: CallRecord) -> Iterator[tuple[str, float | None]]:
    for index, hold in enumerate(call.holds):
        yield f"holds[{index}].startMs", hold.start_ms
        yield f"holds[{index}].endMs", hold.end_ms


def _check_attempt(attempt: Attempt, place: str) -> None:
    if attempt.status is not None and attempt.error:
        raise InputError("may have a status or an error, but not both", place)
    response = attempt.response
    for field, value, least, most in (
        ("status", attempt.status, 100, 999),
        ("waitMs", attempt.wait_ms, 0, LATEST_MS),
        ("delayMs", attempt.delay_ms, 0, LATEST_MS),
        ("jitteredMs", attempt.jittered_ms, 0, LATEST_MS),
        ("bytesUp", attempt.bytes_up, 0, MAX_BYTES),
        ("bytesDown", attempt.bytes_down, 0, MAX_BYTES),
        ("response.status", response.status if response else None, 100, 999),
        ("response.body.size", response.body.size if response else None, 0, MAX_BYTES),
        ("request.body.size", attempt.request.body.size if attempt.request else None, 0, MAX_BYTES),
        ("timing", max(filter(None, _PHASES_MS(attempt.timing)), default=0), 0, LATEST_MS),
    ):
        if value is not None and not least <= value <= most:
            _check_range(f"{place}.{field}", value, least, most)


def _check_range(field: str, value: float, least: int, most: int) -> None:
    if not least <= value <= most:
        raise InputError(f"must be from {least} to {most:,} (got {str(value)[:30]})", field)


def _in_order(before_ms: float, at_ms: float, field: str) -> float:
    if before_ms <= at_ms <= LATEST_MS:
        return at_ms
    if at_ms < before_ms:
        raise InputError(f"is out of order: {at_ms:.12g} comes after {before_ms:.12g}", field)
    _check_range(field, at_ms, 0, LATEST_MS)
    return at_ms
