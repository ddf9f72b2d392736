"""`retrylab audit`"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retrylab.cli.options import RulesOption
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
    announce,
    settings_from,
)
from retrylab.cli.terminal import note, printable_errors
from retrylab.formats.errors import InputError
from retrylab.formats.model import DAY_MS

if TYPE_CHECKING:
    from retrylab.audit.probes.plan import AuditSettings
    from retrylab.audit.result import AuditResult
    from retrylab.network.faults.aim import Aim

MAX_REPEATS = 100
_probing = partial(typer.Option, rich_help_panel="Probing")
_output = partial(typer.Option, metavar="F", rich_help_panel="Output")


def audit(
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- COMMAND...]",
            help="Makes the app do one call. Without it, you are asked to repeat the action.",
        ),
    ] = None,
    listen: ListenOption = None,
    upstream: UpstreamOption = None,
    hosts: HostsOption = None,
    allow: AllowOption = None,
    android: AndroidOption = None,
    ca_file: CaFileOption = "",
    insecure: InsecureOption = False,
    rules: RulesOption = None,
    match: Annotated[
        str | None,
        _probing(
            metavar="PATTERN", help="The operation to audit, such as 'POST /orders' or GetItem."
        ),
    ] = None,
    expect: Annotated[
        str | None, _probing(metavar="POLICY", help="Exit with 1 unless the app follows this.")
    ] = None,
    repeats: Annotated[
        int, _probing(metavar="N", min=1, max=MAX_REPEATS, help="How often to measure the waits.")
    ] = 3,
    patience: Annotated[
        float, _probing(metavar="MS", help="How long to leave a request with no answer.")
    ] = 65_000,
    settle: Annotated[
        float,
        _probing(metavar="MS", help="After COMMAND, wait until nothing has come for this long."),
    ] = 0,
    output: Annotated[
        Path | None, _output("-o", "--output", help="Write the nearest policy.")
    ] = None,
    html: Annotated[Path | None, _output(help="Write a report.")] = None,
    junit: Annotated[Path | None, _output(help="Write the comparison as JUnit XML.")] = None,
    as_json: Annotated[
        bool, _output("--json", metavar=None, help="Print the result as JSON.")
    ] = False,
) -> None:
    """Find out which retry policy a real app has, and hold it to the agreed one."""
    from retrylab.audit.auditor import APP_STOPPED
    from retrylab.audit.sequence import AuditSequence
    from retrylab.cli.audit_dialogue import AuditDialogue
    from retrylab.cli.signals import interruptible
    from retrylab.policy.model import PRESETS
    from retrylab.runner.app_runner import AppRunner
    from retrylab.runner.programs import find_program
    from retrylab.runtime import collector

    proxy_settings = settings_from(listen, upstream, hosts, allow, ca_file, insecure, rules)
    settings, aim = _settings(repeats, patience, settle, by_hand=not command), _aim(match)
    expected = None if expect is None else PRESETS.resolve(expect)
    if command:
        find_program(command)
    check_outputs({"--output": output, "--html": html, "--junit": junit}, (expect, ca_file, rules))
    runner = AppRunner(proxy_settings, on_state=StateNotes(), android=android, on_notice=note)
    dialogue = AuditDialogue(by_hand=not command)
    sequence = AuditSequence(
        settings,
        command or [],
        aim,
        expected,
        dialogue.show_progress,
        dialogue.choose,
        dialogue.tell_of_short_set,
    )

    async def probe() -> None:
        async with runner:
            collector.exempt_existing_objects()
            if not command:
                announce(runner)
            dialogue.steer(sequence)
            await sequence.run(runner)

    with printable_errors():
        signal_code = interruptible(probe())
    if not (result := sequence.result()):
        raise typer.Exit(signal_code)
    _deliver(result, output, html, junit, as_json=as_json)
    if result.unfinished == APP_STOPPED and not result.differences:
        raise InputError(APP_STOPPED)
    raise typer.Exit(signal_code or int(bool(result.differences)))


def _settings(repeats: int, patience: float, settle: float, *, by_hand: bool) -> "AuditSettings":
    from retrylab.audit.probes.plan import MIN_PATIENCE_MS, AuditSettings

    for option, ms, least_ms in (
        ("--patience", patience, MIN_PATIENCE_MS),
        ("--settle", settle, 0),
    ):
        if not least_ms <= ms <= DAY_MS:
            cause = f"must be from {least_ms} to {DAY_MS:,} milliseconds (got {ms:g})"
            raise InputError(cause, option)
    return AuditSettings(repeats, patience, settle, by_hand)


def _aim(match: str | None) -> "Aim | None":
    from retrylab.formats.document import validate
    from retrylab.formats.errors import coming_from
    from retrylab.network.faults.aim import Aim

    with coming_from("--match"):
        return validate(Aim, Aim.fields_in(match)) if match else None


def _deliver(
    result: "AuditResult",
    output: Path | None,
    html: Path | None,
    junit: Path | None,
    *,
    as_json: bool,
) -> None:
    import json

    from retrylab.cli.audit_dialogue import print_result
    from retrylab.reports.audit import save_audit_html, save_audit_junit

    saves = (
        (result.policy.save, output),
        (partial(save_audit_html, result), html),
        (partial(save_audit_junit, result), junit),
    )
    try:
        write_all(partial(save, path) for save, path in saves if path)
    finally:
        if as_json:
            typer.echo(json.dumps(result.to_data(), indent=2))
        else:
            print_result(result)
