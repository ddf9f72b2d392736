"""The rules that only advise: what a policy could do better."""

import math
from itertools import accumulate

from retrylab.formats.units import counted, rough_duration
from retrylab.policy.budget import Budget
from retrylab.policy.checker.risks import MAX_RETRIES
from retrylab.policy.checker.rule import (
    CheckerRule,
    Flaw,
    changed,
    starting_at_one_second,
    without_statuses,
)
from retrylab.policy.envelope import wait_ranges
from retrylab.policy.model import (
    MAX_LIST_ENTRIES,
    BreakerSettings,
    BudgetSettings,
    Policy,
    RetryAfter,
    ScaleJitter,
)
from retrylab.policy.retry_after import reads_retry_after

SHORT_TUNNEL_MS = 10_000
HASTY_WAIT_MS = 100
STORM_SENDS = 3  # of one request, from which a queue that has built up is unlikely to drain
STORM_ATTEMPT_MS = 15_000  # the queue after an outage can outlast a timeout that is shorter
PATIENT_ATTEMPT_MS = 20_000
LASTING_ERRORS = frozenset({402, 405, 406, 407, 410, 411, 413, 414, 415, 422, 431, 501, 505})


def _gives_up_offline(policy: Policy) -> Flaw | None:
    if policy.device.when_offline == "wait":
        return None
    waits = wait_ranges(policy.retry) if "offline" in policy.retry.on_error else []
    starts = accumulate(wait.typical_ms for wait in waits)
    total_ms = policy.timeouts.total_ms or math.inf
    lasts_ms = max((start_ms for start_ms in starts if start_ms < total_ms), default=0)
    if lasts_ms >= SHORT_TUNNEL_MS:
        return None
    return Flaw(
        f"Gives up after about {rough_duration(lasts_ms)} offline"
        if lasts_ms
        else "Gives up at once when offline",
        "A short tunnel will fail these calls.",
        "Wait for the network instead",
        changed(policy, "device", when_offline="wait"),
    )


def _write_not_retried(policy: Policy) -> Flaw | None:
    if policy.retry.unsafe_methods != "never":
        return None
    return Flaw(
        "This request is not retried once sent",
        "After a lost response, the user cannot tell whether it went through. "
        "A key makes a retry safe, if the server honours it.",
        "Retry with an idempotency key",
        changed(policy, "retry", unsafe_methods="keyed"),
    )


def _ignores_retry_after(policy: Policy) -> Flaw | None:
    settings = policy.retry.retry_after
    honoured = settings and reads_retry_after(policy.retry)
    if honoured or not {429, 503}.intersection(policy.retry.on_status):
        return None
    fixed = RetryAfter()
    if settings:
        headers = (*settings.headers[: MAX_LIST_ENTRIES - 1], *fixed.headers)
        fixed = settings.model_copy(update={"headers": headers})
    return Flaw(
        "Ignores Retry-After",
        "Retries are spent while the server has said that it will refuse them.",
        "Honour Retry-After",
        changed(policy, "retry", retry_after=fixed),
        "retry.retryAfter.headers" if settings else "",
    )


def _timeout_not_retried(policy: Policy) -> Flaw | None:
    total_ms = policy.timeouts.total_ms or math.inf
    first_wait_ms = wait_ranges(policy.retry)[0].least_ms
    room_ms = (total_ms - first_wait_ms) // 2
    fits = policy.timeouts.attempt_ms + first_wait_ms < total_ms
    if fits or room_ms < 1 or "timeout" not in policy.retry.on_error:
        return None
    return Flaw(
        "No time to retry a timeout",
        "One attempt that hangs, as after a silent handover, uses up the whole call.",
        f"Limit an attempt to {rough_duration(room_ms)}",
        changed(policy, "timeouts", attempt_ms=room_ms),
    )


def _budget_cuts_short(policy: Policy) -> Flaw | None:
    if policy.budget is None:
        return None
    budget, retries = Budget(policy.budget), policy.retry.max_retries
    for number in range(1, retries + 1):
        budget.take()
        if not budget.allows_retry:
            tokens = 2 * retries + 2
            return Flaw(
                f"The budget never allows retry {number}",
                "One call's failures spend half of the tokens, even when it starts with them all.",
                f"Give it {tokens} tokens",
                changed(policy, "budget", max_tokens=tokens),
            )
    return None


def _hasty(policy: Policy) -> Flaw | None:
    longest_ms = max(wait.most_ms for wait in wait_ranges(policy.retry))
    if not 0 < longest_ms < HASTY_WAIT_MS:
        return None
    return Flaw(
        f"Waits {rough_duration(longest_ms)} at most",
        "Every retry is spent before a network or a server can recover.",
        "Start at 1 s",
        starting_at_one_second(policy, 30_000),
        "retry.delaysMs" if policy.retry.used_delays_ms else "",
    )


def _list_ignored(policy: Policy) -> Flaw | None:
    retry = policy.retry
    if not (retry.used_delays_ms and retry.jitter and retry.jitter.kind == "decorrelated"):
        return None
    return Flaw(
        "The list of delays is not used",
        "Decorrelated jitter draws its own waits, starting from the first delay.",
        "Use ±50% jitter",
        changed(policy, "retry", jitter=ScaleJitter()),
    )


