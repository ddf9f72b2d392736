"""`retrylab test FILE_OR_FOLDER...`"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from retrylab.cli.outputs import check_outputs
from retrylab.cli.terminal import ask_for_secret, ask_to_agree, printable
from retrylab.cli.variable_options import (
    EnvFileOption,
    EnvOption,
    SecretOption,
    VarOption,
    variables_from,
)
from retrylab.formats.errors import InputError, Problem, coming_from, quoted
from retrylab.runtime import collector

if TYPE_CHECKING:
    from retrylab.analysis.expectations import Expectations
    from retrylab.suite.command_job import CommandJob
    from retrylab.suite.job import Job
    from retrylab.suite.junit import SuiteResult
    from retrylab.suite.model import TestFile


class _Case(NamedTuple):
    name: str
    file: str
    job: "Job | CommandJob"
    expect: "Expectations"
    warning: str | None


def test(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE_OR_FOLDER...",
            help="Test files, or folders to search for them. - is standard input.",
        ),
    ],
    junit: Annotated[Path | None, typer.Option(metavar="F", help="Write JUnit XML.")] = None,
    reports: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write an HTML report of each test.")
    ] = None,
    assignments: VarOption = None,
    secrets: SecretOption = None,
    environment: EnvOption = None,
    environments: EnvFileOption = None,
    yes: Annotated[
        bool,
        typer.Option(
            "-y", "--yes", help="Do not ask before sending many calls to another machine."
        ),
    ] = False,
    allow_commands: Annotated[
        bool, typer.Option("--allow-commands", help="Let test files run the programs they name.")
    ] = False,
) -> None:
    """Run test files. Exits with 1 if an expectation fails."""
    with collector.paused():
        from retrylab.cli.signals import interruptible
        from retrylab.formats.storage import make_folder, save_atomically
        from retrylab.suite.discovery import files_among
        from retrylab.suite.junit import SuiteResult, junit_xml

        collector.exempt_existing_objects()

    make_job = partial(
        _job_of,
        allow_commands=allow_commands,
        environment=environment,
        environments_file=environments,
        overrides=variables_from(assignments, secrets),
        ask=ask_for_secret,
    )
    files = files_among(files)
    cases = _cases(files, make_job)
    if reports:
        with coming_from("--reports"):
            make_folder(reports)
    check_outputs({"--junit": junit}, files)
    for warning in () if yes else dict.fromkeys(case.warning for case in cases if case.warning):
        ask_to_agree(warning)
    results: list[SuiteResult] = []
    exit_code = interruptible(_play_all(cases, results, reports, yes=yes))
    results += [
        SuiteResult(*case[:2], skipped="it was interrupted") for case in cases[len(results) :]
    ]
    failed = sum(result.failed for result in results)
    skipped = sum(bool(result.skipped) for result in results)
    passed = len(results) - failed - skipped
    typer.echo(f"\n{passed} passed, {failed} failed" + f", {skipped} not judged" * bool(skipped))
    if junit:
        save_atomically(junit, junit_xml(results))
    raise typer.Exit(exit_code or int(failed > 0))


def _job_of(
    file: "TestFile", folder: Path, *, allow_commands: bool, **variables: Any
) -> "Job | CommandJob":
    from retrylab.suite.command_job import CommandJob
    from retrylab.suite.job import job_of

    if not file.command:
        return job_of(file, folder, **variables)
    if not allow_commands:
        cause = f"runs the program {quoted(file.command[0])}. Read the file"
        raise InputError(f"{cause}, and add --allow-commands if you trust it", "command")
    return CommandJob.of(file, folder, **variables)


def _cases(
    files: list[Path], make_job: Callable[["TestFile", Path], "Job | CommandJob"]
) -> list[_Case]:
    """Every file is checked before any is run."""
    from retrylab.suite.model import TestFile

    cases, problems = [], []
    for path in files:
        try:
            if str(path) == "-":
                file = TestFile.from_json(sys.stdin.buffer.read(TestFile.max_bytes + 1))
            else:
                file = TestFile.load(path)
            job = make_job(file, path.parent)
            cases.append(_Case(file.name or path.stem, str(path), job, file.expect, job.check()))
        except InputError as error:
            problems += [Problem(error.source or str(path), str(each)) for each in error.problems]
    if problems:
        raise InputError.of(problems)
    return cases


async def _play_all(
    cases: list[_Case], results: list["SuiteResult"], reports: Path | None, *, yes: bool
) -> None:
    from retrylab.cli.progress import progress
    from retrylab.record.model.run import Run
    from retrylab.suite.job import Job
    from retrylab.suite.junit import SuiteResult

    for number, case in enumerate(cases, 1):
        result_of = partial(SuiteResult.of, case.name, case.file, expect=case.expect)
        path = reports and reports / f"{number:02}-{Path(case.file).stem}.html"
        if not isinstance(case.job, Job) and case.job.test.explore:
            results.append(await _explore(case, case.job, path, yes=yes))
            _print(results[-1])
            continue
        if isinstance(case.job, Job):
            run = Run()
            with progress(run, case.job.calls, quiet=False) as on_event:
                run = await case.job.play(run, on_event)
            results.append(result_of(run, steps=case.job.step_results))
        else:
            run = await case.job.play(output=sys.stderr.fileno())
            results.append(result_of(run, of_command=case.job.judgements))
        _print(results[-1])
        if path:
            from retrylab.reports.html import save_html

            save_html(run, path, case.job.variables, case.expect, results[-1].judgements)


async def _explore(
    case: _Case, job: "CommandJob", html: Path | None, *, yes: bool
) -> "SuiteResult":
    from retrylab.analysis.expectations import Judgement
    from retrylab.cli.explore_dialogue import ProgressPrinter, agree_to_writes
    from retrylab.reports.exploration import save_exploration_html
    from retrylab.suite.junit import SuiteResult

    try:
        found = await job.explore(ProgressPrinter(), partial(agree_to_writes, yes=yes))
    except InputError as error:  # which must not cost the other tests
        failure = Judgement("command", False, "the journey to run", str(error).removesuffix("."))
        return SuiteResult(case.name, case.file, (failure,), "it could not be explored")
    if html:
        save_exploration_html(found, html)
    strict = bool(job.test.explore and job.test.explore.strict)
    return SuiteResult.of_exploration(case.name, case.file, found, strict=strict)


def _print(result: "SuiteResult") -> None:
    word, colour = ("FAIL", "red") if result.failed else ("PASS", "green")
    if result.skipped:
        word, colour = "RAN ", "yellow"
    name = printable(result.name)
    typer.echo(f"{typer.style(word, fg=colour, bold=True)} {name}: {result.summary}")
    if result.skipped:
        typer.echo(f"     Not judged: {result.skipped}.")
    for judgement in result.judgements:
        if not judgement.passed:
            step = f"{judgement.step}: " if judgement.step else ""
            typer.echo(f"     {printable(f'{step}{judgement}')}")
    for text in result.findings:
        typer.echo(f"     {printable(text)}")
    for text in result.notes:
        typer.echo(f"     Note: {printable(text)}")
