"""The Ktor, resilience4j and axios-retry exports and presets, with the real libraries."""

import socket
import ssl
import subprocess
import threading
from contextlib import ExitStack, suppress
from itertools import pairwise
from typing import NamedTuple
from uuid import UUID

import pytest
import trustme

from conformance.toolchains import needs_toolchain
from native.builds import Build
from native.http_cases import CASES, HTTP_TARGETS, serve_http2_after_a_dead_connection
from native.library_defaults import DEFAULTS, PROBED_STATUSES
from retrylab.export.code import generate
from retrylab.policy.envelope import wait_ranges
from retrylab.policy.model import PRESETS
from support.server import Server, raw

pytestmark = needs_toolchain


class Played(NamedTuple):
    calls: list
    seen: list


class Library:
    """Compiles every case of a target at once, and plays them all at once."""

    def __init__(self, target, folder):
        plans = {
            case.name: (generate(case.policy, target).text, case.script, case.steps)
            for case in CASES
            if target in case.targets
        }
        for preset, (runs_on, source) in DEFAULTS.items():
            if runs_on == target:
                plans |= {(preset, each): (source, [each], "GET") for each in PROBED_STATUSES}
                plans[preset, "reset"] = (source, [raw(b"")], "POST")
        sources = list(dict.fromkeys(source for source, _, _ in plans.values()))
        self.build = Build(target, sources, folder)
        with ExitStack() as stack:
            urls = _troubled_urls(stack)
            servers = [stack.enter_context(Server(*script)) for _, script, _ in plans.values()]
            jobs = [
                f"{sources.index(source)} {_with_urls(steps, server.url, urls)}"
                for (source, _, steps), server in zip(plans.values(), servers, strict=True)
            ]
            calls = self.build.play(jobs)
        seen = (server.seen for server in servers)
        self.played = dict(zip(plans, map(Played, calls, seen), strict=True))


def _troubled_urls(stack):
    closed = stack.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))  # it never listens, and no other test can take its port
    silent, dead = (stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2))
    threading.Thread(target=_quietly_serve_http2, args=(dead,), daemon=True).start()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    return {
        "closed": f"http://127.0.0.1:{closed.getsockname()[1]}",
        "silent": f"https://127.0.0.1:{silent.getsockname()[1]}",
        "dead_http2": f"http://127.0.0.1:{dead.getsockname()[1]}",
        "untrusted": stack.enter_context(Server(tls=context)).url,
        "unknown": "http://unknown.invalid",
    }


def _quietly_serve_http2(listener):
    with suppress(OSError):
        serve_http2_after_a_dead_connection(listener)


def _with_urls(steps, url, others):
    return " ".join(
        step.format(**others) if "=" in step else f"{step}={url}" for step in steps.split()
    )


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    made = {}

    def of(target):
        if target not in made:
            made[target] = None  # if the build fails, it is not tried again for every case
            try:
                made[target] = Library(target, tmp_path_factory.mktemp(target))
            except pytest.skip.Exception:
                del made[target]
                raise
        assert made[target], "the build failed; see the first failure"
        return made[target]

    return of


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
def test_the_export_does_what_the_policy_or_its_head_says(library, target, case):
    calls, seen = library(target).played[case.name]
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
def test_a_preset_retries_what_its_library_does_and_waits_as_long(library, key):
    retry, played = PRESETS.resolve(key).retry, library(DEFAULTS[key][0]).played
    for status in PROBED_STATUSES:
        retries = retry.max_retries if status in retry.on_status else 0
        assert len(played[key, status].seen) == retries + 1, status
    if key != "okhttp":  # which resends only while it has another connection or address to try
        [call], seen = played[key, "reset"]
        assert (len(seen), retry.unsafe_methods) == (retry.max_retries + 1, "always")
        assert_within(call["waits"], [(wait.least_ms, wait.most_ms) for wait in wait_ranges(retry)])


@pytest.mark.parametrize("target", HTTP_TARGETS)
def test_a_driver_makes_one_call_to_the_url_in_the_environment(library, target, serve, monkeypatch):
    server = serve(503, 200)
    monkeypatch.setenv("RETRYLAB_URL", server.url)
    subprocess.run(library(target).build.one_call("GET", "/orders?page=2"), check=True, timeout=100)
    assert [request.target for request in server.seen] == ["/orders?page=2"] * 2
