"""The policy, scenario and rules of a test file, which may give each by name or path."""

from pathlib import Path
from typing import TypeVar

from retrylab.formats.bundled import BundledDocuments
from retrylab.formats.document import Document
from retrylab.formats.errors import InputError, Problem
from retrylab.network.scenario import SCENARIOS, Scenario
from retrylab.policy.model import PRESETS, Policy
from retrylab.protocols.rules import NO_RULES, Rules
from retrylab.suite.model import TestFile

SomeDocument = TypeVar("SomeDocument", bound=Document)


def policy_in(test: TestFile, folder: Path) -> Policy:
    return _found(test.policy, PRESETS, folder, "policy")


def policy_named(name_or_path: str, folder: Path) -> Policy:
    return _found(name_or_path, PRESETS, folder, "")


def scenario_in(test: TestFile, folder: Path) -> Scenario | None:
    return None if test.scenario is None else _found(test.scenario, SCENARIOS, folder, "scenario")


def rules_in(test: TestFile, folder: Path) -> Rules:
    if not isinstance(test.rules, str):
        return test.rules or NO_RULES
    try:
        return Rules.load(folder / test.rules.strip().replace("\\", "/"))
    except InputError as error:
        raise InputError.of([Problem("rules", line) for line in str(error).splitlines()]) from None


def _found(
    given: SomeDocument | str, bundled: BundledDocuments[SomeDocument], folder: Path, key: str
) -> SomeDocument:
    if not isinstance(given, str):
        return given
    # A path written on Windows must work on a Linux build machine too.
    name = given.strip().replace("\\", "/")
    if not name.isprintable() or len(name) > 250:
        raise InputError("must be a short name or path, on one line", key)
    try:
        is_path = "." in name or "/" in name
        return bundled.resolve(str((folder / name).absolute()) if is_path else name)
    except InputError as error:
        raise InputError.of([Problem(key, line) for line in str(error).splitlines()]) from None
