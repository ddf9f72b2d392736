"""`retrylab demo-app [URL]`"""

import re
from typing import Annotated

import typer

from retrylab.formats.errors import InputError

_ON_THIS_MACHINE = re.compile(r"http://(?:127\.0\.0\.1|localhost|\[::1\]):(\d{1,5})(?:/[!-~]*)?")


def demo_app(
    url: Annotated[
        str,
        typer.Argument(
            envvar="RETRYLAB_URL", help="The address of a proxy in front of the sandbox."
        ),
    ],
    orders: Annotated[
        int,
        typer.Option(metavar="N", min=0, help="How many orders to place. With 0, it never stops."),
    ] = 1,
    fixed: Annotated[
        bool, typer.Option("--fixed", help="Run its twin, which has no bugs.")
    ] = False,
) -> None:
    """Run a small shop app with planted network bugs. It exits with 1 if a visit fails."""
    from retrylab.sandbox.demo_app import DemoApp

    # It places orders, so it must never be pointed at a real shop.
    if not (found := _ON_THIS_MACHINE.fullmatch(url.strip())) or int(found[1]) > 65535:
        raise InputError("must be on this computer, such as http://127.0.0.1:8080", "URL")
    try:
        worked = DemoApp(found[0], typer.echo, fixed=fixed).shop(orders or None)
    except ConnectionRefusedError:
        raise InputError(f"Nothing is listening at {found[0]}.") from None
    raise typer.Exit(int(not worked))
