"""Judging a live call by the same rules as a call through the proxy."""

import httpx

from retrylab.analysis.calls.earlier_traffic import HeldMessage
from retrylab.analysis.calls.requests import BodyState, RequestFacts
from retrylab.analysis.calls.verdicts import Arrival, WriteHistory
from retrylab.live.context import DeviceContext
from retrylab.live.messages import PartialResponse
from retrylab.protocols import operation_of, result_of
from retrylab.protocols.messages import MAX_READ_BYTES, AnswerResult, HttpRequest
from retrylab.record.model.entries import Attempt
from retrylab.record.model.events import WriteVerdict

_NOTHING_INSIDE = AnswerResult(0)
_NEEDS_NO_MATCHING = BodyState(complete=False)  # a live call knows its own attempts


class LiveVerdicts:
    def __init__(self, request: httpx.Request, context: DeviceContext, key_header: str) -> None:
        path, headers = request.url.raw_path.decode(), request.headers.raw
        body = request.content[:MAX_READ_BYTES]
        read = HttpRequest.of(request.method, path, headers, body)
        self.operation = operation_of(read)
        self._traffic = context.traffic
        self._facts = RequestFacts.of(
            read, self.operation, body=_NEEDS_NO_MATCHING, key_name=key_header
        )
        since = self._traffic.add(HeldMessage(self.operation, path, headers, body))
        self._write = WriteHistory(self.operation, request.method, self._traffic, since)

    def result_of(self, response: PartialResponse | None) -> AnswerResult:
        if response is None or self.operation.protocol == "http":
            return _NOTHING_INSIDE
        return result_of(self.operation.protocol, response.read())

    def add(self, attempt: Attempt, real: PartialResponse | None) -> None:
        """`real` is the server's own answer, if the attempt reached it."""
        if real:
            body = bytes(real.body.start[:MAX_READ_BYTES])
            headers, key = real.head.headers.raw, self._facts.key
            self._traffic.add(HeldMessage(self.operation, "", headers, body, key))
        if not (self.operation.writes and attempt.reached):
            self._write.add(None)
            return
        answer, whole = (real.read(), real.complete) if real else (None, False)
        self._write.add(Arrival.of(self._facts, attempt, answer, whole=whole))

    def verdict(self, *, succeeded: bool) -> WriteVerdict:
        return self._write.verdict(succeeded=succeeded)
