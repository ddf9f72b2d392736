"""Requests that share one HTTP/2 connection, each at the pace of the modelled link.

It drives `h2`, as httpx does, but not through httpcore. There, requests take turns to read the
socket, so an answer that has come can wait for a slower one, and a graceful GOAWAY fails requests
that the server goes on to answer. Either would make the timeline untrue.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import H2Error
from h2.settings import SettingCodes, Settings

from retrylab.formats.storage import MIB
from retrylab.live.wire import Pace, WireRequest, slice_bytes
from retrylab.record.messages import header_value
from retrylab.shaping.socket_stream import SocketStream
from retrylab.wire.response_head import LARGEST_HEAD, BadAnswerError, ResponseHead, not_http

_FRAME_HEAD_BYTES = 9
_GOAWAY = 7
_BODILESS = {(b":status", b"204"), (b":status", b"304")}
_STREAM_WINDOW = MIB
_CONNECTION_WINDOW = 1024 * MIB  # so that a slow reader of one stream cannot hold up the others
_HTTP1_ONLY = b"host connection keep-alive proxy-connection transfer-encoding upgrade".split()
_GOING_AWAY = "the server was closing the HTTP/2 connection, and did not take the request"
_CLOSED = "the server closed the connection before the response was complete"


class LenientH2Connection(H2Connection):
    """h2 expects a body of a 304's Content-Length, and would end the connection for lack of it."""

    def _receive_headers_frame(self, frame: Any) -> tuple[list[Any], list[events.Event]]:
        frames, found = super()._receive_headers_frame(frame)
        for event in found:
            if isinstance(event, events.ResponseReceived) and _BODILESS & set(event.headers):
                self.streams[event.stream_id]._expected_content_length = None
        return frames, found


