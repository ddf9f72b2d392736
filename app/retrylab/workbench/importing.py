"""Putting what was imported from another tool's file into the open test."""

from pathlib import Path

from retrylab.request.environments import Environments
from retrylab.suite.importing import ImportedEnvironment, ImportedTest
from retrylab.workbench.document import Workbench
from retrylab.workbench.environments import load_environments, save_with_secrets
from retrylab.workbench.files import draft_of
from retrylab.workbench.steps import unused_name


def open_imported_test(bench: Workbench, imported: ImportedTest, source: Path) -> None:
    bench.resume(draft_of(imported.test, source.parent), None, saved=None)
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
    names = {each.name for each in added.variables}
    own = tuple(each for each in bench.draft.variables if each.name not in names)
    bench.edit(environment=name, variables=own)
    return name
