"""How requests become the calls of a run, and what is kept of them."""

import asyncio
import gzip

import pytest

from retrylab.analysis.calls import grouping
from retrylab.analysis.calls.duplicates import duplicates_in
from retrylab.proxy import limits
from retrylab.record.model.run import Run
from retrylab.sandbox.server import Sandbox
from support.bench import until
from support.proxied import RawClient, ask, change, message, outline
from support.server import answer, hang

KEY = ["X-Idempotency-Token: k1"]
LARGE = bytes(2_000_000)


async def test_another_address_or_an_old_failure_starts_a_call(start, serve, monkeypatch):
    proxy = await start(serve(503).url)
    await ask(proxy)
    try:
        await ask(proxy, source="127.0.0.2")
    except OSError:
        pytest.skip("this system has only one loopback address")
    monkeypatch.setattr(grouping, "REMEMBERED_MS", 10)
    await asyncio.sleep(0.02)
    await ask(proxy)
    assert outline(proxy.run) == [[503]] * 3


async def test_a_retry_joins_the_oldest_failing_call_and_its_wait_is_the_gap(start, serve):
    server = serve(hang, 503, 200)
    proxy = await start(server.url)
    first = await RawClient.to(proxy)
    first.send(message())
    await until(lambda: server.seen)
    assert await ask(proxy) == 503
    first.close()
    await asyncio.sleep(0.1)
    assert await ask(proxy) == 200
    assert outline(proxy.run) == [["abandoned", 200], [503]]
    saved, failed = proxy.run.calls
    before, after = saved.attempts
    assert before.wait_ms == pytest.approx(after.start_ms - before.end_ms)
    assert (saved.outcome, failed.outcome, failed.reason) == ("success", "failed", "gaveUp")


async def test_a_retry_that_does_not_wait_for_the_errors_body_joins_its_call(start, serve):
    proxy = await start(serve(answer(503, bytes(100_000)), 200).url)
    change(proxy, network={"kind": "wifi", "downKbps": 100}, handover={"gapMs": 0})
    first = await RawClient.to(proxy)
    first.send(message())
    await first.head()
    assert await ask(proxy) == 200
    change(proxy, network="direct")
    await first.reader.readexactly(100_000)
    assert outline(proxy.run) == [[503, 200]]
    assert proxy.run.calls[0].outcome == "success"


async def test_an_upload_that_was_cut_short_is_joined_by_its_retry(start, serve):
    proxy = await start(serve().url)
    client = await RawClient.to(proxy)
    client.send(message("PUT /photo", LARGE)[:5000])
    await until(lambda: proxy.run.calls)
    change(proxy, signal="lost")
    change(proxy, signal="ok")
    assert await ask(proxy, "PUT /photo", LARGE) == 200
    assert outline(proxy.run) == [["offline", 200]]


async def test_a_resent_write_is_flagged_and_the_events_make_the_same_run(start):
    folded = Run.through_proxy()
    async with Sandbox() as sandbox:
        proxy = await start(sandbox.url, emit=folded.apply)
        change(proxy, loseResponses={"next": 1})
        assert [await ask(proxy, "POST /orders", b"{}") for _ in range(2)] == ["reset", 201]
    assert duplicates_in(proxy.run)[0].verdict == "repeated"
    assert folded.to_json() == proxy.run.to_json()


@pytest.mark.parametrize(("cut", "verdict"), [(0, "keyHonoured"), (3, "keyUnproven")])
async def test_an_answer_that_the_app_gave_up_on_never_makes_a_key_look_ignored(
    start, serve, cut, verdict
):
    whole = answer(201, b'{"id": 7}')
    server = serve(whole[: len(whole) - cut], whole)
    proxy = await start(server.url)
    change(proxy, serverDelayMs=60_000)
    client = await RawClient.to(proxy)
    client.send(message("POST /orders", b"{}", KEY))
    await until(lambda: server.seen)
    assert await client.hears_nothing()
    client.close()
    change(proxy, serverDelayMs=0)
    assert await ask(proxy, "POST /orders", b"{}", KEY) == 201
    assert duplicates_in(proxy.run)[0].verdict == verdict


async def test_credentials_are_masked_wherever_they_turn_up_later(start, serve):
    echo = b'{"seen": "SECRET-bearer SECRET-cookie SECRET-query SECRET-password"}'
    packed = gzip.compress(b'{"access_token": "SECRET-issued"}')
    server = serve(
        answer(200, echo, {"Set-Cookie": "sid=SECRET-session"}),
        answer(200, packed, {"Content-Encoding": "gzip"}),
        answer(200, b"SECRET-session"),
    )
    proxy = await start(server.url)
    headers = ["Authorization: Bearer SECRET-bearer", "Cookie: a=1; id=SECRET-cookie"]
    await ask(proxy, "POST /?api_key=SECRET-query", b'{"password": "SECRET-password"}', headers)
    await ask(proxy, "GET /token")
    await ask(proxy, f"GET /files/SECRET-issued?from={proxy.control_url}")
    assert server.seen[0].headers["Authorization"] == "Bearer SECRET-bearer"
    text = proxy.run.to_json()
    assert "SECRET" not in text and proxy.control_url.rpartition("/")[2] not in text


@pytest.mark.parametrize(
    ("offered", "shown"),
    [
        ("chat, Bearer, SECRET-1", "chat, Bearer, ***masked***"),
        ("access_token, SECRET.1, chat", "access_token, ***masked***, chat"),
        (
            "base64url.bearer.k8s.io.SECRET-1, v4.k8s.io",
            "base64url.bearer.k8s.io.***masked***, v4.k8s.io",
        ),
        ("graphql-transport-ws, v12.stomp", "graphql-transport-ws, v12.stomp"),
    ],
)
async def test_a_token_among_a_websockets_subprotocols_is_masked(start, serve, offered, shown):
    proxy = await start(serve().url)
    await ask(proxy, headers=[f"Sec-WebSocket-Protocol: {offered}"])
    assert dict(proxy.run.calls[0].request.headers)["Sec-WebSocket-Protocol"] == shown


async def test_a_full_run_says_what_it_dropped_while_traffic_flows(start, serve, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORDED_CALLS", 2)
    proxy = await start(serve().url)
    assert [await ask(proxy) for _ in range(5)] == [200] * 5
    await proxy.close()
    assert len(proxy.run.calls) == 2
    assert any("3 requests passed through" in note.text for note in proxy.run.notes)


async def test_connections_past_the_limit_are_reset_and_the_network_is_not_blamed(
    start, serve, monkeypatch
):
    monkeypatch.setattr(limits, "MAX_CONNECTIONS", 2)
    proxy = await start(serve().url)
    clients = [await RawClient.to(proxy) for _ in range(2)]
    with pytest.raises(ConnectionError):
        await (await RawClient.to(proxy)).rest()
    assert await clients[0].ask() == 200
    assert "RetryLab itself" in proxy.run.notes[0].text


async def test_clearing_begins_another_run_on_the_same_connections(start, serve):
    proxy = await start(serve(503).url)
    client = await RawClient.to(proxy)
    await client.ask()
    proxy.clear()
    await client.ask()
    assert outline(proxy.run) == [[503]] and proxy.run.calls[0].start_ms == 0
