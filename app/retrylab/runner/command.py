"""The user's command: starting it, the end of its output, and ending it with its children."""

import asyncio
import mmap
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import IO, NamedTuple

from retrylab.formats.errors import InputError, quoted
from retrylab.masking import MASK, Masker, is_credential
from retrylab.runner.programs import find_program
from retrylab.runtime.tasks import uninterrupted

if sys.platform == "win32":
    from retrylab.runner.windows_processes import WindowsProcessTree as ProcessTree
else:
    from retrylab.runner.posix_processes import PosixProcessTree as ProcessTree

PROXY_URL = "{{proxy}}"  # for a test file and the window, which have no shell for $RETRYLAB_URL
LAST_OUTPUT_BYTES = 4096
_REAP_S = 5


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    folder: Path | None = None
    output: int | None = None
    """The file descriptor for its standard output. With None, all output goes to `last_output`."""

    def check(self) -> None:
        """Raises InputError if the program is missing."""
        find_program(self.words, self.folder)

    def masked_words(self, hide: Callable[[str], str]) -> list[str]:
        """The command as a report may show it."""

        def masked(before: str, word: str) -> str:
            is_option = before.startswith("-") and "=" not in before
            if is_option and is_credential(before.lstrip("-")) and not word.startswith("-"):
                return MASK
            if before in ("-u", "--user") and ":" in word:
                return f"{word.partition(':')[0]}:{MASK}"
            return word if os.path.exists(word) else hide(word)  # noqa: PTH110

        return [masked(*pair) for pair in pairwise(["", *self.words])]


class CommandEnding(NamedTuple):
    exit_code: int | None  # None if it had to be stopped
    last_output: str
    at_ms: float  # on the run's clock


class CommandProcess:
    def __init__(self, process: asyncio.subprocess.Process, output: IO[bytes] | None) -> None:
        self._process = process
        self._output = output

    async def wait(self) -> int:
        """Returns the exit code. Children in the background may still be running."""
        return await self._process.wait()

    @property
    def last_output(self) -> str:
        """The last whole lines that it has printed, masked."""
        if self._output is None or not os.fstat(self._output.fileno()).st_size:
            return ""
        # Seeking would also move the place at which the command writes.
        with mmap.mmap(self._output.fileno(), 0, access=mmap.ACCESS_READ) as output:
            end, is_cut = output[-LAST_OUTPUT_BYTES:], len(output) > LAST_OUTPUT_BYTES
        lines = Masker().text(end.decode(errors="replace")).splitlines()
        return "\n".join(line for line in lines[is_cut:] if line.strip())


@asynccontextmanager
async def started_command(
    command: Command, variables: Mapping[str, str]
) -> AsyncIterator[CommandProcess]:
    """Raises InputError. Leaving the block ends the command and all that it has started."""
    program = find_program(command.words, command.folder)
    arguments = [word.replace(PROXY_URL, variables["RETRYLAB_URL"]) for word in command.words[1:]]
    process = kept = None

    async def end() -> None:
        await tree.end()
        if process:
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), _REAP_S)

    async with AsyncExitStack() as resources:
        try:
            if command.output is None:
                kept = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            tree = ProcessTree()
            resources.push_async_callback(lambda: uninterrupted(end()))
            process = await tree.start(
                [program, *arguments],
                variables,
                stdout=kept or command.output,
                stderr=kept,
                cwd=command.folder,
            )
        except (OSError, ValueError) as error:
            why = getattr(error, "strerror", None) or error
            name = quoted(command.words[0])
            raise InputError(f"{name} could not be started: {why}", "command") from None
        yield CommandProcess(process, kept)
