"""With no condition on, neither app nor server can tell that the proxy is there."""

import asyncio
import gzip
import hashlib
import os
import socket
import threading
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web

from support.bench import until
from support.proxied import RawClient, ask, change, message, outline, reset
from support.server import answer, closed_port, raw


@asynccontextmanager
async def scripted(handle):
    """A server whose every connection is `handle(client)`."""
    handlers = set()  # or one that waits for ever could be collected while it does

    async def serve(reader, writer):
        handlers.add(asyncio.current_task())
        try:
            await handle(RawClient(reader, writer))
        except (ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            pass
        finally:
            writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()
        for handler in handlers:
            handler.cancel()


@pytest.mark.parametrize("mode", ["reverse", "forward"])
@pytest.mark.parametrize("target", ["/a%2Fb/../%7e?q=a+b&q=%zz;|", "//twice", "/café?ü"])
async def test_both_messages_pass_byte_for_byte(start, mode, target):
    body = gzip.compress(b"packed")
    response = (
        b"HTTP/1.1 299 Fine Then\r\nset-COOKIE: a=1\r\nX-One: \xe9\r\nSet-Cookie: b=2\r\n"
        b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    )
    seen = []

    async def handle(client):
        seen.append(await client.answer())
        client.send(response)

    async with scripted(handle) as url:
        proxy = await start(url if mode == "reverse" else None)
        fields = f"x-a: 1\r\nhOsT: {url[7:]}\r\nX-A: 2\r\nX-Empty: \r\ncontent-length: 2\r\n\r\nhi"
        client = await RawClient.to(proxy)
        client.send(f"REPORT {url * (mode == 'forward')}{target} HTTP/1.1\r\n{fields}".encode())
        assert await client.answer() == response
    assert seen == [f"REPORT {target} HTTP/1.1\r\n{fields}".encode()]
    assert proxy.run.calls[0].attempts[0].response.body.text == "packed"


async def test_what_is_meant_for_the_proxy_does_not_reach_the_server(start, serve):
    server, proxy = serve(), await start()
    headers = ["Proxy-Connection: keep-alive", "Proxy-Authorization: Basic YTpi"]
    assert await ask(proxy, f"GET {server.url}?q", headers=headers) == 200
    assert (server.seen[0].target, server.seen[0].headers.keys()) == ("/?q", ["Host"])


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ("{up}/v1/next?a=1", "http://app/next?a=1"),
        ("{up}/v1", "http://app"),
        ("/v1/next", "/next"),
        ("/v1?a", "/?a"),
        ("{up}/v10/next", "{up}/v10/next"),
        ("{up}0/v1/next", "{up}0/v1/next"),
        ("https://other.test/v1/next", "https://other.test/v1/next"),
        ("next", "next"),
    ],
)
async def test_a_reverse_proxy_adds_the_path_and_points_a_location_back(
    start, serve, location, shown
):
    server = serve(lambda *_: answer(302, b"", {"Location": location.format(up=server.url)}))
    client = await RawClient.to(await start(f"{server.url}/v1/"))
    client.send(message("GET /orders?x=1"))
    assert f"Location: {shown.format(up=server.url)}\r\n".encode() in await client.head()
    [seen] = server.seen
    assert (seen.target, seen.headers["Host"]) == ("/v1/orders?x=1", server.url[7:])


async def test_bodiless_answers_get_no_framing_and_share_one_connection(start, serve):
    heads = [
        b"HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n",
        b"HTTP/1.1 204 No Content\r\n\r\n",
        b"HTTP/1.1 304 Not Modified\r\nTransfer-Encoding: chunked\r\n\r\n",
        b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + answer(body=b""),
    ]
    server = serve(*heads)
    proxy = await start(server.url)
    client = await RawClient.to(proxy)
    client.send(message("HEAD /") + message() * 3)
    expected = b"".join(heads)
    assert await client.reader.readexactly(len(expected)) == expected
    assert await client.hears_nothing(0.05)
    assert (server.connections, outline(proxy.run)) == (1, [[200], [204], [304], [200]])


