"""Running a test's steps, one after another, on a live device."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from retrylab.analysis.expectations import Judgement
from retrylab.formats.errors import InputError, quoted
from retrylab.live.limits import check_load, warning_before_all
from retrylab.live.messages import PartialResponse
from retrylab.live.plan import AnswerMasking, CallEnding, Caller, CallPlan
from retrylab.masking import DISTINCTIVE_LENGTH, Masker, marks_credential
from retrylab.network.scenario import Load
from retrylab.policy.model import Policy
from retrylab.record.messages import PREFIX_BYTES
from retrylab.record.model.entries import StepCheck
from retrylab.request.masking import as_recorded
from retrylab.request.model import Request
from retrylab.request.prepare import Prepared, prepare
from retrylab.request.variables import Filler, Variables, reference
from retrylab.suite.answers import LARGEST_READ_BODY, Answer, UnreadableError
from retrylab.suite.flow_memory import MAX_OLD_SECRETS, Captured, FlowMemory, read_capture
from retrylab.suite.flow_plan import FlowPlan, PlannedStep, variables_needed
from retrylab.suite.model import TestFile
from retrylab.suite.step_checks import StepJudge

__all__ = ["Flow", "StepResult", "variables_needed"]

_MAX_NOTES = 100


class StepResult(NamedTuple):
    index: int  # type: ignore[assignment]  # among the test's steps; it hides tuple.index
    name: str
    call: int | None  # its index in the run, or None if it was not sent
    judgements: tuple[Judgement, ...]

    @property
    def passed(self) -> bool | None:
        """None if there was nothing to judge."""
        return all(each.passed for each in self.judgements) if self.judgements else None


class Flow:
    """Give it to `LiveDevice.send`. Raises InputError for whatever would keep it from starting.

    The first pass through all the steps clears and fills `memory`, and each further pass has its
    own. With `only`, just that step is sent, and all its calls share `memory`.
    """

    def __init__(
        self,
        test: TestFile,
        variables: Variables,
        folder: Path = Path(),
        only: int | None = None,
        memory: FlowMemory | None = None,
        on_result: Callable[[StepResult], None] | None = None,
    ) -> None:
        self.plan = FlowPlan(test, variables, folder, only, memory)
        self.variables = variables
        self.folder = folder
        self.on_result = on_result
        self.masker = Masker(self.plan.secrets)
        self.stored: Request = as_recorded(self.plan.steps[0].step.request, self.plan.secrets)
        self.calls_each = len(self.plan.steps)
        self.keeps_answers = memory is not None
        self._memory = memory or FlowMemory()
        self._only = only
        self._noted: set[str] = set()
        self._captured_masker = Masker()
        self._passes_masked = 0

    def check(self, load: Load, policy: Policy) -> str | None:
        """Raises InputError past the limits of a run. Returns what the user must agree to."""
        check_load(load, calls_each=self.calls_each)
        requests = ((each.sample, each.policy or policy) for each in self.plan.steps if each.sample)
        return warning_before_all(requests, load)

    async def perform(self, caller: Caller, repetition: int) -> None:
        memory = self._memory
        if self._only is None and repetition:
            memory = FlowMemory()
        elif self._only is None:
            memory.clear()
        flow_pass = _FlowPass(self, caller, memory)
        try:
            for planned in self.plan.steps:
                result = await flow_pass.run(planned)
                if self.on_result:
                    self.on_result(result)
        finally:
            self._mask_earlier_calls(caller, flow_pass.calls, memory)

    def masked_again(self, result: StepResult) -> StepResult:
        """Without the secrets that were captured only after its step was judged."""
        if result.passed is not False:
            return result
        hide = self._captured_masker.known
        judgements = (each._replace(found=hide(each.found)) for each in result.judgements)
        return result._replace(judgements=tuple(judgements))

    def _mask_earlier_calls(self, caller: Caller, calls: list[int], memory: FlowMemory) -> None:
        """An answer may have held a secret before any step captured it."""
        texts = (text for captured in memory.captured.values() for text in captured.secret_texts)
        secrets = [text for text in texts if len(text) >= DISTINCTIVE_LENGTH][:MAX_OLD_SECRETS]
        if secrets and calls[1:]:
            caller.mask_again(tuple(calls[:-1]), Masker(secrets).known)
            if self._passes_masked < MAX_OLD_SECRETS:
                self._passes_masked += 1
                self._captured_masker = self._captured_masker.including(secrets)

    def note_once(self, caller: Caller, text: str) -> None:
        if text not in self._noted and len(self._noted) < _MAX_NOTES:
            self._noted.add(text)
            caller.note(text)


class _FlowPass:
    def __init__(self, flow: Flow, caller: Caller, memory: FlowMemory) -> None:
        self.calls: list[int] = []
        self._flow = flow
        self._caller = caller
        self._memory = memory
        self._latest: tuple[PartialResponse, Answer] | None = None

    async def run(self, planned: PlannedStep) -> StepResult:
        step = planned.step
        if step.conditions and step.conditions.changes:
            self._caller.set_conditions(step.conditions)
        try:
            self._keep_random_values(step.keep)
            self._check_captured(name for name in planned.expect_names if name not in step.capture)
            prepared = self._prepare(planned)
        except InputError as error:
            return self._not_sent(planned, "; ".join(map(str, error.problems)))
        refresh = self._flow.plan.refresh
        renew = None
        if refresh and refresh is not planned:
            latest = self._memory.refreshing
            renew = partial(self._renewed, planned, latest if latest and latest.done() else None)
        ending = await self._caller.call(replace(self._call_plan(planned, prepared), refresh=renew))
        answer = self._answer_in(ending)
        why_none = f"no answer came, because {ending.cause}" if ending.cause else "no answer came"
        for name, why in self._capture(planned, answer, why_none).items():
            self._memory.lose(name, why)
            self._note(f"{quoted(planned.name)} did not capture {reference(name)}: {why}.")
        judge = StepJudge(
            ending.outcome, answer, why_none, self._variables(planned), self._masker(prepared)
        )
        judgements = tuple(judge.judge(step.expect))
        if judgements:
            checks = tuple(StepCheck(each.passed, str(each)) for each in judgements)
            self._caller.report_checks(ending.call, checks)
        return StepResult(planned.index, planned.name, ending.call, judgements)

    def _keep_random_values(self, names: Iterable[str]) -> None:
        given = self._flow.variables
        for name in names:
            others = self._memory.over(given, {*given.values, *self._memory.captured} - {name})
            own = {name: given.values[name]} if name in given.values else {}
            variables = Variables(
                {**others.values, **own}, others.secret_names | given.secret_names
            )
            value = Filler(variables, str(uuid4())).fill(reference(name))
            is_secret = name in given.secret_names or marks_credential(name, value=value)
            self._memory.captured = self._memory.captured | {name: Captured(value, is_secret)}

    def _not_sent(self, planned: PlannedStep, why: str) -> StepResult:
        masker = self._memory.widen(self._flow.masker)
        why = masker.text(why)
        for name, how in planned.step.capture.items():
            if not how.optional:
                self._memory.lose(name, f"the step {quoted(planned.name)} was not sent")
        self._note(f"{quoted(planned.name)} was not sent: {why}.")
        found = f"the step was not sent: {why}"
        judgements = tuple(
            StepJudge(None, None, found, Variables(), masker).judge(planned.step.expect)
        )
        unsent = Judgement("sent", False, "the step to be sent", f"it was not: {why}")
        return StepResult(planned.index, planned.name, None, judgements or (unsent,))

    def _check_captured(self, names: Iterable[str]) -> None:
        for name in names:
            if why := self._memory.missing.get(name):
                raise InputError(f"{reference(name)} was not captured, because {why}")

    def _prepare(self, planned: PlannedStep) -> Prepared:
        """Raises InputError if a variable is missing, or its value does not fit where it goes."""
        self._check_captured(planned.request_names)
        prepared = planned.sample
        if (
            not prepared
            or planned.uses_captures
            or any(name in self._memory.captured for name in planned.request_names)
        ):
            variables = self._memory.over(self._flow.variables, planned.request_names)
            prepared = prepare(planned.step.request, variables, folder=self._flow.folder)
        return replace(prepared, masker=self._masker(prepared))

    def _variables(self, planned: PlannedStep) -> Variables:
        return self._memory.over(self._flow.variables, planned.expect_names)

    def _masker(self, prepared: Prepared) -> Masker:
        return self._memory.widen(prepared.masker | self._flow.masker)

    def _call_plan(self, planned: PlannedStep, prepared: Prepared) -> CallPlan:
        reads_body = planned.reads_body or self._flow.keeps_answers
        return CallPlan(
            prepared,
            planned.name,
            planned.policy,
            self._memory.cookies,
            LARGEST_READ_BODY if reads_body else PREFIX_BYTES,
            partial(self._masking_for, planned, prepared),
        )

    def _masking_for(
        self, planned: PlannedStep, prepared: Prepared, response: PartialResponse
    ) -> AnswerMasking:
        """It also sees answers that were lost or retried, whose tokens are just as secret."""
        answer, hides_body = self._answer_of(response), False
        self._memory.keep_secret([*response.secrets, *answer.named_credentials])
        for name, how in planned.step.capture.items():
            by_use = name in self._flow.plan.secret_captures
            try:
                captured = read_capture(name, how, answer, secret=by_use)
            except UnreadableError:
                is_secret = by_use or how.secret or marks_credential(name, how.expression)
                whole = response.complete and answer.size <= LARGEST_READ_BODY
                hides_body |= is_secret and how.header is None and bool(answer.size) and not whole
            else:
                self._memory.keep_secret(captured.secret_texts)
        return AnswerMasking(self._masker(prepared), hides_body)

    def _answer_of(self, response: PartialResponse) -> Answer:
        if not (self._latest and self._latest[0] is response):
            head = response.head
            self._latest = response, Answer(head.status_code, head.headers.raw, response.body)
        return self._latest[1]

    def _answer_in(self, ending: CallEnding) -> Answer | None:
        self.calls.append(ending.call)
        answer = self._answer_of(ending.response) if ending.response else None
        if answer and self._flow.keeps_answers:
            self._memory.keep_answer(ending.call, answer)
        return answer

    def _capture(
        self, planned: PlannedStep, answer: Answer | None, why_none: str
    ) -> dict[str, str]:
        """Returns why each variable that had to be captured was not."""
        missed: dict[str, str] = {}
        for name, how in planned.step.capture.items():
            try:
                if answer is None:
                    raise UnreadableError(why_none)
                by_use = name in self._flow.plan.secret_captures
                self._memory.capture(name, how, answer, secret=by_use)
            except UnreadableError as error:
                status = f" (status {answer.status})" if answer and answer.status >= 300 else ""
                missed |= {} if how.optional else {name: f"{error}{status}"}
        return missed

    async def _renewed(
        self, planned: PlannedStep, outdated: asyncio.Task[bool] | None
    ) -> Prepared | None:
        """The refused request, after a refresh that ended later than the request was made.

        `outdated` is the refresh that had already ended by then. Calls share any other.
        """
        memory = self._memory
        refreshing = memory.refreshing
        if refreshing is None or refreshing is outdated:
            refreshing = memory.refreshing = self._caller.start(self._refresh())
        with suppress(InputError):
            return self._prepare(planned) if await asyncio.shield(refreshing) else None
        return None

    async def _refresh(self) -> bool:
        """It sets no conditions and is not judged. If it fails, what was captured before stays."""
        planned = self._flow.plan.refresh
        assert planned
        try:
            prepared = self._prepare(planned)
        except InputError as error:
            why = self._memory.widen(self._flow.masker).text(str(error.problems[0]))
        else:
            ending = await self._caller.call(self._call_plan(planned, prepared))
            answer = self._answer_in(ending)
            why = f"it ended with {answer.status}" if answer else ending.cause or "no answer came"
            if ending.outcome == "success":
                why = next(iter(self._capture(planned, answer, why).values()), "")
        if why:
            self._note(f"{quoted(planned.name)} could not renew the login, so a 401 stood: {why}.")
        return not why

    def _note(self, text: str) -> None:
        self._flow.note_once(self._caller, f"The step {text}")
