"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from retrylab.formats.errors import InputError
from retrylab.formats.model import DAY_MS
from retrylab.network.draws import MAX_SEED
from retrylab.network.scenario import SCENARIOS, Load, Scenario
from retrylab.policy.model import DEFAULT_PRESET, PRESETS, Policy
from retrylab.protocols.rules import NO_RULES, Rules

PolicyOption = Annotated[
    str | None, typer.Option("--policy", metavar="F", help="A policy file, or a preset's name.")
]
ScenarioOption = Annotated[
    str | None,
    typer.Option("--scenario", metavar="F", help="A scenario file, or a bundled one's name."),
]
RulesOption = Annotated[
    Path | None,
    typer.Option("--rules", metavar="F", help="A rules file, for what the wire does not show."),
]
CallsOption = Annotated[int, typer.Option("--calls", metavar="N", help="How many calls to make.")]
EveryOption = Annotated[
    float, typer.Option("--every", metavar="MS", help="Time from one call's start to the next.")
]
SeedOption = Annotated[
    int | None,
    typer.Option("--seed", metavar="N", min=0, max=MAX_SEED, help="Repeats a run's random draws."),
]


def policy_from(file_or_name: str | None) -> Policy:
    return PRESETS.resolve(DEFAULT_PRESET if file_or_name is None else file_or_name)


def scenario_from(file_or_name: str | None) -> Scenario | None:
    return None if file_or_name is None else SCENARIOS.resolve(file_or_name)


def rules_from(path: Path | None) -> Rules:
    return Rules.load(path) if path else NO_RULES


def load_from(calls: int, every_ms: float) -> Load:
    if calls < 1:
        raise InputError(f"must be at least 1 (got {calls})", "--calls")
    if not 0 <= every_ms <= DAY_MS:
        raise InputError(f"must be from 0 to {DAY_MS:,} ms (got {every_ms:g})", "--every")
    return Load(calls=calls, every_ms=every_ms)


def check_limit(limit_ms: float | None) -> None:
    if limit_ms is not None and not 0 <= limit_ms <= 30 * DAY_MS:
        raise InputError(f"must be from 0 ms to 30 days (got {limit_ms:g})", "--for")
