"""The rules that warn: what can harm users, their data or the server."""

import math
from itertools import accumulate

from retrylab.formats.model import DAY_MS
from retrylab.formats.units import counted, rough_duration
from retrylab.policy.breaker import Breaker
from retrylab.policy.checker.rule import (
    CheckerRule,
    Flaw,
    changed,
    starting_at_one_second,
    without_statuses,
)
from retrylab.policy.envelope import wait_ranges
from retrylab.policy.model import Policy, ScaleJitter

MAX_RETRIES = 5
CLIENT_ERRORS = frozenset({400, 401, 403, 404})


def _unkeyed_write(policy: Policy) -> Flaw | None:
    if policy.retry.unsafe_methods != "always":
        return None
    return Flaw(
        "Retries POST without a key",
        "If only the response was lost, the order or payment is made twice.",
        "Retry with an idempotency key",
        changed(policy, "retry", unsafe_methods="keyed"),
    )


def _client_errors(policy: Policy) -> Flaw | None:
    locks = ", and repeated 401s can lock the account" if 401 in policy.retry.on_status else ""
    consequence = f"The same request gets the same answer, so the user only waits longer{locks}."
    return without_statuses(policy, CLIENT_ERRORS, consequence)


def _too_many_retries(policy: Policy) -> Flaw | None:
    retries = policy.retry.max_retries
    if retries <= MAX_RETRIES:
        return None
    return Flaw(
        f"Makes up to {retries} retries",
        f"An outage brings up to {retries + 1} times the load on the server, and drains batteries.",
        f"Stop at {MAX_RETRIES} retries",
        changed(policy, "retry", max_retries=MAX_RETRIES),
    )


def _no_total_timeout(policy: Policy) -> Flaw | None:
    if policy.timeouts.total_ms is not None:
        return None
    total_ms = _roomy_total_ms(policy)
    return Flaw(
        "No total timeout",
        "A call can wait for the network for ever."
        if policy.device.when_offline == "wait"
        else "Slow attempts and waits add up, long after the user has stopped caring.",
        f"Limit a call to {rough_duration(total_ms)}",
        changed(policy, "timeouts", total_ms=total_ms),
    )


def _no_jitter(policy: Policy) -> Flaw | None:
    retry = policy.retry
    if any(wait.least_ms < wait.most_ms for wait in wait_ranges(retry)):
        return None
    fixed = changed(policy, "retry", jitter=ScaleJitter())
    fix_label = "Add ±50% jitter"
    delay_ms = max(retry.used_delays_ms[: retry.max_retries], default=retry.base_delay_ms)
    if min(delay_ms, retry.max_delay_ms) < 1:
        fixed = starting_at_one_second(policy, max(retry.max_delay_ms, 30_000))
        fix_label = "Wait 1 s, with ±50% jitter"
    return Flaw(
        "No jitter" if retry.jitter is None else "The jitter spreads nothing",
        "Devices that failed together retry together, and hit a recovering server in waves.",
        fix_label,
        fixed,
    )


def _background(policy: Policy) -> Flaw | None:
    if policy.device.when_backgrounded != "continue":
        return None
    return Flaw(
        "Retries go on in the background",
        "They use battery and data unseen, and the system may stop the app mid-call. "
        "Keep this only for work that the system schedules.",
        "Cancel in the background",
        changed(policy, "device", when_backgrounded="cancel"),
    )


def _cannot_fit(policy: Policy) -> Flaw | None:
    fit = _retries_that_fit(policy)
    if fit == policy.retry.max_retries:
        return None
    total = rough_duration(policy.timeouts.total_ms or 0)
    total_ms = _roomy_total_ms(policy)
    fixed = changed(policy, "timeouts", total_ms=total_ms)
    fix_label = f"Allow a call {rough_duration(total_ms)}"
    if fit or _retries_that_fit(fixed) < policy.retry.max_retries:
        fixed = changed(policy, "retry", max_retries=fit)
        fix_label = f"Stop at {counted(fit, 'retry', 'retries')}"
    return Flaw(
        f"Retry {fit + 1} can never fit in {total}",
        "Even the shortest waits outlast the total timeout, so calls give up sooner than it seems.",
        fix_label,
        fixed,
    )


