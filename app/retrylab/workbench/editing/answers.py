"""Giving a step a capture or an expectation, for a value that was picked in one of its answers."""

from typing import NamedTuple

from retrylab.formats.errors import InputError
from retrylab.record.model.run import Run
from retrylab.request.variables import reference
from retrylab.suite.steps import Capture
from retrylab.workbench.drafts.checks import TypedCheck, with_check
from retrylab.workbench.editing.document import Workbench
from retrylab.workbench.editing.variables import checked_name


class AnswerOrigin(NamedTuple):
    step: int
    call: int | None
    """None if the call is not of the live run, whose answers are in memory."""


def origin_of(bench: Workbench, run: Run, call_index: int) -> AnswerOrigin:
    """Finds the step that made a call."""
    from retrylab.suite.flow_plan import step_name  # kept out of start-up, with httpx

    draft, name, is_live = bench.draft, run.calls[call_index].step, run is bench.results.run
    for index in (draft.selected, *range(len(draft.steps))):
        step = draft.steps[index]
        is_only_step = is_live and len(draft.steps) == 1
        was_plain = is_live and not name and step.request == bench.results.plain_request
        if is_only_step or was_plain or name == step_name(step):
            return AnswerOrigin(index, call_index if is_live else None)
    raise InputError("No step of this test made that call. Send the step, then pick the value.")


def add_capture(bench: Workbench, origin: AnswerOrigin, typed_name: str, capture: Capture) -> None:
    from retrylab.suite.answers import UnreadableError

    name, draft = checked_name(typed_name), bench.draft.changed(selected=origin.step)
    step = draft.step.model_copy(update={"capture": draft.step.capture | {name: capture}})
    memory = bench.results.memory
    answer = None if origin.call is None else memory.answer_to(origin.call)
    try:
        if answer:
            memory.capture(name, capture, answer)
    except UnreadableError as error:
        raise InputError(f"It cannot be captured: {error}.") from None
    bench.apply(draft.changed(step=step))
    when = "" if answer else " once this step has been sent again"
    bench.on_notice(f"Later steps can use {reference(name)}{when}.")


def add_check(bench: Workbench, origin: AnswerOrigin, check: TypedCheck) -> None:
    draft = bench.draft.changed(selected=origin.step)
    step = draft.step.model_copy(update={"expect": with_check(draft.step.expect, check)})
    bench.apply(draft.changed(step=step))
    subject = check.target or ("the status" if check.kind == "status" else "the body")
    verb = "to contain" if check.kind == "bodyContains" else "to be"
    expected = f"{verb} {check.value[:80]}" if check.value else "to exist"
    bench.on_notice(f"From the next Send, the step expects {subject} {expected}.")
