"""Ending a command with all that it has started, on Linux and macOS.

A process group is not enough: `timeout`, `setsid` and the drivers of browsers all leave it. So the
command also gets a variable with a unique name, which every process that it starts inherits.
"""

import asyncio
import os
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from uuid import uuid4

import psutil

from retrylab.runner.programs import start_program
from retrylab.runner.watchdog import Watchdog

assert sys.platform != "win32"

_GRACE_S = 2  # between SIGTERM and SIGKILL
_GIVE_UP_S = 5  # a process that waits for a disk can outlast even SIGKILL
_POLL_S = 0.02


class PosixProcessTree:
    def __init__(self) -> None:
        self._marker = f"RETRYLAB_COMMAND_{uuid4().hex.upper()}"
        self._watchdog = Watchdog("command", self._marker)
        self._leader: int | None = None

    async def start(
        self, words: Sequence[str], variables: Mapping[str, str], **options: Any
    ) -> asyncio.subprocess.Process:
        process = await start_program(words, {**variables, self._marker: "1"}, **options)
        self._leader = process.pid
        self._watchdog.add_argument(str(process.pid))
        return process

    async def end(self) -> None:
        await end_processes(self._marker, self._leader, self._watchdog.pid)
        self._watchdog.dismiss()


async def end_processes(marker: str, leader: int | None, watchdog: int) -> None:
    """`leader` is the ID of the command's first process, and `watchdog` that of its watchdog."""
    began_s, asked = time.monotonic(), set[psutil.Process]()
    while (waited_s := time.monotonic() - began_s) < _GIVE_UP_S:
        living = await asyncio.to_thread(_living, marker, leader, watchdog, asked)
        if not living:
            return
        for process in living:
            with suppress(psutil.Error):
                if waited_s > _GRACE_S:
                    process.kill()
                elif process not in asked:
                    process.terminate()
        asked |= living
        await asyncio.sleep(_POLL_S)


def _living(
    marker: str, leader: int | None, watchdog: int, known: set[psutil.Process]
) -> set[psutil.Process]:
    """Those in the command's session or with its marker, and their descendants."""
    since_s = psutil.Process(watchdog).create_time()  # no older process can be the command's
    found: set[psutil.Process] = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.create_time() < since_s or process in found or _has_ended(process):
                continue
            if process in known or os.getsid(pid) == leader or marker in process.environ():
                found |= {process, *process.children(recursive=True)}
    return found


def _has_ended(process: psutil.Process) -> bool:
    return process.status() == psutil.STATUS_ZOMBIE
