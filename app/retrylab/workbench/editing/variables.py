"""Making variables and secrets in the open test."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote_plus

from retrylab.formats.errors import InputError
from retrylab.masking import marks_credential
from retrylab.request.environments import Variable
from retrylab.request.filling import variables_used
from retrylab.request.masking import secrets_in, without_secrets
from retrylab.request.sandbox_routes import VARIABLE as SANDBOX
from retrylab.request.variables import REFERENCE, reference
from retrylab.suite.steps import FlowStep
from retrylab.suite.variables import plain_variable, secret_variable
from retrylab.workbench.drafts.draft import Draft
from retrylab.workbench.drafts.picking import variable_name
from retrylab.workbench.drafts.steps import unused_name
from retrylab.workbench.editing.document import Workbench
from retrylab.workbench.stored.environments import chosen_environment

_NAME_BEFORE_VALUE = re.compile(r"([\w-]{1,60})\"?\s*[:=]\s*\"?\Z")
_JSON_ESCAPE = re.compile(r"\\.", re.DOTALL)


class TypedVariable(NamedTuple):
    name: str
    value: str
    secret: bool


def checked_name(typed: str) -> str:
    """Takes `token` and `{{token}}` alike."""
    name = typed.strip().strip("{}").strip()
    try:
        return secret_variable(name).name
    except InputError:
        cause = "must be letters, digits, _ . and -, with no digit first, and not a built-in name"
        raise InputError(cause, "name") from None


def names_in_use(draft: Draft) -> set[str]:
    names = {each.name for each in draft.variables}
    with suppress(InputError):
        names.update(each.name for each in chosen_environment(draft.environment).variables)
    return names.union(*(step.capture for step in draft.steps))


def suggestion_for(draft: Draft, before: str, value: str) -> tuple[str, bool]:
    """A name for a selected value, from the text before it, and whether it is a credential."""
    named = _NAME_BEFORE_VALUE.search(before[-80:])
    secret = any(each and each in value for each in secrets_in(draft.request))
    secret = secret or marks_credential(named[1] if named else "value", value=value)
    fallback = "token" if secret else "base" if "://" in value else "value"
    return unused_name(variable_name(named[1]) if named else fallback, names_in_use(draft)), secret


def value_in_url(before: str, selected: str) -> str:
    """A value is percent-encoded when it is filled into a query, so it is kept decoded."""
    if "?" not in before or "=" not in re.split("[?&]", before)[-1]:
        return selected
    if "&" in selected:
        raise InputError("Select the value of one parameter, without an &.")
    return unquote_plus(selected)


def value_in_json(before: str, selected: str) -> str:
    """A value is escaped when it is filled into a JSON string, so it is kept unescaped."""
    if _JSON_ESCAPE.sub("", before).count('"') % 2 == 0:
        return selected
    try:
        return str(json.loads(f'"{selected}"'))
    except ValueError:
        raise InputError("Select text within one JSON string, or a whole value.") from None


def add_variable(bench: Workbench, typed_name: str, value: str, secret: bool) -> str:
    """Returns its name. A name that has the same value already is used again."""
    name, draft = checked_name(typed_name), bench.draft
    if TypedVariable(name, value, secret) in typed_variables(bench):
        return name
    if name in names_in_use(draft):
        raise InputError("is taken by another variable", "name")
    if secret and REFERENCE.search(value):
        raise InputError("A secret cannot hold a {{variable}}. Select only the secret itself.")
    if secret:
        bench.apply(with_secret(bench, draft, name, value))
    else:
        bench.edit(variables=(*draft.variables, _plain(name, value)))
    return name


def with_secret(bench: Workbench, draft: Draft, name: str, value: str) -> Draft:
    """Names the secret in the draft, and remembers its value unless that is empty."""
    bench.secrets.remember_for_test({name: value} if value else {})
    others = (each for each in draft.variables if each.name != name)
    return draft.changed(variables=(*others, secret_variable(name)))


def has_literal_credentials(step: FlowStep) -> bool:
    return without_secrets(step.request) != step.request


def with_credentials_as_secrets(bench: Workbench, draft: Draft) -> tuple[Draft, list[str]]:
    """Replaces each credential that is written out in a request. Also gives the new names."""
    from retrylab.importers.literals import SecretExtractor

    extractor = SecretExtractor(names_in_use(draft))
    steps = tuple(
        step.model_copy(update={"request": extractor.request(step.request)})
        if has_literal_credentials(step)
        else step
        for step in draft.steps
    )
    for name, value in extractor.values.items():
        draft = with_secret(bench, draft, name, value)
    return draft.changed(steps=steps), list(extractor.values)


def make_credentials_secret(bench: Workbench) -> str:
    """Returns a sentence that says what was done, or nothing if there were no credentials."""
    draft, names = with_credentials_as_secrets(bench, bench.draft)
    if not names:
        return ""
    bench.apply(draft)
    listed = ", ".join(map(reference, names[:10])) + (" and more" if names[10:] else "")
    return f"Its credentials are now secrets, kept until the window closes: {listed}."


def typed_variables(bench: Workbench) -> list[TypedVariable]:
    known = bench.secrets.known_to(bench.draft)
    return [
        TypedVariable(each.name, each.value, False)
        if each.source == "plain"
        else TypedVariable(each.name, known.get(each.name, ""), True)
        for each in bench.draft.variables
    ]


def undefined_names(draft: Draft) -> list[str]:
    """Those that a step uses, and that nothing gives a value."""
    known = names_in_use(draft) | {SANDBOX}
    used = dict.fromkeys(name for step in draft.steps for name in variables_used(step.request))
    return [name for name in used if name not in known]


def set_variables(bench: Workbench, lines: Iterable[TypedVariable]) -> None:
    variables: dict[str, Variable] = {}
    secrets: dict[str, str] = {}
    had = {each.name for each in bench.draft.variables}
    # A new line that was left without a value stays undefined, so that Send says so.
    for line in (each for each in lines if each.value or each.secret or each.name in had):
        if (name := checked_name(line.name)) in variables:
            raise InputError(f"{reference(name)} is there twice.")
        variables[name] = secret_variable(name) if line.secret else _plain(name, line.value)
        secrets |= {name: line.value} if line.secret else {}
    bench.secrets.remember_for_test(secrets)
    bench.edit(variables=tuple(variables.values()))


def _plain(name: str, value: str) -> Variable:
    try:
        return plain_variable(name, value)
    except InputError:
        raise InputError(f"{reference(name)} looks like a credential. Make it a secret.") from None
