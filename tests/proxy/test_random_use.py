"""Many clients at once, under conditions that change at random."""

import asyncio
import random
from collections import Counter
from contextlib import suppress
from itertools import count

from h2.exceptions import H2Error

from support.bench import until
from support.http2_server import Http2Server
from support.proxied import Http2Client, RawClient, change

CELLULAR = {"kind": "cellular", "rttMs": 6, "downKbps": 50_000, "upKbps": 50_000}
CHANGES = [
    *({"signal": signal} for signal in ("lost", "dead", "ok", "ok", "ok", "ok")),
    *({"dns": state} for state in ("fail", "ok", "ok")),
    *({"network": network} for network in ("direct", CELLULAR)),
    *({"handover": {"gapMs": 5, "silent": silent}} for silent in (True, False)),
    *({"serverDelayMs": ms} for ms in (0, 20)),
    {"server": {"next": 3}},
    {"loseResponses": {"next": 3}},
]


async def test_the_run_never_denies_what_a_server_saw_and_nothing_is_left_open(
    start, serve, private_ca
):
    chance, numbers = random.Random(1), count()
    plain, secure = serve(), serve(tls=private_ca.context())
    proxy = await start(hosts=["127.0.0.1"], ca_file=private_ca.path)

    connect = {
        "plain": lambda: RawClient.to(proxy),
        "tls": lambda: RawClient.through_tunnel(proxy, secure.url),
        "http2": lambda: Http2Client.through_tunnel(proxy, http2.url, protocols=["h2"]),
        "tunnel": lambda: RawClient.through_tunnel(proxy, f"http://localhost:{plain.port}"),
    }

    async def use_one_connection(clients):
        kind = chance.choice(list(connect))
        clients.append(client := await connect[kind]())
        for _ in range(4):
            path = "/unread" if kind == "tunnel" else f"/{next(numbers)}"
            if kind == "http2":
                client.start(f"POST {path}", b"x")
                path = f"/{next(numbers)}"
            body = bytes(chance.choice([1, 9000] if kind == "http2" else [1, 100_000]))
            await client.ask(f"POST {plain.url * (kind == 'plain')}{path}", body)

    async def app():
        for _ in range(15):
            clients = []
            with suppress(OSError, EOFError, H2Error):
                await asyncio.wait_for(use_one_connection(clients), chance.uniform(0.01, 0.3))
            for client in clients:
                chance.choice([client.close, client.writer.transport.abort])()
            await asyncio.sleep(0.01)

    async with Http2Server().serving(private_ca.context()) as http2:
        await use_one_connection(first := [])
        first[0].close()
        apps = asyncio.gather(*(app() for _ in range(6)))
        while not apps.done():
            change(proxy, **chance.choice(CHANGES))
            await asyncio.sleep(chance.uniform(0, 0.03))
        await apps
        change(proxy, signal="lost")
        await until(lambda: not plain.open_sockets and not secure.open_sockets)
        whole = [each for each in http2.seen if each.body]
    seen = [each.target for each in plain.seen + secure.seen if each.target != "/unread"]
    seen += [each.headers[":path"] for each in whole]
    reached = Counter(
        "/" + call.request_of(attempt).url.rpartition("/")[2]
        for call in proxy.run.calls
        for attempt in call.attempts
        if attempt.reached
    )
    assert len(plain.seen + secure.seen + whole) >= 4 and not Counter(seen) - reached
    assert all(call.outcome for call in proxy.run.calls)
