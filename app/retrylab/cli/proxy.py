"""`retrylab proxy`"""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retrylab.cli.options import ScenarioOption, SeedOption, scenario_from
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
from retrylab.formats.errors import InputError
from retrylab.formats.model import DAY_MS

if TYPE_CHECKING:
    from retrylab.proxy.server import ProxyServer


def proxy(
    command: CommandArgument = None,
    listen: ListenOption = None,
    upstream: UpstreamOption = None,
    hosts: HostsOption = None,
    allow: AllowOption = None,
    ca_file: CaFileOption = "",
    insecure: InsecureOption = False,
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
    from retrylab.cli.signals import interruptible
    from retrylab.proxy.server import ProxyServer
    from retrylab.runner.command import find_program

    settings = settings_from(listen, upstream, hosts, allow, ca_file, insecure)
    if limit_ms is not None and not 0 <= limit_ms <= 30 * DAY_MS:
        raise InputError(f"must be from 0 ms to 30 days (got {limit_ms:g})", "--for")
    if command:
        find_program(command)
    outputs = {"--save": save, "--html": html, "--har": har, "--csv": csv}
    check_outputs({**outputs, "--ready": ready}, (scenario, ca_file))
    server = ProxyServer(
        settings, on_state=StateNotes(), scenario=scenario_from(scenario), seed=seed
    )
    exit_codes: list[int] = []
    interruptible(_serve(server, command or [], limit_ms, ready, exit_codes, quiet=as_json))
    deliver_run(server.run, outputs, as_json=as_json)
    if failed := any(exit_codes):
        code = exit_codes[0]
        how = f"with exit code {code}" if code > 0 else f"because signal {-code} ended it"
        note(f"The command failed, {how}.")
    raise typer.Exit(int(failed))


async def _serve(
    server: "ProxyServer",
    command: list[str],
    limit_ms: float | None,
    ready: Path | None,
    exit_codes: list[int],
    *,
    quiet: bool,
) -> None:
    from retrylab.runner.command import run_command
    from retrylab.runner.session import serve_until_done, write_ready_file
    from retrylab.runtime import collector

    async with server:
        collector.exempt_existing_objects()
        if ready:
            write_ready_file(server, ready)
        if not command:
            announce(server)
            if not ready:
                typer.echo(f"Its control API is at {server.control_url}", err=True)
            if limit_ms is None:
                typer.echo("Press Ctrl-C to stop.", err=True)
        run = partial(run_command, command, output=sys.stderr.fileno() if quiet else None)
        exit_codes.append(await serve_until_done(server, run if command else None, limit_ms) or 0)
