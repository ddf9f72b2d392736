"""The Locust user that an exported locustfile builds on.

Importing this module has gevent patch the whole process, so nothing else in RetryLab may.
"""

import locust  # isort: skip - before anything that imports ssl

import logging
import os
import ssl
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import gevent
import httpx
from locust.exception import StopTest
from locust.runners import MasterRunner, WorkerRunner

from retrylab.client.attempt import NETWORK_ERRORS, ClientAttempt
from retrylab.client.device import ClientDevice, RunningCall
from retrylab.client.events import AttemptEnded, CallEnded, Event
from retrylab.formats.document import validate
from retrylab.formats.errors import InputError
from retrylab.formats.http import is_error_status
from retrylab.policy.call import needs_key
from retrylab.policy.model import Policy
from retrylab.request.filling import fill_request, variables_used
from retrylab.request.model import Request
from retrylab.request.prepare import Prepared, prepare
from retrylab.request.redirects import next_request
from retrylab.request.tls import ssl_context_for
from retrylab.request.urls import split_url
from retrylab.request.variables import Variables

BAD_INPUT_EXIT_CODE = 2
CANNOT_START = "retrylab.cannotStart"
_UNUSABLE_ANSWERS = (
    httpx.DecodingError,
    httpx.InvalidURL,
    httpx.ProtocolError,
    httpx.TooManyRedirects,
)

# At Locust's usual level httpx would log every URL, with any credential in its query.
logging.getLogger("httpx").setLevel(logging.WARNING)
logging.getLogger("httpcore").setLevel(logging.WARNING)


class Failure(Exception):
    """Locust groups failures by their text, so it holds nothing that varies or is secret."""


class _Plan(NamedTuple):
    policy: Policy
    prepared: Prepared
    label: str
    ssl_context: ssl.SSLContext | bool


class PolicyUser(locust.User):
    """A device that makes one call after another. Subclasses give the three fields."""

    abstract = True
    policy: ClassVar[Mapping[str, Any]]
    request: ClassVar[Mapping[str, Any]]
    variables: ClassVar[Mapping[str, str]] = {}

    def __init__(self, environment: Any) -> None:
        super().__init__(environment)
        try:
            self._plan = _plan_for(type(self), self.host or "")
        except InputError as error:
            self.environment.process_exit_code = BAD_INPUT_EXIT_CODE
            cause = f"The load test cannot start. {error}"
            if isinstance(environment.runner, WorkerRunner):
                environment.runner.send_message(CANNOT_START, {"cause": cause})
            raise StopTest(cause) from None
        prepared = self._plan.prepared
        self._device = ClientDevice(
            self._plan.policy, lambda: time.monotonic() * 1000, self._report
        )
        self._client = httpx.Client(
            verify=self._plan.ssl_context,
            proxy=prepared.proxy_for(prepared.url),
            trust_env=False,
        )
        self._response_bytes = 0

    def on_stop(self) -> None:
        self._client.close()

    @locust.task
    def call(self) -> None:
        policy, prepared, label, _ = self._plan
        keyed = needs_key(policy, prepared.method)
        request = prepared.for_call(policy.retry.key_header if keyed else None)
        self._response_bytes = 0
        with RunningCall(self._device, prepared.method, prepared.url, label) as call:
            while call.gate() == "go":
                attempt = call.begin_attempt()
                self._send(attempt, request)
                if (due_ms := call.settle(attempt)) is None:
                    return
                self._sleep_until(due_ms)

    def _send(self, attempt: ClientAttempt, request: httpx.Request) -> None:
        attempt.traced = True
        self._response_bytes = 0
        with gevent.Timeout(self._seconds_until(attempt.ends_by_ms), False):
            try:
                attempt.response = self._follow(attempt, request)
                self._response_bytes = attempt.response.num_bytes_downloaded
            except (*NETWORK_ERRORS, *_UNUSABLE_ANSWERS) as cause:
                attempt.cause = cause

    def _follow(self, attempt: ClientAttempt, request: httpx.Request) -> httpx.Response:
        """Follows redirects as a live run does. httpx would send an API key on to any origin."""
        prepared, origin = self._plan.prepared, (request.url.scheme, request.url.netloc)
        rules = prepared.stored.redirects
        for _ in range(rules.limit + 1):
            request.extensions = {"timeout": {}, "trace": attempt.trace}
            trusted = rules.trusted or (request.url.scheme, request.url.netloc) == origin
            response = self._client.send(request, auth=prepared.digest if trusted else None)
            following = prepared.follow_redirects and next_request(request, response, rules)
            if not following:
                return response
            request = following
            if rules.cookies:
                self._client.cookies.set_cookie_header(request)
        raise httpx.TooManyRedirects(f"It was redirected over {rules.limit} times")

    def _sleep_until(self, at_ms: float) -> None:
        while seconds := self._seconds_until(at_ms):
            gevent.sleep(seconds)

    def _seconds_until(self, at_ms: float) -> float:
        return max(0.0, at_ms - self._device.now_ms()) / 1000

    def _report(self, event: Event) -> None:
        """What the end of the test cut short is no result, and is left out."""
        if isinstance(event, AttemptEnded) and (event.status or event.error):
            succeeded = event.status is not None and not is_error_status(event.status)
            failure = "" if succeeded else str(event.error or event.status)
            if event.failed_body:
                failure = f"{event.status} with {event.failed_body} in its body"
            self._fire("attempt", event, failure)
        elif isinstance(event, CallEnded) and event.outcome != "cancelled":
            failure = "" if event.outcome == "success" else event.reason or event.outcome
            self._fire("call", event, failure)

    def _fire(self, kind: str, event: AttemptEnded | CallEnded, failure: str) -> None:
        self.environment.events.request.fire(
            request_type=kind,
            name=event.label,
            response_time=event.end_ms - event.start_ms,
            response_length=self._response_bytes,
            exception=Failure(failure) if failure else None,
            context=self.context(),
        )


