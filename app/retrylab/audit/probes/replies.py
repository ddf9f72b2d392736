"""What a probe's replies look like on the wire, in the operation's own protocol."""

import json

from retrylab.audit.model import ERROR_IN_200, GRPC_STATUSES, STATUSES, Failure, Reply
from retrylab.network.faults.action import PASS_ON, FaultAction, GivenAnswer
from retrylab.protocols import failure_inside, protocol_named
from retrylab.protocols.grpc import GrpcProtocol
from retrylab.protocols.messages import HttpAnswer
from retrylab.proxy.hits import FaultHit

_STREAM_LASTS_MS = 200
_ERROR = json.dumps({"error": "RetryLab gave this answer, to see whether the app retries."})


def failing_answers(clean: FaultHit) -> tuple[Failure, ...]:
    if isinstance(protocol_named(clean.operation.protocol), GrpcProtocol):
        return (*GRPC_STATUSES, "UNKNOWN")
    return (*STATUSES, ERROR_IN_200) if failure_inside(clean.request) else STATUSES


def action_for(
    reply: Reply, hit: FaultHit, good: GivenAnswer | None, patience_ms: float, *, first: bool
) -> FaultAction:
    """A stream has no `good` answer to replay, so it is opened on the server."""
    if reply.failure == "reset":
        if good is None and first:
            return FaultAction(stream_ms=_STREAM_LASTS_MS, breaks="reset")
        return FaultAction(reaches_server=False, delay_ms=reply.delay_ms, breaks="reset")
    if reply.failure not in (None, "timeout"):
        answer = _error_answer(reply, hit, good)
        return FaultAction(reaches_server=False, delay_ms=reply.delay_ms, answer=answer)
    delay_ms = patience_ms if reply.failure else reply.delay_ms
    if good is None:
        return FaultAction(reaches_server=False, breaks="silent") if reply.failure else PASS_ON
    return FaultAction(reaches_server=False, delay_ms=delay_ms, answer=replayed(good, hit))


def replayed(kept: GivenAnswer, hit: FaultHit) -> GivenAnswer:
    answer = HttpAnswer.of(kept.status, kept.headers, kept.body)
    if (body := protocol_named(hit.operation.protocol).replayed(hit.request, answer)) is None:
        return kept
    headers = tuple(each for each in kept.headers if each[0].lower() != "content-encoding")
    return kept._replace(headers=headers, body=body)


def _error_answer(reply: Reply, hit: FaultHit, good: GivenAnswer | None) -> GivenAnswer:
    wait_s = reply.retry_after_s
    if isinstance(reply.failure, int):
        answer = HttpAnswer({"Content-Type": "application/json"}, _ERROR.encode(), reply.failure)
        wait = {"Retry-After": str(wait_s)} if wait_s else {}
    else:
        code = "UNAVAILABLE" if reply.failure == ERROR_IN_200 else str(reply.failure)
        answer = failure_inside(hit.request, code) or HttpAnswer.of(503)
        wait = {"grpc-retry-pushback-ms": str(1000 * wait_s)} if wait_s else {}
    headers = {**answer.headers, **wait}
    if good is None:
        return GivenAnswer(answer.status, tuple(headers.items()), answer.body)
    # Without these, a browser would hide the answer from the app.
    cors = [each for each in good.headers if each[0].lower().startswith("access-control-")]
    cors += [("Access-Control-Expose-Headers", ", ".join(headers))] if cors else []
    return GivenAnswer(answer.status, (*headers.items(), *cors), answer.body, verbatim=True)
