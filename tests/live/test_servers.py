"""Servers that misbehave, TLS, proxies and redirects."""

import gzip
import select
import socket
import ssl

import pytest

from retrylab.record.messages import KEPT_BODY_BYTES, KEPT_HEADERS
from support.bench import policy, results, until
from support.server import answer, raw

OK = b"HTTP/1.1 200 OK\r\n"
SECRET = "s3cr3t" * 15


def endless(head, piece):
    def send(sock, _seen):
        sock.sendall(head)
        while True:
            sock.sendall(piece * 2000)

    return send


BROKEN = {
    "nothing": b"",
    "garbage": b"\x00\xff\xfe\r\n\r\n",
    "cut head": OK + b"Content-Le",
    "cut body": answer(body=b"x" * 100)[:-1],
    "bad chunk": OK + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n",
    "huge header": OK + b"A: " + b"a" * 300_000 + b"\r\n\r\n",
    "huge length": OK + b"Content-Length: " + b"9" * 5000 + b"\r\n\r\n",
    "unasked upgrade": b"HTTP/1.1 101 X\r\nUpgrade: x\r\n\r\n",
}


@pytest.mark.parametrize("kind", BROKEN)
async def test_what_is_not_a_whole_response_is_a_reset(bench, serve, kind):
    server = serve(raw(BROKEN[kind]))
    [attempt] = (await bench(server.url).call()).attempts
    assert (attempt.error, attempt.sent, len(server.seen)) == ("reset", True, 1)
    assert "bytearray" not in attempt.cause


@pytest.mark.parametrize(
    ("head", "piece"),
    [
        (OK + b"\r\n", b"x" * 50),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n", b"1\r\nx\r\n"),
        (b"", b"HTTP/1.1 100 X\r\n\r\n"),
    ],
)
async def test_an_endless_answer_times_out(bench, serve, head, piece):
    phone = bench(serve(endless(head, piece)).url, policy(timeouts={"attemptMs": 300}))
    assert results(await phone.call()) == ["timeout"]
    assert len(phone.run.to_json()) < 2 * KEPT_BODY_BYTES


@pytest.mark.parametrize(
    "charset", ["utf-16", "rot13", "idna", "undefined", "nope", "é", "'\"", "utf-7"]
)
async def test_odd_charsets_and_header_bytes_are_recorded(bench, serve, charset):
    headers = {"Content-Type": f"text/plain; charset={charset}"}
    reply = answer(200, b"\xff+2AA-\x80", headers).replace(b" X\r\n", b" \xff\r\nOdd: \xfe\r\n")
    phone = bench(serve(reply).url)
    assert results(await phone.call()) == [200]
    assert '"Odd"' in phone.run.to_json()


async def test_a_compression_bomb_and_a_flood_of_headers_are_kept_in_part(bench, serve):
    headers = {"Content-Encoding": "gzip"} | {f"h{number}": "v" for number in range(3000)}
    server = serve(answer(200, gzip.compress(b"a" * 20_000_000), headers))
    response = (await bench(server.url).call()).attempts[0].response
    assert response.body.text == "a" * KEPT_BODY_BYTES
    assert len(response.headers) == KEPT_HEADERS + 1


async def test_bytes_after_an_answer_are_not_taken_for_the_next_one(bench, serve):
    phone = bench(serve(answer(200) + answer(418), 201).url)
    assert [results(await phone.call()) for _ in range(2)] == [[200], [201]]


async def test_an_idle_connection_that_the_server_spoke_on_is_not_used(bench, serve):
    server = serve()
    phone = bench(server.url)
    await phone.call()
    next(iter(server.open_sockets)).sendall(answer(408))
    phone.send(2, 100)
    assert results(await phone.finish()) == [200]
    assert server.seen[-1].connection > 1


async def test_no_credential_reaches_the_record(bench, serve):
    echo = answer(503, SECRET.encode(), {"Retry-After": f"x {SECRET}", SECRET: SECRET})
    server = serve(echo, raw(SECRET.encode() + b"\r\n\r\n"))
    phone = bench(
        f"{server.url}/?api_key={SECRET}", policy(1), auth={"kind": "bearer", "token": SECRET}
    )
    assert results(await phone.call()) == [503, "reset"]
    assert server.seen[0].headers["Authorization"] == f"Bearer {SECRET}"
    assert "s3cr3t" not in phone.run.to_json()


