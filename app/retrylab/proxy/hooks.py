"""Deciding, request by request, what the proxy does. The audit's probes are built on this."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Literal, Self

from retrylab.network.conditions import RequestTarget
from retrylab.wire.messages import HOP_BY_HOP, Header, RequestHead
from retrylab.wire.response_head import ResponseHead

MAX_KEPT_ANSWER_BYTES = 32 * 1024 * 1024
TextHeaders = tuple[tuple[str, str], ...]  # decoded as Latin-1, which loses no byte
EndingKind = Literal["answered", "reset", "abandoned", "cancelled"]
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


@dataclass(frozen=True)
class PassOn:
    """Send the request to the server. With `keep_answer`, its ending holds the answer."""

    keep_answer: bool = False


@dataclass(frozen=True)
class GiveAnswer:
    """Answer in the server's place. The proxy sets the headers that frame the body."""

    status: int
    headers: TextHeaders = ()
    body: bytes = b""  # as on the wire, so still in its Content-Encoding
    delay_ms: float = 0
    trailers: TextHeaders = ()

    @classmethod
    def like(cls, head: ResponseHead, body: bytes, trailers: list[Header]) -> Self:
        return cls(head.status, as_text(head.headers), body, trailers=as_text(trailers))

    def head_for(self, request: RequestHead) -> ResponseHead:
        headers = [each for each in as_bytes(self.headers) if each[0].lower() not in HOP_BY_HOP]
        has_length = any(name.lower() == b"content-length" for name, _ in headers)
        if not request.has_bodiless_answer(self.status):
            length = b"%d" % len(self.body)
            headers = [(n, length if n.lower() == b"content-length" else v) for n, v in headers]
            if self.trailers and not has_length and request.version != b"1.0":
                headers.append((b"Transfer-Encoding", b"chunked"))
            elif not has_length:
                headers.append((b"Content-Length", length))
        return ResponseHead(self.status, _PHRASES.get(self.status, "").encode(), headers)


@dataclass(frozen=True)
class ResetAfterReading:
    delay_ms: float = 0


@dataclass(frozen=True)
class NeverAnswer:
    """Read the request, and wait until the app hangs up or the proxy closes."""


Decision = PassOn | GiveAnswer | ResetAfterReading | NeverAnswer


@dataclass(frozen=True)
class RequestEnding:
    at_ms: float  # in the run: when the answer's last byte or the reset was sent, or the app left
    how: EndingKind
    status: int | None
    error: str | None  # as in the run, such as `dns` or `abandoned`
    cause: str
    call: int | None  # its index in the run's calls. None if the run was full
    attempt: int  # among that call's attempts, from 1
    answer: GiveAnswer | None  # the server's, if it was asked for, whole, and within the limit


@dataclass(frozen=True, repr=False)
class HookedRequest:
    """Nothing in it is masked, so none of it may be saved or shown as it is."""

    client: str
    method: str
    url: str  # the server's
    target: RequestTarget  # with that URL's path and query
    headers: TextHeaders
    body: bytes
    body_complete: bool  # False past about 1 MiB, or if the app stopped sending it
    http_version: str
    at_ms: float  # in the run: when its head arrived
    start_ms: float  # when its attempt began, which is earlier on a new connection
    ended: asyncio.Future[RequestEnding]


# It is cancelled if the attempt ends while it is deciding.
RequestHook = Callable[[HookedRequest], Awaitable[Decision]]


def as_text(headers: list[Header]) -> TextHeaders:
    return tuple((name.decode("latin-1"), value.decode("latin-1")) for name, value in headers)


def as_bytes(headers: TextHeaders) -> list[Header]:
    """A line break would end the header early, so it becomes a space."""
    lines = ((name, " ".join(value.split("\n")).replace("\r", " ")) for name, value in headers)
    return [(name.encode("latin-1"), value.encode("latin-1", "replace")) for name, value in lines]
