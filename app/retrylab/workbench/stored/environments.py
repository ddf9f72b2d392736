"""The user's saved environments, which the command line reads too."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from retrylab.formats.errors import InputError
from retrylab.request.environments import Environment, Environments, Variable
from retrylab.request.keyring_store import forget_secret, read_secret, store_secret
from retrylab.suite.variables import environments_path
from retrylab.workbench.drafts.draft import Draft


def load_environments() -> Environments:
    """Raises InputError for a damaged file."""
    path = environments_path()
    return Environments.load(path) if path.exists() else Environments()


def chosen_environment(name: str) -> Environment:
    """For `draft.environment`. No name gives an empty one, whatever state the file is in."""
    try:
        return load_environments().named(name) if name else Environment()
    except InputError as error:
        raise InputError(str(error), "environment") from None


def environment_of(draft: Draft) -> Environment:
    """The chosen environment, overridden by the test's own variables."""
    chosen = chosen_environment(draft.environment)
    secrets = {each.name: each for each in chosen.variables if each.source != "plain"}
    return chosen.overlaid(
        each if each.source == "plain" else secrets.get(each.name) or _asked_unless_set(each)
        for each in draft.variables
    )


def overridden_by_test(draft: Draft) -> list[str]:
    """The environment's variables that have no effect, because the test has its own."""
    own = {each.name: each for each in draft.variables if each.source == "plain"}
    variables = chosen_environment(draft.environment).variables
    return [each.name for each in variables if own.get(each.name, each) != each]


def _asked_unless_set(secret: Variable) -> Variable:
    """A test file only names its secrets. CI sets them in the process, and the window can ask."""
    return secret if os.environ.get(secret.name) else secret.model_copy(update={"source": "ask"})


class KeyringAccount(NamedTuple):
    """Where a secret is in the keyring."""

    environment: str
    variable: str


def save_with_secrets(
    environments: Environments, secrets: Mapping[KeyringAccount, str | KeyringAccount]
) -> str:
    """`secrets` are new values, or where a renamed one was. Gives a warning, or nothing."""
    before = _accounts(load_environments())  # a damaged or newer file is never written over
    # All are read before any is written, since two names may have been swapped.
    values = {
        account: source if isinstance(source, str) else read_secret(*source)
        for account, source in secrets.items()
        if source != account
    }
    for account, value in values.items():
        if value:
            store_secret(*account, value)
    environments.save(environments_path())
    try:
        for account in before - _accounts(environments):
            forget_secret(*account)
    except InputError as error:
        return f"Saved, but a secret that is no longer used may be left in the keyring: {error}"
    return ""


def _accounts(environments: Environments) -> set[KeyringAccount]:
    return {
        KeyringAccount(environment.name, variable.name)
        for environment in environments.environments
        for variable in environment.variables
        if variable.source == "keyring"
    }
