"""What sending has shown so far: each step's result, and the values that were captured."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from retrylab.analysis.expectations import Judgement
from retrylab.masking import MASK
from retrylab.record.model.run import Run
from retrylab.request.model import Request
from retrylab.request.variables import reference
from retrylab.suite.steps import FlowStep
from retrylab.workbench.drafts.draft import Draft

if TYPE_CHECKING:
    from retrylab.suite.flow import StepResult
    from retrylab.suite.flow_memory import FlowMemory

StepVerdict = Literal["Passed", "Failed", "Sent", ""]
LONGEST_SHOWN = 80


class SendResults:
    """It belongs to one run. A result lasts only while its step stays as it was sent."""

    def __init__(self, run: Run | None = None) -> None:
        self.run = run
        self.plain_request: Request | None = None
        """The last one that was sent while the test had no steps."""
        self._results: dict[int, tuple[FlowStep, StepResult]] = {}

    @cached_property
    def memory(self) -> FlowMemory:
        from retrylab.suite.flow_memory import FlowMemory  # kept out of start-up

        return FlowMemory()

    def begin(self, draft: Draft, only: int | None) -> None:
        """Drops the results of the steps that are being sent again."""
        if not draft.is_flow:
            self.plain_request = draft.request
        elif only is None:
            self._results.clear()
        else:
            self._results.pop(id(draft.steps[only]), None)

    def add(self, step: FlowStep, result: StepResult) -> None:
        """Of the calls that one Send makes, a failure is not hidden by a later success."""
        if self.verdict_of(step) != "Failed":
            self._results[id(step)] = step, result

    def verdict_of(self, step: FlowStep) -> StepVerdict:
        if id(step) not in self._results:
            return ""
        passed = self._results[id(step)][1].passed
        return "Sent" if passed is None else "Passed" if passed else "Failed"

    def call_of(self, step: FlowStep) -> int | None:
        """The index in the run of the call that gave the step its result."""
        return self._results[id(step)][1].call if id(step) in self._results else None

    def counts(self, steps: Iterable[FlowStep]) -> Counter[StepVerdict]:
        return Counter(map(self.verdict_of, steps) if self._results else ())

    def lines_about(self, step: FlowStep) -> list[str]:
        """The verdict, and the expectations that were not met."""
        if id(step) not in self._results:
            return []
        missed = [str(each) for each in self._results[id(step)][1].judgements if not each.passed]
        verdict = self.verdict_of(step)
        return ["It was sent, and has nothing to check." if verdict == "Sent" else verdict, *missed]

    def judgements(self, steps: Iterable[FlowStep]) -> list[tuple[str, Judgement]]:
        """Each with its step's name."""
        results = (self._results[id(step)][1] for step in steps if id(step) in self._results)
        return [(result.name, each) for result in results for each in result.judgements]

    def captured_by(self, step: FlowStep) -> list[str]:
        captured = self.memory.captured if step.capture else {}
        return [
            f"{reference(name)} is now {MASK if each.secret else each.value[:LONGEST_SHOWN]}"
            for name in step.capture
            if (each := captured.get(name))
        ]
