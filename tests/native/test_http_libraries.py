"""The Ktor, resilience4j and axios-retry exports and presets, with the real libraries."""

import socket
import threading
from contextlib import ExitStack, suppress
from functools import cache
from itertools import pairwise
from typing import NamedTuple
from uuid import UUID

import pytest

from conformance.toolchains import needs_toolchain, side_by_side
from conformance.wire import serving
from native.http_builds import build, plans, sources
from native.http_cases import CASES, HTTP_TARGETS, serve_http2_after_a_dead_connection
from native.library_defaults import DEFAULTS, PROBED_STATUSES
from retrylab.policy.envelope import wait_ranges
from retrylab.policy.model import PRESETS
from support.server import Server

pytestmark = needs_toolchain


class Played(NamedTuple):
    calls: list
    seen: list


def _play(target):
    """Plays all the cases of a target at once."""
    planned = plans(target)
    with ExitStack() as stack:
        urls = _troubled_urls(stack)
        servers = [stack.enter_context(Server(*script)) for _, script, _ in planned.values()]
        jobs = [
            f"{sources(target).index(source)} {_with_urls(steps, server.url, urls)}"
            for (source, _, steps), server in zip(planned.values(), servers, strict=True)
        ]
        calls = build(target).play(jobs)
    seen = (server.seen for server in servers)
    return dict(zip(planned, map(Played, calls, seen), strict=True))


@cache
def _plays():
    """The builds come first and the targets take turns, so that none starves a timed case."""
    builds = side_by_side(build, HTTP_TARGETS)
    return side_by_side(lambda each: builds[each].result() and _play(each), HTTP_TARGETS, at_once=1)


def played_by(target):
    return _plays()[target].result()


def _troubled_urls(stack):
    origins = stack.enter_context(serving([])).origins
    dead = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    threading.Thread(target=_quietly_serve_http2, args=(dead,), daemon=True).start()
    return {
        "closed": origins["refused"],
        "silent": origins["mute"],
        "untrusted": origins["untrusted"],
        "unknown": origins["unknown"],
        "closes": origins["closes in the handshake"],
        "resets": origins["resets in the handshake"],
        "no_tls": origins["speaks no TLS"],
        "dead_http2": f"http://127.0.0.1:{dead.getsockname()[1]}",
    }


def _quietly_serve_http2(listener):
    with suppress(OSError):
        serve_http2_after_a_dead_connection(listener)


def _with_urls(steps, url, others):
    return " ".join(
        step.format(**others) if "=" in step else f"{step}={url}" for step in steps.split()
    )


def assert_within(waits, ranges):
    assert len(waits) == len(ranges)
    for wait, expected in zip(waits, ranges, strict=True):
        least, most = expected if isinstance(expected, tuple) else (expected, expected)
        assert least <= wait <= most


@pytest.mark.parametrize(
    ("target", "case"),
    [(target, case) for target in HTTP_TARGETS for case in CASES if target in case.targets],
    ids=lambda value: getattr(value, "name", value),
)
def test_the_export_does_what_the_policy_or_its_head_says(target, case):
    calls, seen = played_by(target)[case.name]
    assert [call["result"] for call in calls] == case.results
    assert case.requests in (None, len(seen))
    assert all(request.body == b"order" for request in seen if request.method == "POST")
    if case.waits is not None:
        assert_within(calls[-1]["waits"], case.waits)
    if len(calls) == 1 and len(seen) == len(calls[0]["waits"]) + 1:
        for (before, after), wait in zip(pairwise(seen), calls[0]["waits"], strict=True):
            assert (after.at - before.at) * 1000 > wait - 3
    if case.keys:
        keys = [request.headers["Idempotency-Key"] for request in seen]
        generated = dict.fromkeys(key for key in keys if key not in (None, "typed") and UUID(key))
        names = dict(zip(generated, ("first", "second"), strict=False))
        assert [names.get(key, key) for key in keys] == case.keys


@pytest.mark.parametrize("key", DEFAULTS)
def test_a_preset_retries_what_its_library_does_and_waits_as_long(key):
    retry, played = PRESETS.resolve(key).retry, played_by(DEFAULTS[key][0])
    for status in PROBED_STATUSES:
        retries = retry.max_retries if status in retry.on_status else 0
        assert len(played[key, status].seen) == retries + 1, status
    if key != "okhttp":  # which resends only while it has another connection or address to try
        [call], seen = played[key, "reset"]
        assert (len(seen), retry.unsafe_methods) == (retry.max_retries + 1, "always")
        assert_within(call["waits"], [(wait.least_ms, wait.most_ms) for wait in wait_ranges(retry)])
