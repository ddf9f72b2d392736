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
    typer.Option(
        "--overload",
        case_sensitive=False,
        help="What the server does past its capacity, unless there is a --queue-ms.",
    ),
]
QueueOption = Annotated[
    float | None,
    typer.Option(
        "--queue-ms",
        metavar="MS",
        help="Requests queue until this much work waits, and the rest get 503.",
    ),
]
ShedRetryAfterOption = Annotated[
    int | None,
    typer.Option(
        "--shed-retry-after", metavar="S", help="The Retry-After of a shed request, in seconds."
    ),
]
WarmUpOption = Annotated[
    float,
    typer.Option(
        "--warm-up",
        metavar="MS",
        help="After a server outage, capacity climbs from a tenth to full over this time.",
    ),
]
CoresOption = Annotated[
    int | None,
    typer.Option(
        "--cores", metavar="N", min=1, max=MAX_CORES, help="By default, all for a large job."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only the result, as JSON.")]