class Http2Connection:
    def __init__(self, stream: SocketStream) -> None:
        self.accepts_requests = True
        self.h2 = LenientH2Connection(H2Configuration(validate_inbound_headers=False))
        self.round_trips: dict[int, Http2RoundTrip] = {}
        self.error: Exception | None = None
        self.last_stream_id = 2**31  # the last that the server will answer
        self._stream = stream
        self._greeted = False
        self._changed = asyncio.Event()
        self._reader: asyncio.Task[None] | None = None

    @property
    def max_streams(self) -> int:
        return self.h2.remote_settings.max_concurrent_streams

    async def start(self) -> None:
        """Returns once the server has said how many requests it takes at a time."""
        self.h2.local_settings = Settings(
            initial_values={
                SettingCodes.ENABLE_PUSH: 0,
                SettingCodes.INITIAL_WINDOW_SIZE: _STREAM_WINDOW,
                SettingCodes.MAX_HEADER_LIST_SIZE: LARGEST_HEAD,
            }
        )
        self.h2.decoder.max_header_list_size = LARGEST_HEAD
        self.h2.initiate_connection()
        self.h2.increment_flow_control_window(_CONNECTION_WINDOW)
        self.flush()
        self._reader = asyncio.create_task(self._read())
        while not self._greeted:
            if self.error:
                raise self.error
            await self.next_change()

    def round_trip(self, pace: Pace) -> "Http2RoundTrip":
        return Http2RoundTrip(self, pace)

    def close(self) -> None:
        self._fail(ConnectionAbortedError())
        if self._reader:
            self._reader.cancel()

    def flush(self) -> None:
        if data := self.h2.data_to_send():
            self._stream.write_now(data)

    async def wait_until_writable(self) -> None:
        while not self._stream.writable:
            await self._stream.changes_within(1)

    async def next_change(self) -> None:
        """Returns when a window, a setting or the number of open streams has changed."""
        await self._changed.wait()

    def announce_change(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _read(self) -> None:
        received = bytearray()
        try:
            while data := await self._stream.read(64 * 1024):
                received += data
                # Frame by frame, because h2 takes no frame after a GOAWAY, however graceful.
                while len(received) >= (size := _FRAME_HEAD_BYTES + int.from_bytes(received[:3])):
                    self._on_frame(bytes(received[:size]))
                    del received[:size]
                self.flush()
                await asyncio.sleep(0)
            self._fail(BadAnswerError(_CLOSED))
        except OSError as error:
            self._fail(error)
        except H2Error as error:
            self._fail(not_http(f"it broke the rules of HTTP/2 ({type(error).__name__})"))

    def _on_frame(self, frame: bytes) -> None:
        if frame[3] == _GOAWAY:
            self._go_away(last_stream_id=int.from_bytes(frame[9:13]) & 0x7FFFFFFF)
            return
        for event in self.h2.receive_data(frame):
            if isinstance(event, events.RemoteSettingsChanged | events.WindowUpdated):
                self._greeted = True
                self.announce_change()
            elif round_trip := self.round_trips.get(getattr(event, "stream_id", 0)):
                round_trip.receive(event, len(frame))

    def _go_away(self, last_stream_id: int) -> None:
        self.accepts_requests, self.last_stream_id = False, last_stream_id
        for stream_id, round_trip in self.round_trips.items():
            if stream_id > last_stream_id:
                round_trip.fail(BadAnswerError(_GOING_AWAY), refused=True)
        self.announce_change()

    def _fail(self, error: Exception) -> None:
        self.accepts_requests, self.error = False, self.error or error
        self._stream.close()
        for round_trip in self.round_trips.values():
            round_trip.fail(self.error)
        self.announce_change()


class Http2RoundTrip:
    def __init__(self, connection: Http2Connection, pace: Pace) -> None:
        self.answered_early = False
        self.refused = False
        self._connection = connection
        self._h2 = connection.h2
        self._pace = pace
        self._id = 0
        self._head: ResponseHead | None = None
        self._head_bytes = 0
        self._data: deque[events.DataReceived] = deque()
        self._ended = False
        self._error: Exception | None = None
        self._arrived = asyncio.Event()

    async def send(self, request: WireRequest) -> ResponseHead:
        headers = _headers_of(request)
        # Header compression depends on the order of requests, so this is the size without it.
        await self._pace.carry_up(sum(len(name) + len(value) + 2 for name, value in headers))
        self._open_stream(headers, end=not request.content)
        self.answered_early = not await self._upload(request.content)
        self._pace.request_written()
        while not self._head:
            await self._next_arrival()
        await self._pace.carry_down(self._head_bytes)
        return self._head

    async def read_body(self, on_data: Callable[[bytes], None]) -> None:
        while self._data or not self._ended:
            if not self._data:
                await self._next_arrival()
                continue
            frame, done = self._data[0], 0
            while part := frame.data[done : done + slice_bytes(self._pace, up=False)]:
                await self._pace.carry_down(len(part))
                done += len(part)
                on_data(part)
            self._acknowledge(self._data.popleft())
            self._connection.flush()

    def finish(self, *, silently: bool) -> None:
        if self._connection.round_trips.pop(self._id, None) and not silently:
            with suppress(H2Error):  # it has already closed
                self._h2.reset_stream(self._id, ErrorCodes.CANCEL)
            for frame in self._data:
                self._acknowledge(frame)
            self._connection.flush()

    def receive(self, event: events.Event, frame_bytes: int) -> None:
        if isinstance(event, events.ResponseReceived):
            headers = [(bytes(name), bytes(value)) for name, value in event.headers]
            status = header_value(headers, ":status")
            if not (len(status) == 3 and status.isascii() and status.isdigit() and status > "1"):
                return self.fail(not_http("it has no status"))
            fields = [header for header in headers if not header[0].startswith(b":")]
            self._head, self._head_bytes = ResponseHead(int(status), b"", fields, b"2"), frame_bytes
            self._connection.announce_change()
        elif isinstance(event, events.DataReceived):
            self._data.append(event)
        elif isinstance(event, events.StreamEnded):
            self._ended = True
            self._connection.announce_change()
        elif isinstance(event, events.StreamReset):
            code = getattr(event.error_code, "name", event.error_code)
            error = BadAnswerError(f"the server reset the HTTP/2 stream with {code}")
            self.fail(error, refused=event.error_code == ErrorCodes.REFUSED_STREAM)
            self._connection.announce_change()
        return self._arrived.set()

    def fail(self, error: Exception, *, refused: bool = False) -> None:
        if not self._error:
            self._error, self.refused = error, refused and not self._head
        self._arrived.set()

    def _open_stream(self, headers: list[tuple[bytes, bytes]], *, end: bool) -> None:
        if self._connection.error:
            raise self._connection.error
        try:
            self._id = self._h2.get_next_available_stream_id()
            self._h2.send_headers(self._id, headers, end_stream=end)
        except H2Error as error:
            self._connection.accepts_requests = False
            cause = f"the HTTP/2 connection could not take the request ({type(error).__name__})"
            raise BadAnswerError(cause) from None
        self._connection.round_trips[self._id] = self
        self._connection.flush()
        if self._id > self._connection.last_stream_id:
            self.fail(BadAnswerError(_GOING_AWAY), refused=True)

    async def _upload(self, content: bytes) -> bool:
        """Returns whether all of it was sent, which an early answer can prevent."""
        done = paid = 0
        while done < len(content):
            if self._ended or (self._head and (self._error or self._head.status >= 300)):
                return False
            if self._error:
                raise self._error
            if paid == done:
                paid = min(len(content), done + slice_bytes(self._pace, up=True))
                await self._pace.carry_up(paid - done)
                await self._connection.wait_until_writable()
            elif (room := self._h2.local_flow_control_window(self._id)) > 0:
                part = content[done : min(paid, done + room)]
                done += len(part)
                self._h2.send_data(self._id, part, end_stream=done == len(content))
                self._connection.flush()
            else:
                await self._connection.next_change()
        return True

    async def _next_arrival(self) -> None:
        if self._error or self._ended:
            raise self._error or not_http("it ended with no status")
        self._arrived.clear()
        await self._arrived.wait()

    def _acknowledge(self, frame: events.DataReceived) -> None:
        with suppress(H2Error):
            self._h2.acknowledge_received_data(frame.flow_controlled_length, self._id)


def _headers_of(request: WireRequest) -> list[tuple[bytes, bytes]]:
    headers = [
        (b":method", request.method.encode()),
        (b":scheme", b"https"),
        (b":authority", header_value(request.headers, "host").encode()),
        (b":path", request.target),
    ]
    for typed_name, value in request.headers:
        name = typed_name.lower()
        if name not in _HTTP1_ONLY and (name != b"te" or value == b"trailers"):
            headers.append((name, value))
    return headers
