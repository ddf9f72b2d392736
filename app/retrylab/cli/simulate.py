"""`retrylab simulate`"""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from retrylab.cli.fleet_options import (
    CapacityOption,
    ClientsOption,
    CoresOption,
    JsonOption,
    Overload,
    OverloadOption,
    QueueOption,
    ShedRetryAfterOption,
    SpreadOption,
    UrlArgument,
    WarmUpOption,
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
from retrylab.runtime.collector import exempt_existing_objects, paused

if TYPE_CHECKING:
    from retrylab.fleet.comparison.sweep_fields import Sweep
    from retrylab.fleet.simulator.model import Fleet
    from retrylab.policy.model import Policy


class _Outputs(NamedTuple):
    as_json: bool
    html: Path | None
    present: Path | None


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
    queue_ms: QueueOption = None,
    shed_retry_after: ShedRetryAfterOption = None,
    warm_up: WarmUpOption = 0,
    sweep: Annotated[
        str | None,
        typer.Option(
            metavar="FIELD=A,B,C",
            help="Run each policy at each value. FIELD is a number in the policy, such as "
            "retry.maxRetries, or clients, capacity or outage.",
        ),
    ] = None,
    seed: SeedOption = None,
    cores: CoresOption = None,
    as_json: JsonOption = False,
    html: Annotated[
        Path | None, typer.Option(metavar="F", help="Save a report with charts, as one page.")
    ] = None,
    present: Annotated[
        Path | None,
        typer.Option(
            metavar="F",
            help="Save a page that replays the first policy against the best of the others.",
        ),
    ] = None,
) -> None:
    """Compare policies on many virtual devices. Nothing is sent."""
    with paused():  # importing makes many objects, and no garbage
        from retrylab.cli.fleet_job import exchange_from, seed_or_new
        from retrylab.fleet.comparison.sweep_fields import Sweep
        from retrylab.fleet.simulator.model import Fleet
        from retrylab.network.scenario import Scenario

        exempt_existing_objects()

    if not policies:
        raise typer.BadParameter("name at least one file or preset", param_hint="--policy")
    if present and (len(policies) < 2 or sweep is not None):
        cause = "needs at least two policies, with today's first, and no --sweep"
        raise typer.BadParameter(cause, param_hint="--present")
    check_outputs({"--html": html, "--present": present}, [*policies, scenario])
    chosen = [policy_from(policy) for policy in policies]
    swept = None if sweep is None else Sweep.parse(sweep)
    if swept and swept.field == "capacity" and capacity is None:
        capacity = swept.fleet_at(Fleet(), swept.values[0]).capacity_rps
    fleet = Fleet(
        scenario_from(scenario) or Scenario(name="Direct"),
        devices=clients,
        calls=calls,
        every_ms=every,
        spread_ms=spread,
        capacity_rps=capacity,
        overload=overload.value,
        queue_ms=queue_ms,
        shed_retry_after_s=shed_retry_after,
        warm_up_ms=warm_up,
        seed=seed_or_new(seed),
        exchange=exchange_from(url, method, body),
    )
    outputs = _Outputs(as_json, html, present)
    if swept:
        _sweep(chosen, fleet, swept, cores, outputs)
    else:
        _compare(chosen, fleet, cores, outputs)


def _compare(
    policies: list["Policy"], fleet: "Fleet", cores: int | None, outputs: _Outputs
) -> None:
    from retrylab.cli.fleet_job import run_job

    with paused():
        from retrylab.fleet.comparison.compare import compare
        from retrylab.fleet.comparison.simulation_file import comparison_json

        exempt_existing_objects()

    size = len(policies) * fleet.total_calls
    comparison = run_job(partial(compare, policies, fleet), "Simulating", size, cores)
    if outputs.as_json:
        sys.stdout.buffer.write(comparison_json(comparison).encode())
    else:
        from retrylab.cli.fleet_summary import print_comparison

        print_comparison(comparison)
    if outputs.html:
        from retrylab.fleet.comparison.survival import survival
        from retrylab.reports.comparison import save_comparison_report

        curves = run_job(partial(survival, policies, fleet), "Plotting survival", 0, cores)
        save_comparison_report(comparison, curves, outputs.html)
    if outputs.present:
        from retrylab.presentation.decision import Decision
        from retrylab.presentation.replay_page import save_replay_page

        save_replay_page(Decision(comparison), outputs.present)


def _sweep(
    policies: list["Policy"], fleet: "Fleet", sweep: "Sweep", cores: int | None, outputs: _Outputs
) -> None:
    from retrylab.cli.fleet_job import run_job
    from retrylab.fleet.comparison.simulation_file import sweep_json
    from retrylab.fleet.comparison.sweep import sweep_batches, sweep_policies

    size = sum(
        len(batch) * each.total_calls for batch, each in sweep_batches(policies, fleet, sweep)
    )
    swept = run_job(partial(sweep_policies, policies, fleet, sweep), "Sweeping", size, cores)
    if outputs.as_json:
        sys.stdout.buffer.write(sweep_json(swept).encode())
    else:
        from retrylab.cli.fleet_summary import print_sweep

        print_sweep(swept)
    if outputs.html:
        from retrylab.reports.sweep import save_sweep_report

        save_sweep_report(swept, outputs.html)
