"""Clients that speak to the proxy byte by byte, and a proxy in a process of its own."""

import asyncio
import json
import re
import ssl
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection

from retrylab.network.scenario import Step
from retrylab.wire.sockets import discard_unsent_on_close
from support.server import wait_for

RETRYLAB = (sys.executable, "-m", "retrylab")


def change(proxy, **conditions):
    proxy.change(Step.model_validate(conditions))


def outline(run):
    """What each attempt of each call ended in."""
    return [[each.status or each.error for each in call.attempts] for call in run.calls]


def message(line="GET /", body=b"", headers=()):
    lines = [f"{line} HTTP/1.1", "Host: app", *headers]
    lines += [f"Content-Length: {len(body)}"] if body else []
    return "\r\n".join([*lines, "", ""]).encode() + body


def reset(sock):
    discard_unsent_on_close(sock)
    sock.close()


class RawClient:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    @classmethod
    async def to(cls, proxy, source="127.0.0.1"):
        url = urlsplit(proxy if isinstance(proxy, str) else proxy.url)
        return cls(*await asyncio.open_connection(url.hostname, url.port, local_addr=(source, 0)))

    @classmethod
    async def through_tunnel(cls, proxy, url, ca_file=None, protocols=("http/1.1",), name=None):
        client, target = await RawClient.to(proxy), urlsplit(url)
        client.send(f"CONNECT {target.netloc} HTTP/1.1\r\nHost: {target.netloc}\r\n\r\n".encode())
        assert (await client.head()).startswith(b"HTTP/1.1 200")
        if target.scheme == "https":
            context = ssl.create_default_context(cafile=ca_file or proxy.ca_path)
            context.verify_flags |= ssl.VERIFY_X509_STRICT
            context.set_alpn_protocols(protocols)
            await client.writer.start_tls(context, server_hostname=name or target.hostname)
        return cls(client.reader, client.writer)

    @property
    def protocol(self):
        return self.writer.get_extra_info("ssl_object").selected_alpn_protocol()

    def send(self, data):
        self.writer.write(data)

    def close(self):
        self.writer.close()

    async def head(self):
        return await self.until(b"\r\n\r\n")

    async def until(self, end):
        return await asyncio.wait_for(self.reader.readuntil(end), 20)

    async def rest(self):
        return await asyncio.wait_for(self.reader.read(), 20)

    async def answer(self):
        head = await self.head()
        length = re.search(rb"(?i)content-length: (\d+)", head)
        return head + await self.reader.readexactly(int(length[1]) if length else 0)

    async def ask(self, *request, **options):
        """The answer's status, or "reset"."""
        self.send(message(*request, **options))
        try:
            return int((await self.answer())[9:12])
        except ConnectionError:
            return "reset"

    async def hears_nothing(self, seconds=0.15):
        try:
            await asyncio.wait_for(self.reader.read(1), seconds)
        except TimeoutError:
            return True
        return False


async def ask(proxy, *request, source="127.0.0.1", **options):
    """One request on a connection of its own."""
    client = await RawClient.to(proxy, source)
    try:
        return await client.ask(*request, **options)
    finally:
        client.close()


class Http2Client(RawClient):
    def __init__(self, reader, writer):
        super().__init__(reader, writer)
        self.h2 = H2Connection(H2Configuration(header_encoding="utf-8"))
        self.h2.initiate_connection()
        self.events = []
        self.flush()

    def flush(self):
        self.send(self.h2.data_to_send())

    def start(self, line="GET /", body=b"", headers=(), trailers=()):
        method, path = line.split()
        stream = self.h2.get_next_available_stream_id()
        head = [(":method", method), (":scheme", "https"), (":authority", "app"), (":path", path)]
        self.h2.send_headers(stream, [*head, *headers], end_stream=not body)
        if body:
            self.h2.send_data(stream, body, end_stream=not trailers)
        if trailers:
            self.h2.send_headers(stream, trailers, end_stream=True)
        self.flush()
        return stream

    async def wait(self, kinds, stream=None):
        def found():
            fitting = (each for each in self.events if isinstance(each, kinds))
            return next((e for e in fitting if stream is None or e.stream_id == stream), None)

        while not found():
            data = await asyncio.wait_for(self.reader.read(1 << 16), 20)
            if not data:
                raise ConnectionResetError
            for event in self.h2.receive_data(data):
                self.events.append(event)
                if isinstance(event, events.DataReceived):
                    self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            self.flush()
        return found()

    async def result(self, stream):
        """Its status, "stream reset" or "reset"."""
        try:
            end = await self.wait(events.StreamEnded | events.StreamReset, stream)
        except ConnectionError:
            return "reset"
        if isinstance(end, events.StreamReset):
            return "stream reset"
        return int(dict((await self.wait(events.ResponseReceived, stream)).headers)[":status"])

    async def ask(self, *request, **options):
        return await self.result(self.start(*request, **options))

    def body_of(self, stream):
        frames = (each for each in self.events if isinstance(each, events.DataReceived))
        return b"".join(each.data for each in frames if each.stream_id == stream)


@contextmanager
def proxy_process(folder, *arguments, prefix=()):
    """`retrylab proxy`, with what its ready file holds as `process.ready`."""
    ready = folder / "ready.json"
    ready.unlink(missing_ok=True)
    command = [*prefix, *RETRYLAB, "proxy", "--ready", ready, *arguments]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, cwd=folder) as process:
        try:
            wait_for(lambda: ready.exists() or process.poll() is not None, 60)
            process.ready = json.loads(ready.read_text())
            yield process
        finally:
            process.kill()


_RESENDS_AN_ORDER = """
import contextlib, sys, urllib.request
open("ran", "w").close()
for _ in range(2):
    with contextlib.suppress(OSError):
        urllib.request.urlopen(sys.argv[1] + "/orders", b"{}")
        break
"""


def command_test(**changes):
    """A test file whose command places an order twice, and leaves a file named `ran`."""
    return {
        "format": "retrylab.test",
        "version": 2,
        "command": [sys.executable, "-c", _RESENDS_AN_ORDER, "{{proxy}}"],
        "proxy": {"upstream": "{{sandbox}}"},
        "scenario": {"steps": [{"loseResponses": {"next": 1}}]},
        "expect": {"noDuplicates": True, "maxAttemptsPerCall": 2},
        **changes,
    }
