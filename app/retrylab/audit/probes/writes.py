"""Letting each write reach the server once, however often the audit makes the app repeat it."""

import asyncio

from retrylab.analysis.calls.requests import RequestFacts
from retrylab.analysis.calls.verdicts import is_login
from retrylab.audit.probes.replies import replayed
from retrylab.network.faults.action import FaultAction
from retrylab.protocols import result_of
from retrylab.protocols.messages import HttpAnswer
from retrylab.proxy.hits import FaultHit, RequestEnding

_KEEP = FaultAction(keeps_answer=True)
_NO_ANSWER = FaultAction(reaches_server=False, breaks="reset")


class WriteGuard:
    def __init__(self) -> None:
        self._passed_on: dict[object, FaultHit] = {}  # by operation, and also by likeness

    async def action_for(self, hit: FaultHit, *, may_differ: bool) -> FaultAction:
        """With `may_differ`, a write with another body or path is a write of its own."""
        operation = hit.target.host, hit.operation.name
        likeness = RequestFacts.of(hit.request, hit.operation, host=hit.target.host).likeness
        passed_on = self._passed_on
        while first := passed_on.get(likeness) or (not may_differ and passed_on.get(operation)):
            ending = await asyncio.shield(first.ended)
            if not _may_be_sent_again(first, ending):
                if ending.answer is None:
                    return _NO_ANSWER
                return FaultAction(reaches_server=False, answer=replayed(ending.answer, hit))
            for key in [key for key, each in passed_on.items() if each is first]:
                del passed_on[key]
        passed_on[operation] = passed_on[likeness] = hit
        return _KEEP


def _may_be_sent_again(hit: FaultHit, ending: RequestEnding) -> bool:
    """It never arrived, or was refused, or has proved to be a login."""
    if not (kept := ending.answer):
        return not ending.attempt.reached
    answer = HttpAnswer.of(kept.status, kept.headers, kept.body, kept.trailers)
    return result_of(hit.operation.protocol, answer).refused or is_login(hit.operation, answer)
