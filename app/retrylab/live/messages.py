"""httpx's messages, as they arrive and as a run keeps them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import httpx

from retrylab.masking import Masker
from retrylab.masking.learning import secrets_in_message
from retrylab.protocols.messages import HttpAnswer
from retrylab.record.messages import BodyPrefix, MessageRecorder, RawHeaders
from retrylab.record.model.entries import Response, SentRequest
from retrylab.wire.response_head import Header, ResponseHead


class _NoCookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        pass


class CookielessClient(httpx.AsyncClient):
    """`request.cookies` keeps them, and httpx would parse each answer for them again."""

    cookies = _NoCookies()  # type: ignore[override]


class ReadResponse(httpx.Response):
    """A head whose body has been read elsewhere. httpx must neither decode nor follow it.

    Even when it is not to follow a redirect, it works one out, and raises for an odd Location.
    """

    has_redirect_location = False

    def __init__(self, head: ResponseHead) -> None:
        phrase = {"reason_phrase": head.phrase}
        empty = httpx.ByteStream(b"")
        super().__init__(head.status, headers=head.headers, stream=empty, extensions=phrase)

    async def aread(self) -> bytes:
        return b""


@dataclass(slots=True)
class PartialResponse:
    """A response as far as it has come."""

    head: httpx.Response
    body: BodyPrefix = field(default_factory=BodyPrefix)
    complete: bool = False
    trailers: Sequence[Header] = ()
    secrets: list[str] = field(default_factory=list)
    """From its head and from the redirects before it. Its body may hold them under any name."""

    def read(self) -> HttpAnswer:
        head = self.head
        return HttpAnswer.of(
            head.status_code, head.headers.raw, bytes(self.body.start), self.trailers
        )

    def recorded(self, recorder: MessageRecorder, masker: Masker) -> Response:
        head = self.head
        return recorder.response(
            head.status_code, head.reason_phrase, head.headers.raw, self.body, self.trailers, masker
        )


def copy_of(request: httpx.Request, headers: list[Header]) -> httpx.Request:
    stream = httpx.ByteStream(request.content)  # given a stream, httpx adds no header of its own
    copy = httpx.Request(request.method, request.url, headers=headers, stream=stream)
    copy.read()
    return copy


def secrets_in_head(headers: RawHeaders) -> list[str]:
    """The cookies that an answer sets, and the credentials in its Location."""
    lines = [
        (name.decode(), value.decode(errors="replace"))
        for name, value in headers
        if name.lower() in (b"set-cookie", b"location")
    ]
    return list(secrets_in_message("", lines)) if lines else []


def recorded_request(
    request: httpx.Request, recorder: MessageRecorder, masker: Masker
) -> SentRequest:
    body = BodyPrefix.of(request.content)
    return recorder.request(request.method, str(request.url), request.headers.raw, body, masker)