def _stop_when_a_worker_cannot_start(environment: Any, **_: object) -> None:
    """Otherwise the master would sit out the test with no users, and report a success."""

    def stop(msg: Any, **_: object) -> None:
        logging.getLogger(__name__).error("%s: %s", msg.node_id, msg.data["cause"])
        environment.process_exit_code = BAD_INPUT_EXIT_CODE
        runner = environment.runner
        gevent.spawn(runner.quit if environment.parsed_options.headless else runner.stop)

    if isinstance(environment.runner, MasterRunner):
        environment.runner.register_message(CANNOT_START, stop)


locust.events.init.add_listener(_stop_when_a_worker_cannot_start)


@cache
def _plan_for(user: type[PolicyUser], host: str) -> _Plan:
    request = _sent_to(validate(Request, dict(user.request)), host.strip())
    wanted = {name: user.variables.get(name, name) for name in variables_used(request)}
    if missing := [variable for variable in wanted.values() if variable not in os.environ]:
        raise InputError(f"Set {', '.join(missing)} in the environment.")
    values = {name: os.environ[variable] for name, variable in wanted.items()}
    variables = Variables(values, frozenset(values))
    prepared = prepare(request, variables)
    tls = fill_request(request, variables, uuid="").tls
    context = (
        ssl_context_for(tls, Path(), _trusting_without_truststore)
        if prepared.ssl_context
        else False
    )
    path = split_url(request.url.strip()).rest.partition("?")[0] or "/"
    policy = validate(Policy, dict(user.policy))
    return _Plan(policy, prepared, f"{prepared.method} {path}", context)


def _trusting_without_truststore() -> ssl.SSLContext:
    """Its sockets do not work under gevent."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context


def _sent_to(request: Request, host: str) -> Request:
    if not host and not request.url.strip():
        raise InputError("The request has no URL: give one with --host.")
    if not host or not request.url.strip():
        return request.model_copy(update={"url": host or request.url})
    typed, other = split_url(request.url.strip()), split_url(host)
    login = other.userinfo or typed.userinfo
    url = other.scheme + login + other.host + other.rest.rstrip("/") + typed.rest
    return request.model_copy(update={"url": url})
