"""Where a target cannot do what the policy says."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from retrylab.codegen.literals import LARGEST_INT32
from retrylab.policy.model import DEFAULT_WAIT_HEADERS, Policy
from retrylab.request.model import Request


class Limitation(NamedTuple):
    field: str
    why: str

    def __str__(self) -> str:
        return f"{self.field}: {self.why}"


def _of_apps(policy: Policy, online_hook: str, foreground_hook: str) -> Iterator[Limitation]:
    if policy.device.when_offline == "wait":
        yield Limitation(
            "device.whenOffline",
            f"Calls wait for the network only once the app {online_hook}.",
        )
    listed = {kind in policy.retry.on_error for kind in ("offline", "dns", "connect", "reset")}
    if len(listed) > 1:
        yield Limitation(
            "retry.onError",
            f"Until the app {online_hook}, a lost network can show as dns, connect or reset, "
            "which this policy does not all treat like offline.",
        )
    if policy.device.when_backgrounded == "cancel":
        why = f"Calls are cancelled only once the app {foreground_hook}."
    else:
        why = "Calls carry on only for as long as the system lets the app run in the background."
    yield Limitation("device.whenBackgrounded", why)
    for name, value in (policy.breaker.model_dump() if policy.breaker else {}).items():
        if not name.endswith("Ms") and isinstance(value, int) and value > LARGEST_INT32:
            yield Limitation(f"breaker.{name}", f"Lowered to {LARGEST_INT32:,}, the largest Int.")


def _of_the_jvm(policy: Policy) -> Iterator[Limitation]:
    return _of_apps(policy, "sets Retrier.online", "sets Retrier.foreground")


def _of_kotlin(policy: Policy) -> Iterator[Limitation]:
    yield Limitation(
        "retry.maxRetries",
        "This file does not see the HTTP client. Turn the client's own retries off, or the server "
        "gets more requests than the policy allows.",
    )
    if policy.retry.unsafe_methods == "never":
        yield Limitation(
            "retry.unsafeMethods",
            "Unless your code sets Attempt.sent, a POST that timed out while connecting counts "
            "as sent, and is not retried.",
        )
    elif policy.retry.unsafe_methods == "keyed":
        yield Limitation(
            "retry.keyHeader", "The key is in Attempt.headers, which your code has to send."
        )
    if policy.retry.retry_after and policy.retry.retry_after.headers != DEFAULT_WAIT_HEADERS:
        why = "These are read only if your code gives Reply a `header` function."
        yield Limitation("retry.retryAfter.headers", why)
    if policy.retry.on_body:
        yield Limitation("retry.onBody", "It applies only if your code gives Reply the `body`.")
    if policy.breaker and policy.breaker.per == "host":
        why = "Give Retrier.call the `url`. Calls that name none share one breaker."
        yield Limitation("breaker.per", why)
    yield from _of_the_jvm(policy)


_WHOLE_BODIES = Limitation(
    "timeouts.attemptMs",
    "It covers the body, so each response is read into memory. Use a plain client for event "
    "streams and large transfers.",
)


def _of_okhttp(policy: Policy) -> Iterator[Limitation]:
    yield Limitation(
        "retry.maxRetries",
        "OkHttp's own resends are prevented, but within an attempt it still resends after a 421 on "
        "a shared HTTP/2 connection, and after a 401 or 407 if you add authentication for it.",
    )
    yield _WHOLE_BODIES
    yield from _of_the_jvm(policy)


def _of_swift(policy: Policy) -> Iterator[Limitation]:
    yield Limitation(
        "retry.maxRetries",
        "URLSession can resend a request by itself when a reused connection turns out to be "
        "dead. It has no switch for that, and the policy sees one attempt.",
    )
    if policy.retry.unsafe_methods == "never":
        yield Limitation(
            "retry.unsafeMethods",
            "URLSession's errors do not say whether a request was written. A POST counts as "
            "unsent only after a DNS, connection or certificate error, or if it began while "
            "setOnline(false) held. So one that timed out while connecting is not retried.",
        )
    if policy.retry.on_body:
        why = "A body in a charset other than UTF-16, ISO-8859-1 or windows-1252 is read as UTF-8."
        yield Limitation("retry.onBody", why)
    yield _WHOLE_BODIES
    yield from _of_apps(policy, "calls setOnline", "calls setForeground")


def _of_locust(policy: Policy) -> Iterator[Limitation]:
    yield Limitation(
        "device", "A Locust user is never offline or in the background, so neither rule applies."
    )


def of_request(request: Request) -> Iterator[Limitation]:
    if request.http2:
        yield Limitation("request.http2", "A Locust user speaks only HTTP/1.1.")
    tls = request.tls
    files = (request.body.file, *(part.file for part in request.body.parts))
    for field, names in (("body", files), ("tls", (tls.ca_file, tls.client_cert, tls.client_key))):
        if any(names):
            yield Limitation(
                f"request.{field}",
                "Its files are not copied in. Each worker needs them at the same path, or "
                "relative to the folder that it runs in.",
            )


OF_TARGET: dict[str, Callable[[Policy], Iterator[Limitation]]] = {
    "kotlin": _of_kotlin,
    "okhttp": _of_okhttp,
    "ktor": _of_okhttp,
    "swift": _of_swift,
    "locust": _of_locust,
}
