"""`retrylab diff RUN RUN`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retrylab.cli.outputs import check_outputs
from retrylab.cli.terminal import plain

if TYPE_CHECKING:
    from retrylab.reports.difference import NamedRun

MAX_REQUESTS_TOLD = 20


def diff(
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help="The earlier run file.")],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help="The run to compare with it.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the comparison as JSON.")] = False,
    html: Annotated[
        Path | None,
        typer.Option("--html", metavar="F", help="Save a page with both timelines on one axis."),
    ] = None,
) -> None:
    """Compare two saved runs, such as two builds of an app, and list the figures that changed."""
    from retrylab.analysis.calls.saved_runs import open_run
    from retrylab.reports.difference import NamedRun, difference_json, save_difference_html

    check_outputs({"--html": html}, [before, after])
    # A report is passed on, so it names folders only if it must.
    alike = before.name == after.name
    first, second = (
        NamedRun(str(path) if alike else path.name, open_run(path)) for path in (before, after)
    )
    if html:
        save_difference_html(first, second, html)
    if as_json:
        typer.echo(difference_json(first, second))
    else:
        _print(first, second)


def _print(before: "NamedRun", after: "NamedRun") -> None:
    from rich.console import Console

    from retrylab.analysis.difference import TREND_TEXTS, RunDifference
    from retrylab.analysis.naming import run_set_up, run_title

    say = Console(soft_wrap=True).print
    difference = RunDifference.of(before.run, after.run)
    for heading, (name, run) in ("Before:", before), ("After: ", after):
        say(plain(f"{heading} {name}. {run_title(run)[:200]}. {run_set_up(run)}."))
    say()
    if difference.changed:
        say(plain(f"{'':<30}{'Before':>12}{'After':>12}", "bold"))
    else:
        say(plain("No figure changed by more than noise.", "bold"))
    for figure in difference.changed:
        was, now = figure.texts
        style = {"better": "green", "worse": "red"}.get(figure.trend, "")
        trend = TREND_TEXTS[figure.trend] if style else ""
        say(plain(f"{figure.label:<30}{was:>12}{now:>12}  {trend}".rstrip(), style))
    if difference.requests:
        say()
        say(plain("Requests that changed", "bold"))
    for request in difference.requests[:MAX_REQUESTS_TOLD]:
        say(plain(f"{request.name[:200]}: before, {request.texts[0]}; after, {request.texts[1]}."))
    if more := len(difference.requests[MAX_REQUESTS_TOLD:]):
        say(plain(f"And {more:,} more; --json lists them all."))
    for caveat in difference.caveats:
        say(plain(caveat, "yellow"))
