"""Checking a flow's steps before any is sent, and working out which variables each needs."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from retrylab.formats.errors import InputError, Problem, quoted
from retrylab.formats.http import is_token
from retrylab.formats.patterns import compiled_json_path, compiled_regex
from retrylab.masking import MASK, marks_credential
from retrylab.policy.model import Policy
from retrylab.request.environments import NeededVariables, check_variable_name
from retrylab.request.filling import STILL_MASKED, Problems, fill_request, map_texts, variables_used
from retrylab.request.masking import as_recorded, secrets_in
from retrylab.request.model import Request
from retrylab.request.prepare import Prepared, prepare
from retrylab.request.secret_use import secret_names_among
from retrylab.request.variables import Filler, Variables, names_in, reference
from retrylab.suite.flow_memory import MAX_OLD_SECRETS, FlowMemory
from retrylab.suite.model import TestFile
from retrylab.suite.references import policy_named
from retrylab.suite.step_checks import texts_in
from retrylab.suite.steps import FlowStep

_NOT_YET_CAPTURED = "not-yet-captured"  # stands for a value while a step is checked


@dataclass(frozen=True)
class PlannedStep:
    index: int
    step: FlowStep
    name: str
    policy: Policy | None
    request_names: tuple[str, ...]
    """The variables of its request, with those that their values use in turn."""
    expect_names: tuple[str, ...]
    sample: Prepared | None
    """Its request, with made-up values for captured variables. None if those will not do."""
    uses_captures: bool

    @property
    def reads_body(self) -> bool:
        expect = self.step.expect
        captures = any(how.header is None for how in self.step.capture.values())
        return captures or bool(expect.json_values or expect.exists or expect.body_contains)


class FlowPlan:
    """Raises InputError, naming each field at fault. With `only`, just that step is to be sent."""

    def __init__(
        self,
        test: TestFile,
        variables: Variables,
        folder: Path,
        only: int | None = None,
        memory: FlowMemory | None = None,
    ) -> None:
        self._variables = variables
        self._folder = folder
        self._policies: dict[str, Policy] = {}
        self._secrets = dict.fromkeys(variables.secret_values)
        self._problems = Problems()
        self._capturers = {name: step for _, step in _to_send(test, None) for name in step.capture}
        self.steps: list[PlannedStep] = []
        captured = set(memory.captured) if memory and only is not None else set()
        lost = memory.missing if memory and only is not None else {}
        for index, step in _to_send(test, only):
            self.steps.append(self._plan(index, step, captured, lost, alone=only is not None))
            captured |= step.capture.keys()
        with self._problems.under("refresh"):
            self.refresh = self._plan_refresh(test)
        self._problems.raise_any()
        if not self.steps:
            raise InputError("are all switched off; switch one on", "steps")
        self.secret_captures = self._secret_captures(test)

    @property
    def secrets(self) -> list[str]:
        """Every credential that the steps hold, since one step's may be in another's answer."""
        return [text for text in self._secrets if _NOT_YET_CAPTURED not in text][:MAX_OLD_SECRETS]

    def _plan_refresh(self, test: TestFile) -> PlannedStep | None:
        index = refresh_index(test)
        if index is None:
            return None
        planned = next((each for each in self.steps if each.index == index), None)
        return planned or self._plan(
            index, test.steps[index], set(self._capturers), {}, alone=False
        )

    def _plan(
        self,
        index: int,
        step: FlowStep,
        captured: set[str],
        lost: Mapping[str, str],
        *,
        alone: bool,
    ) -> PlannedStep:
        place = f"steps[{index}]"
        request_names = self._with_nested(variables_used(step.request), captured)
        expect_names = self._with_nested(names_in(texts_in(step.expect)), captured)
        policy = sample = None
        with self._under(f"{place}.policy"):
            policy = self._policy_of(step)
        with self._under(f"{place}.request"):
            self._check_order(request_names, captured, lost, alone=alone)
            sample = self._sample(step.request, captured.intersection(request_names))
        self._check_captures(step, place)
        with self._under(f"{place}.expect"):
            self._check_expectations(step, {*captured, *step.capture}.intersection(expect_names))
        name = step_name(step) if sample is None else step_name(step, sample.stored)
        uses_captures = not captured.isdisjoint(request_names)
        return PlannedStep(
            index, step, name, policy, request_names, expect_names, sample, uses_captures
        )

    @contextmanager
    def _under(self, place: str) -> Iterator[None]:
        with self._problems.under(place):
            try:
                yield
            except InputError as error:
                raise InputError.of(
                    [Problem(f"{place}.{own}" if own else "", why) for own, why in error.problems]
                ) from None

    def _policy_of(self, step: FlowStep) -> Policy | None:
        if not isinstance(step.policy, str):
            return step.policy
        if step.policy not in self._policies:
            self._policies[step.policy] = policy_named(step.policy, self._folder)
        return self._policies[step.policy]

    def _with_nested(self, names: Iterable[str], captured: set[str]) -> tuple[str, ...]:
        found = list(names)
        for name in found:
            if name not in captured and name not in self._variables.secret_names:
                nested = names_in([self._variables.values.get(name, "")])
                found += [each for each in nested if each not in found]
        return tuple(found)

    def _check_order(
        self, names: Iterable[str], captured: set[str], lost: Mapping[str, str], *, alone: bool
    ) -> None:
        for name in names:
            if name in lost:
                raise InputError(f"{reference(name)} was not captured, because {lost[name]}")
            has_value = name in captured or name in self._variables.values
            if not has_value and (source := self._capturers.get(name)):
                advice = "send that step first" if alone else "move that step before this one"
                by = quoted(step_name(source))
                raise InputError(f"{reference(name)} is captured by the step {by}; {advice}")

    def _standing_in(self, captured: set[str]) -> Variables:
        if not captured:
            return self._variables
        values = {**self._variables.values, **dict.fromkeys(captured, _NOT_YET_CAPTURED)}
        return Variables(values, self._variables.secret_names - captured)

    def _sample(self, request: Request, captured: set[str]) -> Prepared | None:
        variables = self._standing_in(captured)
        self._secrets |= dict.fromkeys(secrets_in(fill_request(request, variables, str(uuid4()))))
        try:
            return prepare(request, variables, folder=self._folder)
        except InputError as error:
            unknown = tuple(self._fields_that_use(request, captured))
            if certain := [each for each in error.problems if not each.field.startswith(unknown)]:
                raise InputError.of(certain) from None
            return None

    def _fields_that_use(self, request: Request, captured: set[str]) -> set[str]:
        fields = set()

        def collect(field: str, text: str) -> str:
            if captured.intersection(self._with_nested(names_in([text]), captured)):
                fields.add(field.partition(".")[0])
            return text

        map_texts(request, collect)
        return fields | ({"url"} if "auth" in fields and request.auth.key_in == "query" else set())

    def _check_captures(self, step: FlowStep, place: str) -> None:
        for name, how in step.capture.items():
            with self._problems.under(f"{place}.capture.{quoted(name)[1:-1]}"):
                check_variable_name(name)
                if how.source == "json":
                    compiled_json_path(how.expression)
                elif how.source == "regex":
                    compiled_regex(how.expression)
                elif not is_token(how.expression.strip()):
                    raise InputError(f"{quoted(how.expression)} is not a header's name")

    def _check_expectations(self, step: FlowStep, captured: set[str]) -> None:
        for path in (*step.expect.json_values, *step.expect.exists):
            compiled_json_path(path)
        filler = Filler(self._standing_in(captured), "")
        for text in texts_in(step.expect):
            if MASK in filler.fill(text):
                raise InputError(STILL_MASKED)

    def _secret_captures(self, test: TestFile) -> frozenset[str]:
        """Those that are secrets by where a step uses them, whatever they are called."""
        names = {name for step in test.steps for name in step.capture}
        names = {name for name in names if not marks_credential(name)}
        using = [
            step.request
            for step in (test.steps if names else ())
            if names.intersection(self._with_nested(variables_used(step.request), names))
        ]
        return secret_names_among(self._standing_in(names).values, using) & names


def step_name(step: FlowStep, masked: Request | None = None) -> str:
    """A step with no name is called by its request, as it was typed."""
    if name := " ".join(step.name.split()):
        return name[:200]
    request = masked or as_recorded(step.request)
    return f"{request.method.strip().upper()} {request.url.strip().partition('?')[0]}"[:200]


def refresh_index(test: TestFile) -> int | None:
    """None if the test names no step for it, or that step is switched off."""
    wanted = " ".join(test.refresh.split())
    if not wanted:
        return None
    names = [" ".join(step.name.split()) for step in test.steps]
    found = [index for index, name in enumerate(names) if name == wanted]
    found = found or [n for n, name in enumerate(names) if name.casefold() == wanted.casefold()]
    if not found:
        raise InputError(f"{quoted(wanted)} is not the name of a step", "refresh")
    enabled = [index for index in found if test.steps[index].enabled]
    if len(enabled) > 1:
        cause = f"{quoted(wanted)} is the name of {len(enabled)} steps; rename all but one"
        raise InputError(cause, "refresh")
    return enabled[0] if enabled else None


def variables_needed(
    test: TestFile, only: int | None = None, memory: FlowMemory | None = None
) -> NeededVariables:
    """What the environment must give. It is not asked for what an earlier step captures."""
    if not test.steps:
        return NeededVariables(variables_used(test.request))
    steps = [step for _, step in _to_send(test, only)]
    captured = set(memory.captured) if memory and only is not None else set()
    if only is not None:
        captured.update(name for step in test.steps[:only] if step.enabled for name in step.capture)
        if (index := refresh_index(test)) not in (None, only):
            steps.append(test.steps[index or 0])
    needed: dict[str, None] = {}
    for step in steps:
        needed |= dict.fromkeys(
            name for name in variables_used(step.request) if name not in captured
        )
        captured |= step.capture.keys()
        needed |= dict.fromkeys(n for n in names_in(texts_in(step.expect)) if n not in captured)
    return NeededVariables(tuple(needed), frozenset(captured - needed.keys()))


def _to_send(test: TestFile, only: int | None) -> list[tuple[int, FlowStep]]:
    if only is not None:
        return [(only, test.steps[only])]
    return [(index, step) for index, step in enumerate(test.steps) if step.enabled]
