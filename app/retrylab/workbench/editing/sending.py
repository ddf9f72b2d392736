"""Turning the open test into the calls that Send and Run all make."""

from collections.abc import Callable
from pathlib import Path

from retrylab.live.limits import warning_before
from retrylab.live.plan import Caller, CallPlan, CallSequence
from retrylab.request.environments import NeededVariables
from retrylab.request.prepare import Prepared, prepare
from retrylab.request.variables import Variables
from retrylab.suite.answers import Answer
from retrylab.suite.flow import Flow, StepResult, variables_needed
from retrylab.suite.flow_memory import FlowMemory
from retrylab.suite.reach import files_named, hosts_named
from retrylab.workbench.drafts.draft import Draft
from retrylab.workbench.editing.files import file_of
from retrylab.workbench.stored.environments import environment_of


class BareRequest:
    """It has no cookies and no step name, but keeps its answers for a value to be captured."""

    calls_each = 1

    def __init__(self, prepared: Prepared, memory: FlowMemory) -> None:
        self.stored = prepared.stored
        self._plan = CallPlan(prepared)
        self._memory = memory

    async def perform(self, caller: Caller, repetition: int) -> None:
        ending = await caller.call(self._plan)
        if response := ending.response:
            answer = Answer(response.head.status_code, response.head.headers.raw, response.body)
            self._memory.keep_answer(ending.call, answer)


def names_needed(draft: Draft, only: int | None, memory: FlowMemory) -> NeededVariables:
    return variables_needed(file_of(draft), only, memory)


def calls_for(
    draft: Draft,
    variables: Variables,
    folder: Path,
    only: int | None,
    memory: FlowMemory,
    on_result: Callable[[StepResult], None],
) -> tuple[CallSequence, str | None]:
    """Also gives what the user must agree to first. `only` is the step to send, or None for all."""
    if draft.is_flow:
        flow = Flow(file_of(draft), variables, folder, only, memory, on_result)
        return flow, flow.check(draft.load, draft.policy)
    prepared = prepare(draft.request, variables, folder=folder)
    return BareRequest(prepared, memory), warning_before(prepared, draft.load, draft.policy)


def reach_of(draft: Draft) -> dict[str, tuple[str, ...]]:
    """The hosts and local files that the steps name, by heading."""
    requests = [step.request for step in draft.steps]
    values = {v.name: v.value for v in environment_of(draft).variables if v.source == "plain"}
    return {
        "Hosts that it sends to": hosts_named(requests, values),
        "Local files that it reads": files_named(requests, values),
    }
