"""The control API, the proxy's own page, and the system's proxy."""

import asyncio
import json
import socket

import pytest

from retrylab.formats.errors import InputError
from retrylab.proxy.settings import ProxySettings
from retrylab.record.model.run import Run
from support.proxied import RawClient, ask, change, message, outline
from support.server import closed_port


async def control(proxy, line, body=b"", *, through_proxy=False):
    method, resource = line.split()
    client = await RawClient.to(proxy if through_proxy else proxy.control_url)
    base = proxy.control_url if through_proxy else "/" + proxy.control_url.rpartition("/")[2]
    client.send(message(f"{method} {base}{resource}", body))
    head, _, content = (await client.answer()).partition(b"\r\n\r\n")
    return int(head[9:12]), content


@pytest.mark.parametrize("through_proxy", [True, False])
async def test_conditions_are_set_and_the_run_is_read_whatever_the_link_does(
    start, serve, through_proxy
):
    server, proxy = serve(), await start()
    for body in (b'{"signal": "dead"}', b'\xef\xbb\xbf{" Signal": "LOST"}\r\n'):
        status, _ = await control(proxy, "PUT /conditions", body, through_proxy=through_proxy)
        assert status == 204
    assert proxy.run.started_at is None
    assert await ask(proxy, f"GET {server.url}/") == "reset"
    status, text = await control(proxy, "GET /run", through_proxy=through_proxy)
    assert (status, outline(Run.from_json(text))) == (200, [["offline"]])
    data = json.loads(text)
    assert (data["version"], data["source"], data["policy"]) == (3, "proxy", None)


async def test_an_app_that_hung_up_just_before_the_signal_returned_is_never_heard(start, serve):
    server = serve()
    proxy = await start(server.url)
    change(proxy, signal="dead")
    steering = await RawClient.to(proxy.control_url)
    await asyncio.sleep(0.02)
    # With no await between them, the proxy finds the request and the change waiting together.
    with socket.create_connection(("127.0.0.1", proxy.port)) as app:
        app.sendall(message("POST /orders", b"{}"))
    token = proxy.control_url.rpartition("/")[2]
    steering.send(message(f"PUT /{token}/conditions", b'{"signal": "ok"}'))
    assert (await steering.head()).startswith(b"HTTP/1.1 204")
    assert await ask(proxy, "GET /later") == 200
    assert outline(proxy.run) == [["abandoned"], [200]]
    assert [seen.target for seen in server.seen] == ["/later"]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (b'{"signal": "gone"}', "signal"),
        (b'{"dns": "fail", "server": {"status": 9}}', "server.status"),
        (b'{"weather": 1}', "weather"),
        (b"[", ""),
        (b" " * 2_000_000, ""),
    ],
    ids=range(5),
)
async def test_bad_conditions_name_the_field_and_change_nothing(start, body, field):
    proxy = await start()
    status, text = await control(proxy, "PUT /conditions", body)
    assert (status, json.loads(text)["field"]) == (400, field)
    assert proxy.run.network[-1].conditions.dns == "ok"


@pytest.mark.parametrize(
    "line", ["PUT /conditions", "PUT /wrong/conditions", "GET //run", "GET /é"]
)
async def test_without_the_token_nothing_changes_and_nothing_is_shown(start, line):
    proxy = await start()
    assert await ask(proxy.control_url, line, b'{"signal": "lost"}') == 404
    assert proxy.run.network[-1].conditions.signal == "ok"


async def test_the_proxy_offers_its_ca_and_never_loops(start, monkeypatch):
    proxy = await start()
    change(proxy, signal="lost")
    client = await RawClient.to(proxy)
    client.send(b"GET / HTTP/1.1\r\nHost: <i>:1\r\n\r\n")
    page = await client.answer()
    assert b"iOS" in page and b"Android" in page and b"<i>" not in page
    client = await RawClient.to(proxy)
    client.send(message(f"GET {proxy.url}/retrylab-ca.crt"))
    assert (await client.answer()).endswith(proxy.ca_path.read_bytes())
    assert await ask(proxy, f"GET {proxy.url}/orders") == 404
    change(proxy, signal="ok")
    assert await ask(proxy, f"GET http://alias.localhost:{proxy.port}/") == "reset"
    assert outline(proxy.run) == [["connect"]]


@pytest.fixture
def shop_is_local(monkeypatch):
    """Every name resolves to loopback, and no real look-up is made."""
    real = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: real("127.0.0.1", *a, **k))


async def test_servers_are_reached_through_the_systems_proxy(
    start, serve, private_ca, monkeypatch, shop_is_local
):
    plain, secure = serve(), serve(tls=private_ca.context())
    company = await start()
    monkeypatch.setenv("http_proxy", company.url)
    monkeypatch.setenv("https_proxy", company.url)
    proxy = await start(hosts=["shop.test"], insecure=True)
    assert await ask(proxy, f"GET http://shop.test:{plain.port}/a") == 200
    client = await RawClient.through_tunnel(proxy, f"https://shop.test:{secure.port}")
    assert await client.ask() == 200
    assert (outline(company.run), company.state.unread_hosts) == ([[200]], ("shop.test",))


async def test_a_system_proxy_that_is_this_proxy_is_passed_over(
    start, serve, monkeypatch, shop_is_local
):
    port = closed_port()
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{port}")
    proxy = await start(listen=str(port))
    assert await asyncio.wait_for(ask(proxy, f"GET http://shop.test:{serve().port}/"), 20) == 200
    assert outline(proxy.run) == [[200]]


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"listen": "0.0.0.0:8080"}, "listen: .*--allow"),
        ({"listen": "70000"}, "listen: must be a port"),
        ({"listen": "shop.test:80"}, "listen: .*not a name"),
        ({"allow": ["phone"]}, "allow: must be an address"),
        ({"hosts": ["https://shop.test/"]}, "host: .*no scheme"),
        ({"hosts": ["a*.test"]}, "host: must be"),
        ({"upstream": "ftp://shop.test"}, "upstream: must start with http"),
        ({"upstream": ""}, "upstream: is empty"),
        ({"upstream": "http://a:b@shop.test"}, "upstream: .*password"),
        ({"upstream": "http://shop.test/?a=1"}, "upstream: .*query"),
        ({"upstream": "{{base}}"}, "upstream: .*variable"),
        ({"ca_file": "missing.pem"}, "cacert: .*missing.pem"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, told):
    with pytest.raises(InputError, match=told):
        ProxySettings.parse(**settings)


def test_settings_are_read_as_people_type_them():
    hosts = [" API.Shop.test. ", "*.Bücher.test", "[::1]"]
    settings = ProxySettings.parse(" localhost:80 ", " {{ sandbox }}/shop ", hosts, ["10.0.0.7/8"])
    assert (settings.host, settings.port, settings.uses_sandbox) == ("127.0.0.1", 80, True)
    assert settings.hosts == ("api.shop.test", "*.xn--bcher-kva.test", "::1")
