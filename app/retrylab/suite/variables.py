"""Gathering a run's variables from a saved environment, plain values and the process."""

from collections.abc import Callable, Iterable
from pathlib import Path

from retrylab.formats.document import validate
from retrylab.formats.errors import InputError, quoted
from retrylab.formats.home import home
from retrylab.request.environments import Environment, Environments, NeededVariables, Variable
from retrylab.request.model import Request
from retrylab.request.variables import Variables


def environments_path() -> Path:
    """Where the user's environments are kept."""
    return home() / "environments.json"


def plain_variable(name: str, value: object) -> Variable:
    return _variable(name, value=str(value) if type(value) is int else value)


def secret_variable(name: str) -> Variable:
    return _variable(name, source="process")


def environment_named(name: str | None, file: Path | None = None) -> Environment:
    """With no name, the only one in `file`, or else an empty one."""
    if name is None and file is None:
        return Environment()
    if file is None and not environments_path().exists():
        raise InputError(f"{quoted(name or '')} is not an environment: none has been saved")
    saved = Environments.load(file or environments_path())
    if name is None and len(saved.environments) != 1:
        raise InputError(f"{file} does not hold exactly one environment; choose one with --env")
    return saved.environments[0] if name is None else saved.named(name)


def gather(
    request: Request | NeededVariables,
    environment: Environment,
    overrides: Iterable[Variable],
    ask: Callable[[str], str] | None = None,
) -> Variables:
    """Of two variables with one name, the later counts."""
    return environment.overlaid(overrides).resolve(request, ask=ask)


def _variable(name: str, **fields: object) -> Variable:
    try:
        return validate(Variable, {"name": name, **fields})
    except InputError as error:
        # Values are not shown, nor one attached to the name: either may be a credential.
        cause = error.problems[0].cause.partition(" (got ")[0]
        raise InputError(f"{quoted(name.partition('=')[0])}: {cause}") from None
