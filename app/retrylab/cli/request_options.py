"""The options that describe a request, and the request that they make."""

import os
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retrylab.cli.terminal import note
from retrylab.formats.errors import InputError, coming_from

if TYPE_CHECKING:
    from retrylab.request.model import Request

REQUEST_PANEL = "The request"
MethodOption = Annotated[
    str | None,
    typer.Option(
        "-X", "--request", metavar="METHOD", help="By default, GET.", rich_help_panel=REQUEST_PANEL
    ),
]
HeadersOption = Annotated[
    list[str] | None,
    typer.Option(
        "-H",
        "--header",
        metavar="'Name: value'",
        help="May be repeated.",
        rich_help_panel=REQUEST_PANEL,
    ),
]
BodyOption = Annotated[
    str | None,
    typer.Option(
        "-d", "--data", metavar="BODY", help="Implies POST.", rich_help_panel=REQUEST_PANEL
    ),
]
CurlOption = Annotated[
    Path | None,
    typer.Option(
        "--curl", metavar="FILE", help="Take it from a curl command.", rich_help_panel=REQUEST_PANEL
    ),
]


def request_from(
    url: str | None,
    method: str | None,
    body: str | None,
    header_lines: list[str] | None = None,
    curl: Path | None = None,
    variable_names: Container[str] = (),
) -> "Request":
    """An option goes before what a curl command says of the same thing."""
    from retrylab.request.model import Body, Request, parse_header

    if curl and url is not None:
        raise InputError("has its own URL, so no other may be given", "--curl")
    request = _read_curl(curl, variable_names) if curl else Request(url=url or "")
    with coming_from("-H"):
        added = tuple(map(parse_header, header_lines or ()))
    if body and body.startswith("@") and os.path.isfile(body[1:]):  # noqa: PTH113 - may be long
        note("-d sends its text as it is. To send that file, name it in a --curl command.")
    replaced = {header.name.casefold() for header in added}
    kept = (header for header in request.headers if header.name.casefold() not in replaced)
    implies_post = body is not None and request.method == "GET"
    return request.model_copy(
        update={
            "method": method or ("POST" if implies_post else request.method),
            "headers": (*kept, *added),
            "body": request.body if body is None else Body.raw(body),
        }
    )


def _read_curl(path: Path, variable_names: Container[str]) -> "Request":
    from retrylab.importers.curl import read_curl

    request, notes = read_curl(path, variable_names)
    for text in notes:
        note(text)
    return request
