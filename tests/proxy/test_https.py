"""Decrypting watched hosts, and HTTP/2 on both sides."""

import asyncio
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography import x509
from h2 import events
from h2.errors import ErrorCodes

from retrylab.formats.errors import InputError
from retrylab.proxy.routing.certificates import CertificateAuthority
from support.bench import until
from support.http2_server import Http2Server, Stream
from support.proxied import Http2Client, RawClient, ask, change, outline
from support.server import answer

BOTH = ("h2", "http/1.1")


@pytest.fixture
async def http2(private_ca):
    async with Http2Server().serving(private_ca.context()) as server:
        yield server


async def test_only_a_watched_host_is_decrypted(start, serve, private_ca):
    server = serve(tls=private_ca.context())
    proxy = await start(hosts=["*.localhost"], ca_file=private_ca.path)
    watched = await RawClient.through_tunnel(proxy, f"https://shop.localhost:{server.port}")
    other = await RawClient.through_tunnel(proxy, server.url, private_ca.path)
    assert [await watched.ask("GET /read"), await other.ask("GET /unread")] == [200, 200]
    [call] = proxy.run.calls
    assert call.request.url == f"https://shop.localhost:{server.port}/read"
    assert (proxy.state.read_hosts, proxy.state.unread_hosts) == (
        ("shop.localhost",),
        ("127.0.0.1",),
    )
    proxy.watch("127.0.0.1")
    assert await other.ask() == "reset"
    assert await (await RawClient.through_tunnel(proxy, server.url)).ask() == 200
    assert (len(proxy.run.calls), proxy.state.unread_hosts) == (2, ())


async def test_an_app_that_connects_by_address_gets_the_name_that_it_asks_for(
    watching, serve, private_ca
):
    server = serve(tls=private_ca.context())
    client = await RawClient.through_tunnel(await watching(), server.url, name="shop.localhost")
    assert await client.ask() == 200


async def test_plain_http_inside_a_tunnel_is_read_too(watching, serve):
    proxy = await watching()
    assert await (await RawClient.through_tunnel(proxy, serve().url)).ask() == 200
    assert proxy.run.calls[0].request.url.startswith("http://")


@pytest.mark.parametrize("protocols", [BOTH, BOTH[1:]])
@pytest.mark.parametrize(("insecure", "result"), [(False, "tls"), (True, 200)])
async def test_a_bad_certificate_fails_the_attempt_unless_insecure(
    start, serve, private_ca, protocols, insecure, result
):
    server = serve(tls=private_ca.context())
    proxy = await start(hosts=["*"], insecure=insecure)
    client = await RawClient.through_tunnel(proxy, server.url, protocols=protocols)
    assert await client.ask() == (200 if insecure else "reset")
    assert (outline(proxy.run), server.connections) == ([[result]], 1)


async def test_an_app_that_refuses_our_certificate_is_reported(watching, serve, private_ca):
    server, proxy = serve(tls=private_ca.context()), await watching()
    with pytest.raises(ssl.SSLCertVerificationError):
        await RawClient.through_tunnel(proxy, server.url, private_ca.path)
    await until(lambda: proxy.state.refusing_hosts == ("127.0.0.1",))
    assert outline(proxy.run) == [["tls"]]
    assert await (await RawClient.through_tunnel(proxy, server.url)).ask() == 200
    assert proxy.state.refusing_hosts == ()


@pytest.mark.parametrize("failed_before", [True, False])
async def test_connections_reset_before_tls_are_attempts_of_one_call(
    watching, serve, private_ca, failed_before
):
    server = serve(*[503] * failed_before, 200, tls=private_ca.context())
    proxy = await watching()
    if failed_before:
        await (await RawClient.through_tunnel(proxy, server.url)).ask("GET /cart")
    change(proxy, signal="lost")
    for _ in range(2):
        with pytest.raises(ConnectionError):
            await RawClient.through_tunnel(proxy, server.url)
    change(proxy, signal="ok")
    await (await RawClient.through_tunnel(proxy, server.url)).ask("GET /cart")
    assert outline(proxy.run) == [[*[503] * failed_before, "offline", "offline", 200]]
    assert proxy.run.calls[0].request.url.endswith("/cart")


async def test_an_app_that_gives_up_connecting_in_a_dead_zone_made_an_attempt(
    watching, serve, private_ca
):
    server, proxy = serve(tls=private_ca.context()), await watching()
    change(proxy, signal="dead")
    client = await RawClient.to(proxy)
    client.send(b"CONNECT %s HTTP/1.1\r\nHost: a\r\n\r\n" % server.url[8:].encode())
    assert await client.hears_nothing()
    client.close()
    await until(lambda: outline(proxy.run) == [["abandoned"]])
    assert server.connections == 0


