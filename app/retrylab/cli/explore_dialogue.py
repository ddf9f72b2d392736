"""What `retrylab explore` prints and asks at a terminal."""

import shlex

import typer

from retrylab.analysis.calls.findings import finding_label
from retrylab.cli.terminal import ask_to_agree, note, printable
from retrylab.explore.explorer import ExploreProgress
from retrylab.explore.model import RESULT_TITLES, Exploration, ExploreFinding
from retrylab.formats.units import counted, rough_duration

_NAME_WIDTH = 44


class ProgressPrinter:
    """Prints each run as it starts, and each finding as it comes, on standard error."""

    def __init__(self) -> None:
        self._told: set[tuple[str, str]] = set()

    def __call__(self, progress: ExploreProgress) -> None:
        for finding in progress.exploration.findings:
            if (finding.code, finding.operation) not in self._told:
                self._told.add((finding.code, finding.operation))
                typer.echo(f"  {_headline(finding)}", err=True)
        typer.echo(printable(progress.text), err=True)


async def agree_to_writes(warning: str, *, yes: bool) -> None:
    if yes:
        note(warning)
    else:
        ask_to_agree(printable(warning))


def print_exploration(found: Exploration) -> None:
    width = min(_NAME_WIDTH, max((len(row.name) for row in found.operations), default=0))
    typer.echo("\n" + "  ".join([" " * width, *found.faults]))
    for row in found.operations:
        marks = {name: RESULT_TITLES[result][0] for name, result in row.results.items()}
        cells = (marks.get(name, "").center(len(name)) for name in found.faults)
        typer.echo("  ".join([_shortened(printable(row.name)).ljust(width), *cells]).rstrip())
    typer.echo(
        "  ".join(title for result, title in RESULT_TITLES.items() if result in found.results)
    )
    for finding in found.findings:
        typer.echo(f"\n{_headline(finding)}")
        for line in (*finding.evidence, f"To repeat it: {shlex.join(finding.repeat)}"):
            typer.echo(f"  {printable(line)}")
    for text in (*(f"{e.operation} was left out. {e.reason}" for e in found.skipped), *found.notes):
        typer.echo(f"\nNote: {printable(text)}")
    took = f"It took {counted(found.runs, 'run')} and {rough_duration(found.took_ms)}."
    typer.echo(f"\n{typer.style(found.verdict, bold=True)} {found.coverage} {took}")


def _headline(finding: ExploreFinding) -> str:
    colour = None if finding.accepted else "red" if finding.severity == "error" else "yellow"
    label = typer.style(f"{finding_label(finding)}.", fg=colour, bold=True)
    return f"{label} {printable(finding.summary)}"


def _shortened(name: str) -> str:
    """The method and the end of a path are what tell operations apart."""
    return name if len(name) <= _NAME_WIDTH else f"{name[:12]}…{name[13 - _NAME_WIDTH :]}"
