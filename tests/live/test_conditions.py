"""Each condition on real sockets, judged by what the server saw."""

import asyncio
import socket

import pytest

from support.bench import policy, results, scenario, until
from support.server import answer, closed_port, hang

SHORT = {"attemptMs": 700}
KEYED = {"unsafeMethods": "keyed"}


def half_a_body(sock, _seen):
    sock.sendall(answer(body=b"x" * 100)[:-50])
    sock.recv(1)


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"signal": "lost"}, "offline"),
        ({"network": "wifi"}, "reset"),
        ({"carrier": "blocked"}, "reset"),
        ({"signal": "lost", "network": "wifi"}, "offline"),
    ],
)
async def test_a_condition_breaks_a_response_mid_body(bench, serve, change, error):
    server = serve(half_a_body)
    phone = bench(server.url)
    phone.set(network={"kind": "cellular"})
    phone.send()
    await until(lambda: server.seen)
    await asyncio.sleep(0.05)
    phone.set(**change)
    [attempt] = (await phone.finish()).attempts
    assert (attempt.status, attempt.error, attempt.sent, attempt.injected) == (
        None,
        error,
        True,
        True,
    )
    await until(lambda: not server.open_sockets)


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"signal": "lost"}, "offline"),
        ({"dns": "fail"}, "dns"),
        ({"carrier": "blocked"}, "connect"),
        ({"network": "wifi", "handover": {"gapMs": 60_000}}, "offline"),
    ],
)
async def test_a_condition_kills_pooled_connections_and_stops_new_ones(bench, serve, change, error):
    server = serve()
    phone = bench(server.url)
    phone.set(network={"kind": "cellular"})
    await phone.call()
    await phone.call()
    phone.set(**change)
    await until(lambda: not server.open_sockets)
    [attempt] = (await phone.call()).attempts
    assert (attempt.error, attempt.sent) == (error, False)
    assert [seen.connection for seen in server.seen] == [1, 1]


async def test_wifi_keeps_its_connection_through_a_carrier_block_and_a_change_of_speed(
    bench, serve
):
    server = serve()
    phone = bench(server.url)
    await phone.call()
    phone.set(carrier="blocked", network="wifi")
    assert results(await phone.call()) == [200]
    assert server.connections == 1


async def test_after_a_silent_handover_the_pooled_connection_hangs(bench, serve):
    server = serve()
    phone = bench(server.url, policy(1, timeouts=SHORT))
    await phone.call()
    phone.set(network={"kind": "cellular"}, handover={"gapMs": 0, "silent": True})
    call = await phone.call()
    assert results(call) == ["timeout", 200]
    assert call.attempts[0].sent
    assert [seen.connection for seen in server.seen] == [1, 2]


async def test_a_dead_zone_holds_attempts_until_a_timeout_or_the_signal(bench, serve):
    server = serve()
    phone = bench(server.url, policy(timeouts=SHORT))
    await phone.call()
    phone.set(signal="dead")
    pooled, fresh = [(await phone.call()).attempts[0] for _ in range(2)]
    assert [(each.error, each.sent) for each in (pooled, fresh)] == [
        ("timeout", True),
        ("timeout", False),
    ]
    phone.device.set_policy(policy())
    phone.send()
    await asyncio.sleep(0.1)
    assert len(server.seen) == 1
    phone.set(signal="ok")
    assert results(await phone.finish()) == [200]


async def test_a_lost_response_really_arrived_and_its_retry_has_the_same_key(bench, serve):
    server = serve()
    phone = bench(
        server.url, policy(1, retry=KEYED), method="POST", body={"kind": "text", "text": "pay"}
    )
    phone.set(loseResponses={"next": 1})
    assert results(await phone.call()) == ["reset", 200]
    await phone.call()
    first, retry, other = (seen.headers["Idempotency-Key"] for seen in server.seen)
    assert first == retry != other
    assert {seen.body for seen in server.seen} == {b"pay"}


async def test_a_post_that_was_sent_is_not_resent(bench, serve):
    server = serve()
    phone = bench(server.url, policy(3), method="POST")
    phone.set(loseResponses={})
    assert (await phone.call()).reason == "unsafe"
    assert [seen.headers["Idempotency-Key"] for seen in server.seen] == [None]


