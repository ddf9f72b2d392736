"""WebSockets and server-sent events, whose attempts last as long as their connections."""

from retrylab.protocols.http import HttpProtocol, path_template
from retrylab.protocols.messages import HttpAnswer, HttpRequest, Operation

_EVENT_STREAM = "text/event-stream"
_STREAM_TYPES = (_EVENT_STREAM, "application/grpc", "application/connect+", "application/x-ndjson")
_CLOSE_OPCODE = 8
_NO_CODE = 1005


class WebSocketProtocol(HttpProtocol):
    name = "webSocket"

    def operation(self, request: HttpRequest) -> Operation | None:
        if request.headers.get("upgrade", "").lower() != "websocket":
            return None
        return Operation(f"WebSocket {path_template(request.path)}", self.name, False)


class EventsProtocol(HttpProtocol):
    name = "events"

    def operation(self, request: HttpRequest) -> Operation | None:
        accepted = request.headers.get("accept", "").lower()
        if request.method == "GET" and accepted.startswith(_EVENT_STREAM):
            return events_operation(request.path)
        return None


def events_operation(path: str) -> Operation:
    return Operation(f"Events {path_template(path)}", EventsProtocol.name, False)


def is_event_stream(request: HttpRequest, answer: HttpAnswer) -> bool:
    """Some clients do not ask for one in `Accept`, so only the answer tells."""
    return request.method == "GET" and answer.content_type.startswith(_EVENT_STREAM)


def is_stream_type(content_type: str) -> bool:
    """Whether an answer of this type may stay open, and bring one message after another."""
    return content_type.lower().startswith(_STREAM_TYPES)


class CloseFrameWatcher:
    """Follows one direction of a WebSocket, skipping payloads, until it sees a close frame."""

    def __init__(self) -> None:
        self.close_code: int | None = None
        self._unread = b""  # the start of a frame's head
        self._skip_bytes = 0

    def feed(self, data: bytes) -> None:
        data, at = self._unread + data, self._skip_bytes
        while self.close_code is None and len(data) - at >= 2:
            length, masked = data[at + 1] & 0x7F, data[at + 1] >> 7
            length_end = at + 2 + {126: 2, 127: 8}.get(length, 0)
            start = length_end + 4 * masked
            closes = data[at] & 0x0F == _CLOSE_OPCODE
            if len(data) < start + 2 * (closes and length >= 2):
                break
            if closes:
                mask = int.from_bytes(data[length_end : length_end + 2 * masked])
                code = int.from_bytes(data[start : start + 2]) ^ mask
                self.close_code = code if length >= 2 else _NO_CODE
            at = start + (length if length < 126 else int.from_bytes(data[at + 2 : length_end]))
        self._unread = data[at:] if self.close_code is None else b""
        self._skip_bytes = max(0, at - len(data))
