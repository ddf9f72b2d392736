"""`retrylab [FILE]`"""

import os
from pathlib import Path
from typing import Annotated

import typer

from retrylab.cli.options import PolicyOption, ScenarioOption, policy_from, scenario_from
from retrylab.formats.errors import InputError
from retrylab.runtime.collector import collect_by_hand


def window(
    file: Annotated[
        Path | None, typer.Argument(help="A test, run, policy or scenario file to open.")
    ] = None,
    policy: PolicyOption = None,
    scenario: ScenarioOption = None,
) -> None:
    """Open the window."""
    if file and not os.path.exists(file):  # noqa: PTH110 - Path.exists raises on too long a name
        raise InputError(f"{file} is neither a file nor a command. See retrylab --help.")
    chosen_policy = policy_from(policy) if policy else None
    chosen_scenario = scenario_from(scenario)

    collect_by_hand()  # collections would only slow the imports; the window does its own
    from retrylab.gui.shell.application import open_window

    raise typer.Exit(open_window(file, chosen_policy, chosen_scenario))