def _unused_delays(policy: Policy) -> Flaw | None:
    retries, delays = policy.retry.max_retries, policy.retry.used_delays_ms
    if len(delays) <= retries:
        return None
    fix_label = f"Make {len(delays)} retries"
    fixed = changed(policy, "retry", max_retries=len(delays))
    if len(delays) > MAX_RETRIES:
        fix_label = "Remove the unused delays"
        fixed = changed(policy, "retry", delays_ms=delays[:retries])
    return Flaw(
        f"Uses only {retries} of its {len(delays)} delays",
        f"A call stops after {counted(retries, 'retry', 'retries')}, however long the list is.",
        fix_label,
        fixed,
    )


def _capped_delays(policy: Policy) -> Flaw | None:
    retry = policy.retry
    longest_ms = max(retry.used_delays_ms[: retry.max_retries], default=0)
    if longest_ms <= retry.max_delay_ms:
        return None
    return Flaw(
        f"A delay of {rough_duration(longest_ms)} is cut to {rough_duration(retry.max_delay_ms)}",
        "The maximum delay applies to a list too, so calls retry sooner than the list says.",
        f"Raise the maximum to {rough_duration(longest_ms)}",
        changed(policy, "retry", max_delay_ms=longest_ms),
    )


def _rate_of_few_results(policy: Policy) -> Flaw | None:
    breaker = policy.breaker
    if not (breaker and breaker.failure_percent):
        return None
    if breaker.min_results * breaker.failure_percent > 100:
        return None
    enough = math.ceil(200 / max(breaker.failure_percent, 1e-6))
    return Flaw(
        "One failure can open the breaker",
        f"Among {counted(breaker.min_results, 'result')}, a single failure is already "
        f"{breaker.failure_percent:g}% or more.",
        f"Wait for {enough:,} results",
        changed(
            policy,
            "breaker",
            min_results=enough,
            window=breaker.window and max(breaker.window, enough),
        ),
    )


def _lasting_errors(policy: Policy) -> Flaw | None:
    return without_statuses(policy, LASTING_ERRORS, "Such answers seldom change on a retry.")


def _retries_tls(policy: Policy) -> Flaw | None:
    if "tls" not in policy.retry.on_error:
        return None
    return Flaw(
        "Retries TLS errors",
        "A bad certificate or a Wi-Fi login page does not go away between retries.",
        "Stop retrying them",
        changed(policy, "retry", on_error=tuple(e for e in policy.retry.on_error if e != "tls")),
    )


def _no_brake(policy: Policy) -> Flaw | None:
    if policy.breaker or policy.budget:
        return None
    return Flaw(
        "No breaker and no budget",
        "Every call makes all of its retries, for as long as an outage lasts.",
        "Add a circuit breaker",
        policy.model_copy(update={"breaker": BreakerSettings()}),
    )


def with_budget(policy: Policy) -> Policy:
    """With the smallest usual budget that still pays for all the retries of one call."""
    tokens = max(BudgetSettings().max_tokens, 2 * policy.retry.max_retries + 2)
    return policy.model_copy(update={"budget": BudgetSettings(max_tokens=tokens)})


def _retry_storm(policy: Policy) -> Flaw | None:
    """Without any breaker, `no-brake` speaks first."""
    breaker, timeouts = policy.breaker, policy.timeouts
    if policy.budget or breaker is None or breaker.counts == "attempts":
        return None
    if "timeout" not in policy.retry.on_error or timeouts.attempt_ms >= STORM_ATTEMPT_MS:
        return None
    waits_ms = (timeouts.attempt_ms + wait.typical_ms for wait in wait_ranges(policy.retry))
    sends = 1 + sum(at_ms < (timeouts.total_ms or math.inf) for at_ms in accumulate(waits_ms))
    if sends < STORM_SENDS:
        return None
    fix_label, fixed = "Add a retry budget", with_budget(policy)
    if (timeouts.total_ms or math.inf) >= 3 * PATIENT_ATTEMPT_MS:  # a budget costs more calls
        fix_label = f"Allow an attempt {rough_duration(PATIENT_ATTEMPT_MS)}"
        fixed = changed(policy, "timeouts", attempt_ms=PATIENT_ATTEMPT_MS)
    return Flaw(
        "Can keep an overloaded server down",
        f"Once a server's queue is longer than {rough_duration(timeouts.attempt_ms)}, every call "
        f"times out and is sent {sends} times, so the queue never drains. The breaker counts whole "
        "calls, and opens too late. A longer timeout or a retry budget prevents such a storm.",
        fix_label,
        fixed,
    )


ADVICE = {
    "write-not-retried": CheckerRule(_write_not_retried, "retry.unsafeMethods", needs_write=True),
    "gives-up-offline": CheckerRule(_gives_up_offline, "device.whenOffline", needs_retries=False),
    "ignores-retry-after": CheckerRule(_ignores_retry_after, "retry.retryAfter"),
    "timeout-not-retried": CheckerRule(_timeout_not_retried, "timeouts.attemptMs"),
    "budget-cuts-short": CheckerRule(_budget_cuts_short, "budget.maxTokens"),
    "hasty": CheckerRule(_hasty, "retry.baseDelayMs"),
    "list-ignored": CheckerRule(_list_ignored, "retry.jitter"),
    "unused-delays": CheckerRule(_unused_delays, "retry.delaysMs"),
    "capped-delays": CheckerRule(_capped_delays, "retry.maxDelayMs"),
    "rate-of-few-results": CheckerRule(_rate_of_few_results, "breaker.minResults"),
    "lasting-errors": CheckerRule(_lasting_errors, "retry.onStatus"),
    "tls-errors": CheckerRule(_retries_tls, "retry.onError"),
    "retry-storm": CheckerRule(_retry_storm, "timeouts.attemptMs"),
    "no-brake": CheckerRule(_no_brake, "breaker"),
}
