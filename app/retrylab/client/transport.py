"""A policy as a transport for httpx."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import anyio
import httpx

from retrylab.client.attempt import NETWORK_ERRORS, ClientAttempt
from retrylab.client.connections import Connections, read_whole
from retrylab.client.device import ClientDevice, RunningCall
from retrylab.client.events import Event
from retrylab.masking import is_credential_parameter
from retrylab.policy.breaker import STATES_WORST_FIRST, BreakerState
from retrylab.policy.call import Outcome, needs_key
from retrylab.policy.model import Policy

_FIRST_ORIGIN = "retrylab.first_origin"
_WHY_STOPPED = {
    "rejected": "The circuit breaker refused the call",
    "cancelled": "The call was cancelled because the app is in the background",
    "failed": "The call reached its deadline before an attempt could be made",
}


class CallStopped(httpx.TransportError):
    """The policy ended a call with no attempt's result to give. `outcome` says how."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(_WHY_STOPPED[outcome])
        self.outcome = outcome

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.outcome,)


class RetryTransport(httpx.AsyncBaseTransport):
    """Runs each request as a call under `policy`.

    All calls share one budget, and one breaker unless the policy keeps one for each host.
    A call gives its last attempt's response or raises that attempt's httpx error. The policy's
    timeouts take the place of the client's.

    `log` is told of each attempt, call and change of the breaker. `verify` and `proxy` are for
    the built-in connections, which use the system's trust store and proxy. `transport` replaces
    those connections, and must not retry.
    """

    def __init__(
        self,
        policy: Policy,
        *,
        log: Callable[[Event], object] | None = None,
        verify: ssl.SSLContext | bool = True,
        proxy: str | None = None,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        if not isinstance(policy, Policy):
            raise TypeError("policy must come from retrylab.load_policy")
        if transport and (proxy or verify is not True):
            raise ValueError("verify and proxy do not apply to your own transport; set them on it")
        self._device = ClientDevice(
            policy, lambda: anyio.current_time() * 1000, log or (lambda _: None)
        )
        self._transport = transport or Connections(verify, proxy)
        self._running: set[anyio.CancelScope] = set()
        self._held: set[anyio.CancelScope] = set()

    @property
    def online(self) -> bool:
        """Whether the device has a network. Set it on the event loop's thread."""
        return self._device.online

    @online.setter
    def online(self, online: bool) -> None:
        self._device.online = online
        if online:
            _cancel(self._held)

    @property
    def foreground(self) -> bool:
        """Whether the app is in use. Set it on the event loop's thread."""
        return self._device.foreground

    @foreground.setter
    def foreground(self, foreground: bool) -> None:
        self._device.foreground = foreground
        if not foreground and self._device.policy.device.when_backgrounded == "cancel":
            _cancel(self._running)

    @property
    def breaker_state(self) -> BreakerState | None:
        """None if the policy has no breaker. Read it on the event loop's thread.

        With a breaker per host, this is the worst of their states.
        """
        if (breakers := self._device.breakers) is None:
            return None
        breakers.advance(self._device.now_ms())
        states = (breaker.state for breaker in breakers)
        return min(states, key=STATES_WORST_FIRST.index, default=STATES_WORST_FIRST[-1])

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        label = f"{request.method} {request.url.path}"
        await request.aread()  # a stream can be read only once
        call = RunningCall(self._device, request.method, request.url, label)
        with call, _scope_in(self._running):
            return await self._run(call, request)
        raise CallStopped("cancelled")

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _run(self, call: RunningCall, request: httpx.Request) -> httpx.Response:
        headers = _headers_to_send(request)
        if needs_key(self._device.policy, request.method):
            headers.setdefault(self._device.policy.retry.key_header, str(uuid4()))
        while (gate := call.gate()) != "ended":
            if gate == "hold":
                with _scope_in(self._held):
                    await _sleep_until(call, call.engine.deadline_ms)
                continue
            attempt = call.begin_attempt()
            await self._send(attempt, request, headers)
            if (due_ms := call.settle(attempt)) is None:
                return _result_of(attempt)
            await _sleep_until(call, due_ms)
        raise CallStopped(call.engine.outcome or "cancelled")

    async def _send(
        self, attempt: ClientAttempt, request: httpx.Request, headers: httpx.Headers
    ) -> None:
        async def trace(event: str, info: dict[str, Any]) -> None:
            attempt.trace(event, info)
            if own_trace := request.extensions.get("trace"):
                await own_trace(event, info)

        attempt.traced = isinstance(self._transport, Connections | httpx.AsyncHTTPTransport)
        copy = httpx.Request(
            request.method,
            request.url,
            headers=headers,
            stream=httpx.ByteStream(request.content),
            extensions={**request.extensions, "timeout": {}, "trace": trace},
        )
        with anyio.CancelScope(deadline=attempt.ends_by_ms / 1000):
            try:
                response = await self._transport.handle_async_request(copy)
                attempt.response = await read_whole(response)
            except NETWORK_ERRORS as cause:
                attempt.cause = cause
        if attempt.error == "timeout" and isinstance(self._transport, Connections):
            await self._transport.drop_idle(request.url)


def _headers_to_send(request: httpx.Request) -> httpx.Headers:
    """On a redirect to another origin, httpx would send on a key such as X-Api-Key.

    It hands a request's extensions to the next, and sees to Authorization and Cookie itself.
    """
    headers, origin = request.headers.copy(), (request.url.scheme, request.url.netloc)
    if request.extensions.setdefault(_FIRST_ORIGIN, origin) != origin:
        for name in set(headers) - {"authorization", "cookie"}:
            if is_credential_parameter(name):
                del headers[name]
    return headers


def _result_of(attempt: ClientAttempt) -> httpx.Response:
    if attempt.response:
        return attempt.response
    if isinstance(attempt.cause, httpx.TransportError):
        raise attempt.cause
    if attempt.cause:
        raise httpx.ReadError(str(attempt.cause)) from attempt.cause
    kind = httpx.ReadTimeout if attempt.sent else httpx.ConnectTimeout
    raise kind(f"The attempt was cut off after {attempt.ends_by_ms - attempt.start_ms:.0f} ms")


async def _sleep_until(call: RunningCall, at_ms: float) -> None:
    await anyio.sleep_until(at_ms / 1000)
    call.reached(at_ms)


@contextmanager
def _scope_in(scopes: set[anyio.CancelScope]) -> Iterator[None]:
    with anyio.CancelScope() as scope:
        scopes.add(scope)
        try:
            yield
        finally:
            scopes.remove(scope)


def _cancel(scopes: set[anyio.CancelScope]) -> None:
    for scope in scopes:
        scope.cancel()
