"""`retrylab report FILE`"""

from pathlib import Path
from typing import Annotated

import typer

from retrylab.cli.options import RulesOption, rules_from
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
    rules: RulesOption = None,
    as_json: JsonOption = False,
    save: SaveOption = None,
    html: HtmlOption = None,
    har: HarOption = None,
    csv: CsvOption = None,
) -> None:
    """Show a saved run again, or recover one from its journal, and write its reports."""
    from retrylab.analysis.calls.saved_runs import open_run

    outputs = {"--save": save, "--html": html, "--har": har, "--csv": csv}
    check_outputs(outputs, [file, rules])
    deliver_run(open_run(file, rules_from(rules)), outputs, as_json=as_json)
