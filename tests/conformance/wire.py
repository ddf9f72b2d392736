"""Runs socket cases: a server on loopback acts out their answers, and notes what it received."""

import gzip
import socket
import ssl
import struct
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from socketserver import BaseRequestHandler

import trustme

from conformance.reference import expected
from conformance.transcripts import differences, transcript
from conformance.wire_cases import WIRE_CASES

__all__ = ["BODY", "WIRE_CASES", "serving"]

BODY = b'{"amount": 12}'
UNKNOWN_HOST = "unknown.invalid"
"""Only for drivers that fake their resolver."""


class Wire:
    """Serves one run of `cases`, whose calls it has given URLs."""

    def __init__(self, cases, origins):
        self.origins = origins
        self.seen = defaultdict(list)
        self.connections = defaultdict(set)
        self.dead_connections = set()
        self.cases = [
            replace(
                case,
                calls=tuple(
                    replace(script, url=f"{origins[script.answers[0].wire]}/{number}/{index}")
                    for index, script in enumerate(case.calls)
                ),
            )
            for number, case in enumerate(cases)
        ]

    def mismatches(self, logs):
        return [
            f"{case.name}: {difference}"
            for number, (case, events) in enumerate(zip(self.cases, logs, strict=True))
            for difference in self._differences(number, case, events)
        ]

    def _differences(self, number, case, events):
        seen = [self.seen[number, index] for index in range(len(case.calls))]
        got = transcript(case, [*events, *(request for requests in seen for request in requests)])
        for index, wanted in enumerate(expected(case)["calls"]):
            on_the_wire = _as_seen_on_the_wire(wanted, case.calls[index])
            received = {
                "bodies": [request["body"] for request in seen[index]],
                "api_keys": [request["api_key"] for request in seen[index]],
            }
            yield from differences(on_the_wire, got["calls"][index] | received)
            gaps = pairwise(request["at_ms"] for request in seen[index])
            for (before, after), attempt in zip(gaps, wanted["attempts"], strict=False):
                if after - before < (attempt["wait_ms"] or 0):
                    yield f"retried after {after - before:.0f} ms, not {attempt['wait_ms']}"


def _as_seen_on_the_wire(record, script):
    attempts, fields = record["attempts"], ("status", "error", "sent", "wait_ms")
    keys = [key for key, attempt in zip(record["keys"], attempts, strict=True) if attempt["sent"]]
    answered = attempts[-1]["status"] and attempts[-1]["wait_ms"] is None
    api_key = None if script.answers[0].wire == "other origin" else script.api_key
    return {
        "attempts": [{name: attempt[name] for name in fields} for attempt in attempts],
        "outcome": record["outcome"],
        "reason": record["reason"],
        "keys": keys,
        "bodies": [BODY if script.method == "POST" else b""] * len(keys),
        "api_keys": [api_key] * len(keys),
        "returned": _body_of(attempts[-1]["status"], len(attempts)) if answered else None,
    }


def _body_of(status, number):
    return "" if status == 302 else f"answer {number}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = 30

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        wire, (path, _, query) = self.server.wire, self.path.partition("?")
        number, index = map(int, path.split("/")[1:])
        seen, answers = wire.seen[number, index], wire.cases[number].calls[index].answers
        answer = answers[min(len(seen) + 1, len(answers)) - 1]
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self in wire.dead_connections:
            self.close_connection = True
            self.rfile.read(1)
        elif answer.wire in ("same origin", "other origin") and not query:
            origin = wire.origins["second"] if answer.wire == "other origin" else ""
            self._respond(307, {"Location": f"{origin}{path}?moved", "Cache-Control": "max-age=60"})
        else:
            wire.connections[number].add(self)
            if answer.wire == "handover":
                wire.dead_connections |= wire.connections[number]
            seen.append(self._as_seen(path, body))
            self._act_out(answer, len(seen))

    do_POST = do_GET

    def _as_seen(self, path, body):
        private = [name for name in self.headers if name.lower().startswith("retrylab")]
        return {
            "type": "request",
            "label": path,
            "at_ms": time.monotonic() * 1000,
            "key": self.headers["Idempotency-Key"],
            "api_key": self.headers["X-Api-Key"],
            "body": private or body,
        }

    def _act_out(self, answer, number):
        if answer.wire == "moved to a closed port":
            self._respond(307, {"Location": self.server.wire.origins["refused"] + self.path})
        elif answer.status:
            body = answer.body or _body_of(answer.status, number).encode()
            headers = {"Location": self.path, **answer.all_headers}
            if answer.wire == "gzip":
                body, headers["Content-Encoding"] = gzip.compress(body), "gzip"
            time.sleep(0.5 if answer.wire == "slow" else 0)
            self._respond(answer.status, headers, body)
            self.close_connection |= answer.wire == "closes when idle"
        else:
            self.close_connection = True
            self._misbehave(answer)

    def _respond(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _misbehave(self, answer):
        if answer.wire == "garbage":
            self.wfile.write(b"220 mail ready\r\n\r\n")
        elif answer.wire in ("short", "drip"):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n.")
            for _ in range(300 if answer.wire == "drip" else 0):
                time.sleep(0.1)
                self.wfile.write(b".")
        elif answer.error:
            _reset_on_close(self.connection)
        else:
            self.rfile.read(1)


def _reset_on_close(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


class _ClosesInHandshake(BaseRequestHandler):
    def handle(self):
        self.request.recv(65536)


class _ResetsInHandshake(BaseRequestHandler):
    def handle(self):
        self.request.recv(65536)
        _reset_on_close(self.request)
        self.request.close()


class _SpeaksNoTls(BaseRequestHandler):
    def handle(self):
        with suppress(OSError):
            self.request.recv(65536)
            self.request.sendall(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n")
            self.request.recv(65536)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


_SERVERS = {
    "first": ("http", _Handler),
    "second": ("http", _Handler),
    "untrusted": ("https", _Handler),
    "closes in the handshake": ("https", _ClosesInHandshake),
    "resets in the handshake": ("https", _ResetsInHandshake),
    "speaks no TLS": ("https", _SpeaksNoTls),
}


@contextmanager
def serving(cases):
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(_Server(("127.0.0.1", 0), handler))
            for name, (_, handler) in _SERVERS.items()
        }
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
        servers["untrusted"].socket = context.wrap_socket(
            servers["untrusted"].socket, server_side=True, do_handshake_on_connect=False
        )
        mute = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        refused = stack.enter_context(socket.socket())
        refused.bind(("127.0.0.1", 0))
        origins = defaultdict(
            lambda: origins["first"],
            mute=f"https://127.0.0.1:{mute.getsockname()[1]}",
            refused=f"http://127.0.0.1:{refused.getsockname()[1]}",
            unknown=f"http://{UNKNOWN_HOST}",
        )
        for name, server in servers.items():
            origins[name] = f"{_SERVERS[name][0]}://127.0.0.1:{server.server_port}"
        origins["two addresses"] = origins["first"].replace("127.0.0.1", "two-addresses.invalid")
        wire = Wire(cases, origins)
        for server in servers.values():
            server.wire = wire
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
        yield wire