async def test_a_stand_in_answers_first_and_the_endpoint_never_sees_it(bench, serve):
    server = serve()
    phone = bench(server.url, policy(5))
    phone.set(server={"status": 429, "next": 2, "retryAfter": "0"}, loseResponses={"next": 1})
    call = await phone.call()
    assert results(call) == [429, 429, "reset", 200]
    assert call.attempts[0].retry_after_ms == 0
    assert len(server.seen) == 2


async def test_connections_share_the_bandwidth(bench, serve):
    phone = bench(serve(answer(body=b"x" * 50_000)).url)
    phone.set(network={"kind": "wifi", "downKbps": 4000})
    await phone.call(4)
    assert phone.run.metrics.succeeded == 4
    assert max(call.end_ms for call in phone.run.calls) >= 400


async def test_loss_stalls_and_loses_no_byte(bench, serve):
    phone = bench(serve(answer(body=b"x" * 30_000)).url)
    phone.set(network={"kind": "wifi", "lossPercent": 15})
    call = await phone.call()
    assert call.attempts[0].response.body.text == "x" * 30_000
    assert call.end_ms >= 200


async def test_a_held_call_uses_no_retry(bench, serve):
    server = serve()
    phone = bench(server.url, policy(device={"whenOffline": "wait"}))
    phone.send(scenario=scenario({"signal": "lost"}, {"atMs": 500, "signal": "ok"}))
    call = await phone.finish()
    assert results(call) == [200]
    assert call.attempts[0].start_ms >= 500


@pytest.mark.parametrize(
    ("rule", "outcome", "seen"), [("cancel", "cancelled", 1), ("continue", "success", 3)]
)
async def test_the_background_ends_running_and_new_calls(bench, serve, rule, outcome, seen):
    server = serve(hang, 200)
    phone = bench(server.url, policy(1, timeouts=SHORT, device={"whenBackgrounded": rule}))
    phone.send()
    await until(lambda: server.seen)
    phone.set(app="background")
    await phone.call()
    assert [call.outcome for call in phone.run.calls] == [outcome] * 2
    assert len(server.seen) == seen


async def test_sending_again_trips_the_same_breaker(bench, serve):
    server = serve(503)
    phone = bench(server.url, policy(breaker={"failureThreshold": 2}))
    assert [(await phone.call()).outcome for _ in range(3)] == ["failed", "failed", "rejected"]
    assert len(server.seen) == 2


async def test_a_running_call_keeps_its_policy_and_no_wait_ends_early(bench, serve):
    server = serve(503)
    phone = bench(server.url, policy(1, retry={"baseDelayMs": 150}))
    phone.send()
    await until(lambda: server.seen)
    phone.device.set_policy(policy(0))
    assert results(await phone.finish()) == [503, 503]
    assert server.seen[1].at - server.seen[0].at >= 0.15
    assert results(await phone.call()) == [503]
    assert [call.policy for call in phone.run.calls] == [0, 1]


async def test_calls_past_the_limit_wait_and_stop_sends_none_of_them(bench, serve, monkeypatch):
    monkeypatch.setattr("retrylab.live.device.MAX_IN_FLIGHT", 3)
    server = serve(hang)
    phone = bench(server.url, policy(5))
    phone.send(5)
    await until(lambda: len(server.seen) == 3)
    await phone.device.close()
    await until(lambda: not server.open_sockets)
    assert (server.connections, phone.run.metrics.cancelled) == (3, 3)
    assert "2 calls had not started" in phone.run.notes[-1].text


async def test_real_failures_to_connect_are_named(bench, monkeypatch):
    def not_found(*_arguments, **_options):
        raise socket.gaierror(socket.EAI_NONAME, "Not known")

    monkeypatch.setattr(socket, "getaddrinfo", not_found)
    for host, error in (("127.0.0.1", "connect"), ("localhost", "dns")):
        [attempt] = (await bench(f"http://{host}:{closed_port()}").call()).attempts
        assert (attempt.error, attempt.sent, attempt.injected) == (error, False, False)