def _breaker_cuts_short(policy: Policy) -> Flaw | None:
    """Plays one call whose attempts fail at once, and whose waits are the longest."""
    settings = policy.breaker
    if settings is None or settings.counts != "attempts":
        return None
    breaker, now_ms, failures = Breaker(settings), 0.0, 0
    # Earlier successes lower a rate, and slow attempts can fall out of a window of time.
    certain = not (settings.failure_percent or settings.window_ms)
    ticket = breaker.ask(now_ms)
    for number, wait in enumerate(wait_ranges(policy.retry), 1):
        assert ticket is not None
        failures += breaker.state == "closed"
        breaker.report(ticket, True, now_ms)
        now_ms += wait.most_ms
        if (ticket := breaker.ask(now_ms)) is None:
            return Flaw(
                f"The breaker {'always rejects' if certain else 'can reject'} retry {number}",
                f"One call's {counted(failures, 'failed attempt')} "
                f"{'will' if certain else 'can'} open it for {rough_duration(settings.open_ms)}, "
                f"which stops every other call{' to that host' * (settings.per == 'host')} too.",
                "Count calls, not attempts",
                changed(policy, "breaker", counts="calls"),
            )
    return None


def _breaker_never_opens(policy: Policy) -> Flaw | None:
    settings = policy.breaker
    if not (settings and settings.never_opens):
        return None
    return Flaw(
        "The breaker can never open",
        f"It waits for {settings.min_results:,} results, but its window holds only "
        f"{settings.window:,}. Every call is sent, however many have failed.",
        f"Count the latest {settings.min_results:,} results",
        changed(policy, "breaker", window=settings.min_results),
    )


def _backoff_not_list(policy: Policy) -> Flaw | None:
    retry = policy.retry
    if retry.delays_ms == retry.used_delays_ms:
        return None
    return Flaw(
        "The list of delays has no effect",
        f"The backoff is {retry.backoff}, so calls do not wait as the list says.",
        "Use the list",
        changed(policy, "retry", backoff="list"),
    )


def _roomy_total_ms(policy: Policy) -> float:
    """Whole minutes that hold every wait and one slow attempt."""
    needed_ms = sum(wait.most_ms for wait in wait_ranges(policy.retry)) + policy.timeouts.attempt_ms
    return min(DAY_MS, (math.floor(needed_ms / 60_000) + 1) * 60_000)


def _retries_that_fit(policy: Policy) -> int:
    starts = accumulate(wait.least_ms for wait in wait_ranges(policy.retry))
    return sum(start_ms < (policy.timeouts.total_ms or math.inf) for start_ms in starts)


WARNINGS = {
    "unkeyed-write": CheckerRule(_unkeyed_write, "retry.unsafeMethods"),
    "client-errors": CheckerRule(_client_errors, "retry.onStatus"),
    "too-many-retries": CheckerRule(_too_many_retries, "retry.maxRetries"),
    "no-total-timeout": CheckerRule(_no_total_timeout, "timeouts.totalMs", needs_retries=False),
    "no-jitter": CheckerRule(_no_jitter, "retry.jitter"),
    "background": CheckerRule(_background, "device.whenBackgrounded"),
    "cannot-fit": CheckerRule(_cannot_fit, "timeouts.totalMs"),
    "breaker-cuts-short": CheckerRule(_breaker_cuts_short, "breaker.counts"),
    "breaker-never-opens": CheckerRule(
        _breaker_never_opens, "breaker.minResults", needs_retries=False
    ),
    "backoff-not-list": CheckerRule(_backoff_not_list, "retry.delaysMs"),
}
