"""Making a test stand alone, so that it runs on another machine as it is."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from retrylab.formats.errors import InputError
from retrylab.request.environments import Variable
from retrylab.request.model import Request
from retrylab.request.variables import names_in
from retrylab.suite.steps import FlowStep
from retrylab.workbench.drafts.draft import Draft
from retrylab.workbench.stored.environments import chosen_environment


def without_environment(draft: Draft) -> Draft:
    """Copies in the variables that it uses from its environment, which CI does not have."""
    try:
        saved = chosen_environment(draft.environment)
    except InputError:
        return draft  # this machine lacks it, so the file goes on naming it
    known = {each.name: each for each in saved.overlaid(draft.variables).variables}
    texts = (step.model_dump_json() for step in draft.steps) if saved.variables else ()
    used = [known.pop(name) for name in names_in(texts) if name in known]
    for variable in used:
        used += [known.pop(name) for name in names_in([variable.value]) if name in known]
    variables = {each.name: each for each in (*draft.variables, *used)}
    return draft.changed(environment="", variables=tuple(variables.values()))


def with_environment(draft: Draft, name: str) -> Draft:
    """Undoes `without_environment`. A value that differs from the environment's stays."""
    with suppress(InputError):
        saved = set(map(_as_in_a_file, chosen_environment(name).variables))
        own = tuple(each for each in draft.variables if _as_in_a_file(each) not in saved)
        return draft.changed(environment=name, variables=own)
    return draft


def with_paths_from(draft: Draft, old_folder: Path, new_folder: Path) -> Draft:
    """Relative paths still lead to their files, and a file in the new folder gets one."""

    def move(typed: str) -> str:
        name = typed.strip().strip('"')
        if not name or name.startswith("~") or "{{" in name:
            return typed
        target = Path(os.path.normpath(old_folder.absolute() / name))
        is_absolute, folder = Path(name).is_absolute(), new_folder.absolute()
        if not target.is_relative_to(folder) if is_absolute else folder == old_folder.absolute():
            return typed
        try:
            return Path(os.path.relpath(target, folder)).as_posix()
        except ValueError:  # it is on another drive
            return str(target)

    def moved(step: FlowStep) -> FlowStep:
        policy = step.policy
        if isinstance(policy, str) and ("." in policy or "/" in policy):
            policy = move(policy)
        changed = step.model_copy(
            update={"request": _with_paths(step.request, move), "policy": policy}
        )
        return step if changed == step else changed

    return draft.changed(steps=tuple(map(moved, draft.steps)))


def _with_paths(request: Request, change: Callable[[str], str]) -> Request:
    parts = tuple(
        each.model_copy(update={"file": change(each.file)}) for each in request.body.parts
    )
    body = {"file": change(request.body.file), "parts": parts}
    names = ("ca_file", "client_cert", "client_key")
    tls = {name: change(getattr(request.tls, name)) for name in names}
    return request.model_copy(
        update={
            "body": request.body.model_copy(update=body),
            "tls": request.tls.model_copy(update=tls),
        }
    )


def _as_in_a_file(variable: Variable) -> tuple[str, str | None]:
    return variable.name, variable.value if variable.source == "plain" else None