async def test_the_server_decides_on_100_continue_and_trailers_pass_both_ways(start):
    seen = []

    async def handle(client):
        await client.head()
        client.send(b"HTTP/1.1 100 Continue\r\n\r\n")
        seen.append(await client.head())
        client.send(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX-Sum: 2\r\n\r\n")

    async with scripted(handle) as url:
        client = await RawClient.to(await start(url))
        client.send(
            message("PUT /", headers=["Expect: 100-continue", "Transfer-Encoding: chunked"])
        )
        assert await client.head() == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.send(b"2\r\nhi\r\n0\r\nX-Sum: 1\r\n\r\n")
        await client.head()
        assert await client.head() == b"0\r\nX-Sum: 2\r\n\r\n"
    assert seen == [b"2\r\nhi\r\n0\r\nX-Sum: 1\r\n\r\n"]


@pytest.mark.parametrize("framing", [b"", b"Transfer-Encoding: chunked\r\n"])
async def test_each_event_of_a_stream_arrives_before_the_next_is_sent(start, framing):
    got_it, ended = asyncio.Queue(), asyncio.Event()

    async def handle(client):
        await client.head()
        client.send(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n%s\r\n" % framing)
        for _ in range(3):
            await got_it.get()
            client.send(b"9\r\ndata: 1\n\n\r\n" if framing else b"data: 1\n\n")
        await client.rest()
        ended.set()

    async with scripted(handle) as url:
        proxy = await start(url)
        client = await RawClient.to(proxy)
        client.send(message())
        await client.head()
        for _ in range(3):
            got_it.put_nowait(None)
            await client.until(b"data: 1\n\n")
        client.close()
        await asyncio.wait_for(ended.wait(), 20)
    assert outline(proxy.run) == [[200]]


async def test_a_large_echo_streams_both_ways_at_once_and_little_of_it_is_kept(start):
    body = os.urandom(12_000_000)

    async def handle(client):
        await client.head()
        client.send(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body))
        while data := await client.reader.read(1 << 16):
            client.send(data)
            await client.writer.drain()

    async with scripted(handle) as url:
        proxy = await start(url)
        client = await RawClient.to(proxy)
        client.send(message("POST /", body))
        echoed = (await client.answer())[-len(body) :]
    assert hashlib.sha256(echoed).digest() == hashlib.sha256(body).digest()
    [call] = proxy.run.calls
    assert call.request.body.size == call.attempts[0].response.body.size == len(body)
    assert len(proxy.run.to_json()) < 1_000_000


async def test_a_slow_reader_holds_back_the_sender(start, serve):
    sent, blocked = [0], threading.Event()

    def flood(sock, _seen):
        sock.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        sock.settimeout(0.4)
        try:
            while sent[0] < 400_000_000:
                sent[0] += sock.send(bytes(1 << 16))
        finally:
            blocked.set()

    client = await RawClient.to(await start(serve(flood).url))
    client.send(message())
    await until(blocked.is_set)
    assert sent[0] < 50_000_000


@pytest.mark.parametrize("closes", [True, False])
@pytest.mark.parametrize("network", ["direct", "3g"])
async def test_an_early_answer_arrives_during_the_upload(start, closes, network):
    async def handle(client):
        await client.head()
        client.send(answer(413, b"too large"))
        if closes:
            client.writer.transport.abort()
        else:
            client.writer.transport.pause_reading()
            await asyncio.Future()

    async with scripted(handle) as url:
        proxy = await start(url)
        change(proxy, network={"kind": "wifi", "upKbps": 200} if network == "3g" else network)
        assert await ask(proxy, "POST /", bytes(20_000_000)) == 413
    assert outline(proxy.run) == [[413]]


@pytest.mark.parametrize("header", [b"X-Id : 7", b"X Id: 7", b"X-Id: 7\r\n 8", b"no colon"])
async def test_a_head_that_real_clients_accept_is_passed_on(start, serve, header):
    server = serve(b"HTTP/1.1 200\r\n%s\r\nContent-Length: 2\r\n\r\nok" % header)
    assert await ask(await start(server.url)) == 200


async def test_an_answer_that_ends_with_the_connection_ends_cleanly(start, serve):
    proxy = await start(serve(raw(b"HTTP/1.0 200 OK\r\n\r\nall of it")).url)
    client = await RawClient.to(proxy)
    client.send(b"GET / HTTP/1.0\r\n\r\n")
    assert await client.rest() == b"HTTP/1.0 200 OK\r\n\r\nall of it"
    assert outline(proxy.run) == [[200]]


@pytest.mark.parametrize(
    "script",
    [
        lambda sock, _: None,
        lambda sock, _: reset(sock),
        raw(b"\x00\x01 nonsense\r\n\r\n"),
        raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart"),
        raw(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\nzz\r\n"),
        raw(b"HTTP/1.1 200 OK\r\nContent-Length: many\r\n\r\n"),
    ],
)
async def test_a_server_that_breaks_off_is_a_reset_and_is_never_retried(start, serve, script):
    server = serve(script)
    proxy = await start(server.url)
    client = await RawClient.to(proxy)
    client.send(message())
    with pytest.raises(ConnectionResetError):
        await client.rest()
    assert (len(server.seen), outline(proxy.run)) == (1, [["reset"]])


async def test_all_that_a_server_sent_arrives_before_the_reset(start, serve):
    part = bytes(3_000_000)
    proxy = await start(
        serve(raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9999999\r\n\r\n" + part)).url
    )

    def read_slowly():
        with socket.create_connection(("127.0.0.1", proxy.port), 20) as sock:
            sock.sendall(message())
            threading.Event().wait(0.2)
            received = bytearray()
            with pytest.raises(ConnectionResetError):
                while data := sock.recv(1 << 16):
                    received += data
            return received

    assert (await asyncio.to_thread(read_slowly)).partition(b"\r\n\r\n")[2] == part


async def test_a_server_that_cannot_be_reached_is_a_reset_under_its_own_name(start, monkeypatch):
    def no_such_host(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    proxy = await start()
    assert await ask(proxy, f"GET http://127.0.0.1:{closed_port()}/") == "reset"
    client = await RawClient.to(proxy)
    monkeypatch.setattr(socket, "getaddrinfo", no_such_host)
    assert await client.ask("GET http://nowhere.invalid/") == "reset"
    assert outline(proxy.run) == [["connect"], ["dns"]]


async def test_a_connection_that_the_server_closed_is_not_used_again(start, serve):
    server = serve(raw(answer()))
    client = await RawClient.to(await start(server.url))
    assert await client.ask() == 200
    await until(lambda: not server.open_sockets)
    await asyncio.sleep(0.05)
    assert (await client.ask("POST /", b"x"), server.connections) == (200, 2)


async def test_an_app_that_half_closes_still_gets_its_answer(start, serve):
    client = await RawClient.to(await start(serve().url))
    client.send(message("POST /", b"x"))
    client.writer.write_eof()
    assert await client.rest() == answer()


@pytest.mark.parametrize(
    "nonsense",
    [
        b"\x00\xff\x00",
        b"hello there\r\n",
        b"GET / HTTP/1.1\r\nX: " + b"a" * 300_000,
        b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        b"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
        b"GET nowhere HTTP/1.1\r\nHost: a\r\n\r\n",
        b"CONNECT shop.localhost:1 HTTP/1.1\r\nHost: a\r\n\r\n",
        b"\x16\x03\x01\x00\x08nonsense",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\x01\x06\0\0\0\0\0x",
    ],
    ids=range(9),
)
async def test_nonsense_from_a_client_ends_only_its_connection(start, serve, nonsense):
    server = serve()
    proxy = await start(server.url)
    other, client = await RawClient.to(proxy), await RawClient.to(proxy)
    client.send(nonsense)
    with pytest.raises(ConnectionError):
        await client.rest()
    assert (await other.ask(), len(server.seen)) == (200, 1)


async def test_bytes_that_come_with_a_101_are_not_lost(start):
    async def handle(client):
        await client.head()
        client.send(b"HTTP/1.1 101 Switching\r\nUpgrade: echo\r\nConnection: Upgrade\r\n\r\nfirst")
        client.send(await client.rest())

    async with scripted(handle) as url:
        proxy = await start(url)
        client = await RawClient.to(proxy)
        client.send(message(headers=["Upgrade: echo", "Connection: Upgrade"]) + b", eager")
        await client.head()
        client.writer.write_eof()
        assert await client.rest() == b"first, eager"
    assert outline(proxy.run) == [[101]]


async def test_a_websocket_works_until_the_signal_is_lost(start):
    async def echo(request):
        websocket = web.WebSocketResponse()
        await websocket.prepare(request)
        async for each in websocket:
            await websocket.send_str(each.data.upper())
        return websocket

    runner = web.ServerRunner(web.Server(echo), shutdown_timeout=0.05)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    proxy = await start(f"http://127.0.0.1:{runner.addresses[0][1]}")
    async with aiohttp.ClientSession() as session, session.ws_connect(proxy.url) as websocket:
        await websocket.send_str("hello")
        assert await websocket.receive_str() == "HELLO"
        change(proxy, signal="lost")
        assert (await websocket.receive(20)).type != aiohttp.WSMsgType.TEXT
    await runner.cleanup()


async def test_a_half_closed_tunnel_stays_open_and_is_never_recorded(start):
    async def handle(client):
        client.send(b"banner, " + await client.rest())

    async with scripted(handle) as url:
        proxy = await start()
        client = await RawClient.to(proxy)
        client.send(b"CONNECT %s HTTP/1.1\r\nHost: a\r\n\r\neager" % url[7:].encode())
        await client.head()
        client.writer.write_eof()
        assert await client.rest() == b"banner, eager"
    await until(lambda: proxy.run.tunnels[0].bytes_down == 13)
    assert (proxy.run.calls, proxy.state.unread_hosts) == ([], ("127.0.0.1",))
