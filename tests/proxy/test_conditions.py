"""What each condition does to the app, and what the server sees meanwhile."""

import asyncio
import time

import pytest

from support.bench import scenario, until
from support.proxied import RawClient, ask, change, message, outline
from support.server import answer, hang


async def is_reset(client):
    with pytest.raises(ConnectionError):
        await client.rest()
    return True


@pytest.mark.parametrize(
    ("before", "after", "running", "new"),
    [
        ({}, {"signal": "lost"}, "offline", "offline"),
        ({"handover": {"gapMs": 60_000}}, {"network": "lte"}, "reset", "offline"),
        ({"network": {"kind": "cellular"}}, {"carrier": "blocked"}, "reset", "connect"),
        ({}, {"dns": "fail"}, None, "dns"),
    ],
)
async def test_an_outage_resets_connections_as_in_a_live_run(
    start, serve, before, after, running, new
):
    server = serve(200, hang)
    proxy = await start(server.url)
    change(proxy, **before)
    idle, busy = await RawClient.to(proxy), await RawClient.to(proxy)
    assert await idle.ask("GET /idle") == 200
    busy.send(message("GET /busy"))
    await until(lambda: len(server.seen) == 2)
    change(proxy, **after)
    assert await is_reset(idle)
    assert await (is_reset(busy) if running else busy.hears_nothing())
    assert await ask(proxy, "POST /new", b"{}") == "reset"
    assert outline(proxy.run) == [[200], [running] if running else [], [new]]
    last = proxy.run.calls[2]
    assert (last.request.body.text, last.attempts[0].injected) == ("{}", True)
    assert (len(server.seen), server.connections) == (2, 2)


async def test_a_new_connection_that_says_nothing_is_reset_too(start, serve):
    proxy = await start(serve().url)
    change(proxy, signal="lost")
    assert await is_reset(await RawClient.to(proxy))


@pytest.mark.parametrize("reused", [True, False])
async def test_a_dead_zone_delivers_a_request_only_if_its_app_still_waits(start, serve, reused):
    server = serve()
    proxy = await start(server.url)
    waiting, leaving = await RawClient.to(proxy), await RawClient.to(proxy)
    if reused:
        assert [await waiting.ask(), await leaving.ask()] == [200, 200]
    change(proxy, signal="dead")
    waiting.send(message("POST /waits", b"x"))
    leaving.send(message("POST /leaves", bytes(1024 * 1024)))
    await leaving.writer.drain()
    leaving.close()
    await until(lambda: ["abandoned"] in outline(proxy.run))
    assert await waiting.hears_nothing()
    assert len(server.seen) == 2 * reused
    change(proxy, signal="ok")
    assert b"200" in await waiting.head()
    assert [seen.target for seen in server.seen if seen.body] == ["/waits"]
    [left] = [call.attempts[0] for call in proxy.run.calls if call.request.url.endswith("leaves")]
    assert not left.reached and "dead zone" in left.cause


async def test_a_dead_zone_stops_a_tunnel_and_drops_what_its_app_gave_up_on(start, serve):
    server, proxy = serve(), await start()
    url = f"http://localhost:{server.port}"
    waiting, leaving = [await RawClient.through_tunnel(proxy, url) for _ in range(2)]
    change(proxy, signal="dead")
    waiting.send(message("POST /waits", b"x"))
    leaving.send(message("POST /leaves", bytes(1024 * 1024)))
    leaving.close()
    await until(lambda: len(server.open_sockets) == 1)
    assert await waiting.hears_nothing() and not server.seen
    change(proxy, signal="ok")
    await waiting.head()
    assert [seen.target for seen in server.seen] == ["/waits"]
    change(proxy, signal="lost")
    assert await is_reset(waiting)


async def test_a_dns_failure_drops_an_idle_tunnel_and_spares_one_that_waits(start, serve):
    server, proxy = serve(200, hang), await start()
    idle, waiting = [await RawClient.through_tunnel(proxy, server.url) for _ in range(2)]
    assert await idle.ask() == 200
    waiting.send(message())
    await until(lambda: len(server.seen) == 2)
    change(proxy, dns="fail")
    assert await is_reset(idle)
    assert await waiting.hears_nothing()


async def test_a_silent_handover_hangs_old_connections_for_good(start, serve):
    server = serve()
    proxy = await start(server.url)
    old = await RawClient.to(proxy)
    assert await old.ask() == 200
    change(proxy, network={"kind": "cellular"}, handover={"gapMs": 0, "silent": True})
    old.send(message("POST /orders", b"x"))
    assert await old.hears_nothing()
    old.close()
    assert await ask(proxy, "POST /orders", b"x") == 200
    assert outline(proxy.run) == [[200], ["abandoned", 200]]
    assert len(server.seen) == 2 and proxy.run.calls[1].attempts[0].sent


async def test_a_request_that_had_left_the_app_still_arrives_and_is_recorded_so(start, serve):
    server = serve()
    proxy = await start(server.url)
    change(proxy, network={"kind": "wifi", "rttMs": 400})
    client = await RawClient.to(proxy)
    assert await client.ask() == 200
    client.send(message("POST /orders", b"x"))
    await asyncio.sleep(0.06)
    client.close()
    await until(lambda: len(server.seen) == 2 and proxy.run.calls[1].outcome)
    [attempt] = proxy.run.calls[1].attempts
    assert (attempt.error, attempt.reached) == ("abandoned", True)


