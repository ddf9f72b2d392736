"""The test as the window's forms hold it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from retrylab.analysis.expectations import Expectations
from retrylab.network.scenario import SCENARIOS, Load, Scenario, Step
from retrylab.policy.model import DEFAULT_PRESET, PRESETS, Policy
from retrylab.protocols.rules import NO_RULES, Rules
from retrylab.request.environments import Variable
from retrylab.request.model import Request
from retrylab.request.sandbox_routes import VARIABLE as SANDBOX
from retrylab.request.variables import reference
from retrylab.suite.steps import FlowStep

_METHODS_THAT_ONLY_READ = frozenset({"GET", "HEAD", "OPTIONS", "TRACE"})


@dataclass(frozen=True)
class Draft:
    steps: tuple[FlowStep, ...]
    """There is always at least one. A test of a single request is one bare step."""
    policy: Policy
    scenario: Scenario | None = None
    load: Load = field(default_factory=Load)
    seed: int | None = None
    environment: str = ""
    variables: tuple[Variable, ...] = ()
    """The test's own variables, which override those of the environment."""
    expect: Expectations = field(default_factory=Expectations)
    name: str = ""
    link: Step = field(default_factory=Step)
    """The network and handover that were chosen by hand."""
    refresh: str = ""
    rules: Rules = NO_RULES
    selected: int = field(default=0, compare=False)
    """The step that the forms show."""

    @property
    def step(self) -> FlowStep:
        return self.steps[self.selected]

    @property
    def request(self) -> Request:
        return self.step.request

    @property
    def is_flow(self) -> bool:
        """Whether it is more than one bare request."""
        return len(self.steps) > 1 or self.step != FlowStep(request=self.request)

    @property
    def parts(self) -> dict[str, object]:
        """By the names that `changed` takes."""
        return vars(self) | {"step": self.step, "request": self.request}

    def changed(self, **changes: Any) -> Self:
        """`step` and `request` stand for those of the selected step."""
        if "request" in changes:
            changes["step"] = self.step.model_copy(update={"request": changes.pop("request")})
        if "step" in changes and (step := changes.pop("step")) != self.step:
            changes["steps"] = (
                *self.steps[: self.selected],
                step,
                *self.steps[self.selected + 1 :],
            )
        return replace(self, **changes)


def first_draft() -> Draft:
    """The demo. Send alone shows a retry, a handover, a lost signal and the breaker's cycle."""
    commute = SCENARIOS.by_key["commute"]
    return Draft(
        (FlowStep(request=Request(url="{{sandbox}}/catalog")),),
        PRESETS.by_key["quick-to-give-up"],
        commute,
        commute.suggests or Load(),
    )


def blank_draft() -> Draft:
    return Draft((FlowStep(),), PRESETS.by_key[DEFAULT_PRESET])


def is_demo(draft: Draft) -> bool:
    """Whether it plays the demo's scenario against the sandbox."""
    return _asks_sandbox(draft.request) and draft.scenario == first_draft().scenario


def _asks_sandbox(request: Request) -> bool:
    return request.url.lstrip().startswith(reference(SANDBOX))


def is_real_write(request: Request) -> bool:
    """Whether sending it may change something on a server other than the sandbox."""
    reads = request.method.strip().upper() in _METHODS_THAT_ONLY_READ
    return not reads and not _asks_sandbox(request)


def without_suggested_load(draft: Draft) -> Draft:
    """Makes it one call, if its many calls came from the demo or a scenario and not from the user.

    The demo's scenario goes with the demo's calls.
    """
    demo = first_draft()
    suggested = (demo.load, draft.scenario and draft.scenario.suggests)
    if draft.load.calls == 1 or draft.load not in suggested:
        return draft
    scenario = None if draft.scenario == demo.scenario else draft.scenario
    return draft.changed(load=Load(), scenario=scenario)
