"""How large a live run may be."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from retrylab.formats.errors import InputError
from retrylab.formats.units import listed
from retrylab.network.scenario import Load
from retrylab.policy.model import Policy

if TYPE_CHECKING:
    from retrylab.request.prepare import Prepared

MAX_CALLS = 10_000
MAX_IN_FLIGHT = 1_000
MAX_CALLS_UNASKED = 100


def check_load(load: Load, earlier_calls: int = 0, calls_each: int = 1) -> None:
    """`calls_each` is the number of steps, if `load` repeats a flow."""
    calls = load.calls * calls_each
    if calls > MAX_CALLS:
        got = f"{load.calls:,}" + (f" times {calls_each:,} steps" if calls_each > 1 else "")
        raise InputError(f"a live run has at most {MAX_CALLS:,} calls (got {got})", "calls")
    if earlier_calls + calls > MAX_CALLS:
        cause = f"a run has at most {MAX_CALLS:,} calls, and this one has {earlier_calls:,}"
        raise InputError(f"{cause}; clear it to start afresh", "calls")
    if load.calls > MAX_IN_FLIGHT and not load.every_ms:
        cause = f"at most {MAX_IN_FLIGHT:,} can be in flight at once (got {load.calls:,})"
        raise InputError(f"{cause}; send fewer, or give them an interval", "calls")


def warning_before(prepared: Prepared, load: Load, policy: Policy) -> str | None:
    """What the user must agree to before a large run leaves this machine."""
    return warning_before_all([(prepared, policy)], load)


def warning_before_all(requests: Iterable[tuple[Prepared, Policy]], load: Load) -> str | None:
    """For a flow, whose requests `load` repeats."""
    leaving = [(prepared, policy) for prepared, policy in requests if not prepared.is_loopback]
    calls = load.calls * len(leaving)
    if calls <= MAX_CALLS_UNASKED:
        return None
    most_requests = load.calls * sum(policy.retry.max_retries + 1 for _, policy in leaving)
    hosts = list(dict.fromkeys(each.masker.text(each.url.host) for each, _ in leaving))
    named = listed(hosts if len(hosts) <= 4 else [*hosts[:3], "other hosts"])
    return f"This sends {calls:,} calls, which may be up to {most_requests:,} requests, to {named}."


def held_back_note(in_flight: int) -> str:
    note = f"{in_flight:,} calls were in flight, so later ones were held back and started late."
    if in_flight < MAX_IN_FLIGHT:
        return f"{note} This computer's limit on open files (ulimit -n) allows RetryLab no more."
    return note
