"""Letting each write reach the server once, however often the audit makes the app repeat it."""

import asyncio

from retrylab.analysis.calls.requests import RequestFacts
from retrylab.analysis.calls.verdicts import is_login, is_named_login
from retrylab.audit.probes.replies import replayed
from retrylab.network.faults.action import FaultAction
from retrylab.protocols import result_of
from retrylab.protocols.messages import HttpAnswer
from retrylab.protocols.templates import varying_segments
from retrylab.proxy.hits import FaultHit, RequestEnding

_KEEP = FaultAction(keeps_answer=True)
_NO_ANSWER = FaultAction(reaches_server=False, breaks="reset")


class WriteGuard:
    def __init__(self) -> None:
        self._passed_on: dict[object, FaultHit] = {}  # by operation, and also by likeness
        self._seen_once: dict[tuple[str, str], bool] = {}  # whether each came in a probe

    async def action_for(self, hit: FaultHit, *, audited: bool, in_probe: bool) -> FaultAction:
        """Before the probes, a write with another body or path is a write of its own."""
        operation = self._operation_of(hit, audited=audited, in_probe=in_probe)
        likeness = RequestFacts.of(hit.request, hit.operation, host=hit.target.host).likeness
        passed_on, may_differ = self._passed_on, not (audited or in_probe)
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

    def _operation_of(self, hit: FaultHit, *, audited: bool, in_probe: bool) -> tuple[str, str]:
        """From its third form on, a path that is new in each run counts as one operation."""
        operation = host, name = hit.target.host, hit.operation.name
        if audited or is_named_login(name) or operation in self._passed_on:
            self._seen_once.pop(operation, None)
            return operation
        similar = [
            e for e in self._seen_once if e[0] == host and len(varying_segments(e[1], name)) == 1
        ]
        if len(similar) > 1 and self._seen_once[similar[-1]]:
            return similar[-1]
        self._seen_once[operation] = in_probe
        return operation


def _may_be_sent_again(hit: FaultHit, ending: RequestEnding) -> bool:
    """It never arrived, or was refused, or has proved to be a login."""
    if not (kept := ending.answer):
        return not ending.attempt.reached
    answer = HttpAnswer.of(kept.status, kept.headers, kept.body, kept.trailers)
    return result_of(hit.operation.protocol, answer).refused or is_login(hit.operation, answer)
