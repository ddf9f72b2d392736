"""One request's side of a connection from an app, in HTTP/1 or HTTP/2."""

import asyncio
from contextlib import suppress

from h2.errors import ErrorCodes
from h2.exceptions import H2Error

from retrylab.formats.http import is_token
from retrylab.network.failures import NetworkFailure
from retrylab.protocols.messages import MAX_READ_BYTES
from retrylab.proxy.given_answers import head_of
from retrylab.proxy.relay.attempt import ProxiedAttempt
from retrylab.proxy.relay.connection import BROKE_WITH_ANOTHER, AppConnection
from retrylab.proxy.relay.exchange import ProxiedExchange
from retrylab.proxy.routing.own_pages import misdirected_answer
from retrylab.proxy.routing.router import Destination, OwnService
from retrylab.shaping.pipe import SEND_BUFFER_BYTES
from retrylab.wire.http1 import (
    BrokenBodyError,
    Http1BodyReader,
    Http1Writer,
    framing_of,
    status_line,
)
from retrylab.wire.http2 import Http2Endpoint, Http2Stream
from retrylab.wire.limits import READ_AHEAD_BYTES
from retrylab.wire.messages import END_OF_BODY, BadRequestError, BodyQueue, Header, RequestHead
from retrylab.wire.response_head import ResponseHead


def note_bad_request(connection: AppConnection, why: str) -> None:
    connection.context.note(f"A connection from {connection.client} was closed, because {why}.")


class Http1AppSide(Http1Writer):
    def __init__(self, connection: AppConnection, head: RequestHead) -> None:
        super().__init__(connection.socket)
        self.body = BodyQueue()
        self._connection = connection
        self._request = head
        self._reader = Http1BodyReader(
            self.socket, head.body_bytes, chunked=head.body_bytes is None
        )
        self._attempt: ProxiedAttempt
        self._keeps_alive = False

    @property
    def reusable(self) -> bool:
        return self._keeps_alive and self.written and self.body.complete

    def read_for(self, attempt: ProxiedAttempt) -> None:
        """Reads ahead of the link, so that it is known at once if the app hangs up."""
        self._attempt = attempt
        self.socket.on_input = self._read
        self._read()
        if not self.body.complete:
            self.body.on_taken = lambda _size: self._read()

    def stop_reading(self) -> None:
        self.socket.on_input = self.body.on_taken = None
        self.__dict__.pop("_attempt", None)  # the garbage collector then has no cycle to find

    def start_response(self, head: ResponseHead, *, empty: bool = False) -> None:
        _, chunked, self._keeps_alive = framing_of(self._request, head)
        self.start(status_line(head), head.headers, chunked=chunked)

    def reset(self, stream_error: int | None = None) -> None:
        self._connection.reset(once_sent=True)

    def _read(self) -> None:
        socket, body = self.socket, self.body
        ahead = SEND_BUFFER_BYTES if self._connection.has_slow_uplink else READ_AHEAD_BYTES
        try:
            while not body.complete and (socket.ended or body.size < max(ahead, body.wanted_bytes)):
                if (piece := self._reader.poll()) is None:
                    break
                body.put(piece)
        except BrokenBodyError as error:
            if not socket.ended:
                failure = NetworkFailure("reset", f"the app's request {error}")
                self._attempt.fail(failure, injected=False)
                return
        if socket.ended:
            self._attempt.hang_up(still_reading=not (socket.closed or socket.error))


