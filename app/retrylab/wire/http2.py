"""One HTTP/2 connection, to an app or to a server, and the streams on it.

It drives `h2`, as httpx does, but not through httpcore. There, requests take turns to read the
socket, so an answer that has come can wait for a slower one, and a graceful GOAWAY fails requests
that the server goes on to answer. Either would make the timeline untrue.
"""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import H2Error
from h2.settings import SettingCodes, Settings

from retrylab.formats.storage import MIB
from retrylab.wire.limits import (
    MAX_HEAD_BYTES,
    MAX_RESPONSE_HEAD_BYTES,
    MAX_STREAMS,
    READ_AHEAD_BYTES,
)
from retrylab.wire.messages import END_OF_BODY, BodyPiece, BodyQueue, Header
from retrylab.wire.stream import SocketStream

_CONNECTION_WINDOW = 64 * MIB  # so that a few slow streams cannot hold up the others
_MAX_UNSENT_BYTES = 8 * MIB  # only a peer that asks for replies and reads none gets this far
_PREFACE_BYTES = 24  # what a client sends before its first frame
_FRAME_HEAD_BYTES = 9
_GOAWAY = 7
_FRAMES_PER_TURN = 32  # so that a flood on one connection cannot hold up the others


class Http2Endpoint:
    """Subclasses say what becomes of a head, and of the connection's end."""

    def __init__(
        self, socket: SocketStream, *, client_side: bool, window_bytes: int = READ_AHEAD_BYTES
    ) -> None:
        self.socket = socket
        self.streams: dict[int, Http2Stream] = {}
        self.h2 = H2Connection(
            H2Configuration(
                client_side=client_side,
                validate_inbound_headers=not client_side,
                validate_outbound_headers=False,
                normalize_inbound_headers=False,  # it would join cookies and move them
            )
        )
        max_head_bytes = MAX_RESPONSE_HEAD_BYTES if client_side else MAX_HEAD_BYTES
        self.h2.local_settings = Settings(
            client=client_side,
            initial_values={
                SettingCodes.ENABLE_PUSH: 0,
                SettingCodes.INITIAL_WINDOW_SIZE: window_bytes,
                SettingCodes.MAX_CONCURRENT_STREAMS: MAX_STREAMS,
                SettingCodes.MAX_HEADER_LIST_SIZE: max_head_bytes,
            },
        )
        self.h2.decoder.max_header_list_size = max_head_bytes
        self._window_bytes = window_bytes
        self.over = False
        self.greeted = False  # the peer's settings have come
        self._changed = asyncio.Event()
        self._unsent = bytearray()
        self._received = bytearray()
        self._awaits_preface = not client_side
        self._awaits_turn = False

    def start(self) -> None:
        self.h2.initiate_connection()
        self.h2.increment_flow_control_window(_CONNECTION_WINDOW)
        self.socket.on_input = self._receive
        self._receive()

    @property
    def may_send(self) -> bool:
        return True

    def flush(self) -> None:
        self._unsent += self.h2.data_to_send()
        if len(self._unsent) + self.socket.unsent_bytes > _MAX_UNSENT_BYTES:
            self._end(broke_rules=True)
        elif self._unsent and self.may_send:
            self.socket.write(bytes(self._unsent))
            self._unsent.clear()

    def set_window(self, size: int) -> None:
        """How far ahead the peer may send on each stream."""
        # h2 takes a window that a running upload leaves below zero for a breach of the rules.
        shrinks_under_upload = size < self._window_bytes and any(
            not stream.body.complete for stream in self.streams.values()
        )
        if size != self._window_bytes and not (self.over or shrinks_under_upload):
            self._window_bytes = size
            self.h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: size})

    async def next_change(self) -> None:
        """Returns when a window or a setting has changed, or something has ended."""
        await self._changed.wait()

    def on_head(self, stream_id: int, headers: list[Header], *, ends: bool) -> None:
        raise NotImplementedError

    def on_going_away(self, last_stream_id: int) -> None:
        pass

    def on_end(self, *, broke_rules: bool) -> None:
        raise NotImplementedError

    def _receive(self) -> None:
        if self._awaits_turn:
            return
        try:
            for _ in range(_FRAMES_PER_TURN):
                if self.over or not (frame := self._take_frame()):
                    break
                self._on_frame(frame)
            else:
                self._awaits_turn = True
                asyncio.get_running_loop().call_soon(self._take_turn)
        except H2Error:
            self._end(broke_rules=True)
            return
        self.flush()
        if self.socket.ended and not self._awaits_turn:
            self._end(broke_rules=False)

    def _take_turn(self) -> None:
        self._awaits_turn = False
        self._receive()

    def _take_frame(self) -> bytes:
        """Empty until a whole one has come."""
        received = self._received
        while True:
            size = _FRAME_HEAD_BYTES + int.from_bytes(received[:3])
            if self._awaits_preface:
                size = _PREFACE_BYTES
            elif size > _FRAME_HEAD_BYTES + self.h2.max_inbound_frame_size:
                raise H2Error  # such as an HTTP/1 error page, for whose end h2 would wait
            if len(received) >= size:
                frame, self._awaits_preface = bytes(received[:size]), False
                del received[:size]
                return frame
            if not (data := self.socket.take()):
                return b""
            received += data

    def _on_frame(self, frame: bytes) -> None:
        # h2 takes no frame after a GOAWAY, though the streams that it spares may still finish.
        if frame[3] == _GOAWAY:
            self.on_going_away(last_stream_id=int.from_bytes(frame[9:13]) & 0x7FFFFFFF)
            self.announce_change()
        else:
            for event in self.h2.receive_data(frame):
                self._handle(event)

    def _handle(self, event: events.Event) -> None:
        stream = self.streams.get(getattr(event, "stream_id", 0))
        if isinstance(event, events.DataReceived):
            # Bytes are acknowledged once they are passed on, which holds the sender back.
            unused = event.flow_controlled_length - (len(event.data) if stream else 0)
            self.acknowledge(unused, event.stream_id)
            if stream:
                stream.body.put(BodyPiece(event.data, event.stream_ended is not None))
        elif isinstance(event, _HEAD_EVENTS):
            ends = getattr(event, "stream_ended", None) is not None
            self.on_head(event.stream_id, _as_bytes(event.headers), ends=ends)
        elif isinstance(event, events.TrailersReceived) and stream:
            stream.body.put(BodyPiece(b"", True, _as_bytes(event.headers)))
        elif isinstance(event, events.StreamEnded) and stream and not stream.body.complete:
            stream.body.put(END_OF_BODY)
        elif isinstance(event, events.StreamReset) and stream:
            stream.open = False
            stream.on_reset(event.error_code)
            self.announce_change()
        elif isinstance(event, events.WindowUpdated | events.RemoteSettingsChanged):
            self.greeted = True
            self.announce_change()

    def acknowledge(self, size: int, stream_id: int) -> None:
        if size and not self.over:
            self.h2.acknowledge_received_data(size, stream_id)

    def _end(self, *, broke_rules: bool) -> None:
        if not self.over:
            self.over = True
            for stream in self.streams.values():
                stream.open = False
            self.on_end(broke_rules=broke_rules)
            self.announce_change()

    def announce_change(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


_HEAD_EVENTS = (
    events.RequestReceived,
    events.ResponseReceived,
    events.InformationalResponseReceived,
)


class Http2Stream:
    """`body` is what the peer sends on it. Sending on one that has closed does nothing."""

    def __init__(self, endpoint: Http2Endpoint) -> None:
        self.id = 0
        self.open = True
        self.written = False  # our whole message has been
        self.body = BodyQueue()
        self.body.on_taken = self._on_taken
        self.on_reset: Callable[[int], None] = lambda _code: None
        self._endpoint = endpoint
        self._h2 = endpoint.h2

    def send_headers(self, headers: Iterable[Header], *, ends: bool) -> None:
        if self.open:
            try:
                self._h2.send_headers(self.id, headers, end_stream=ends)
                self.written = ends
            except H2Error:
                self.open = False

    def flush(self) -> None:
        self._endpoint.flush()

    async def send(self, piece: BodyPiece) -> None:
        try:
            if not self.written:
                await self._send_data(piece.data, ends=piece.last and not piece.trailers)
        except H2Error:
            self.open = False
        if piece.trailers:
            self.send_headers(piece.trailers, ends=True)
        self.flush()

    def close(self, error_code: int = ErrorCodes.CANCEL) -> None:
        """Resets it with this code, unless it has ended in both directions."""
        if self._endpoint.streams.pop(self.id, None):
            if self.open and not (self.written and self.body.complete):
                with suppress(H2Error):
                    self._h2.reset_stream(self.id, error_code)
            self._endpoint.acknowledge(self.body.size, self.id)
            self.flush()
        self.open, self.body.on_taken = False, None

    async def _send_data(self, data: bytes, *, ends: bool) -> None:
        done = 0
        while done < len(data) or (ends and not self.written):
            await self._endpoint.socket.wait_for_room()
            if not self.open:
                return
            window = self._h2.local_flow_control_window(self.id)
            part = data[done : done + max(0, min(window, self._h2.max_outbound_frame_size))]
            if data and not part:
                self.flush()
                await self._endpoint.next_change()
                continue
            done += len(part)
            self._h2.send_data(self.id, part, end_stream=ends and done == len(data))
            self.written = ends and done == len(data)
            self.flush()

    def _on_taken(self, size: int) -> None:
        self._endpoint.acknowledge(size, self.id)
        self.flush()


def _as_bytes(headers: Iterable[Any]) -> list[Header]:
    return [(bytes(name), bytes(value)) for name, value in headers]
