"""Finding and starting another program, without handing it the bundle's own libraries."""

import asyncio
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from retrylab.formats.errors import InputError, quoted


def find_program(command: Sequence[str], folder: Path | None = None) -> str:
    """Raises InputError. A relative path starts at `folder`."""
    name = command[0] if command else ""
    is_path = Path(name).name != name
    program = shutil.which(str((folder or Path()).absolute() / name) if is_path else name)
    if not program:
        raise InputError(f"{quoted(name)} was not found, or is not a program", "command")
    return program


def own_command(*arguments: str) -> list[str]:
    """The command that starts this same RetryLab."""
    module = [] if getattr(sys, "frozen", False) else ["-P", "-m", "retrylab"]
    return [sys.executable, *module, *arguments]


async def start_program(
    words: Sequence[str], variables: Mapping[str, str], *, windows_flags: int = 0, **options: Any
) -> asyncio.subprocess.Process:
    """It gets a session of its own, so that Ctrl-C reaches only RetryLab."""
    with _without_bundled_libraries():
        return await asyncio.create_subprocess_exec(
            *words,
            env=users_environment() | dict(variables),
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0) | windows_flags,
            **options,
        )


def users_environment() -> dict[str, str]:
    """The bundle points LD_LIBRARY_PATH at its own libraries, which would break other programs."""
    environment = dict(os.environ)
    if getattr(sys, "frozen", False):
        environment.pop("LD_LIBRARY_PATH", None)
        if original := environment.pop("LD_LIBRARY_PATH_ORIG", None):
            environment["LD_LIBRARY_PATH"] = original
    return environment


@contextmanager
def _without_bundled_libraries() -> Iterator[None]:
    """On Windows, the bundle sets a folder of libraries that programs started from it inherit."""
    if sys.platform == "win32" and (folder := getattr(sys, "_MEIPASS", None)):
        import ctypes

        ctypes.windll.kernel32.SetDllDirectoryW(None)
        try:
            yield
        finally:
            ctypes.windll.kernel32.SetDllDirectoryW(folder)
    else:
        yield
