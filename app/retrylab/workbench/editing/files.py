"""Opening a file as a draft, and saving a draft as a test file."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from retrylab.formats.document import Document, parse_json_object
from retrylab.formats.errors import InputError, coming_from, quoted
from retrylab.formats.model import respell
from retrylab.formats.storage import read_bounded, save_atomically, too_large
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy
from retrylab.record.model.run import Run
from retrylab.request.model import Request
from retrylab.suite.model import TestFile
from retrylab.suite.references import policy_in, rules_in, scenario_in
from retrylab.suite.steps import FlowStep
from retrylab.suite.variables import plain_variable, secret_variable
from retrylab.workbench.drafts.draft import Draft
from retrylab.workbench.drafts.manual_conditions import split_link, with_link
from retrylab.workbench.editing.document import Workbench
from retrylab.workbench.editing.portable import (
    with_environment,
    with_paths_from,
    without_environment,
)
from retrylab.workbench.editing.variables import make_credentials_secret
from retrylab.workbench.stored.known_files import known_file, remember_file

# Each kind of file, with the fields that give it away if `format` is left out.
_KINDS: dict[type[Document], set[str]] = {
    Run: {"calls"},
    TestFile: {"request", "command", "policy", "scenario", "load", "expect"},
    Scenario: {"steps"},
    Policy: set(),
}

_RUN_OR_JOURNAL = re.compile(rb'"retrylab\.(?:run|journal)"')


class SavedTest(NamedTuple):
    draft: Draft
    notes: list[str]
    """What the user must know to run the file elsewhere."""


def open_test(test: TestFile, path: Path) -> Draft:
    if test.command:  # the forms cannot hold one, so a later save would lose it
        raise InputError("runs a command, so it cannot be edited in Live", str(path))
    draft = draft_of(test, path.parent)
    return draft if draft.environment else with_environment(draft, known_file(path).environment)


def draft_of(test: TestFile, folder: Path) -> Draft:
    plain = (plain_variable(name, value) for name, value in sorted(test.variables.items()))
    scenario, link = split_link(scenario_in(test, folder))
    return Draft(
        test.steps or (FlowStep(request=test.request),),
        policy_in(test, folder),
        scenario,
        test.traffic,
        test.seed,
        test.environment or "",
        (*plain, *map(secret_variable, test.secrets)),
        test.expect,
        test.name,
        link,
        test.refresh,
        rules_in(test, folder),
    )


def file_of(draft: Draft) -> TestFile:
    return TestFile.model_construct(
        name=draft.name,
        request=Request() if draft.is_flow else draft.request,
        steps=draft.steps if draft.is_flow else (),
        refresh=draft.refresh if draft.is_flow else "",
        policy=draft.policy,
        scenario=with_link(draft.scenario, draft.link),
        traffic=draft.load,
        seed=draft.seed,
        environment=draft.environment or None,
        variables={each.name: each.value for each in draft.variables if each.source == "plain"},
        secrets=tuple(each.name for each in draft.variables if each.source != "plain"),
        expect=draft.expect,
        rules=draft.rules if draft.rules.operations else None,
    )


def prepare_to_save(bench: Workbench) -> list[str]:
    """Changes the draft so that its file will run as it is. Returns what to tell the user."""
    bench.check_forms()
    return list(
        filter(None, [*bench.keep_conditions_set_by_hand(), make_credentials_secret(bench)])
    )


def save_test(draft: Draft, folder: Path, path: Path) -> SavedTest:
    """`folder` is where the draft's relative paths start now."""
    draft = with_paths_from(draft, folder, path.parent)
    test = file_of(without_environment(draft))
    with suppress(InputError):
        # A policy or scenario that the file gives by name stays so, unless it was changed.
        before = TestFile.load(path)
        if policy_in(before, path.parent) == test.policy:
            test = test.model_copy(update={"policy": before.policy})
        if scenario_in(before, path.parent) == test.scenario:
            test = test.model_copy(update={"scenario": before.scenario})
        if rules_in(before, path.parent) == test.rules:
            test = test.model_copy(update={"rules": before.rules})
    if len(text := test.to_json().encode()) > TestFile.max_bytes:
        raise InputError(f"{path} was not saved: the test {too_large(TestFile.max_bytes)}.")
    save_atomically(path, text)
    remember_file(known_file(path).model_copy(update={"environment": draft.environment}))
    secrets = json.loads(text).get("secrets")
    advice = f"To run it in CI, set {', '.join(secrets or ())} in the process environment."
    return SavedTest(draft, [advice] if secrets else [])


def load_any(path: Path) -> Document:
    """A recorded network opens as a scenario."""
    from retrylab.analysis.calls.saved_runs import open_run
    from retrylab.importers.traces import import_trace, is_trace

    try:
        with coming_from(path):
            kind = _kind_of(path)
    except InputError:
        if is_trace(path):
            return import_trace(path)
        raise
    return open_run(path) if kind is Run else kind.load(path)


def _kind_of(path: Path) -> type[Document]:
    # A run is not parsed twice: it can be large, and it is read piecewise for that reason.
    with suppress(OSError), path.open("rb") as file:
        if _RUN_OR_JOURNAL.search(file.read(64)) or file.seek(0, 2) > TestFile.max_bytes:
            return Run
    data = parse_json_object(read_bounded(path, TestFile.max_bytes))
    keys = {key.strip().casefold(): value for key, value in data.items()}
    if "format" not in keys:
        if not isinstance(keys.get("calls"), list):  # a test's number of calls, in the wrong place
            keys.pop("calls", None)
        first = keys["steps"][0] if isinstance(keys.get("steps"), list) and keys["steps"] else None
        if isinstance(first, dict) and "request" in map(str.casefold, first):
            return TestFile
        return next((kind for kind, fields in _KINDS.items() if fields & keys.keys()), Policy)
    by_format = {kind.model_fields["format"].default: kind for kind in _KINDS}
    if kind := by_format.get(respell(str(keys["format"]), by_format)):
        return kind
    cause = f"must be that of a test, run, policy or scenario (got {quoted(str(keys['format']))})"
    raise InputError(cause, "format")
