"""`retrylab tune`"""

import sys
from enum import Enum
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
    QueueOption,
    ShedRetryAfterOption,
    SpreadOption,
    UrlArgument,
    WarmUpOption,
)
from retrylab.cli.options import SeedOption, policy_from
from retrylab.cli.outputs import check_outputs
from retrylab.cli.request_options import BodyOption, MethodOption
from retrylab.cli.terminal import note
from retrylab.network.scenario import SCENARIOS, Load

NEEDS_NOT_MET = 1
LONG_SEARCH_S = 10  # from which even a script's user is told


class Goal(Enum):
    load = "load"
    battery = "battery"
    waiting = "waiting"


def tune(
    url: UrlArgument = "",
    method: MethodOption = None,
    body: BodyOption = None,
    scenarios: Annotated[
        list[str] | None,
        typer.Option("--scenario", metavar="F", help="A file or a bundled name. Repeat for more."),
    ] = None,
    success: Annotated[
        float, typer.Option(metavar="PERCENT", help="Calls that must succeed, in each scenario.")
    ] = 99,
    p95: Annotated[
        float | None, typer.Option("--p95", metavar="MS", help="The longest p95 time to an answer.")
    ] = None,
    peak: Annotated[
        float | None,
        typer.Option(metavar="RPS", help="The highest peak load. By default, the capacity."),
    ] = None,
    no_duplicates: Annotated[
        bool, typer.Option("--no-duplicates", help="Allow no duplicate write without a key.")
    ] = False,
    minimise: Annotated[
        Goal, typer.Option("--minimise", "--minimize", case_sensitive=False)
    ] = Goal.load,
    policy: Annotated[
        str | None,
        typer.Option(metavar="F", help="The policy to beat. It says what is safe to retry."),
    ] = None,
    trials: Annotated[int, typer.Option(metavar="N", help="How many policies to try.")] = 120,
    clients: ClientsOption = 200,
    calls: Annotated[
        int | None, typer.Option(metavar="N", help="By default, as each scenario suggests.")
    ] = None,
    every: Annotated[
        float | None, typer.Option(metavar="MS", help="By default, as each scenario suggests.")
    ] = None,
    spread: SpreadOption = 0,
    capacity: CapacityOption = None,
    overload: OverloadOption = Overload.shed,
    queue_ms: QueueOption = None,
    shed_retry_after: ShedRetryAfterOption = None,
    warm_up: WarmUpOption = 0,
    seed: SeedOption = None,
    cores: CoresOption = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="F", help="Save the policy found.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Search for the policy that meets your needs at the least cost. Exits 1 if none does."""
    from retrylab.cli.fleet_job import cores_for, exchange_from, run_job, seed_or_new
    from retrylab.fleet.simulator.model import Fleet
    from retrylab.fleet.tuning import tuner
    from retrylab.fleet.tuning.duration import about, expected_seconds
    from retrylab.fleet.tuning.needs import Needs, success_rate_of

    if not scenarios:
        raise typer.BadParameter("name at least one file or scenario", param_hint="--scenario")
    success_rate = success_rate_of(success)
    check_outputs({"--output": output}, scenarios)  # it may replace the policy to beat
    exchange = exchange_from(url, method, body)
    fleets = []
    for scenario in map(SCENARIOS.resolve, scenarios):
        load = scenario.suggests or Load()
        fleets.append(
            Fleet(
                scenario,
                devices=clients,
                calls=load.calls if calls is None else calls,
                every_ms=load.every_ms if every is None else every,
                spread_ms=spread,
                capacity_rps=capacity,
                overload=overload.value,
                queue_ms=queue_ms,
                shed_retry_after_s=shed_retry_after,
                warm_up_ms=warm_up,
                exchange=exchange,
            )
        )
    needs = Needs(success_rate, p95, capacity if peak is None else peak, no_duplicates)
    task = tuner.TuningTask(
        fleets, needs, minimise.value, policy_from(policy), trials, seed_or_new(seed)
    )
    size = trials * sum(fleet.total_calls for fleet in fleets)
    seconds = expected_seconds(task, cores_for(size, cores))
    if not as_json or seconds >= LONG_SEARCH_S:
        for reason in task.unmeetable():
            note(reason)
        note(f"The search will take {about(seconds)}.")
    tuning = run_job(partial(tuner.tune, task), "Tuning", size, cores)
    if as_json:
        sys.stdout.buffer.write(tuning.to_json().encode())
    else:
        from retrylab.cli.fleet_summary import print_tuning

        print_tuning(tuning)
    if output:
        tuning.policy.save(output)
    raise typer.Exit(0 if tuning.meets_needs else NEEDS_NOT_MET)
