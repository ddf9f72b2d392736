"""Putting what was imported from another tool's file into the open test."""

from contextlib import suppress
from pathlib import Path

from retrylab.formats.errors import InputError
from retrylab.request.environments import Environment, Environments
from retrylab.suite.importing import ImportedEnvironment, ImportedTest
from retrylab.workbench.drafts.draft import Draft
from retrylab.workbench.drafts.steps import unused_name
from retrylab.workbench.editing.document import Workbench
from retrylab.workbench.editing.files import draft_of
from retrylab.workbench.editing.variables import undefined_names
from retrylab.workbench.stored.environments import (
    chosen_environment,
    load_environments,
    save_with_secrets,
)


def open_imported_test(bench: Workbench, imported: ImportedTest, source: Path) -> None:
    """The chosen environment stays if the file needs it, as when it was imported first."""
    draft = draft_of(imported.test, source.parent)
    with suppress(InputError):  # the environment may be gone
        environment = chosen_environment(bench.draft.environment)
        if {each.name for each in environment.variables} & set(undefined_names(draft)):
            draft = _under(draft, environment)
    bench.resume(draft, None, saved=None)
    bench.secrets.remember_for_test(imported.secret_values)
    bench.needs_review = True


def add_imported_environment(bench: Workbench, imported: ImportedEnvironment) -> str:
    """Saves and chooses it, and returns its name. As in Postman, it overrides a collection."""
    saved = load_environments().environments
    taken = {each.name.casefold() for each in saved}
    name = imported.environment.name
    name += unused_name(name.casefold(), taken, " ").removeprefix(name.casefold())
    added = imported.environment.model_copy(update={"name": name})
    save_with_secrets(Environments(environments=(*saved, added)), {})
    bench.secrets.remember_for_environment(name, imported.secret_values)
    bench.edit(environment=name, variables=_under(bench.draft, added).variables)
    return name


def _under(draft: Draft, environment: Environment) -> Draft:
    names = {each.name for each in environment.variables}
    own = tuple(each for each in draft.variables if each.name not in names)
    return draft.changed(environment=environment.name, variables=own)
