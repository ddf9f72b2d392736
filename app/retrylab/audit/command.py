"""The user's command, as the action that makes the app do its call."""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from retrylab.audit.probes.running import Action
from retrylab.formats.errors import InputError
from retrylab.masking import Masker
from retrylab.proxy.server import ProxyServer
from retrylab.runner.command import proxy_variables, run_command

_SHOWN_BYTES = 1000


@contextmanager
def command_action(proxy: ProxyServer, command: Sequence[str]) -> Iterator[Action | None]:
    """The command is meant to fail often, so its output shows only in an InputError from inside."""
    if not command:
        yield None
        return
    with proxy_variables(proxy) as variables, tempfile.TemporaryFile() as printed:
        first = True

        async def act() -> None:
            nonlocal first
            output, first = printed if first else subprocess.DEVNULL, False
            await run_command(command, variables, output=output, errors=output)

        try:
            yield act
        except InputError as error:
            printed.seek(max(0, printed.seek(0, 2) - _SHOWN_BYTES))
            if text := printed.read().decode(errors="replace").strip():
                raise InputError(f"{error}\nThe command printed:\n{Masker().text(text)}") from None
            raise
