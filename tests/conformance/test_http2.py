"""OkHttp and Ktor on one shared HTTP/2 connection, through `retrylab proxy`."""

import asyncio
import ssl
import tempfile
from functools import cache
from pathlib import Path

import httpx
import pytest
import trustme

from conformance.cases import Case, call, policy
from conformance.kotlin_build import kotlin_command
from conformance.toolchains import needs_toolchain, play, side_by_side
from conformance.transcripts import transcript
from support.http2_server import Http2Server
from support.proxied import proxy_process

pytestmark = needs_toolchain

CLIENTS = [("okhttp4", "retrofit"), ("okhttp5", "client"), ("ktor", "client")]
FAULTY = ("faulty", "client")
TIMEOUTS = {"attemptMs": 3000}


def change(proxy, **conditions):
    httpx.put(f"{proxy['control']}/conditions", json=conditions, trust_env=False).raise_for_status()


async def results(client, proxy, server, the_policy, *calls):
    """Each call's statuses and errors. One request goes first, while the JVM warms up."""
    warm_up = Case("warm up", policy({"attemptMs": 60_000}), (call(url=f"{server.url}/warm/0"),))
    case = Case("shared", the_policy, calls)
    environment = {"HTTPS_PROXY": proxy["url"], "RETRYLAB_CA": proxy["ca"]}
    command = kotlin_command(client[0], "wire", client[1])
    _, events = await asyncio.to_thread(play, command, [warm_up, case], environment)
    return [
        [attempt.get("status") or attempt["error"].lower() for attempt in each["attempts"]]
        for each in transcript(case, events)["calls"]
    ]


async def after_a_silent_handover(client, proxy, server):
    def hand_over_under_three_calls(stream):
        if len(server.seen) == 4:
            change(proxy, network="4g")
        elif len(server.seen) not in (2, 3):
            stream.answer()

    server.on_request = hand_over_under_three_calls
    change(proxy, network="wifi", handover={"gapMs": 0, "silent": True})
    calls = [call(url=f"{server.url}/{index}") for index in range(3)]
    retrying = policy(TIMEOUTS, baseDelayMs=500, maxRetries=1)
    return await results(client, proxy, server, retrying, *calls)


async def beside_a_slow_answer(client, proxy, server):
    def answer_the_post_once_the_retry_comes(stream):
        if len(server.seen) in (1, 4):
            stream.answer()
        if len(server.seen) == 4:
            server.seen[2].answer(201)

    server.on_request = answer_the_post_once_the_retry_comes
    calls = call(url=f"{server.url}/0"), call(url=f"{server.url}/1", method="POST", start_ms=2000)
    found = await results(client, proxy, server, policy(TIMEOUTS, baseDelayMs=100), *calls)
    return found, len({stream.peer for stream in server.seen[1:]})


async def _through_a_proxy(scenario, client):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with tempfile.TemporaryDirectory() as folder:
        authority.cert_pem.write_to_path(Path(folder, "ca.pem"))
        async with Http2Server().serving(context) as server:
            with proxy_process(Path(folder), "--host", "127.0.0.1", "--cacert", "ca.pem") as proxy:
                return await scenario(client, proxy.ready, server)


@cache
def _runs():
    runs = [(after_a_silent_handover, client) for client in (*CLIENTS, FAULTY)]
    runs.append((beside_a_slow_answer, CLIENTS[0]))
    return side_by_side(lambda run: asyncio.run(_through_a_proxy(*run)), runs)


@pytest.mark.parametrize("client", CLIENTS, ids="-".join)
def test_retries_leave_a_connection_that_a_silent_handover_killed(client):
    assert _runs()[after_a_silent_handover, client].result() == [["timeout", 200]] * 3


def test_without_the_check_each_retry_times_out_on_that_connection():
    assert _runs()[after_a_silent_handover, FAULTY].result() == [["timeout", "timeout"]] * 3


def test_one_slow_answer_does_not_cost_other_calls_their_connection():
    found, connections = _runs()[beside_a_slow_answer, CLIENTS[0]].result()
    assert (found, connections) == ([["timeout", 200], [201]], 1)
