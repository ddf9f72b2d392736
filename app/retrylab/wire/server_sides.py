"""One request's side of a connection to the server, in HTTP/1 or HTTP/2."""

import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from h2.errors import ErrorCodes
from h2.exceptions import H2Error

from retrylab.network.failures import NetworkFailure
from retrylab.wire.errors import failure_of
from retrylab.wire.http1 import (
    BrokenBodyError,
    Http1BodyReader,
    Http1Writer,
    framing_of,
    read_response_head,
)
from retrylab.wire.http2 import Http2Endpoint, Http2Stream
from retrylab.wire.messages import END_OF_BODY, BodyPiece, Header, RequestHead, UpstreamError
from retrylab.wire.response_head import BadAnswerError, ResponseHead
from retrylab.wire.stream import SocketStream

_BROKE = "the connection broke before the response was complete"
_GOING_AWAY = "the server was closing the HTTP/2 connection, and did not take the request"


def _broken(cause: str, stream_error: int | None = None) -> UpstreamError:
    return UpstreamError(NetworkFailure("reset", cause), stream_error)


class ViaProxy(NamedTuple):
    """What plain HTTP needs if its socket leads to a proxy."""

    origin_url: bytes
    login: list[Header]


class Http1ServerSide(Http1Writer):
    """`keep` is called at the end if the connection can carry another request."""

    def __init__(
        self,
        socket: SocketStream,
        via_proxy: ViaProxy | None,
        keep: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__(socket)
        self._via_proxy = via_proxy
        self._keep: Callable[[], None] | None = keep
        self._request: RequestHead
        self._body: Http1BodyReader | None = None
        self._reusable = False

    @property
    def accepts_more(self) -> bool:
        answered = self._body is not None and self._body.done
        return not (self.socket.closed or (answered and (self.socket.ended or not self._reusable)))

    def start_request(self, head: RequestHead) -> None:
        head = self._request = _as_http1(head) if head.version == b"2" else head
        target, headers = head.target, head.headers
        if self._via_proxy is not None:
            target, headers = self._via_proxy.origin_url + target, headers + self._via_proxy.login
        line = b"%s %s HTTP/%s" % (head.method, target, head.version)
        self.start(line, headers, chunked=head.body_bytes is None)

    async def read_head(self) -> ResponseHead:
        try:
            head = await read_response_head(self.socket)
            if not head.is_interim:
                self._expect_body(head)
        except (BadAnswerError, OSError) as error:
            raise UpstreamError(failure_of(error)) from None
        return head

    def poll_body(self) -> BodyPiece | None:
        assert self._body
        try:
            return self._body.poll()
        except BrokenBodyError:
            return None  # `read_body` meets it again, once the head has been passed on

    async def read_body(self) -> BodyPiece:
        assert self._body
        try:
            return await self._body.read()
        except BrokenBodyError as error:
            raise _broken(f"the response {error}") from None

    def half_close(self) -> bool:
        self.socket.write_eof()
        return True

    def detach(self) -> SocketStream:
        """After a 101, the socket carries another protocol, and belongs to the caller."""
        self._keep = None
        return self.socket

    def finish(self) -> None:
        keep, self._keep = self._keep, None
        if keep is None:
            return
        if not self.written:
            self.socket.reset()
        elif not (self._body and self._body.done):
            self.socket.abandon()
        elif self._reusable and self.socket.quiet:
            keep()
        else:
            self.socket.close()

    def _expect_body(self, head: ResponseHead) -> None:
        length, chunked, self._reusable = framing_of(self._request, head)
        self._body = Http1BodyReader(self.socket, length, chunked=chunked)


def _as_http1(head: RequestHead) -> RequestHead:
    headers = [header for header in head.headers if header[0] != b"cookie"]
    if cookies := [value for name, value in head.headers if name == b"cookie"]:
        headers.append((b"cookie", b"; ".join(cookies)))
    if head.body_bytes is None:
        headers.append((b"transfer-encoding", b"chunked"))
    elif head.method in (b"POST", b"PUT", b"PATCH") and not head.header(b"content-length"):
        headers.append((b"content-length", b"0"))
    return head._replace(headers=headers, version=b"1.1")


class Http2Server(Http2Endpoint):
    """An HTTP/2 connection to a server."""

    def __init__(self, socket: SocketStream, scheme: str) -> None:
        super().__init__(socket, client_side=True)
        self.scheme = scheme
        self.going_away = False
        self.users = 0
        self.on_broken: Callable[[], None] = lambda: None  # while idle, and with no GOAWAY

    @property
    def accepts_requests(self) -> bool:
        return not (self.over or self.going_away or self.socket.closed)

    @property
    def max_streams(self) -> int:
        return self.h2.remote_settings.max_concurrent_streams

    @property
    def has_room(self) -> bool:
        return self.accepts_requests and self.users < self.max_streams

    async def greet(self) -> bool:
        """Returns whether the server answered with its own HTTP/2 settings."""
        self.start()
        while not (self.greeted or self.over):
            await self.next_change()
        return self.greeted

    def on_head(self, stream_id: int, headers: list[Header], *, ends: bool) -> None:
        if isinstance(stream := self.streams.get(stream_id), Http2ServerSide):
            stream.heads.append(headers)
            stream.body.wake()
            if not ends and _promises_no_body_but_has_a_length(headers):
                # h2 expects a body of that length, and would end the connection for lack of it.
                with suppress(H2Error):
                    self.h2.reset_stream(stream_id, ErrorCodes.NO_ERROR)
                stream.open = False
                stream.body.put(END_OF_BODY)

    def on_going_away(self, last_stream_id: int) -> None:
        self.going_away = True
        for stream_id, stream in self.streams.items():
            if stream_id > last_stream_id:
                stream.open = False
                stream.body.fail(_broken(_GOING_AWAY, ErrorCodes.REFUSED_STREAM))

    def on_end(self, *, broke_rules: bool) -> None:
        cause = "the server broke the rules of HTTP/2" if broke_rules else _BROKE
        for stream in self.streams.values():
            stream.body.fail(_broken(cause))
        if not (self.going_away or self.users):
            self.on_broken()
        self.socket.close()


def _promises_no_body_but_has_a_length(headers: list[Header]) -> bool:
    fields = dict(headers)
    return fields.get(b":status") in (b"204", b"304") and int(fields.get(b"content-length", 0)) > 0


class Http2ServerSide(Http2Stream):
    def __init__(self, server: Http2Server) -> None:
        super().__init__(server)
        self.heads: deque[list[Header]] = deque()
        self.on_reset = self._on_reset
        self._server: Http2Server | None = server
        server.users += 1

    @property
    def accepts_more(self) -> bool:
        return self.open

    def start_request(self, head: RequestHead) -> None:
        assert self._server
        headers = [
            (b":method", head.method),
            (b":scheme", self._server.scheme.encode()),
            (b":authority", head.header(b"host")),
            (b":path", head.target),
            *(header for header in head.headers if header[0].lower() != b"host"),
        ]
        self.open = self._server.accepts_requests
        declared = head.header(b"content-length")  # even at 0, a frame of data may follow
        self.id = self._h2.get_next_available_stream_id()
        self.send_headers(headers, ends=head.body_bytes == 0 and not declared)
        if self.open:
            self._server.streams[self.id] = self
        else:
            self.body.fail(_broken(_GOING_AWAY, ErrorCodes.REFUSED_STREAM))

    async def read_head(self) -> ResponseHead:
        while not self.heads:
            if self.body.error:
                raise self.body.error
            await self.body.next_change()
        headers = self.heads.popleft()
        status = dict(headers).get(b":status", b"")
        if not re.fullmatch(rb"[1-9]\d\d", status) or status == b"101":
            raise _broken("the answer was not valid HTTP: it has no status")
        fields = [header for header in headers if not header[0].startswith(b":")]
        return ResponseHead(int(status), b"", fields, b"2")

    def poll_body(self) -> BodyPiece | None:
        return self.body.poll()

    async def read_body(self) -> BodyPiece:
        return await self.body.get()

    def half_close(self) -> bool:
        return False

    def finish(self) -> None:
        server, self._server = self._server, None
        if server:
            self.close()
            server.users -= 1
            if server.going_away and not server.users:
                server.socket.close()

    def _on_reset(self, code: int) -> None:
        name = getattr(code, "name", code)
        self.body.fail(_broken(f"the server reset the HTTP/2 stream with {name}", code))
