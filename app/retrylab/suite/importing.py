"""Making a test file from a Postman collection, an OpenAPI description or a HAR file."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from retrylab.formats.errors import InputError, coming_from
from retrylab.formats.storage import MIB
from retrylab.importers.assignments import Assignments
from retrylab.importers.captures import capture_answered
from retrylab.importers.collection import Collection, ImportedCall, VariableSet
from retrylab.importers.environment_files import (
    is_dotenv_name,
    is_postman_environment,
    read_variables,
)
from retrylab.importers.literals import SecretExtractor
from retrylab.importers.postman.templates import resolved
from retrylab.importers.recognition import (
    holds_requests,
    read_collection,
    read_data,
    why_other_tool,
)
from retrylab.masking import Masker
from retrylab.request.environments import Environment, Variable
from retrylab.request.filling import variables_used
from retrylab.request.masking import secrets_in
from retrylab.request.model import Request
from retrylab.request.variables import reference
from retrylab.suite.imported_variables import secret_names_in, sort_variables
from retrylab.suite.model import TestFile
from retrylab.suite.reach import files_named, hosts_named
from retrylab.suite.steps import Capture, FlowStep, StepExpectations

_LONGEST_NAME = 120


class LeftOut(NamedTuple):
    step: str
    """Empty for what concerns the whole file."""
    what: str


@dataclass(frozen=True)
class ImportedTest:
    test: TestFile
    kind: str
    left_out: tuple[LeftOut, ...]
    files: tuple[str, ...]
    hosts: tuple[str, ...]
    secret_values: Mapping[str, str] = field(repr=False)
    """The credentials that the source held. They may be kept in memory, but never saved."""


@dataclass(frozen=True)
class ImportedEnvironment:
    environment: Environment
    left_out: tuple[LeftOut, ...]
    secret_values: Mapping[str, str] = field(repr=False)


def import_kind(path: Path) -> Literal["requests", "environment"] | None:
    """None for one of RetryLab's own files, and for anything else that cannot be imported."""
    if is_dotenv_name(path):
        return "environment"
    if path.suffix.lower() in (".har", ".yaml", ".yml"):
        return "requests"  # so that the import says what is wrong with it
    try:
        data = read_data(path)
    except InputError:
        return None
    if holds_requests(data) or why_other_tool(data, path):
        return "requests"
    return "environment" if is_postman_environment(data) else None


def import_environment(path: Path) -> ImportedEnvironment:
    """Its secrets are to be typed for each run, until the user chooses another source."""
    found = read_variables(path)
    secrets = secret_names_in(found)
    variables = tuple(
        Variable(name=name, source="ask") if name in secrets else Variable(name=name, value=value)
        for name, value in found.values.items()
    )
    return ImportedEnvironment(
        Environment(name=found.name[:100], variables=variables),
        tuple(LeftOut("", what) for what in found.left_out),
        {name: text for name in secrets if (text := resolved(found.values[name], found.values))},
    )


def import_file(
    path: Path, environment: Path | None = None, folder: Path | None = None
) -> ImportedTest:
    """`folder` is where the test will be saved. Without it, paths of local files are absolute."""
    given = read_variables(environment) if environment else VariableSet()
    kind, collection = read_collection(path, given)
    calls = collection.calls
    generated = Assignments(collection.variables.values | given.values).apply(calls)
    collection.variables.values |= generated
    given.values = {name: value for name, value in given.values.items() if name not in generated}
    secrets = _take_out_credentials(collection, given)
    variables = sort_variables(calls, collection.variables, given, secrets)
    secrets = variables.secrets | secrets
    mask = Masker(value for value in list(secrets.values())[:100] if not value.isalpha()).text
    names = [mask(name)[:_LONGEST_NAME] for name in _step_names(calls)]
    steps = tuple(
        _step(name, call, _with_paths_from(call.request, path.parent, folder))
        for name, call in zip(names, calls, strict=True)
    )
    with coming_from(path):
        test = _checked_test(mask(collection.name), steps, variables.plain, tuple(secrets))
    about_file = [*collection.left_out, *collection.variables.left_out, *given.left_out]
    if variables.undefined:
        listed = ", ".join(map(reference, variables.undefined))
        about_file.append(f"These variables have no value yet: {listed}.")
    left_out = [LeftOut("", mask(what)) for what in about_file]
    for name, call in zip(names, calls, strict=True):
        left_out += (LeftOut(name, mask(what)) for what in call.left_out)
    requests = [step.request for step in steps]
    return ImportedTest(
        test,
        kind,
        tuple(dict.fromkeys(left_out)),
        files_named(requests, variables.plain),
        hosts_named(requests, variables.plain),
        {name: value for name, value in secrets.items() if value},
    )


