"""`retrylab check`."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from retrylab.policy.checker import PolicyFinding


def check(
    policy: Annotated[str, typer.Argument(help="A policy file, or a preset's name.")],
    method: Annotated[
        str | None, typer.Option("--request", "-X", help="Also give advice for this method.")
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE", help="Treat this warning as advice. May be repeated."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Say what is risky in a policy. Exits with 1 if there is a warning."""
    from dataclasses import replace

    from retrylab.formats.errors import InputError, coming_from, quoted
    from retrylab.formats.http import parse_method
    from retrylab.policy import checker
    from retrylab.policy.checker.risks import WARNINGS
    from retrylab.policy.model import PRESETS

    allowed = {code.strip().casefold() for code in allow or ()}
    if unknown := sorted(allowed - checker.RULES.keys()):
        codes = ", ".join(WARNINGS)
        raise InputError(f"must be one of {codes} (got {quoted(unknown[0])})", "--allow")
    with coming_from("-X"):
        method = method and parse_method(method)
    findings = [
        replace(finding, warns=False) if finding.code in allowed else finding
        for finding in checker.check(PRESETS.resolve(policy), method)
    ]
    findings.sort(key=lambda finding: not finding.warns)
    (_print_json if as_json else _print_text)(findings)
    if any(finding.warns for finding in findings):
        raise typer.Exit(1)


def _print_text(findings: list["PolicyFinding"]) -> None:
    from retrylab.formats.units import counted

    for finding in findings:
        level = typer.style("Warning", fg="yellow", bold=True) if finding.warns else "Advice"
        typer.echo(f"{level}: {typer.style(finding.title, bold=True)} [{finding.code}]")
        typer.echo(f"  {finding.consequence}\n  Fix: {finding.fix_label} ({finding.field})\n")
    warnings = sum(finding.warns for finding in findings)
    advice = counted(len(findings) - warnings, "piece of advice", "pieces of advice")
    typer.echo(f"{counted(warnings, 'warning')}, {advice}." if findings else "Nothing found.")


def _print_json(findings: list["PolicyFinding"]) -> None:
    import json

    rows = [finding.to_data() for finding in findings]
    typer.echo(json.dumps({"format": "retrylab.check", "version": 1, "findings": rows}, indent=2))
