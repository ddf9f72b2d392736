"""Files that a command writes when its run is over."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retrylab.formats.errors import InputError, Problem

if TYPE_CHECKING:
    from retrylab.record.journal import Journal
    from retrylab.record.model.run import Run
    from retrylab.request.variables import Variables

_file = partial(typer.Option, metavar="F", rich_help_panel="Files to write")
SaveOption = Annotated[Path | None, _file("--save", help="Save the run, to open it again.")]
HtmlOption = Annotated[Path | None, _file("--html", help="A self-contained report.")]
HarOption = Annotated[Path | None, _file("--har", help="Every attempt, as HAR 1.2.")]
CsvOption = Annotated[Path | None, _file("--csv", help="Every attempt, as a table.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only the run file.")]


def check_outputs(outputs: dict[str, Path | None], inputs: Iterable[Path | str | None]) -> None:
    """By option. It comes before the run, which would otherwise be made in vain."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for option, path in outputs.items():
        if path is None:
            continue
        target = Path(os.path.realpath(path))  # Path.resolve raises for a loop of links
        if str(target) in taken:
            raise InputError(f"{path} is already in use by this command", option)
        if os.path.lexists(target) and not target.is_file():
            raise InputError(f"{path} is not a regular file", option)
        if not os.path.isdir(target.parent):  # noqa: PTH112 - Path's raises for a long name
            raise InputError(f"the folder {path.parent} does not exist", option)
        if not os.access(target.parent, os.W_OK):
            raise InputError(f"the folder {path.parent} is read-only", option)
        taken.add(str(target))


def write_all(saves: Iterable[Callable[[], None]]) -> None:
    """One that fails does not cost the others."""
    problems: list[Problem] = []
    for save in saves:
        try:
            save()
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError.of(problems)


def deliver_run(
    run: "Run",
    outputs: dict[str, Path | None],
    *,
    as_json: bool,
    variables: "Variables | None" = None,
    journal: "Journal | None" = None,
) -> None:
    """Prints the run, and writes each of --save, --html, --har and --csv that has a path."""
    from retrylab.cli.summary import print_summary

    try:
        if as_json:
            run.write(sys.stdout.buffer)
        else:
            print_summary(run)
    finally:  # also when the reader of a pipe has gone
        write_all(
            partial(journal.finish, run, path)
            if journal and option == "--save"
            else partial(_write, run, variables, option, path)
            for option, path in outputs.items()
            if path
        )


def _write(run: "Run", variables: "Variables | None", option: str, path: Path) -> None:
    from retrylab.reports import har, html, table

    match option:
        case "--save":
            run.save(path)
        case "--html":
            html.save_html(run, path, variables)
        case "--har":
            har.save_har(run, path)
        case "--csv":
            table.save_csv(run, path)