async def test_a_new_tls_connection_costs_three_round_trips(watching, serve, private_ca):
    server, proxy = serve(tls=private_ca.context()), await watching()
    change(proxy, network={"kind": "wifi", "rttMs": 100})
    await (await RawClient.through_tunnel(proxy, server.url)).ask()
    timing = proxy.run.calls[0].attempts[0].timing
    assert min(timing.connect_ms, timing.tls_ms) >= 95
    assert proxy.run.calls[0].end_ms >= 300


async def test_the_app_is_offered_the_version_that_the_server_speaks(
    watching, serve, private_ca, http2
):
    old, proxy = serve(tls=private_ca.context()), await watching()
    clients = [
        await RawClient.through_tunnel(proxy, each.url, protocols=BOTH) for each in (old, http2)
    ]
    assert [client.protocol for client in clients] == ["http/1.1", "h2"]
    assert (await clients[0].ask(), old.connections) == (200, 1)


async def test_http2_passes_with_its_trailers_and_streams_overtake_each_other(watching, http2):
    def on_request(stream):
        if stream.headers[":path"] == "/quick":
            h2 = stream.peer.h2
            h2.send_headers(stream.id, [(":status", "200"), ("x-a", "1"), ("x-a", "2")])
            h2.send_data(stream.id, bytes(stream.body))
            h2.send_headers(stream.id, [("grpc-status", "0")], end_stream=True)

    http2.on_request, proxy = on_request, await watching()
    client = await Http2Client.through_tunnel(proxy, http2.url, protocols=BOTH)
    slow = client.start("GET /slow")
    quick = client.start("POST /quick", b"echo", [("te", "trailers")], [("x-sum", "4")])
    assert (await client.result(quick), client.body_of(quick)) == (200, b"echo")
    assert (await client.wait(events.TrailersReceived)).headers == [("grpc-status", "0")]
    assert (await client.wait(events.ResponseReceived)).headers[1:] == [("x-a", "1"), ("x-a", "2")]
    http2.seen[0].answer(body=bytes(900_000))
    assert (await client.result(slow), len(client.body_of(slow))) == (200, 900_000)
    assert len(http2.peers) == 1
    assert proxy.run.calls[0].attempts[0].http_version == "HTTP/2"


@pytest.mark.parametrize(("length", "ending"), [("2", 201), ("3", "abandoned")])
async def test_an_app_that_has_the_whole_body_need_not_wait_for_the_streams_end(
    watching, http2, length, ending
):
    def on_request(stream):
        stream.peer.h2.send_headers(stream.id, [(":status", "201"), ("content-length", length)])
        stream.peer.h2.send_data(stream.id, b"ok")

    http2.on_request, proxy = on_request, await watching()
    client = await Http2Client.through_tunnel(proxy, http2.url, protocols=BOTH)
    stream = client.start("POST /orders", b"1")
    await client.wait(events.DataReceived, stream)
    client.h2.reset_stream(stream, ErrorCodes.CANCEL)
    client.flush()
    await until(lambda: outline(proxy.run) == [[ending]])
    assert proxy.run.calls[0].duplicate == (None if ending == 201 else "unconfirmed")


async def test_http2_from_the_app_is_translated_for_a_server_that_lacks_it(start, serve):
    chunked = (
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nX Id: 7\r\n\r\n2\r\nok\r\n0\r\n\r\n"
    )
    server = serve(lambda _, seen: answer(505) if seen.method == "PRI" else chunked)
    client = await Http2Client.to(await start(server.url))
    headers = [("cookie", "a=1"), ("cookie", "b=2"), ("content-length", "2")]
    assert (await client.ask("POST /", b"hi", headers), client.body_of(1)) == (200, b"ok")
    assert (server.seen[-1].headers["cookie"], server.seen[-1].body) == ("a=1; b=2", b"hi")


async def test_a_lost_response_breaks_the_connection_whatever_else_is_in_flight(watching, http2):
    http2.on_request = lambda stream: stream.headers[":method"] == "POST" and stream.answer()
    proxy = await watching()
    client = await Http2Client.through_tunnel(proxy, http2.url, protocols=BOTH)
    change(proxy, loseResponses={"method": "POST"})
    other = client.start()
    assert await client.ask("POST /orders", b"1") == "reset"
    assert await client.result(other) == "reset"
    assert outline(proxy.run) == [["reset"], ["reset"]]


