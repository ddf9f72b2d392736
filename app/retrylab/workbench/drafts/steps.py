"""Changes to a draft's steps. Each gives a new draft, with the step in question selected."""

from collections.abc import Iterable, Sequence
from itertools import count

from retrylab.formats.errors import InputError
from retrylab.request.model import Auth, Request
from retrylab.request.variables import REFERENCE, reference
from retrylab.suite.oauth import ACCESS_TOKEN
from retrylab.suite.steps import MAX_FLOW_STEPS, FlowStep
from retrylab.workbench.drafts.draft import Draft


def title_of(step: FlowStep) -> str:
    return (
        step.name.strip() or f"{step.request.method} {step.request.url.partition('?')[0]}".strip()
    )


def matching(steps: Sequence[FlowStep], search: str) -> list[int]:
    """The indexes of the steps whose name, method or URL hold every word of `search`."""
    if not (words := search.casefold().split()):
        return list(range(len(steps)))
    texts = (f"{each.name} {each.request.method} {each.request.url}".casefold() for each in steps)
    return [index for index, text in enumerate(texts) if all(word in text for word in words)]


def with_steps_added(draft: Draft, new: Iterable[FlowStep], at: int) -> Draft:
    """A name that is taken gets a number, so that rows and results can be told apart."""
    taken, added = {step.name for step in draft.steps}, []
    for step in new:
        added.append(step.model_copy(update={"name": unused_name(step.name, taken, " ")}))
        taken.add(added[-1].name)
    if len(draft.steps) + len(added) > MAX_FLOW_STEPS:
        raise InputError(f"A test has at most {MAX_FLOW_STEPS:,} steps.")
    return draft.changed(steps=(*draft.steps[:at], *added, *draft.steps[at:]), selected=at)


def with_new_step(draft: Draft) -> Draft:
    """It follows the selected step, and starts with that step's base URL and login."""
    last = draft.request
    base = match[0] + "/" if (match := REFERENCE.match(last.url)) else ""
    request = Request(url=base, auth=last.auth, tls=last.tls, proxy=last.proxy)
    step = FlowStep(name=f"Step {len(draft.steps) + 1}", request=request)
    return with_steps_added(draft, [step], draft.selected + 1)


def with_duplicate(draft: Draft) -> Draft:
    return with_steps_added(draft, [draft.step], draft.selected + 1)


def with_token_step(draft: Draft, step: FlowStep) -> Draft:
    """Puts an OAuth step before the selected one, which then sends the token if it has no login."""
    if draft.request.auth.kind == "none":
        auth = Auth(kind="bearer", token=reference(ACCESS_TOKEN))
        draft = draft.changed(request=draft.request.model_copy(update={"auth": auth}))
    draft = with_steps_added(draft, [step], draft.selected)
    return draft.changed(refresh=draft.step.name)


def without_step(draft: Draft) -> Draft:
    """Removing the only step leaves an empty one."""
    steps = draft.steps[: draft.selected] + draft.steps[draft.selected + 1 :] or (FlowStep(),)
    refresh = "" if is_refresh_step(draft) else draft.refresh
    return draft.changed(steps=steps, selected=min(draft.selected, len(steps) - 1), refresh=refresh)


def with_step_moved(draft: Draft, to: int) -> Draft:
    steps, to = list(draft.steps), min(max(to, 0), len(draft.steps) - 1)
    steps.insert(to, steps.pop(draft.selected))
    return draft.changed(steps=tuple(steps), selected=to)


def with_step_renamed(draft: Draft, name: str) -> Draft:
    others = {step.name for index, step in enumerate(draft.steps) if index != draft.selected}
    step = draft.step.model_copy(update={"name": unused_name(name.strip(), others, " ")})
    refresh = step.name if is_refresh_step(draft) else draft.refresh
    return draft.changed(step=step, refresh=refresh)


def with_step_switched(draft: Draft) -> Draft:
    return draft.changed(step=draft.step.model_copy(update={"enabled": not draft.step.enabled}))


def with_refresh(draft: Draft, on: bool) -> Draft:
    """Whether the selected step is the one to run again after a 401. A file knows it by name."""
    if not on:
        return draft.changed(refresh="")
    draft = with_step_renamed(draft, draft.step.name or "Log in")
    return draft.changed(refresh=draft.step.name)


def is_refresh_step(draft: Draft) -> bool:
    return draft.refresh.strip().casefold() == draft.step.name.strip().casefold() != ""


def unused_name(name: str, taken: set[str], separator: str = "") -> str:
    if not name or name not in taken:
        return name
    return next(each for n in count(2) if (each := f"{name}{separator}{n}") not in taken)
