"""The options that `proxy`, `audit` and `explore` share."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from retrylab.cli.options import rules_from
from retrylab.cli.terminal import note, printable

if TYPE_CHECKING:
    from retrylab.proxy.settings import ProxySettings
    from retrylab.proxy.state import ProxyState
    from retrylab.runner.app_runner import AppRunner

_option = partial(typer.Option, rich_help_panel="Connecting the app")

CommandArgument = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="-- COMMAND", help="A program to run, with variables that name the proxy."
    ),
]
ListenOption = Annotated[
    str | None,
    _option(
        "--listen",
        metavar="[HOST:]PORT",
        help="Where to listen. The default is a free port of 127.0.0.1.",
    ),
]
UpstreamOption = Annotated[
    str | None,
    _option(
        "--upstream",
        metavar="URL",
        help="Be a reverse proxy for this server: the app uses the proxy's URL as its base URL. "
        "Without it, the app uses RetryLab as its HTTP proxy.",
    ),
]
HostsOption = Annotated[
    list[str] | None,
    _option(
        "--host",
        metavar="PATTERN",
        help="Decrypt and record this host, such as api.example.com, *.example.com or *. "
        "You can repeat it.",
    ),
]
AllowOption = Annotated[
    list[str] | None,
    _option(
        "--allow",
        metavar="ADDRESS",
        help="Let in another device, or a range such as 192.168.1.0/24. You can repeat it.",
    ),
]
AndroidOption = Annotated[
    str | None,
    _option(
        "--android",
        metavar="SERIAL",
        help="Attach this Android device or emulator through adb. auto means the only one.",
    ),
]
CaFileOption = Annotated[
    str, _option("--cacert", metavar="F", help="Also trust this CA for the server's certificate.")
]
InsecureOption = Annotated[
    bool, _option("-k", "--insecure", help="Do not check the server's certificate.")
]


def settings_from(
    listen: str | None,
    upstream: str | None,
    hosts: list[str] | None,
    allow: list[str] | None,
    ca_file: str,
    insecure: bool,
    rules: Path | None,
) -> "ProxySettings":
    from retrylab.proxy.settings import ProxySettings

    return ProxySettings.parse(
        listen,
        upstream,
        hosts or (),
        allow or (),
        ca_file=ca_file,
        insecure=insecure,
        rules=rules_from(rules),
    )


def announce(runner: "AppRunner") -> None:
    """Tells the user, on standard error, how to point an app at a proxy that has started."""
    proxy = runner.proxy
    reverse = proxy.settings.mode == "reverse"
    use = "its base URL" if reverse else "its HTTP proxy"
    lines = [f"Listening at {proxy.url}. Give this to your app as {use}."]
    if runner.attachment:
        lines.append(printable(runner.attachment.advice))
    if others := proxy.urls_for_other_devices:
        lines.append(f"Other devices reach it at {' or '.join(others[:4])}.")
    if proxy.settings.hosts and not reverse:
        lines.append(f"For HTTPS, the app must trust {proxy.ca_path}.")
        if others:
            lines.append(f"To install that on a phone, open {others[0]} in its browser.")
    typer.echo("\n".join(lines), err=True)


class StateNotes:
    """Prints each thing that is wrong once, as it happens. Pass it as a proxy's `on_state`."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def __call__(self, state: "ProxyState") -> None:
        for entries, text in (
            (state.refusing_hosts, "The app seems to refuse RetryLab's certificate for {0}."),
            (state.unread_hosts[:10], "{0} passes through unread. To record it, add --host {0}"),
            (state.denied[:10], "{0} was disconnected. To let it in, add --allow {0}"),
        ):
            for line in map(text.format, entries):
                if line not in self._told:
                    self._told.add(line)
                    note(line)
