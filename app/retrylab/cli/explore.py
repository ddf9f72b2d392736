"""`retrylab explore`"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retrylab.cli.options import RulesOption, check_limit
from retrylab.cli.outputs import check_outputs, write_all
from retrylab.cli.proxy_options import (
    AllowOption,
    AndroidOption,
    CaFileOption,
    HostsOption,
    InsecureOption,
    ListenOption,
    StateNotes,
    UpstreamOption,
    settings_from,
)
from retrylab.cli.terminal import INTERRUPTED, note, printable_errors
from retrylab.formats.errors import InputError, Problem, coming_from

if TYPE_CHECKING:
    from retrylab.explore.model import Exploration
    from retrylab.explore.settings import ExploreSettings

_OPTIONS = {"only": "--only", "faults": "--fault", "patienceMs": "--patience"}
_exploring = partial(typer.Option, rich_help_panel="Exploring")
_output = partial(typer.Option, metavar="F", rich_help_panel="Output")


def explore(
    command: Annotated[
        list[str],
        typer.Argument(
            metavar="-- COMMAND...",
            help="A UI test or a script that exits with 0 if the user got what they came for.",
        ),
    ],
    listen: ListenOption = None,
    upstream: UpstreamOption = None,
    hosts: HostsOption = None,
    allow: AllowOption = None,
    android: AndroidOption = None,
    ca_file: CaFileOption = "",
    insecure: InsecureOption = False,
    rules: RulesOption = None,
    only: Annotated[
        list[str] | None,
        _exploring(metavar="PATTERN", help="Explore only these operations. You can repeat it."),
    ] = None,
    faults: Annotated[
        list[str] | None,
        _exploring("--fault", metavar="NAME", help="Try only this fault. You can repeat it."),
    ] = None,
    patience: Annotated[
        float, _exploring(metavar="MS", help="How long a hang or an outage lasts.")
    ] = 65_000,
    limit_ms: Annotated[
        float | None, _exploring("--for", metavar="MS", help="Stop after this long.")
    ] = None,
    strict: Annotated[bool, _exploring("--strict", help="Exit with 1 for a warning too.")] = False,
    yes: Annotated[
        bool, _exploring("-y", "--yes", help="Do not ask before writing to another machine.")
    ] = False,
    html: Annotated[Path | None, _output(help="Write a report.")] = None,
    junit: Annotated[Path | None, _output(help="Write JUnit XML.")] = None,
    tickets: Annotated[
        Path | None, _output(metavar="FOLDER", help="Write a Markdown ticket for each finding.")
    ] = None,
    as_json: Annotated[
        bool, _output("--json", metavar=None, help="Print the result as JSON.")
    ] = False,
) -> None:
    """Give each request of a journey each network fault, and report the bugs that show."""
    import asyncio
    from contextlib import suppress

    from retrylab.cli.explore_dialogue import ProgressPrinter, agree_to_writes
    from retrylab.cli.signals import interruptible
    from retrylab.explore.explorer import NO_FAULT_HIT, Explorer
    from retrylab.formats.storage import make_folder
    from retrylab.runner.app_runner import AppRunner
    from retrylab.runner.command import Command

    connection = settings_from(listen, upstream, hosts, allow, ca_file, insecure, rules)
    settings = _settings(only=only or [], faults=faults or [], patienceMs=patience)
    check_limit(limit_ms)
    Command(command).check()
    check_outputs({"--html": html, "--junit": junit}, (ca_file, rules))
    if tickets:
        with coming_from("--tickets"):
            make_folder(tickets)
    runner = AppRunner(connection, on_state=StateNotes(), android=android, on_notice=note)
    options = connection.options + ["--android", str(android)] * bool(android)
    options += ["--rules", str(rules)] * bool(rules)
    agree = partial(agree_to_writes, yes=yes)
    explorer = Explorer(runner, Command(command), settings, ProgressPrinter(), agree, options)

    async def run() -> None:
        async with runner:
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    explorer.run(), None if limit_ms is None else limit_ms / 1000
                )

    with printable_errors():
        interruptible(run())
    found = explorer.result()
    _deliver(found, html, junit, tickets, strict=strict, as_json=as_json)
    if not found.finished:
        raise typer.Exit(INTERRUPTED)
    if not found.any_fault_hit:
        raise InputError(NO_FAULT_HIT)
    raise typer.Exit(int(bool(found.failing(strict=strict))))


def _settings(**typed: object) -> "ExploreSettings":
    from retrylab.explore.settings import ExploreSettings
    from retrylab.formats.document import validate

    try:
        return validate(ExploreSettings, typed)
    except InputError as error:
        problems = [Problem(_OPTIONS[key.partition("[")[0]], why) for key, why in error.problems]
        raise InputError.of(problems) from None


def _deliver(
    found: "Exploration",
    html: Path | None,
    junit: Path | None,
    tickets: Path | None,
    *,
    strict: bool,
    as_json: bool,
) -> None:
    from retrylab.cli.explore_dialogue import print_exploration
    from retrylab.formats.storage import save_atomically
    from retrylab.reports.exploration import save_exploration_html, save_tickets
    from retrylab.suite.junit import SuiteResult, junit_xml

    suite = SuiteResult.of_exploration("Explore", "", found, strict=strict)
    saves = (
        (partial(save_exploration_html, found), html),
        (partial(save_atomically, content=junit_xml([suite])), junit),
        (partial(save_tickets, found), tickets),
    )
    try:
        write_all(partial(save, path) for save, path in saves if path)
    finally:
        if as_json:
            typer.echo(found.to_json(), nl=False)
        else:
            print_exploration(found)
