"""Sorting an import's variables into plain values, secrets, and those that still need a value."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from retrylab.importers.collection import ImportedCall, VariableSet
from retrylab.importers.postman.templates import resolved
from retrylab.masking import marks_credential
from retrylab.request.filling import variables_used
from retrylab.request.masking import has_literal_text, is_certainly_credential
from retrylab.request.model import Request
from retrylab.request.sandbox_routes import VARIABLE as SANDBOX
from retrylab.request.secret_use import secret_names_among
from retrylab.request.variables import names_in


@dataclass
class SortedVariables:
    plain: dict[str, str] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict)
    """With the value that the source had, which may be empty."""
    undefined: list[str] = field(default_factory=list)


def secret_names_in(variables: VariableSet, requests: Iterable[Request] = ()) -> set[str]:
    """Those whose present value must not be saved."""
    values = variables.values
    named = {name for name, value in values.items() if is_certainly_credential(name, value)}
    marked = {name for name in variables.secret_names if has_literal_text(values.get(name) or "?")}
    return named | marked | secret_names_among(values, requests)


def sort_variables(
    calls: list[ImportedCall], own: VariableSet, environment: VariableSet, given: Iterable[str]
) -> SortedVariables:
    """`given` are the names that have a value from elsewhere."""
    values = own.values | environment.values
    needed = _needed_names(calls, values, given)
    captured = {name for call in calls for name in call.captures}
    # A secret that has no value yet is known by its name, or by where a value for it would go.
    empty = {name: "?" for name in needed if not values.get(name) and name not in captured}
    marked = own.secret_names | environment.secret_names
    requests = [call.request for call in calls]
    secrets = secret_names_in(VariableSet(values=values | empty, secret_names=marked), requests)
    result = SortedVariables()
    for name in dict.fromkeys((*needed, *values)):
        value = values.get(name)
        is_wanted = name in own.values or not environment.only_if_used
        if name not in needed and (name in given or not is_wanted):
            continue
        if name in secrets or (not value and marks_credential(name) and name not in needed):
            if name in needed or (name not in captured and value):
                result.secrets[name] = resolved(value or "", values)
        elif value is not None:
            result.plain[name] = value
        elif name != SANDBOX:
            result.undefined.append(name)
    return result


def _needed_names(
    calls: list[ImportedCall], values: Mapping[str, str], given: Iterable[str]
) -> dict[str, None]:
    """The variables that are used before any step captures them, in order of first use."""
    needed: dict[str, None] = {}
    known = set(given)

    def need(names: Iterable[str]) -> None:
        pending = list(names)
        for name in pending:
            if name not in known and name not in needed:
                needed[name] = None
                pending += names_in([values.get(name, "")])

    for call in calls:
        need((*call.keep, *variables_used(call.request)))
        checks = call.checks
        expected = (*checks.json_values.values(), *checks.headers.values(), *checks.body_contains)
        need(names_in(text for text in expected if isinstance(text, str)))
        known.update(call.captures)
    return needed
