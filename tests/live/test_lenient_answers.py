"""Answers that curl and browsers accept."""

import gzip
import socket
import sys
import threading
from contextlib import contextmanager, suppress

import pytest

from support.bench import policy, results
from support.server import answer, raw

reads_after_a_reset = pytest.mark.skipif(
    sys.platform == "win32", reason="Windows discards unread data when a connection is reset"
)
OK = b"HTTP/1.1 200 OK\r\n"
BODY = b"Content-Length: 2\r\n\r\nhi"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
PACKED = gzip.compress(b"hi")
ODD = {
    "a length with more after it": OK + b"Content-Length: 2.0\r\n\r\nhi, and more",
    "padded numbers": CHUNKED + b"0" * 19 + b"2\r\nhi\r\n0\r\n\r\n",
    "doubled carriage returns": (OK + BODY).replace(b"\r", b"\r\r"),
    "a coding that is none": OK + b"Content-Encoding: UTF-8\r\n" + BODY,
    "gzip as a transfer coding": CHUNKED.replace(b"chunked", b"gzip, chunked")
    + b"%x\r\n%s\r\n0\r\n\r\n" % (len(PACKED), PACKED),
    "space before the colon": OK + b"X-Id : 7\r\nContent-Length : 2\r\n\r\nhi, and more",
    "space in a name": OK + b"X Id: 7\r\n" + BODY,
    "odd names": OK + b"X-\xc3\xa9[]: 7\r\n: 7\r\nno colon\r\n" + BODY,
    "control characters": OK + b"A: \x01\x7f\x0b\r\n" + BODY,
    "a folded line": OK + b"A: 1\r\n\t2\r\n" + BODY,
    "bare line feeds": b"HTTP/1.1 200 OK\nContent-Length: 2\n\nhi",
    "a loose status line": b"\r\nhttp/1.0  200\r\n" + BODY,
    "a repeated length": OK + b"Content-Length: 2, 02\r\n" + BODY,
    "identity": OK + b"Transfer-Encoding: identity\r\n" + BODY,
    "chunked with a length": OK + b"Content-Length: 9\r\n" + CHUNKED[17:] + b"2\r\nhi\r\n0\r\n\r\n",
    "loose chunks": CHUNKED + b"1 ;a=b\nh\n001\r\ni\r\n0\r\nX Id : 7\r\n\r\n",
    "interim answers": b"HTTP/1.1 103 Hints\r\nX Id: 7\r\n\r\n" + OK + BODY,
    "a long header": OK + b"A: " + b"a" * 200_000 + b"\r\n" + BODY,
}


@pytest.mark.parametrize("kind", ODD)
async def test_the_body_is_read(bench, serve, kind):
    [attempt] = (await bench(serve(raw(ODD[kind])).url).call()).attempts
    assert (attempt.status, attempt.response.body.text) == (200, "hi")


@pytest.mark.parametrize(
    ("lines", "targets"),
    [
        (b"Location: /a\r\nLocation: /a\r\n", ["/", "/a"]),
        (b"Location: /\xe9?\xc3\xa9\r\n", ["/", "/%E9?%C3%A9"]),
        (b"Location:\r\n", ["/"]),
    ],
)
async def test_an_odd_location_leads_where_curl_goes(bench, serve, lines, targets):
    server = serve(b"HTTP/1.1 302 Found\r\n" + lines + BODY, 200)
    await bench(server.url, followRedirects=True).call()
    assert [seen.target for seen in server.seen] == targets


async def test_a_close_just_after_an_answer_fails_no_request(bench, serve, monkeypatch):
    def redirect_and_close(sock, _seen):
        sock.sendall(answer(302, headers={"Location": "/a"}))
        threading.Event().wait(0.05)

    monkeypatch.setattr("retrylab.live.pool._TIME_TO_CLOSE_S", 5)
    server = serve(redirect_and_close, 200)
    assert results(await bench(server.url, followRedirects=True).call()) == [200]


@contextmanager
def answering_early(reply, then, tls=None):
    """A server that answers once it has a request's head."""
    finished = threading.Event()

    def serve():
        sock = listener.accept()[0]
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError), tls.wrap_socket(sock, server_side=True) if tls else sock as sock:
            sock.recv(1000)
            sock.sendall(reply)
            while then == "reads" and sock.recv(65536):
                pass
            finished.wait(0 if then == "closes" else 20)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http{'s' * bool(tls)}://127.0.0.1:{listener.getsockname()[1]}"
        finished.set()


@pytest.mark.parametrize(
    ("status", "then", "up_kbps"),
    [
        (413, "reads", 100),
        (401, "waits", 100),
        (413, "closes", 100),
        pytest.param(413, "closes", None, marks=reads_after_a_reset),
        (413, "waits", None),
        (202, "waits", None),
    ],
)
async def test_an_answer_during_an_upload_is_the_result(bench, tmp_path, status, then, up_kbps):
    (tmp_path / "big").write_bytes(b"x" * 15_000_000)
    body = {"kind": "file", "file": str(tmp_path / "big")}
    with answering_early(b"HTTP/1.1 100 Go on\r\n\r\n" + answer(status), then) as url:
        phone = bench(url, policy(timeouts={"attemptMs": 15_000}), method="PUT", body=body)
        phone.set(network={"kind": "wifi", "upKbps": up_kbps})
        assert results(await phone.call()) == [status]


@reads_after_a_reset
async def test_an_answer_is_read_though_a_tls_server_hangs_up_on_the_upload(bench, authority):
    body = {"kind": "text", "text": "x" * 2_000_000}
    statuses = []
    for _ in range(4):
        with answering_early(answer(413), "closes", authority.server) as url:
            phone = bench(url, method="PUT", body=body, tls={"caFile": authority.file})
            statuses += results(await phone.call())
    assert statuses == [413] * 4


@pytest.mark.parametrize("host", ["shop.localhost", "A.b.LOCALHOST.", "localhost."])
async def test_a_name_under_localhost_is_this_machine(bench, serve, host):
    server = serve()
    assert results(await bench(f"http://{host}:{server.port}").call()) == [200]
    assert server.seen[0].headers["Host"] == f"{host.lower()}:{server.port}"


async def test_an_ipv6_literal_is_dialled_in_the_form_that_windows_needs():
    from retrylab.wire.resolver import Resolver

    assert [found[4] for found in await Resolver().resolve("::1", 80)] == [("::1", 80, 0, 0)]
