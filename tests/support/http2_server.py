"""An HTTP/2 server on the test's own event loop that records what it sees."""

import asyncio
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import H2Error
from h2.settings import SettingCodes, Settings


@dataclass
class Stream:
    peer: "_Peer"
    id: int
    headers: dict
    body: bytearray = field(default_factory=bytearray)
    cancelled: bool = False

    def answer(self, status=200, body=b"ok"):
        h2 = self.peer.h2
        with suppress(H2Error):
            h2.send_headers(self.id, [(":status", str(status))])
            for start in range(0, len(body), 16_000):
                h2.send_data(self.id, body[start : start + 16_000])
            h2.end_stream(self.id)
        self.peer.flush()

    def reset(self, code):
        self.peer.h2.reset_stream(self.id, code)
        self.peer.flush()

    def go_away(self, last_id):
        """Written by hand, because h2 sends nothing after a GOAWAY of its own."""
        self.peer.transport.write(b"\0\0\x08\x07\0\0\0\0\0" + last_id.to_bytes(4) + bytes(4))


class _Peer(asyncio.Protocol):
    def __init__(self, server):
        self.server, self.streams = server, {}
        self.h2 = H2Connection(H2Configuration(client_side=False, header_encoding="utf-8"))
        limit = {SettingCodes.MAX_CONCURRENT_STREAMS: server.max_streams}
        self.h2.local_settings = Settings(client=False, initial_values=limit)

    def connection_made(self, transport):
        self.transport = transport
        self.server.peers.append(self)
        self.h2.initiate_connection()
        self.flush()

    def flush(self):
        self.transport.write(self.h2.data_to_send())

    def data_received(self, data):
        for event in self.h2.receive_data(data):
            if isinstance(event, events.RequestReceived):
                stream = Stream(self, event.stream_id, dict(event.headers))
                self.streams[stream.id] = stream
                self.server.seen.append(stream)
                self.server.on_head(stream)
            elif isinstance(event, events.DataReceived):
                self.streams[event.stream_id].body += event.data
                self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            elif isinstance(event, events.StreamEnded):
                self.server.on_request(self.streams[event.stream_id])
            elif isinstance(event, events.StreamReset):
                self.streams[event.stream_id].cancelled = True
        self.flush()


class Http2Server:
    def __init__(self):
        self.on_request = Stream.answer
        self.on_head = lambda _stream: None
        self.max_streams = 100
        self.seen, self.peers = [], []

    @asynccontextmanager
    async def serving(self, context):
        context.set_alpn_protocols(["h2"])
        loop = asyncio.get_running_loop()
        listener = await loop.create_server(lambda: _Peer(self), "127.0.0.1", 0, ssl=context)
        self.url = f"https://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        try:
            yield self
        finally:
            listener.close()
            for peer in self.peers:
                peer.transport.abort()
