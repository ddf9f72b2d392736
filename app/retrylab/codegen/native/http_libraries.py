"""What Ktor's plugins, resilience4j and axios-retry cannot do, and what they do instead.

Every statement here is tested against the real library.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from retrylab.codegen.limitations import Limitation
from retrylab.codegen.native.expressions import (
    Language,
    makes_retries,
    reads_only_retry_after,
)
from retrylab.formats.errors import Problem
from retrylab.formats.units import counted, listed, rough_duration
from retrylab.policy.envelope import longest_call_ms
from retrylab.policy.model import BreakerSettings, DeviceSettings, Policy
from retrylab.policy.retry_after import has_own_unit

MAX_WINDOW_SLOTS = 100_000  # resilience4j allocates every slot of a window at once
NO_BREAKER = Limitation("breaker", "There is none. Every call is sent, however many have failed.")
NOT_CANCELLED = Limitation(
    "device.whenBackgrounded", "Calls go on in the background unless the app cancels them."
)
_USE_KOTLIN = "or export to kotlin, okhttp or ktor"


class HttpLibrary(NamedTuple):
    language: Language
    refusals: Callable[[Policy], Iterator[Problem]]
    limitations: Callable[[Policy], Iterator[Limitation]]


def _of_every_library(policy: Policy) -> Iterator[Limitation]:
    retry = policy.retry
    if makes_retries(policy):
        if len({kind in retry.on_error for kind in ("offline", "dns", "connect", "reset")}) > 1:
            yield Limitation(
                "retry.onError",
                "Being offline shows as a dns, connect or reset error, and is retried if that is.",
            )
        if retry.unsafe_methods == "never" and "timeout" in retry.on_error:
            yield Limitation(
                "retry.unsafeMethods", "A POST that timed out while connecting is not retried."
            )
        if policy.budget:
            yield Limitation("budget", "There is none. Every call may make all of its retries.")
    if policy.device.when_offline == "wait":
        yield Limitation(
            "device.whenOffline", "A call does not wait for the network. Its attempts fail."
        )
    if policy.device.when_backgrounded == "cancel":
        yield NOT_CANCELLED


def _dates_ignored(policy: Policy) -> Iterator[Limitation]:
    headers = policy.retry.retry_after.headers if policy.retry.retry_after else ()
    if makes_retries(policy) and (names := [name for name in headers if not has_own_unit(name)]):
        yield Limitation(
            "retry.retryAfter",
            f"A date in {listed(names)} is ignored, and a fraction of a second is accepted.",
        )


def _broken_handshake(policy: Policy, which: str) -> Iterator[Limitation]:
    """The policy calls that a connect error, after which even a POST is retried."""
    retry = policy.retry
    on_connect, on_reset = "connect" in retry.on_error, "reset" in retry.on_error
    spares_writes = retry.unsafe_methods == "never"
    if makes_retries(policy) and (on_connect != on_reset or (on_connect and spares_writes)):
        then = ", so a POST is not retried" if spares_writes else ""
        yield Limitation("retry.onError", f"{which} counts as a reset{then}.")


def _no_total_timeout(policy: Policy) -> Iterator[Limitation]:
    timeouts = policy.timeouts.model_copy(update={"total_ms": None})
    unbounded = policy.model_copy(update={"timeouts": timeouts, "device": DeviceSettings()})
    longest_ms, total_ms = longest_call_ms(unbounded), policy.timeouts.total_ms
    if makes_retries(policy) and total_ms and total_ms < longest_ms:
        yield Limitation(
            "timeouts.totalMs",
            f"Retries go on past it. Attempts and waits can total {rough_duration(longest_ms)}.",
        )


def _whole_body_searched(policy: Policy) -> Iterator[Limitation]:
    if policy.retry.on_body:
        yield Limitation("retry.onBody", "The whole body is searched, not only its first 64 KiB.")


def _refuse_decorrelated(policy: Policy, library: str) -> Iterator[Problem]:
    if policy.retry.jitter and policy.retry.jitter.kind == "decorrelated":
        yield Problem(
            "retry.jitter",
            f"decorrelated jitter needs the previous wait, which {library} does not keep; "
            f"choose another jitter, {_USE_KOTLIN}",
        )


def _ktor_refusals(policy: Policy) -> Iterator[Problem]:
    yield from _refuse_decorrelated(policy, "HttpRequestRetry")
    if policy.retry.on_body:
        cause = "HttpRequestRetry decides without the body; remove the texts, or export to ktor"
        yield Problem("retry.onBody", cause)


def _ktor_limitations(policy: Policy) -> Iterator[Limitation]:
    yield Limitation(
        "retry.maxRetries",
        "Within an attempt, OkHttp resends any request once after a 503 with Retry-After: 0.",
    )
    if policy.retry.unsafe_methods == "never":
        yield Limitation(
            "retry.unsafeMethods", "A POST fails if the server has just closed its idle connection."
        )
    yield from _broken_handshake(policy, "A connection that is reset during the TLS handshake")
    yield from _dates_ignored(policy)
    yield from _no_total_timeout(policy)
    if policy.breaker:
        yield NO_BREAKER
    yield from _of_every_library(policy)


def _resilience4j_refusals(policy: Policy) -> Iterator[Problem]:
    yield from _refuse_decorrelated(policy, "resilience4j")
    if (breaker := policy.breaker) is None:
        return
    if breaker.window_ms and not breaker.failure_percent:
        cause = "resilience4j counts over time only for a rate; set failurePercent"
        yield Problem("breaker.windowMs", f"{cause}, {_USE_KOTLIN}")
    elif breaker.window_ms and breaker.window_ms % 1000:
        yield Problem("breaker.windowMs", "must be whole seconds for resilience4j")
    if breaker.never_opens:
        cause = "must be at most window for resilience4j, which would open once the window is full"
        yield Problem("breaker.minResults", cause)
    sizes = {"window": breaker.window or 0, "probes": breaker.probes}
    if breaker.failure_percent:
        sizes["minResults"] = breaker.min_results
    else:
        sizes["failureThreshold"] = breaker.failure_threshold
    for name, size in sizes.items():
        if size > MAX_WINDOW_SLOTS:
            yield Problem(
                f"breaker.{name}", f"must be at most {MAX_WINDOW_SLOTS:,} for resilience4j"
            )


def _resilience4j_limitations(policy: Policy) -> Iterator[Limitation]:
    retry = policy.retry
    yield Limitation(
        "retry.maxRetries",
        "Within an attempt, the JDK's client resends a GET or HEAD once if the connection closes "
        "with no answer.",
    )
    if makes_retries(policy) and ("dns" in retry.on_error) != ("connect" in retry.on_error):
        yield Limitation("retry.onError", "A dns error counts as a connect error.")
    yield from _dates_ignored(policy)
    yield from _whole_body_searched(policy)
    yield Limitation(
        "timeouts.attemptMs", "It ends at the answer's headers. The body has no limit."
    )
    yield from _no_total_timeout(policy)
    if policy.breaker:
        yield from _of_resilience4j_breaker(policy.breaker)
    yield from _of_every_library(policy)


def _of_resilience4j_breaker(breaker: BreakerSettings) -> Iterator[Limitation]:
    window = breaker.window or breaker.failure_threshold
    fewest = breaker.min_results if breaker.failure_percent else window
    percent = breaker.failure_percent or 100 * breaker.failure_threshold / window
    if not breaker.failure_percent and window > breaker.failure_threshold:
        yield Limitation("breaker.window", f"It cannot open until it has {window:,} results.")
    if breaker.window_ms:
        yield Limitation(
            "breaker.windowMs", "It moves in whole seconds, so a result leaves it up to 1 s early."
        )
    if breaker.probes > 1:
        probes = counted(min(fewest, breaker.probes), "probe")
        yield Limitation(
            "breaker.probes",
            f"Half open, it decides after {probes}: it opens if at least {percent:.4g}% failed, "
            "and otherwise closes.",
        )


def _axios_limitations(policy: Policy) -> Iterator[Limitation]:
    yield from _broken_handshake(policy, "A connection that breaks during the TLS handshake")
    if makes_retries(policy):
        yield Limitation(
            "retry.onError",
            "With the fetch adapter, as in a browser, every error but a timeout counts as a reset.",
        )
    if not reads_only_retry_after(policy):
        yield from _dates_ignored(policy)
    elif makes_retries(policy):
        yield Limitation("retry.retryAfter", "A fraction of a second in Retry-After is accepted.")
    yield from _whole_body_searched(policy)
    yield Limitation(
        "timeouts.attemptMs",
        "In Node, a body that keeps arriving is never cut off, by this or by timeouts.totalMs.",
    )
    if policy.breaker:
        yield NO_BREAKER
    yield from _of_every_library(policy)


LIBRARIES = {
    "ktor-plugin": HttpLibrary("kotlin", _ktor_refusals, _ktor_limitations),
    "resilience4j": HttpLibrary("java", _resilience4j_refusals, _resilience4j_limitations),
    "axios-retry": HttpLibrary("javascript", lambda _policy: iter(()), _axios_limitations),
}
