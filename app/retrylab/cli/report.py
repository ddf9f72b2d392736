"""`retrylab report FILE`"""

from pathlib import Path
from typing import Annotated

import typer

from retrylab.cli.outputs import (
    CsvOption,
    HarOption,
    HtmlOption,
    JsonOption,
    SaveOption,
    check_outputs,
    deliver_run,
)


def report(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A saved run, or a journal.")],
    as_json: JsonOption = False,
    save: SaveOption = None,
    html: HtmlOption = None,
    har: HarOption = None,
    csv: CsvOption = None,
) -> None:
    """Show a saved run again, or recover one from its journal, and write its reports."""
    from retrylab.record.journal import load_run

    outputs = {"--save": save, "--html": html, "--har": har, "--csv": csv}
    check_outputs(outputs, [file])
    deliver_run(load_run(file), outputs, as_json=as_json)
