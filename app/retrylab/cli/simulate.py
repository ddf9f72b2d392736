"""`retrylab simulate`"""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from retrylab.cli.fleet_options import (
    CapacityOption,
    ClientsOption,
    CoresOption,
    JsonOption,
    Overload,
    OverloadOption,
    SpreadOption,
    UrlArgument,
)
from retrylab.cli.options import (
    CallsOption,
    EveryOption,
    ScenarioOption,
    SeedOption,
    policy_from,
    scenario_from,
)
from retrylab.cli.outputs import check_outputs
from retrylab.cli.request_options import BodyOption, MethodOption


def simulate(
    url: UrlArgument = "",
    method: MethodOption = None,
    body: BodyOption = None,
    policies: Annotated[
        list[str] | None,
        typer.Option("--policy", metavar="F", help="A file or a preset. Repeat it to compare."),
    ] = None,
    scenario: ScenarioOption = None,
    clients: ClientsOption = 1000,
    calls: CallsOption = 1,
    every: EveryOption = 0,
    spread: SpreadOption = 0,
    capacity: CapacityOption = None,
    overload: OverloadOption = Overload.shed,
    seed: SeedOption = None,
    cores: CoresOption = None,
    as_json: JsonOption = False,
    html: Annotated[
        Path | None, typer.Option(metavar="F", help="Save a report with charts, as one page.")
    ] = None,
) -> None:
    """Compare policies on many virtual devices. Nothing is sent."""
    from retrylab.cli.fleet_job import exchange_from, run_job, seed_or_new
    from retrylab.fleet.comparison.compare import compare
    from retrylab.fleet.simulator.model import Fleet
    from retrylab.network.scenario import Scenario

    if not policies:
        raise typer.BadParameter("name at least one file or preset", param_hint="--policy")
    check_outputs({"--html": html}, [*policies, scenario])
    chosen = [policy_from(policy) for policy in policies]
    fleet = Fleet(
        scenario_from(scenario) or Scenario(name="Direct"),
        devices=clients,
        calls=calls,
        every_ms=every,
        spread_ms=spread,
        capacity_rps=capacity,
        overload=overload.value,
        seed=seed_or_new(seed),
        exchange=exchange_from(url, method, body),
    )
    divisible = capacity is None or len(chosen) > 1
    size = len(chosen) * fleet.total_calls if divisible else 0
    comparison = run_job(partial(compare, chosen, fleet), "Simulating", size, cores)
    if as_json:
        sys.stdout.buffer.write(comparison.to_json().encode())
    else:
        from retrylab.cli.fleet_summary import print_comparison

        print_comparison(comparison)
    if html:
        from retrylab.export.reports.comparison import save_comparison_report
        from retrylab.fleet.comparison.survival import survival

        curves = run_job(partial(survival, chosen, fleet), "Plotting survival", 0, cores)
        save_comparison_report(comparison, curves, html)
