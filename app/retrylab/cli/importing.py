"""`retrylab import FILE`"""

from pathlib import Path
from typing import Annotated

import typer

from retrylab.cli.outputs import check_outputs
from retrylab.cli.terminal import note, printable
from retrylab.formats.errors import coming_from
from retrylab.formats.storage import save_atomically
from retrylab.formats.units import counted


def import_(
    file: Annotated[
        Path,
        typer.Argument(
            help="A Postman collection, OpenAPI description, HAR file or network trace."
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="F", help="The test or scenario to write.")
    ],
    environment: Annotated[
        Path | None,
        typer.Option("--environment", metavar="F", help="A Postman environment or a .env file."),
    ] = None,
) -> None:
    """Make a test from Postman, OpenAPI or HAR, or a scenario from a recorded network."""
    from retrylab.importers.traces import import_trace, is_trace
    from retrylab.suite.importing import import_file, too_large_a_test

    check_outputs({"--output": output}, (file, environment))
    if is_trace(file):
        (scenario := import_trace(file)).save(output)
        typer.echo(
            printable(f"Wrote a scenario of {counted(len(scenario.steps), 'step')} to {output}.")
        )
        return
    imported = import_file(file, environment, output.parent)
    test = imported.test
    content = test.to_json().encode(errors="replace")
    if len(content) > test.max_bytes:
        with coming_from(file):
            raise too_large_a_test()
    save_atomically(output, content)
    for step, what in imported.left_out:
        note(f"{step}: {what}" if step else what)
    if imported.files:
        note(f"It sends these local files: {', '.join(imported.files)}")
    note(f"It contacts these hosts: {', '.join(imported.hosts)}")
    if test.secrets:
        note(f"Set these secrets in the process environment: {', '.join(test.secrets)}")
    steps = counted(len(test.steps), "step")
    typer.echo(printable(f"Wrote {steps} from the {imported.kind} to {output}."))
