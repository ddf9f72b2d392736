"""Named sets of variables. A secret's value is never part of one, only where to get it."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import StringConstraints, model_validator

from retrylab.formats.document import Document
from retrylab.formats.errors import InputError, quoted
from retrylab.formats.model import Model
from retrylab.request.filling import Problems, variables_used
from retrylab.request.keyring_store import read_secret
from retrylab.request.masking import is_certainly_credential
from retrylab.request.model import Request
from retrylab.request.variables import NAME, PER_CALL_NAMES, Variables, names_in, reference

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Source = Literal["plain", "process", "keyring", "ask"]


class NeededVariables(NamedTuple):
    """The names that a flow's steps use, and those that its captures will supply."""

    names: tuple[str, ...]
    captured: frozenset[str] = frozenset()


def check_variable_name(name: str) -> None:
    if not re.fullmatch(NAME, name):
        raise InputError("needs a name of letters, digits, _ . and -, with no digit first")
    if name in PER_CALL_NAMES:
        raise InputError(f"{reference(name)} is built in; choose another name")


class Variable(Model):
    name: Name
    source: Source = "plain"
    value: str = ""
    """Only for a plain variable."""
    process_name: str = ""
    """The process environment's variable, if its name is another."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_variable_name(self.name)
        if self.value and self.source != "plain":
            raise ValueError(f"{reference(self.name)} is a secret, so it cannot hold a value")
        if is_certainly_credential(self.name, self.value):
            raise ValueError(
                f"{reference(self.name)} looks like a credential, which is never saved; take it "
                "from the process environment or the keyring, or type it each time"
            )
        return self


class Environment(Model):
    name: Name = "Default"
    variables: tuple[Variable, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        _refuse_repeats((variable.name for variable in self.variables), "variable")
        return self

    def overlaid(self, variables: Iterable[Variable]) -> Self:
        """Of two variables with one name, the later counts."""
        by_name = {variable.name: variable for variable in (*self.variables, *variables)}
        return self.model_copy(update={"variables": tuple(by_name.values())})

    def to_ask(self, request: Request | NeededVariables) -> tuple[str, ...]:
        """The secrets that must be typed before `request` can be sent."""
        return tuple(each.name for each in self._needed_by(request) if each.source == "ask")

    def resolve(
        self,
        request: Request | NeededVariables,
        typed: Mapping[str, str] | None = None,
        ask: Callable[[str], str] | None = None,
    ) -> Variables:
        """Fetches only the secrets that `request` uses. A `typed` value goes before any source.

        The keyring can block while the system asks to unlock it.
        """
        values = {each.name: each.value for each in self.variables if each.source == "plain"}
        secrets = {name: value for name, value in (typed or {}).items() if value}
        problems = Problems()
        for variable in self._needed_by(request):
            if variable.source != "plain" and variable.name not in secrets:
                with problems.under(reference(variable.name)):
                    secrets[variable.name] = self._fetch(variable, ask)
        problems.raise_any()
        return Variables(values | secrets, frozenset(secrets))

    def _needed_by(self, request: Request | NeededVariables) -> list[Variable]:
        used = NeededVariables(variables_used(request)) if isinstance(request, Request) else request
        unseen = {each.name: each for each in self.variables if each.name not in used.captured}
        needed = [unseen.pop(name) for name in used.names if name in unseen]
        for variable in needed:
            needed += [unseen.pop(name) for name in names_in([variable.value]) if name in unseen]
        return needed

    def _fetch(self, variable: Variable, ask: Callable[[str], str] | None) -> str:
        if variable.source == "process":
            name = variable.process_name.strip() or variable.name
            value, cause = os.environ.get(name), f"{name} is not set in the process environment"
        elif variable.source == "keyring":
            value, cause = read_secret(self.name, variable.name), "is not in the keyring yet"
        else:
            value, cause = ask(variable.name) if ask else None, "must be typed for each run"
        if not value:
            raise InputError(cause)
        return value


class Environments(Document):
    format: Literal["retrylab.environments"] = "retrylab.environments"
    version: Literal[1] = 1
    environments: tuple[Environment, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        _refuse_repeats((each.name.casefold() for each in self.environments), "environment")
        return self

    def named(self, name: str) -> Environment:
        for environment in self.environments:
            if environment.name.casefold() == name.strip().casefold():
                return environment
        known = ", ".join(quoted(each.name) for each in self.environments) or "none"
        raise InputError(f"{quoted(name)} is not an environment (there are: {known})")


def _refuse_repeats(names: Iterable[str], noun: str) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ValueError(f"has the {noun} {quoted(name)} twice")