async def test_an_injected_answer_never_touches_the_server(start, serve):
    server = serve()
    proxy = await start(server.url)
    change(proxy, server={"status": 429, "retryAfter": "7", "next": 2})
    client = await RawClient.to(proxy)
    client.send(message("POST /", bytes(2_000_000)))
    assert b"Retry-After: 7\r\n" in await client.answer()
    assert (await client.ask("HEAD /"), server.connections) == (429, 0)
    assert await client.ask() == 200
    assert [call.attempts[0].injected for call in proxy.run.calls] == [True, True, False]


async def test_an_aimed_lost_response_spares_other_requests(start, serve):
    server = serve(answer(201, b'{"id": 1}'))
    proxy = await start(server.url)
    change(proxy, loseResponses={"next": 1, "method": "POST", "path": "/orders"})
    results = [await ask(proxy, line) for line in ("GET /orders", "POST /orders", "POST /orders")]
    assert (results, len(server.seen)) == ([201, "reset", 201], 3)
    lost = proxy.run.calls[1].attempts[0]
    assert (lost.reached, lost.response.body.text) == (True, '{"id": 1}')


async def test_faults_of_the_server_spare_a_host_that_is_not_watched(start, serve):
    server, proxy = serve(), await start(hosts=["shop.localhost"])
    change(proxy, server={}, loseResponses={}, serverDelayMs=60_000)
    assert await ask(proxy, f"GET {server.url}/") == 200
    assert (proxy.run.calls, proxy.run.started_at) == ([], None)
    change(proxy, server=None, loseResponses=None, serverDelayMs=0)
    assert await ask(proxy, f"GET http://shop.localhost:{server.port}/") == 200
    assert outline(proxy.run) == [[200]]


async def timed(work):
    began = time.perf_counter()
    await work
    return (time.perf_counter() - began) * 1000


@pytest.mark.parametrize("tunnelled", [True, False])
async def test_latency_is_paid_once_however_many_pieces_an_answer_has(start, serve, tunnelled):
    def dribble(sock, _seen):
        sock.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 20\r\n\r\n")
        for _ in range(20):
            time.sleep(0.002)
            sock.sendall(b"x")
        return b""

    server, proxy = serve(dribble), await start()
    change(proxy, network={"kind": "wifi", "rttMs": 200})
    if tunnelled:
        client = await RawClient.through_tunnel(proxy, server.url)
    else:
        client = await RawClient.to(proxy)
        assert await timed(client.ask(f"GET {server.url}/")) >= 400
    assert 200 <= await timed(client.ask(f"GET {server.url}/")) < 1500


@pytest.mark.parametrize("tunnelled", [True, False])
async def test_connections_share_the_rate_of_the_link(start, serve, tunnelled):
    server, proxy = serve(answer(body=bytes(50_000))), await start()
    change(proxy, network={"kind": "wifi", "downKbps": 4000, "upKbps": 4000})
    connect = RawClient.through_tunnel if tunnelled else lambda *_: RawClient.to(proxy)
    clients = [await connect(proxy, server.url) for _ in range(2)]
    both = asyncio.gather(*(each.ask(f"PUT {server.url}/", bytes(50_000)) for each in clients))
    assert await timed(both) >= 300


async def test_a_server_delay_holds_back_the_answer_and_not_the_request(start, serve):
    server = serve()
    proxy = await start(server.url)
    change(proxy, serverDelayMs=300, app="background")
    assert await ask(proxy) == 200
    assert time.perf_counter() - server.seen[0].at >= 0.3
    assert "does not apply" in proxy.run.notes[0].text


async def test_the_scenario_starts_with_the_first_connection(start, serve):
    steps = scenario({"atMs": 0, "server": {"status": 500}}, {"atMs": 300, "server": None})
    proxy = await start(serve().url, scenario=steps)
    await asyncio.sleep(0.35)
    assert await ask(proxy) == 500
    await until(lambda: len(proxy.run.network) == 2)
    assert await ask(proxy) == 200
    assert proxy.run.calls[0].start_ms == 0 and proxy.run.network[1].at_ms >= 300


async def test_a_seed_repeats_which_requests_are_hit(start, serve):
    async def statuses(seed):
        proxy = await start(serve().url, seed=seed)
        change(proxy, server={"percent": 50})
        return [await ask(proxy) for _ in range(12)]

    assert await statuses(5) == await statuses(5) != await statuses(6)


async def test_closing_cancels_what_is_in_flight_and_frees_the_port(start, serve):
    server = serve(hang)
    proxy = await start(server.url)
    client = await RawClient.to(proxy)
    client.send(message())
    await until(lambda: server.seen)
    await proxy.close()
    assert await is_reset(client)
    await until(lambda: not server.open_sockets)
    assert proxy.run.calls[0].outcome == "cancelled"
    await start(server.url, listen=str(proxy.port))
