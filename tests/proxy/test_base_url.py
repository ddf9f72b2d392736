"""Behind a reverse proxy, an app works as it does without one."""

import asyncio
import socket

import httpx
import pytest

from retrylab.analysis.expectations import Expectations, judge
from support.bench import until
from support.proxied import RawClient, ask, change, message
from support.server import answer


async def send(proxy, method="GET", path="/", **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    async with httpx.AsyncClient() as client:
        return await client.request(method, proxy.url + path, headers=named)


async def test_an_origin_that_names_the_proxy_names_the_server_and_is_changed_back(start, serve):
    server = serve(
        lambda _, seen: answer(headers={"Access-Control-Allow-Origin": seen.headers["Origin"]})
    )
    proxy = await start(f"{server.url}/api")
    for origin, wanted in ((proxy.url, server.url), ("https://other.example",) * 2):
        got = await send(proxy, Origin=origin, Referer=f"{proxy.url}/page")
        assert server.seen[-1].headers["Origin"] == wanted
        assert got.headers["Access-Control-Allow-Origin"] == origin
    assert server.seen[0].headers["Referer"] == f"{server.url}/api/page"


@pytest.mark.parametrize(
    "cookie",
    [
        "s=1; Domain=shop.example",
        "s=1; Secure; SameSite=None",
        "s=1; Path=/api/me",
        "__Host-s=1; Secure; Path=/",
    ],
)
async def test_a_login_cookie_comes_back(start, serve, cookie):
    server = serve(answer(headers={"Set-Cookie": cookie}))
    proxy = await start(f"{server.url}/api")
    async with httpx.AsyncClient(base_url=proxy.url) as client:
        await client.post("/login")
        await client.get("/me")
    assert server.seen[1].headers["Cookie"] == cookie.partition(";")[0]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("rebound.example", 421),
        ("10.0.2.2:8877", 200),
        ("laptop", 200),
        ("my.local", 200),
        ("app.example", 200),
    ],
)
async def test_a_page_cannot_reach_the_server_by_rebinding_its_name(start, serve, host, status):
    server = serve()
    got = await send(await start(server.url, hosts=["app.example"]), Host=host)
    assert (got.status_code, len(server.seen)) == (status, status == 200)
    assert status == 200 or "--host" in got.text


async def test_the_user_is_told_of_links_that_lead_round_the_proxy(start, serve):
    server = serve(lambda _, __: answer(200, page, {"Content-Type": "application/json"}))
    page = f'{{"next": "{server.url}/page/2"}}'.encode()
    proxy = await start(server.url)
    assert (await send(proxy)).content == page
    await until(lambda: any("full address" in note.text for note in proxy.run.notes))


async def test_a_page_can_read_an_injected_answer_and_its_preflight_is_spared(start, serve):
    proxy, origin = await start((server := serve(204)).url), "https://app.example"
    change(proxy, server={"status": 429, "next": 1, "retryAfter": "3"})
    await send(proxy, "OPTIONS", Origin=origin, Access_Control_Request_Method="POST")
    got = await send(proxy, "POST", Origin=origin)
    assert (got.status_code, got.headers["Access-Control-Allow-Origin"]) == (429, origin)
    assert "retry-after" in got.headers["Access-Control-Expose-Headers"].lower()
    assert [each.method for each in server.seen] == ["OPTIONS"]


async def test_refused_connections_close_the_port_and_dns_says_what_the_app_met(start, serve):
    proxy = await start(serve().url)
    change(proxy, dns="fail")
    await ask(proxy)
    assert [(e.error, e.app_saw) for e in proxy.run.calls[0].attempts] == [("dns", "reset")]
    change(proxy, dns="ok", connections="refused")
    await asyncio.sleep(0.05)
    with pytest.raises(ConnectionRefusedError):
        await RawClient.to(proxy)
    change(proxy, connections="ok")
    await asyncio.sleep(0.05)
    assert await ask(proxy) == 200


async def test_an_upload_is_read_no_faster_than_the_link_carries_it(start, serve):
    proxy = await start(serve().url)
    change(proxy, network={"kind": "cellular", "upKbps": 8})

    def upload():
        with socket.create_connection(("127.0.0.1", proxy.port), timeout=1) as app:
            app.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 16_384)
            app.sendall(message("POST /photo", bytes(500_000)))

    with pytest.raises(TimeoutError):
        await asyncio.to_thread(upload)


async def test_the_emulators_name_for_this_machine_works_on_every_port(start, serve):
    server, proxy = serve(), await start()
    assert await ask(proxy, f"GET http://10.0.2.2:{server.port}/bundle") == 200
    assert server.seen[0].target == "/bundle"


async def test_no_verdict_passes_once_a_client_may_have_gone_round_a_closed_port(start, serve):
    server, proxy = serve(), await start()
    for state in ("refused", "ok"):
        change(proxy, connections=state)
        await asyncio.sleep(0.05)
    await ask(proxy, f"POST {server.url}/orders", b"{}", ["User-Agent: Dalvik/2.1.0"])
    [judgement] = judge(proxy.run, Expectations(no_duplicates=True))
    assert not judgement.passed and "unknown" in str(judgement)