def _take_out_credentials(collection: Collection, environment: VariableSet) -> dict[str, str]:
    values = collection.variables.values | environment.values
    taken = {*values, *collection.variables.secret_names}
    for call in collection.calls:
        taken.update(call.captures, variables_used(call.request))
    extractor = SecretExtractor(taken)
    extractor.learn(values[name] for name in secret_names_in(VariableSet(values=values)))
    extractor.learn(secret for call in collection.calls for secret in secrets_in(call.request))
    extractor.learn(collection.recorded_secrets)
    for call in collection.calls:
        call.request = extractor.request(call.request)
    return capture_answered(collection.calls, extractor.values)


def _step_names(calls: list[ImportedCall]) -> Iterator[str]:
    """Names that repeat get their folder's name in front, and then a number."""
    own = [" ".join(call.name.split()) or call.request.method for call in calls]
    counts = Counter(own)
    folders = Counter((name, call.folder) for name, call in zip(own, calls, strict=True))
    seen: Counter[str] = Counter()
    for name, call in zip(own, calls, strict=True):
        if counts[name] > folders[name, call.folder] and call.folder:
            name = f"{' '.join(call.folder.split())}: {name}"
        name = Masker().text(name)[: _LONGEST_NAME - 10]
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"


def _step(name: str, call: ImportedCall, request: Request) -> FlowStep:
    captures = {
        variable: Capture.model_validate({kind: expression, "optional": optional, "secret": secret})
        for variable, (kind, expression, optional, secret) in call.captures.items()
    }
    expect = StepExpectations.model_validate(vars(call.checks))
    return FlowStep(
        name=name,
        enabled=call.enabled,
        keep=tuple(call.keep),
        request=request,
        capture=captures,
        expect=expect,
    )


def _checked_test(
    name: str, steps: tuple[FlowStep, ...], plain: dict[str, str], secrets: tuple[str, ...]
) -> TestFile:
    """A test that could not be opened again is refused now."""
    size = sum(len(step.request.body.text) for step in steps) + sum(map(len, plain.values()))
    if size > TestFile.max_bytes:
        raise too_large_a_test()
    return TestFile(name=name[:_LONGEST_NAME], steps=steps, variables=plain, secrets=secrets)


def too_large_a_test() -> InputError:
    limit = TestFile.max_bytes // MIB
    return InputError(f"would give a test file over the limit of {limit} MiB; export a part of it")


def _with_paths_from(request: Request, source: Path, folder: Path | None) -> Request:
    """A file that lies beside the imported one must still be found from the test's folder."""

    def moved(name: str) -> str:
        if not name or Path(name).is_absolute() or not os.path.isfile(source / name):  # noqa: PTH113
            return name
        path = (source / name).absolute()
        is_near = folder is not None and path.is_relative_to(folder.absolute())
        return (path.relative_to(folder.absolute()) if folder and is_near else path).as_posix()

    body = request.body
    if not (body.file or any(part.file for part in body.parts)):
        return request
    parts = tuple(part.model_copy(update={"file": moved(part.file)}) for part in body.parts)
    body = body.model_copy(update={"file": moved(body.file), "parts": parts})
    return request.model_copy(update={"body": body})