async def test_after_a_silent_handover_not_even_a_ping_is_answered(watching, http2):
    proxy = await watching()
    client = await Http2Client.through_tunnel(proxy, http2.url, protocols=BOTH)
    assert await client.ask() == 200
    change(proxy, network={"kind": "cellular"}, handover={"gapMs": 0, "silent": True})
    client.h2.ping(b"12345678")
    for _ in range(2):
        stream = client.start("POST /orders", b"1")
        assert await client.hears_nothing()
        client.h2.reset_stream(stream, ErrorCodes.CANCEL)
    client.flush()
    await until(lambda: outline(proxy.run) == [[200], ["abandoned", "abandoned"]])
    assert len(http2.seen) == 1


async def test_a_dead_zone_only_delays_http2(watching, http2):
    proxy = await watching()
    client = await Http2Client.through_tunnel(proxy, http2.url, protocols=BOTH)
    assert await client.ask() == 200
    change(proxy, signal="dead")
    client.h2.ping(b"12345678")
    stream = client.start()
    assert await client.hears_nothing() and len(http2.seen) == 1
    change(proxy, signal="ok")
    assert await client.result(stream) == 200 and await client.wait(events.PingAckReceived)


async def test_a_graceful_goaway_spares_the_streams_before_it(watching, http2):
    http2.on_request, proxy = lambda _stream: None, await watching()
    client = await Http2Client.through_tunnel(proxy, http2.url, protocols=BOTH)
    spared, refused = client.start("GET /spared"), client.start("POST /refused", b"1")
    await until(lambda: len(http2.seen) == 2)
    http2.seen[0].go_away(http2.seen[0].id)
    http2.seen[0].answer()
    assert await client.result(spared) == 200
    assert (await client.wait(events.StreamReset, refused)).error_code == ErrorCodes.REFUSED_STREAM
    assert not proxy.run.calls[1].attempts[0].reached
    http2.on_request = Stream.answer
    assert (await client.ask(), len(http2.peers)) == (200, 2)


async def test_a_304_may_declare_a_length_and_end_with_an_empty_frame(watching, http2):
    def not_modified(stream):
        stream.peer.h2.send_headers(stream.id, [(":status", "304"), ("content-length", "50")])
        stream.peer.h2.end_stream(stream.id)

    http2.on_request, proxy = not_modified, await watching()
    client = await Http2Client.through_tunnel(proxy, http2.url, protocols=BOTH)
    assert [await client.ask(), await client.ask()] == [304, 304]
    assert (outline(proxy.run), len(http2.peers)) == ([[304], [304]], 1)


async def test_a_cancelled_stream_is_cancelled_at_the_server(watching, http2):
    http2.on_request, proxy = lambda _stream: None, await watching()
    client = await Http2Client.through_tunnel(proxy, http2.url, protocols=BOTH)
    stream = client.start()
    await until(lambda: http2.seen)
    client.h2.reset_stream(stream, ErrorCodes.CANCEL)
    client.flush()
    await until(lambda: http2.seen[0].cancelled)
    assert outline(proxy.run) == [["abandoned"]]


async def test_a_reverse_proxy_reaches_an_https_server_and_takes_tls_itself(
    start, serve, private_ca
):
    proxy = await start(serve(tls=private_ca.context()).url, ca_file=private_ca.path)
    assert await ask(proxy) == 200
    trusting = ssl.create_default_context(cafile=proxy.ca_path)
    client = RawClient(*await asyncio.open_connection("127.0.0.1", proxy.port, ssl=trusting))
    assert await client.ask() == 200


async def test_a_certificate_has_what_phones_ask_for(watching, serve, private_ca):
    client = await RawClient.through_tunnel(await watching(), serve(tls=private_ca.context()).url)
    der = client.writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
    certificate = x509.load_der_x509_certificate(der)
    extensions = {type(each.value): each.value for each in certificate.extensions}
    assert list(extensions[x509.ExtendedKeyUsage]) == [x509.ExtendedKeyUsageOID.SERVER_AUTH]
    assert [type(name) for name in extensions[x509.SubjectAlternativeName]] == [x509.IPAddress]
    assert (certificate.not_valid_after_utc - certificate.not_valid_before_utc).days <= 825


def test_the_ca_is_made_once_for_a_folder_and_its_key_is_private(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(CertificateAuthority.in_folder, [tmp_path] * 4))
    assert len({each.pem for each in made}) == 1
    assert b"PRIVATE" not in made[0].path.read_bytes()
    [key] = [path for path in tmp_path.rglob("*.*") if b"PRIVATE" in path.read_bytes()]
    assert sys.platform == "win32" or key.stat().st_mode & 0o077 == 0
    key.write_bytes(b"")
    with pytest.raises(InputError, match=r"damaged.*Delete that folder"):
        CertificateAuthority.in_folder(tmp_path)
