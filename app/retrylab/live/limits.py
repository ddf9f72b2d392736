"""How large a live run may be."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from retrylab.formats.errors import InputError
from retrylab.network.scenario import Load
from retrylab.policy.model import Policy

if TYPE_CHECKING:
    from retrylab.request.prepare import Prepared

MAX_CALLS = 10_000
MAX_IN_FLIGHT = 1_000
MAX_CALLS_UNASKED = 100


def check_load(load: Load, earlier_calls: int = 0) -> None:
    if load.calls > MAX_CALLS:
        cause = f"a live run has at most {MAX_CALLS:,} calls (got {load.calls:,})"
        raise InputError(cause, "calls")
    if earlier_calls + load.calls > MAX_CALLS:
        cause = f"a run has at most {MAX_CALLS:,} calls, and this one has {earlier_calls:,}"
        raise InputError(f"{cause}; clear it to start afresh", "calls")
    if load.calls > MAX_IN_FLIGHT and not load.every_ms:
        cause = f"at most {MAX_IN_FLIGHT:,} can be in flight at once (got {load.calls:,})"
        raise InputError(f"{cause}; send fewer, or give them an interval", "calls")


def warning_before(prepared: Prepared, load: Load, policy: Policy) -> str | None:
    """What the user must agree to before a large run leaves this machine."""
    if prepared.is_loopback or load.calls <= MAX_CALLS_UNASKED:
        return None
    most_requests = load.calls * (policy.retry.max_retries + 1)
    return (
        f"This sends {load.calls:,} calls, which may be up to {most_requests:,} requests, "
        f"to {prepared.masker.text(prepared.url.host)}."
    )


def allow_enough_sockets() -> None:
    """The usual limit, 256 or 1,024, would fail calls that the network did not."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 8 * MAX_IN_FLIGHT
        if 0 <= soft < wanted:
            with suppress(OSError, ValueError):
                resource.setrlimit(
                    resource.RLIMIT_NOFILE, (min(wanted, hard) if hard > 0 else wanted, hard)
                )
