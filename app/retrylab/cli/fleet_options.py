"""Options that `simulate` and `tune` share."""

from enum import Enum
from typing import Annotated

import typer

MAX_CORES = 256


class Overload(Enum):
    shed = "shed"
    queue = "queue"


UrlArgument = Annotated[
    str,
    typer.Argument(
        help="Never contacted: it gives the request's size, and whether there is TLS.",
        show_default=False,
    ),
]
ClientsOption = Annotated[int, typer.Option("--clients", metavar="N", help="How many devices.")]
SpreadOption = Annotated[
    float, typer.Option("--spread", metavar="MS", help="Devices start at random within this time.")
]
CapacityOption = Annotated[
    float | None,
    typer.Option("--capacity", metavar="RPS", help="Requests a second that the server can serve."),
]
OverloadOption = Annotated[
    Overload,
    typer.Option("--overload", case_sensitive=False, help="What it does past its capacity."),
]
CoresOption = Annotated[
    int | None,
    typer.Option(
        "--cores", metavar="N", min=1, max=MAX_CORES, help="By default, all for a large job."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only the result, as JSON.")]
