"""`retrylab run URL`"""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from retrylab.cli.options import (
    CallsOption,
    EveryOption,
    PolicyOption,
    ScenarioOption,
    SeedOption,
    load_from,
    policy_from,
    scenario_from,
)
from retrylab.cli.outputs import (
    CsvOption,
    HarOption,
    HtmlOption,
    JsonOption,
    SaveOption,
    check_outputs,
    deliver_run,
)
from retrylab.cli.request_options import (
    REQUEST_PANEL,
    BodyOption,
    CurlOption,
    HeadersOption,
    MethodOption,
    request_from,
)
from retrylab.cli.terminal import ask_for_secret, ask_to_agree
from retrylab.cli.variable_options import (
    EnvFileOption,
    EnvOption,
    SecretOption,
    VarOption,
    variables_from,
)
from retrylab.formats.errors import InputError

if TYPE_CHECKING:
    from retrylab.record.model.run import Run
    from retrylab.request.model import Request
    from retrylab.suite.job import Job

_request = partial(typer.Option, rich_help_panel=REQUEST_PANEL)


def run(
    url: Annotated[
        str | None, typer.Argument(help="The endpoint. {{sandbox}} is the built-in API.")
    ] = None,
    curl: CurlOption = None,
    method: MethodOption = None,
    headers: HeadersOption = None,
    body: BodyOption = None,
    insecure: Annotated[
        bool, _request("-k", "--insecure", help="Do not check the server's certificate.")
    ] = False,
    ca_file: Annotated[str, _request("--cacert", metavar="F", help="Also trust this CA.")] = "",
    http2: Annotated[
        bool, _request("--http2", help="Use HTTP/2 if an https server agrees to it.")
    ] = False,
    policy: PolicyOption = None,
    scenario: ScenarioOption = None,
    calls: CallsOption = 1,
    every: EveryOption = 0,
    seed: SeedOption = None,
    assignments: VarOption = None,
    secrets: SecretOption = None,
    environment: EnvOption = None,
    environments: EnvFileOption = None,
    save: SaveOption = None,
    html: HtmlOption = None,
    har: HarOption = None,
    csv: CsvOption = None,
    as_json: JsonOption = False,
    yes: Annotated[
        bool,
        typer.Option(
            "-y", "--yes", help="Do not ask before sending over 100 calls to another machine."
        ),
    ] = False,
) -> None:
    """Send real requests under a policy and a scenario."""
    from retrylab.cli.signals import interruptible
    from retrylab.record.model.run import Run
    from retrylab.suite.job import Job
    from retrylab.suite.variables import environment_named, gather

    if url is None and curl is None:
        raise InputError("Give a URL, such as '{{sandbox}}/catalog', or --curl FILE.")
    saved = environment_named(environment, environments)
    overrides = variables_from(assignments, secrets)
    names = {each.name for each in (*saved.variables, *overrides)}
    request = _with_tls(request_from(url, method, body, headers, curl, names), insecure, ca_file)
    request = request.model_copy(update={"http2": request.http2 or http2})
    variables = gather(request, saved, overrides, ask_for_secret)
    job = Job(
        request,
        policy_from(policy),
        scenario_from(scenario),
        load_from(calls, every),
        seed,
        variables,
    )
    outputs = {"--save": save, "--html": html, "--har": har, "--csv": csv}
    check_outputs(outputs, (curl, policy, scenario, environments))
    if (warning := job.check()) and not yes:
        ask_to_agree(warning)
    record = Run()
    exit_code = interruptible(_play(job, record, quiet=as_json))
    deliver_run(record, outputs, as_json=as_json, variables=job.variables)
    raise typer.Exit(exit_code)


def _with_tls(request: "Request", insecure: bool, ca_file: str) -> "Request":
    tls = {"verify": request.tls.verify and not insecure, "ca_file": ca_file or request.tls.ca_file}
    return request.model_copy(update={"tls": request.tls.model_copy(update=tls)})


async def _play(job: "Job", record: "Run", *, quiet: bool) -> None:
    from retrylab.cli.progress import progress

    with progress(record, job.load.calls, quiet=quiet) as on_event:
        await job.play(record, on_event)
