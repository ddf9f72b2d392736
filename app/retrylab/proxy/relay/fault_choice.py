"""Reading enough of a request to choose the fault that it meets."""

import asyncio
from collections.abc import Awaitable, Callable

from retrylab.network.faults.action import PASS_ON, FaultAction
from retrylab.protocols import needs_body
from retrylab.protocols.messages import MAX_READ_BYTES, HttpRequest, Operation
from retrylab.proxy.given_answers import as_text
from retrylab.proxy.hits import FaultHit
from retrylab.proxy.relay.attempt import ProxiedAttempt
from retrylab.wire.limits import READ_AHEAD_BYTES
from retrylab.wire.messages import RequestHead
from retrylab.wire.response_head import ResponseHead

STREAM_PATIENCE_S = 0.1  # the sender of a two-way stream may be waiting for our answer
_BODY_PATIENCE_S = 2
_CONTINUE = ResponseHead(100, b"Continue", [])

PassInterim = Callable[[ResponseHead], Awaitable[None]]


def may_be_stream(head: RequestHead) -> bool:
    return head.version == b"2" and head.body_bytes is None


class FaultChooser:
    def __init__(self, attempt: ProxiedAttempt) -> None:
        self._attempt = attempt
        self._transfer = attempt.transfer
        self._context = attempt.connection.context
        self._link = self._context.shaper.link
        self._head = attempt.destination.head

    async def choose(self, pass_interim: PassInterim) -> FaultAction:
        attempt, transfer, faults = self._attempt, self._transfer, self._context.faults
        if not (attempt.observed and (faults.rules or self._link.has_rules)):
            return PASS_ON
        await self._wait_for_body(pass_interim)
        described = self._describe_request(self._attempt.app.body.content())
        if transfer.arrive() is not PASS_ON or not transfer.meets_faults:
            return transfer.action
        faults, observed = self._context.faults, attempt.observed
        target, at_ms = transfer.target, self._context.clock.now_ms()
        if rule := faults.counter.choose_for(faults.rules, target, transfer.key, 1, at_ms):
            attempt.ended = asyncio.get_running_loop().create_future()
            hit = FaultHit(
                rule,
                faults.counter.hits(rule) - 1,
                target,
                *described,
                attempt.connection.client,
                self._attempt.app.body.complete,
                attempt.reused_connection,
                observed.arrived_ms,
                observed.start_ms,
                attempt.ended,
                observed.call_so_far(),
            )
            transfer.action = hit.action
            if deciding := faults.on_hit(hit):
                transfer.action = await deciding
        return transfer.action

    async def _wait_for_body(self, pass_interim: PassInterim) -> None:
        """The proxy's own rules get it whole. A condition needs it only to name the operation."""
        body, head = self._attempt.app.body, self._head
        if body.complete:
            return
        if self._context.faults.rules:
            size = READ_AHEAD_BYTES
        elif self._names_matter and needs_body(self._read_request(b"")):
            size = MAX_READ_BYTES
        else:
            return
        if head.expects_continue:
            await pass_interim(_CONTINUE)
        await body.gather(STREAM_PATIENCE_S if may_be_stream(head) else _BODY_PATIENCE_S, size)

    @property
    def _names_matter(self) -> bool:
        return self._link.aims_at_operations or bool(self._context.operations.rules.operations)

    def _read_request(self, body: bytes) -> HttpRequest:
        head = self._head
        return HttpRequest.of(
            head.method.decode(), self._attempt.destination.url, head.headers, body
        )

    def _describe_request(self, body: bytes) -> tuple[HttpRequest, Operation, str]:
        """Fills in what only a fault rule needs to know."""
        request = self._read_request(body)
        operation, rule = self._context.operations.read(request)
        self._transfer.meets_faults &= not rule.ignore
        self._transfer.target = self._transfer.target._replace(
            host=self._attempt.destination.origin.authority,
            operation=operation.name,
            headers=as_text(self._head.headers),
            body=body,
        )
        return request, operation, rule.key or ""

    def describe_for_later_rules(self, body_start: bytes) -> None:
        """A rule may be set while the request is on its way."""
        if self._link.has_rules and not self._transfer.target.operation:
            self._describe_request(body_start)