class Http2App(Http2Endpoint):
    """An HTTP/2 connection from an app. In a dead zone not even a ping gets its reply."""

    def __init__(self, connection: AppConnection) -> None:
        super().__init__(connection.socket, client_side=False, window_bytes=_window_of(connection))
        self.connection = connection
        self._attempts: dict[ProxiedAttempt, None] = {}

    @property
    def may_send(self) -> bool:
        return self.connection.moving

    async def serve(self) -> None:
        self.connection.on_link_change = self._follow_link
        try:
            self.start()
            while not self.over:
                await self.next_change()
            # Requests that the app has hung up on may still be on their way to the server.
            if tasks := [attempt.task for attempt in self._attempts if attempt.task]:
                await asyncio.wait(tasks)
        finally:
            self.over = True
            for attempt in list(self._attempts):
                attempt.cut(None, "its connection was closed")

    def on_head(self, stream_id: int, headers: list[Header], *, ends: bool) -> None:
        side = self.streams[stream_id] = Http2AppSide(self, stream_id)
        try:
            head, destination = self._route(headers, ends=ends)
        except BadRequestError as error:
            self.connection.context.note(f"An HTTP/2 request was refused, because {error}.")
            side.close(ErrorCodes.PROTOCOL_ERROR)
            return
        if not isinstance(destination, Destination):
            answer = misdirected_answer(head, self.connection.context.note)
            side.answer_at_once(head_of(answer, head), answer.body)
            return
        attempt = ProxiedAttempt(self.connection, side, destination)
        side.on_reset = lambda _code: attempt.hang_up(still_reading=False)
        if ends:
            side.body.put(END_OF_BODY)
        self._attempts[attempt] = None
        attempt.task = asyncio.create_task(ProxiedExchange(attempt).run())
        attempt.task.add_done_callback(lambda task: self._finish(attempt, side, task))

    def on_end(self, *, broke_rules: bool) -> None:
        if broke_rules:
            note_bad_request(self.connection, "it broke the rules of HTTP/2")
            self.connection.cancel("the app broke the rules of HTTP/2")
            return
        for attempt in list(self._attempts):
            attempt.hang_up(still_reading=False)

    def break_with(self, failed: "Http2AppSide") -> None:
        self.flush()
        for stream in self.streams.values():
            stream.open = False
        self.connection.reset(once_sent=True)
        injected = any(
            each.app is failed and each.transfer.action.breaks for each in self._attempts
        )
        for attempt in list(self._attempts):
            if attempt.app is not failed:
                attempt.fail(BROKE_WITH_ANOTHER, injected=injected)

    def _follow_link(self) -> None:
        self.set_window(_window_of(self.connection))
        self.flush()  # what a dead zone held back

    def _finish(
        self, attempt: ProxiedAttempt, side: "Http2AppSide", task: asyncio.Task[None]
    ) -> None:
        del self._attempts[attempt]
        attempt.leave()
        self.set_window(_window_of(self.connection))
        side.close(ErrorCodes.NO_ERROR if side.written else ErrorCodes.INTERNAL_ERROR)
        if not task.cancelled():
            task.result()  # a fault of ours goes to the loop's exception handler

    def _route(
        self, headers: list[Header], *, ends: bool
    ) -> tuple[RequestHead, Destination | OwnService]:
        connection, router = self.connection, self.connection.context.router
        pseudo = {name: value for name, value in headers if name.startswith(b":")}
        fields = [each for each in headers if each[0] not in pseudo and each[0] != b"host"]
        host = pseudo.get(b":authority") or dict(headers).get(b"host", b"")
        method, target = pseudo[b":method"], pseudo.get(b":path", b"")
        if method == b"CONNECT" or not is_token(method.decode("latin-1")) or b" " in target:
            raise BadRequestError("its method or its target cannot be passed on")
        if not (connection.tunnel or router.upstream):
            target = b"%s://%s%s" % (pseudo[b":scheme"], host, target)
        declared = dict(fields).get(b"content-length", b"")
        length = 0 if ends else int(declared) if declared.isdigit() else None
        head = RequestHead(method, target, [(b"host", host), *fields], b"2", length)
        destination = router.route(head, connection.tunnel, secure=connection.secure)
        if destination in ("control", "setup"):
            raise BadRequestError("RetryLab's own pages speak only HTTP/1.1")
        return head, destination


def _window_of(connection: AppConnection) -> int:
    """On a slow link, just enough to name an operation. The proxy's own rules need whole bodies."""
    small = connection.has_slow_uplink and not connection.context.faults.rules
    return MAX_READ_BYTES if small else READ_AHEAD_BYTES


class Http2AppSide(Http2Stream):
    def __init__(self, app: Http2App, stream_id: int) -> None:
        super().__init__(app)
        self.id = stream_id
        self._app = app

    def start_response(self, head: ResponseHead, *, empty: bool = False) -> None:
        headers = head.headers
        if head.version != b"2":
            unwanted = b"content-length" if head.is_chunked else b""
            headers = [
                (name, value)
                for name, value in headers
                if is_token(name.decode("latin-1")) and name.lower() != unwanted
            ]
        self.send_headers([(b":status", b"%d" % head.status), *headers], ends=empty)

    def answer_at_once(self, head: ResponseHead, body: bytes) -> None:
        self.start_response(head)
        with suppress(H2Error):
            self._h2.send_data(self.id, body, end_stream=True)
        self.close(ErrorCodes.NO_ERROR)

    def reset(self, stream_error: int | None = None) -> None:
        """Unless the server reset just this stream, the whole connection breaks.

        No code of RST_STREAM says the same: gRPC does not retry INTERNAL_ERROR, and takes
        REFUSED_STREAM to mean that the server did no work.
        """
        if self.open and stream_error is None:
            self._app.break_with(self)
        else:
            self.close(ErrorCodes.INTERNAL_ERROR if stream_error is None else stream_error)
