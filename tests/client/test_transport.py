"""What is particular to httpx. The policy's rules are in tests/conformance."""

import asyncio
import gzip
import pickle
import ssl
import subprocess
import sys
import threading

import httpx
import pytest
import trustme

import retrylab
from conformance.cases import policy
from support.server import answer, closed_port, hang, raw, wait_for


def client_for(the_policy=None, timeout=5, **options):
    transport = retrylab.RetryTransport(the_policy or policy(baseDelayMs=1), **options)
    return httpx.AsyncClient(transport=transport, timeout=timeout)


def test_the_package_is_light_and_its_api_needs_neither_qt_nor_gevent():
    script = """
import sys, retrylab
assert not {"httpx", "pydantic"} & set(sys.modules)
from retrylab import *
RetryTransport(load_policy("payments"))
assert not {"PySide6", "gevent", "aiohttp", "jinja2", "numpy"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_policy_loads_from_a_path_or_a_string_and_a_bad_one_names_its_field(tmp_path):
    path = tmp_path / "policy.json"
    policy(maxRetries=7).save(path)
    assert retrylab.load_policy(path) == retrylab.load_policy(str(path)) == policy(maxRetries=7)
    path.write_text('{"retry": {"maxRetries": -1}}')
    with pytest.raises(ValueError, match=r"policy\.json: retry\.maxRetries"):
        retrylab.load_policy(path)


def test_mistaken_arguments_are_refused():
    with pytest.raises(TypeError, match="load_policy"):
        retrylab.RetryTransport("policy.json")
    with pytest.raises(ValueError, match="your own transport"):
        retrylab.RetryTransport(policy(), verify=False, transport=httpx.AsyncHTTPTransport())


async def test_a_compressed_response_arrives_as_through_plain_httpx(serve):
    server = serve(503, answer(200, gzip.compress(b"hello"), {"Content-Encoding": "gzip"}))
    async with client_for() as client:
        response = await client.get(server.url)
    assert (response.text, response.http_version) == ("hello", "HTTP/1.1")
    assert response.elapsed.total_seconds() > 0
    assert [seen.connection for seen in server.seen] == [1, 1]


async def test_the_policy_takes_the_place_of_the_clients_timeout(serve):
    def slowly(sock, _seen):
        sock.settimeout(0.3)
        with pytest.raises(TimeoutError):
            sock.recv(1)
        return 200

    async with client_for(policy(maxRetries=0), timeout=0.01) as client:
        assert (await client.get(serve(slowly).url)).status_code == 200


async def test_a_request_sent_twice_gets_two_keys(serve):
    server = serve(201)
    async with client_for(policy(unsafeMethods="keyed")) as client:
        request = client.build_request("POST", server.url)
        await client.send(request)
        await client.send(request)
    assert len({seen.headers["Idempotency-Key"] for seen in server.seen}) == 2


async def test_failures_are_raised_as_httpx_errors(serve):
    once = policy({"attemptMs": 500}, {"failureThreshold": 3}, maxRetries=0)
    async with client_for(once) as client:
        with pytest.raises(httpx.ConnectError):
            await client.get(f"http://127.0.0.1:{closed_port()}")
        with pytest.raises(httpx.TimeoutException):
            await client.get(serve(hang).url)
        with pytest.raises(httpx.TransportError):
            await client.get(serve(raw(b"nonsense\r\n\r\n")).url)
        with pytest.raises(retrylab.CallStopped, match="breaker") as refusal:
            await client.get((server := serve(200)).url)
    assert pickle.loads(pickle.dumps(refusal.value)).outcome == "rejected"
    assert server.connections == 0


async def test_a_mistaken_url_is_not_retried_and_does_not_trip_the_breaker():
    events = []
    transport = retrylab.RetryTransport(policy(breaker={"failureThreshold": 1}), log=events.append)
    with pytest.raises(httpx.UnsupportedProtocol):
        await transport.handle_async_request(httpx.Request("GET", "ftp://127.0.0.1/"))
    assert (events[-1].outcome, transport.breaker_state) == ("cancelled", "closed")


async def test_cancelling_at_any_moment_leaks_no_connection(serve):
    stuck, healthy = serve(hang), serve(200)
    async with client_for() as client:
        for turns in range(150):
            task = asyncio.create_task(client.get(stuck.url))
            for _ in range(turns % 30):
                await asyncio.sleep(0)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
        assert (await client.get(healthy.url)).status_code == 200
        await asyncio.to_thread(wait_for, lambda: not stuck.open_sockets)


async def test_300_calls_run_at_once(serve):
    def when_all_have_come(_sock, _seen):
        everyone.wait(60)
        return 200

    everyone = threading.Barrier(300)
    server = serve(when_all_have_come)
    async with client_for(policy({"attemptMs": 60_000})) as client:
        responses = await asyncio.gather(*(client.get(server.url) for _ in range(300)))
    assert {response.status_code for response in responses} == {200}
    await asyncio.to_thread(wait_for, lambda: not server.open_sockets)


async def test_verify_takes_an_ssl_context(serve):
    authority, serving = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(serving)
    authority.configure_trust(trusting := ssl.create_default_context())
    async with client_for(verify=trusting) as client:
        assert (await client.get(serve(200, tls=serving).url)).status_code == 200


async def test_the_systems_proxy_is_used_but_never_for_loopback(serve, monkeypatch):
    proxy, local = serve(200), serve(200)
    monkeypatch.setenv("http_proxy", proxy.url)
    async with client_for() as client:
        await client.get("http://api.invalid/orders")
        await client.get(local.url)
    assert [seen.target for seen in proxy.seen] == ["http://api.invalid/orders"]


async def test_a_post_whose_tunnel_was_refused_counts_as_unsent(serve):
    proxy, events = serve(502), []
    async with client_for(proxy=proxy.url, log=events.append) as client:
        with pytest.raises(httpx.ProxyError):
            await client.post("https://api.invalid/orders?token=secret")
    assert [seen.method for seen in proxy.seen] == ["CONNECT"] * 4
    assert (events[0].label, events[0].error, events[0].sent) == ("POST /orders", "connect", False)


@pytest.mark.parametrize(
    ("error", "attempts"), [(httpx.ConnectError(""), 4), (httpx.ReadTimeout(""), 1)]
)
async def test_over_a_transport_that_reports_nothing_a_post_is_resent_only_if_safe(error, attempts):
    seen = []

    def fail(request):
        seen.append(request)
        raise error

    async with client_for(transport=httpx.MockTransport(fail)) as client:
        with pytest.raises(type(error)):
            await client.post("http://127.0.0.1/")
    assert len(seen) == attempts


async def test_a_failure_inside_a_compressed_200_is_retried_after_the_wait_that_it_names(serve):
    headers = {"Content-Encoding": "gzip", "retry-after-ms": "40"}
    server, events = serve(answer(200, gzip.compress(b'{"code": "BUSY"}'), headers), 200), []
    rules = policy(baseDelayMs=1, onBody=["BUSY"], retryAfter={"headers": ["Retry-After-Ms"]})
    async with client_for(rules, log=events.append) as client:
        assert (await client.get(server.url)).text == "ok"
    assert (events[0].status, events[0].failed_body, events[0].wait_ms) == (200, "BUSY", 40)
    assert len(server.seen) == 2


async def test_a_breaker_per_host_stops_only_the_calls_to_the_failing_host(serve):
    failing, healthy, events = serve(500), serve(200), []
    rules = policy(breaker={"failureThreshold": 1, "per": "host"})
    transport = retrylab.RetryTransport(rules, log=events.append)
    async with httpx.AsyncClient(transport=transport) as client:
        await client.get(failing.url)
        with pytest.raises(retrylab.CallStopped):
            await client.get(f"{failing.url}/other")
        assert (await client.get(healthy.url)).status_code == 200
    changes = [event for event in events if isinstance(event, retrylab.BreakerChanged)]
    assert [(change.origin, change.state) for change in changes] == [(failing.url, "open")]
    assert (transport.breaker_state, len(failing.seen)) == ("open", 1)


async def test_an_api_key_follows_a_redirect_only_within_its_origin(serve):
    other = serve()
    first = serve(
        answer(302, headers={"Location": "/b"}), answer(302, headers={"Location": other.url})
    )
    async with client_for() as client:
        headers = {"X-Api-Key": "secret", "X-Trace": "7"}
        await client.get(first.url, headers=headers, follow_redirects=True)
    sent = [
        (seen.headers["X-Api-Key"], seen.headers["X-Trace"]) for seen in first.seen + other.seen
    ]
    assert sent == [("secret", "7"), ("secret", "7"), (None, "7")]
