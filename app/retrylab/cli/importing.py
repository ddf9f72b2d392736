"""`retrylab import FILE`"""

from pathlib import Path
from typing import Annotated

import typer

from retrylab.cli.outputs import check_outputs
from retrylab.cli.terminal import note, printable
from retrylab.formats.errors import coming_from
from retrylab.formats.storage import save_atomically


def import_(
    file: Annotated[
        Path, typer.Argument(help="A Postman collection, an OpenAPI description or a HAR file.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="F", help="The test file to write.")
    ],
    environment: Annotated[
        Path | None,
        typer.Option("--environment", metavar="F", help="A Postman environment or a .env file."),
    ] = None,
) -> None:
    """Make a test file from Postman, OpenAPI or HAR. Nothing is run or fetched."""
    from retrylab.suite.importing import import_file, too_large_a_test

    check_outputs({"--output": output}, (file, environment))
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
    steps = "1 step" if len(test.steps) == 1 else f"{len(test.steps):,} steps"
    typer.echo(printable(f"Wrote {steps} from the {imported.kind} to {output}."))
