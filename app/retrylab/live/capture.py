"""Recording httpx's messages."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from retrylab.record import messages
from retrylab.record.messages import BodyPrefix
from retrylab.record.model.entries import Response, SentRequest
from retrylab.request.masking import Masker

if TYPE_CHECKING:
    import httpx


@dataclass(slots=True)
class PartialResponse:
    """A response as far as it has come."""

    head: httpx.Response
    body: BodyPrefix = field(default_factory=BodyPrefix)

    def add(self, chunk: bytes) -> None:
        self.body.add(chunk)


class MessageRecorder:
    def __init__(self) -> None:
        self._recorder = messages.MessageRecorder()

    def request(self, request: httpx.Request, masker: Masker) -> SentRequest:
        body = BodyPrefix.of(request.content)
        return self._recorder.request(
            request.method, str(request.url), request.headers.raw, body, masker
        )

    def response(self, response: PartialResponse, masker: Masker) -> Response:
        head = response.head
        return self._recorder.response(
            head.status_code, head.reason_phrase, head.headers.raw, response.body, masker
        )
