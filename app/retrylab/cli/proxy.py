"""`retrylab proxy`"""

import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retrylab.cli.options import RulesOption, ScenarioOption, SeedOption, check_limit, scenario_from
from retrylab.cli.outputs import (
    CsvOption,
    HarOption,
    HtmlOption,
    JsonOption,
    SaveOption,
    check_outputs,
    deliver_run,
)
from retrylab.cli.proxy_options import (
    AllowOption,
    AndroidOption,
    CaFileOption,
    CommandArgument,
    HostsOption,
    InsecureOption,
    ListenOption,
    StateNotes,
    UpstreamOption,
    announce,
    settings_from,
)
from retrylab.cli.terminal import note
from retrylab.formats.storage import save_atomically
from retrylab.formats.units import exact_duration
from retrylab.runtime import collector

if TYPE_CHECKING:
    from retrylab.proxy.server import ProxyServer


def proxy(
    command: CommandArgument = None,
    listen: ListenOption = None,
    upstream: UpstreamOption = None,
    hosts: HostsOption = None,
    allow: AllowOption = None,
    android: AndroidOption = None,
    ca_file: CaFileOption = "",
    insecure: InsecureOption = False,
    rules: RulesOption = None,
    scenario: ScenarioOption = None,
    seed: SeedOption = None,
    limit_ms: Annotated[
        float | None, typer.Option("--for", metavar="MS", help="Stop after this long.")
    ] = None,
    ready: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Once it listens, write its addresses here as JSON."),
    ] = None,
    save: SaveOption = None,
    html: HtmlOption = None,
    har: HarOption = None,
    csv: CsvOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put the conditions between a real app and its server, and record what the app does."""
    import asyncio

    from retrylab.cli.signals import interruptible
    from retrylab.record.journal import Journal, journal_path
    from retrylab.runner.app_runner import AppRunner
    from retrylab.runner.command import Command

    settings = settings_from(listen, upstream, hosts, allow, ca_file, insecure, rules)
    check_limit(limit_ms)
    if command:
        Command(command).check()
    outputs = {"--save": save, "--html": html, "--har": har, "--csv": csv}
    check_outputs({**outputs, "--ready": ready}, (scenario, ca_file, rules))
    journal = Journal(journal_path(save)) if save else None
    runner = AppRunner(
        settings,
        on_state=StateNotes(),
        scenario=scenario_from(scenario),
        seed=seed,
        journal=journal,
        android=android,
        on_notice=note,
    )
    exit_code: int | None = 0  # None if --for cut the command short

    async def serve() -> None:
        nonlocal exit_code
        async with runner:
            collector.exempt_existing_objects()
            if ready:
                _write_ready_file(runner.proxy, ready)
            if command:
                output = sys.stderr if as_json else sys.stdout
                ending = await runner.play(Command(command, output=output.fileno()), limit_ms)
                exit_code = ending.exit_code
                return
            announce(runner)
            if not ready:
                typer.echo(f"Its control API is at {runner.proxy.control_url}", err=True)
            if limit_ms is None:
                typer.echo("Press Ctrl-C to stop.", err=True)
            await asyncio.sleep(math.inf if limit_ms is None else limit_ms / 1000)

    try:
        interruptible(serve())
    finally:
        if journal and not runner.run.calls:
            journal.discard()
    deliver_run(runner.run, outputs, as_json=as_json, journal=journal)
    if exit_code != 0:
        note(_why_it_failed(exit_code, limit_ms or 0))
        raise typer.Exit(1)


def _why_it_failed(exit_code: int | None, limit_ms: float) -> str:
    if exit_code is None:
        return f"The command had not ended after {exact_duration(limit_ms)}, so --for stopped it."
    if exit_code < 0:
        return f"The command failed, because signal {-exit_code} ended it."
    return f"The command failed, with exit code {exit_code}."


def _write_ready_file(proxy: "ProxyServer", path: Path) -> None:
    """Only its owner may read it, because the control URL holds a token."""
    ready = {"url": proxy.url, "ca": str(proxy.ca_path), "control": proxy.control_url}
    save_atomically(path, (json.dumps(ready) + "\n").encode(), private=True)
