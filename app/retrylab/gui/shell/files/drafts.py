"""Between the forms' draft and the files that hold it. No Qt here."""

from contextlib import suppress
from pathlib import Path

from retrylab.formats.document import Document, parse_json_object
from retrylab.formats.errors import InputError, coming_from, quoted
from retrylab.formats.model import respell
from retrylab.formats.storage import read_bounded
from retrylab.gui.workspace import Draft
from retrylab.network.scenario import Scenario
from retrylab.policy.model import Policy
from retrylab.record.model.run import Run
from retrylab.suite.model import TestFile
from retrylab.suite.references import policy_in, scenario_in
from retrylab.suite.variables import plain_variable, secret_variable

# Each kind of file, with a field that gives it away if `format` is left out.
_KINDS: dict[type[Document], str] = {
    Run: "calls",
    TestFile: "request",
    Scenario: "steps",
    Policy: "",
}


def draft_of(test: TestFile, folder: Path) -> Draft:
    plain = (plain_variable(name, value) for name, value in sorted(test.variables.items()))
    return Draft(
        test.request,
        policy_in(test, folder),
        scenario_in(test, folder),
        test.traffic,
        test.seed,
        test.environment or "",
        (*plain, *map(secret_variable, test.secrets)),
        test.expect,
        test.name,
    )


def file_of(draft: Draft) -> TestFile:
    return TestFile.model_construct(
        name=draft.name,
        request=draft.request,
        policy=draft.policy,
        scenario=draft.scenario,
        traffic=draft.load,
        seed=draft.seed,
        environment=draft.environment or None,
        variables={each.name: each.value for each in draft.variables if each.source == "plain"},
        secrets=tuple(each.name for each in draft.variables if each.source != "plain"),
        expect=draft.expect,
    )


def save_test(draft: Draft, path: Path) -> None:
    """A policy or scenario that the file gives by name stays so, unless it was changed."""
    test = file_of(draft)
    with suppress(InputError):
        before = TestFile.load(path)
        if policy_in(before, path.parent) == draft.policy:
            test = test.model_copy(update={"policy": before.policy})
        if scenario_in(before, path.parent) == draft.scenario:
            test = test.model_copy(update={"scenario": before.scenario})
    test.save(path)


def load_any(path: Path) -> Document:
    with coming_from(path):
        kind = _kind_of(path)
    return kind.load(path)


def _kind_of(path: Path) -> type[Document]:
    # A run is not parsed twice: it can be large, and it is read piecewise for that reason.
    with suppress(OSError), path.open("rb") as file:
        if b'"retrylab.run"' in file.read(64) or file.seek(0, 2) > TestFile.max_bytes:
            return Run
    data = parse_json_object(read_bounded(path, TestFile.max_bytes))
    keys = {key.strip().casefold(): value for key, value in data.items()}
    if "format" not in keys:
        return next(kind for kind, telltale in _KINDS.items() if not telltale or telltale in keys)
    by_format = {kind.model_fields["format"].default: kind for kind in _KINDS}
    if kind := by_format.get(respell(str(keys["format"]), by_format)):
        return kind
    cause = f"must be that of a test, run, policy or scenario (got {quoted(str(keys['format']))})"
    raise InputError(cause, "format")