async def test_a_certificate_needs_its_authority_or_checking_off(bench, serve, authority):
    server = serve(raw(OK + b"\r\n" + b"x" * 500_000), tls=authority.server)
    [attempt] = (await bench(server.url).call()).attempts
    assert (attempt.error, attempt.sent, server.seen) == ("tls", False, [])
    for tls in ({"caFile": authority.file}, {"verify": False}):
        [attempt] = (await bench(server.url, tls=tls).call()).attempts
        assert (attempt.status, attempt.response.body.size) == (200, 500_000)


async def test_a_client_certificate_is_presented(bench, serve, authority, tmp_path):
    authority.configure_trust(authority.server)
    authority.server.verify_mode = ssl.CERT_REQUIRED
    server, tls = serve(tls=authority.server), {"caFile": authority.file}
    assert (await bench(server.url, tls=tls).call()).outcome == "failed"
    authority.issue_cert("me").private_key_and_cert_chain_pem.write_to_path(tmp_path / "me.pem")
    phone = bench(server.url, tls=tls | {"clientCert": str(tmp_path / "me.pem")})
    assert (results(await phone.call()), len(server.seen)) == ([200], 1)


def tunnel(sock, seen):
    with socket.create_connection(("127.0.0.1", int(seen.target.split(":")[1]))) as far:
        sock.sendall(OK + b"\r\n")
        while (ready := select.select([sock, far], [], [], 20)[0]) and (
            data := ready[0].recv(9999)
        ):
            (far if ready[0] is sock else sock).sendall(data)


async def test_a_proxy_gets_its_login_and_the_endpoint_does_not(bench, serve, authority):
    server, proxy = serve(tls=authority.server), serve(407, tunnel, 204)
    via = {"kind": "named", "url": f"http://me:{SECRET}@127.0.0.1:{proxy.port}"}
    phone = bench(server.url, policy(1), proxy=via, tls={"caFile": authority.file})
    assert results(await phone.call()) == ["connect", 200]
    plain = f"http://127.0.0.1:{server.port}/a"
    assert results(await bench(plain, proxy=via).call()) == [204]
    assert [seen.method for seen in proxy.seen] == ["CONNECT", "CONNECT", "GET"]
    assert proxy.seen[2].target == plain
    assert all(seen.headers["Proxy-Authorization"] for seen in proxy.seen)
    assert server.seen[0].headers["Proxy-Authorization"] is None
    assert SECRET not in phone.run.to_json()


@pytest.mark.parametrize(("status", "method", "body"), [(302, "GET", b""), (307, "POST", b"a")])
async def test_a_redirect_is_followed_on_request_without_credentials(
    bench, serve, status, method, body
):
    other = serve()
    url = serve(answer(status, headers={"Location": other.url})).url
    request = {
        "method": "POST",
        "body": {"kind": "text", "text": "a"},
        "auth": {"kind": "bearer", "token": SECRET},
    }
    assert results(await bench(url, **request).call()) == [status]
    assert results(await bench(url, followRedirects=True, **request).call()) == [200]
    [seen] = other.seen
    assert (seen.method, seen.body, seen.headers["Authorization"]) == (method, body, None)


@pytest.mark.parametrize(
    "location", ["/again", "ftp://127.0.0.1/", "http://127.0.0.1:x", "http://127.0.0.1:99999"]
)
async def test_a_loop_or_a_broken_redirect_is_a_reset(bench, serve, location):
    phone = bench(serve(answer(302, headers={"Location": location})).url, followRedirects=True)
    assert results(await phone.call()) == ["reset"]


async def test_stopping_an_upload_discards_what_the_system_had_queued(bench, tmp_path):
    (tmp_path / "big").write_bytes(b"x" * 9_000_000)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        phone = bench(url, method="PUT", body={"kind": "file", "file": str(tmp_path / "big")})
        phone.set(network={"kind": "wifi", "upKbps": 8000})
        phone.send()
        await until(lambda: select.select([listener], [], [], 0)[0])
        with listener.accept()[0] as sock:
            await until(lambda: select.select([sock], [], [], 0)[0])
            await phone.device.close()
            with pytest.raises(ConnectionResetError):
                while sock.recv(65536):
                    pass
