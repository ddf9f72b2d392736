"""httpx's messages, as they arrive and as a run keeps them."""

from dataclasses import dataclass, field

import httpx

from retrylab.masking import Masker
from retrylab.masking.learning import secrets_in_message
from retrylab.record.messages import BodyPrefix, MessageRecorder, RawHeaders
from retrylab.record.model.entries import Response, SentRequest


@dataclass(slots=True)
class PartialResponse:
    """A response as far as it has come."""

    head: httpx.Response
    body: BodyPrefix = field(default_factory=BodyPrefix)
    complete: bool = False
    secrets: list[str] = field(default_factory=list)
    """From its head and from the redirects before it. Its body may hold them under any name."""

    def recorded(self, recorder: MessageRecorder, masker: Masker) -> Response:
        head = self.head
        return recorder.response(
            head.status_code, head.reason_phrase, head.headers.raw, self.body, masker
        )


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
