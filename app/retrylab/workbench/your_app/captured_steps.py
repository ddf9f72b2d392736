"""Adding the calls that the proxy recorded to the open test, as steps."""

from collections import Counter
from collections.abc import Iterable

from retrylab.formats.errors import InputError
from retrylab.formats.units import counted
from retrylab.record.model.entries import CallRecord
from retrylab.request.sandbox_routes import VARIABLE as SANDBOX
from retrylab.request.urls import split_url
from retrylab.request.variables import reference
from retrylab.suite.steps import FlowStep, StepExpectations
from retrylab.suite.variables import plain_variable, secret_variable
from retrylab.workbench.drafts.draft import blank_draft, first_draft
from retrylab.workbench.drafts.steps import unused_name, with_steps_added
from retrylab.workbench.editing.document import Workbench
from retrylab.workbench.editing.variables import names_in_use, undefined_names
from retrylab.workbench.your_app.captured import request_from_capture

_LONGEST_NAME = 80


def add_captured_steps(bench: Workbench, calls: Iterable[CallRecord], sandbox_url: str) -> str:
    """They follow the test's steps, or replace the demo. Returns what to tell the user."""
    steps, incomplete = [], 0
    for call in calls:
        if sent := call.request:
            request, _ = request_from_capture(sent, sandbox_url)
            incomplete += bool(sent.body.size) and request.body.kind == "none"
            path = split_url(sent.url).rest.partition("?")[0] or "/"
            last = call.attempts[-1] if call.attempts else None
            status = (last.status,) if last and last.status and last.succeeded else ()
            name = f"{sent.method} {path}"[:_LONGEST_NAME]
            steps.append(
                FlowStep(name=name, request=request, expect=StepExpectations(status=status))
            )
    if not steps:
        raise InputError("There is no call to save yet. Let your app make some first.")
    draft = bench.draft
    if draft.steps in (first_draft().steps, blank_draft().steps):
        draft = draft.changed(selected=0, steps=())
    known = names_in_use(draft) | {SANDBOX}
    secrets = [
        name for name in undefined_names(draft.changed(steps=tuple(steps))) if name not in known
    ]
    variables = [*draft.variables, *map(secret_variable, secrets)]
    [(origin, _)] = Counter(map(_origin_of, steps)).most_common(1)
    if "{{" not in origin:
        same = (each.name for each in variables if each.value == origin)
        base = next(same, None) or unused_name("base", known | set(secrets))
        variables += [] if base in known else [plain_variable(base, origin)]
        steps = [_starting_with(reference(base), origin, step) for step in steps]
    bench.apply(
        with_steps_added(draft, steps, len(draft.steps)).changed(variables=tuple(variables))
    )
    told = [f"{counted(len(steps), 'call')} became steps. File > Save test keeps them."]
    if secrets:
        names = ", ".join(map(reference, secrets))
        told.append(f"Credentials are never recorded, so Send asks for {names}.")
    if incomplete:
        told.append(
            f"In {counted(incomplete, 'step')}, the body was not recorded whole and is left out."
        )
    return " ".join(told)


def _origin_of(step: FlowStep) -> str:
    url = step.request.url
    return url.removesuffix(split_url(url).rest)


def _starting_with(base: str, origin: str, step: FlowStep) -> FlowStep:
    if _origin_of(step) != origin:
        return step
    request = step.request.model_copy(update={"url": base + step.request.url.removeprefix(origin)})
    return step.model_copy(update={"request": request})
