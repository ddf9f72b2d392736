import asyncio
import subprocess
import sys

import httpx
import pytest

from retrylab.request.sandbox_routes import ROUTES
from retrylab.sandbox import login, orders
from retrylab.sandbox.server import Sandbox


@pytest.fixture
async def sandbox():
    async with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
async def client(sandbox):
    async with httpx.AsyncClient(base_url=sandbox.url, trust_env=False, verify=False) as client:
        yield client


async def statuses(client, path, times, method="GET", **options):
    return [(await client.request(method, path, **options)).status_code for _ in range(times)]


async def connect(sandbox, request):
    reader, writer = await asyncio.open_connection("127.0.0.1", httpx.URL(sandbox.url).port)
    writer.write(request)
    return reader, writer


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: f"{route.method} {route.path}")
async def test_every_listed_route_exists(client, route):
    path = route.path.replace("ms=4000", "ms=1")
    response = await client.request(route.method, path, content=route.body)
    assert response.status_code not in (400, 404, 405, 500)
    assert response.json()


def test_the_catalogue_does_not_load_the_server_library():
    code = "import sys, retrylab.request.sandbox_routes; sys.exit('aiohttp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_an_unknown_path_lists_the_routes(client):
    response = await client.get("/catalogue")
    assert response.status_code == 404
    assert "GET /catalog" in response.json()["routes"]
    assert len((await client.get("/")).json()["routes"]) == len(ROUTES)
    assert (await client.get("/catalog/")).status_code == 200


async def test_flaky_fails_twice_then_answers(client):
    assert await statuses(client, "/flaky", 6) == [503, 503, 200] * 2


async def test_flaky_at_random_repeats_after_a_reset(sandbox, client):
    first = await statuses(client, "/flaky?percent=50&status=502", 20)
    sandbox.reset()
    assert await statuses(client, "/flaky?percent=50&status=502", 20) == first
    assert set(first) == {200, 502}


async def test_the_rate_limit_says_when_to_come_back(client):
    path = "/rate-limited?limit=2&seconds=600"
    assert await statuses(client, path, 3) == [200, 200, 429]
    assert 500 < int((await client.get(path)).headers["Retry-After"]) <= 600


async def test_obeying_retry_after_gets_through(client):
    await client.get("/rate-limited?limit=1&seconds=1")
    refused = await client.get("/rate-limited?limit=0&seconds=1")
    await asyncio.sleep(int(refused.headers["Retry-After"]) + 0.02)
    assert await statuses(client, "/rate-limited?limit=1&seconds=1", 1) == [200]


@pytest.mark.parametrize("status", [200, 204, 302, 304, 418, 599])
async def test_any_status_can_be_asked_for(client, status):
    response = await client.put(f"/status/{status}?retryAfter=7")
    assert (response.status_code, response.headers["Retry-After"]) == (status, "7")


@pytest.mark.parametrize("path", ["/status/99", "/status/x", "/slow?ms=-1", "/flaky?percent=101"])
async def test_a_bad_parameter_is_named(client, path):
    response = await client.get(path)
    assert response.status_code == 400
    assert "must be a whole number" in response.json()["error"]


async def test_echo_counts_a_large_body_and_keeps_its_start(client):
    response = await client.patch("/echo/a?b=1", content=b"x" * 3_000_000, headers={"X-A": "1"})
    seen = response.json()
    assert (seen["method"], seen["url"], seen["headers"]["X-A"]) == ("PATCH", "/echo/a?b=1", "1")
    assert (seen["bodyBytes"], len(seen["body"])) == (3_000_000, 65_536)


async def test_without_a_key_each_post_makes_an_order(client):
    await statuses(client, "/orders", 3, "POST")
    assert (await client.get("/orders")).json()["ordersThatExist"] == 3
    assert (await client.delete("/orders")).json()["ordersThatExist"] == 0


async def test_a_repeated_key_replays_its_order_with_the_true_count(client):
    keyed = {"headers": {"Idempotency-Key": "a"}, "json": {"item": "tea"}}
    first = await client.post("/orders", **keyed)
    await client.post("/orders")
    again = await client.post("/orders", **keyed)
    assert again.json() == {"order": first.json()["order"], "ordersThatExist": 2}
    assert (again.status_code, again.headers["Idempotent-Replayed"]) == (201, "true")


async def test_a_key_with_another_body_is_refused(client):
    await client.post("/orders", headers={"Idempotency-Key": "a"}, content="1")
    response = await client.post("/orders", headers={"Idempotency-Key": "a"}, content="2")
    assert (response.status_code, response.json()["ordersThatExist"]) == (422, 1)


async def test_the_oldest_keys_are_forgotten(client, monkeypatch):
    monkeypatch.setattr(orders, "MAX_KEYS", 2)
    for key in "abcca":
        response = await client.post("/orders", headers={"Idempotency-Key": key})
    assert response.json()["ordersThatExist"] == 4


async def test_three_wrong_passwords_lock_out_the_right_one(sandbox, client):
    right = {"password": login.PASSWORD}
    assert await statuses(client, "/login", 4, "POST", json={}) == [401, 401, 401, 423]
    assert await statuses(client, "/login", 1, "POST", json=right) == [423]
    sandbox.reset()
    assert await statuses(client, "/login", 1, "POST", data=right) == [200]


async def test_vanishing_and_garbled_clients_cause_no_output(sandbox, client, capfd, caplog):
    for request in (
        b"POST /echo HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nab",
        b"\x16\x03\n",
    ):
        _, writer = await connect(sandbox, request)
        await client.get("/catalog")
        writer.transport.abort()
    await client.get("/catalog")
    assert (capfd.readouterr(), caplog.records) == (("", ""), [])


async def test_stopping_drops_slow_requests_and_leaves_no_task():
    before = asyncio.all_tasks()
    async with Sandbox() as sandbox:
        slow = b"GET /slow?ms=3600000 HTTP/1.1\r\nHost: a\r\n\r\n"
        clients = await asyncio.gather(*(connect(sandbox, slow) for _ in range(100)))
        await asyncio.sleep(0.1)
    ends = await asyncio.gather(*(reader.read() for reader, _ in clients), return_exceptions=True)
    for _, writer in clients:
        writer.close()
    assert all(end == b"" or isinstance(end, ConnectionError) for end in ends)
    assert asyncio.all_tasks() == before
    with pytest.raises(ConnectionError):
        await connect(sandbox, b"")
