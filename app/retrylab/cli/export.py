"""`retrylab export POLICY --to TARGET`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from retrylab.cli.options import policy_from
from retrylab.cli.outputs import check_outputs
from retrylab.cli.request_options import (
    REQUEST_PANEL,
    BodyOption,
    CurlOption,
    HeadersOption,
    MethodOption,
    request_from,
)
from retrylab.cli.terminal import note
from retrylab.formats.errors import InputError
from retrylab.formats.storage import save_atomically


def export(
    policy: Annotated[str, typer.Argument(help="A policy file, or a preset's name.")],
    to: Annotated[
        str,
        typer.Option(
            "--to",
            metavar="TARGET",
            help="json, kotlin, okhttp, ktor, swift or locust; or a short set-up for a library: "
            "ktor-plugin, resilience4j, axios-retry or grpc.",
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="F", help="Save to this file instead of printing."),
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(
            "--url", metavar="URL", help="What a locustfile calls.", rich_help_panel=REQUEST_PANEL
        ),
    ] = None,
    grpc_methods: Annotated[
        list[str] | None,
        typer.Option(
            "--grpc-method",
            metavar="SERVICE[/METHOD]",
            help="A method or service that the gRPC config may retry. Give it once for each.",
        ),
    ] = None,
    method: MethodOption = None,
    headers: HeadersOption = None,
    body: BodyOption = None,
    curl: CurlOption = None,
) -> None:
    """Write a policy as code for an app, or as a load test."""
    from retrylab.codegen import find_target, generate

    target = find_target(to)
    has_request = any(option is not None for option in (url, method, headers, body, curl))
    if has_request and not target.takes_request:
        raise InputError(f"a request is only for --to locust; {target.key} serves any request")
    if grpc_methods and target.key != "grpc":
        raise InputError("--grpc-method is only for --to grpc")
    sources = [curl] if target.key == "json" else [curl, policy]  # JSON may replace its own source
    check_outputs({"--output": output}, sources)
    request = request_from(url, method, body, headers, curl)
    text, limitations = generate(policy_from(policy), target, request, grpc_methods or ())
    if output is None:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
    else:
        save_atomically(output, text.encode())
    if output or target.native:
        for limitation in limitations:
            note(str(limitation))
