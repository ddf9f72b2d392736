"""The user's command, as the action that makes the app do its call."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from retrylab.audit.probes.running import Action
from retrylab.formats.errors import InputError
from retrylab.runner.app_runner import AppRunner
from retrylab.runner.command import Command


@contextmanager
def command_action(runner: AppRunner, command: Sequence[str]) -> Iterator[Action | None]:
    """The command is meant to fail often, so its output shows only in an InputError from inside."""
    if not command:
        yield None
        return
    first_output: list[str] = []

    async def act() -> None:
        async with runner.started(Command(command)) as process:
            await process.wait()
            if not first_output:
                first_output.append(process.last_output)

    try:
        yield act
    except InputError as error:
        if any(first_output):
            raise InputError(f"{error}\nThe command printed:\n{first_output[0]}") from None
        raise
