"""A run with all its parts found and checked, and carrying it out with no window."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from retrylab.analysis.calls.saved_runs import judged
from retrylab.formats.errors import InputError
from retrylab.live.headless import run_headless
from retrylab.live.limits import check_load, warning_before
from retrylab.network.scenario import Load, Scenario
from retrylab.policy.model import Policy
from retrylab.protocols.rules import NO_RULES, Rules
from retrylab.record.model.events import Event
from retrylab.record.model.run import Run
from retrylab.request.environments import Environment, NeededVariables, Variable
from retrylab.request.filling import variables_used
from retrylab.request.model import Request
from retrylab.request.prepare import Prepared, prepare
from retrylab.request.sandbox_routes import PLACEHOLDER_URL, VARIABLE
from retrylab.request.variables import Variables, names_in
from retrylab.suite.flow import Flow, StepResult, variables_needed
from retrylab.suite.model import TestFile
from retrylab.suite.references import policy_in, rules_in, scenario_in
from retrylab.suite.variables import environment_named, gather, plain_variable, secret_variable


@dataclass(frozen=True)
class Job:
    request: Request
    policy: Policy
    scenario: Scenario | None
    load: Load
    seed: int | None
    variables: Variables = field(default_factory=Variables)
    folder: Path = Path()
    flow: TestFile | None = None  # its steps take the place of `request`
    rules: Rules = NO_RULES
    step_results: list[StepResult] = field(default_factory=list)
    _prepared: dict[str, Prepared | Flow] = field(default_factory=dict)

    @property
    def calls(self) -> int:
        steps = sum(step.enabled for step in self.flow.steps) if self.flow else 1
        return self.load.calls * steps

    def check(self) -> str | None:
        """Raises InputError for whatever would stop it. Returns what the user must agree to."""
        check_load(self.load)
        work = self._prepare(PLACEHOLDER_URL)
        if isinstance(work, Flow):
            return work.check(self.load, self.policy)
        return warning_before(work, self.load, self.policy)

    async def play(self, run: Run, on_event: Callable[[Event], None] | None = None) -> Run:
        """Fills `run` and `step_results`, and returns the run as the rules judge it."""
        async with self._sandbox() as url:
            work = self._prepare(url)
            await run_headless(
                run, work, self.policy, self.scenario, self.load, self.seed, on_event
            )
        if isinstance(work, Flow):
            self.step_results[:] = map(work.masked_again, self.step_results)
        return judged(run, self.rules)

    def _prepare(self, sandbox_url: str) -> Prepared | Flow:
        if sandbox_url not in self._prepared:
            self._prepared[sandbox_url] = self._prepare_anew(sandbox_url)
        return self._prepared[sandbox_url]

    def _prepare_anew(self, sandbox_url: str) -> Prepared | Flow:
        values = {VARIABLE: sandbox_url, **self.variables.values}
        variables = Variables(values, self.variables.secret_names)
        if self.flow:
            return Flow(self.flow, variables, self.folder, on_result=self.step_results.append)
        return prepare(self.request, variables, folder=self.folder)

    @asynccontextmanager
    async def _sandbox(self) -> AsyncIterator[str]:
        used = variables_needed(self.flow).names if self.flow else variables_used(self.request)
        if VARIABLE not in (*used, *names_in(self.variables.values.values())):
            yield PLACEHOLDER_URL
            return
        from retrylab.sandbox.server import Sandbox

        async with Sandbox() as sandbox:
            yield sandbox.url


def job_of(
    test: TestFile,
    folder: Path,
    *,
    environment: str | None = None,
    environments_file: Path | None = None,
    overrides: Iterable[Variable] = (),
    ask: Callable[[str], str] | None = None,
) -> Job:
    if not test.steps and (
        test.refresh or ("steps" in test.model_fields_set and not test.request.url)
    ):
        raise InputError("needs at least one step", "steps")
    needed = variables_needed(test)
    variables = variables_of(test, needed, environment, environments_file, overrides, ask)
    policy, scenario = policy_in(test, folder), scenario_in(test, folder)
    flow = test if test.steps else None
    return Job(
        test.request,
        policy,
        scenario,
        test.traffic,
        test.seed,
        variables,
        folder,
        flow,
        rules_in(test, folder),
    )


def variables_of(
    test: TestFile,
    needed: NeededVariables,
    environment: str | None,
    environments_file: Path | None,
    overrides: Iterable[Variable],
    ask: Callable[[str], str] | None,
) -> Variables:
    """The test's own variables override its environment's, and `overrides` override both."""
    given = (
        *(plain_variable(name, value) for name, value in test.variables.items()),
        *map(secret_variable, test.secrets),
        *overrides,
    )
    try:
        saved = environment_named(environment or test.environment, environments_file)
    except InputError:
        # A file may name the environment of another machine, and yet need nothing from it.
        used = {*needed.names, *names_in(each.value for each in given)}
        lacking = used - {VARIABLE, *needed.captured, *(each.name for each in given)}
        if environment or environments_file or lacking:
            raise
        saved = Environment()
    return gather(needed, saved, given, ask)
