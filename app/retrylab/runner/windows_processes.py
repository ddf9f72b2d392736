"""Ending a command with all that it has started, on Windows.

The command runs in a job object. Windows ends every process in it when the job's handle closes,
which also happens if RetryLab is killed.
"""

import asyncio
import ctypes
import sys
from collections.abc import Mapping, Sequence
from ctypes import wintypes
from typing import Any

import psutil

from retrylab.runner.programs import start_program

assert sys.platform == "win32"

_CREATE_SUSPENDED = 0x4
_EXTENDED_LIMIT_INFORMATION = 9
_KILL_ON_JOB_CLOSE = 0x2000
_PROCESS_SET_QUOTA_AND_TERMINATE = 0x101

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with the fields that stay at zero joined."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("process_limits", ctypes.c_size_t * 4),
        ("classes", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory_limits", ctypes.c_size_t * 4),
    )


class WindowsProcessTree:
    def __init__(self) -> None:
        self._job = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        limits = _JobLimits(flags=_KILL_ON_JOB_CLOSE)
        _checked(
            _kernel.SetInformationJobObject(
                self._job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
            )
        )

    async def start(
        self, words: Sequence[str], variables: Mapping[str, str], **options: Any
    ) -> asyncio.subprocess.Process:
        # It starts suspended, so that it cannot start a child before it is in the job.
        process = await start_program(words, variables, windows_flags=_CREATE_SUSPENDED, **options)
        handle = wintypes.HANDLE(
            _kernel.OpenProcess(_PROCESS_SET_QUOTA_AND_TERMINATE, False, process.pid)
        )
        try:
            _checked(_kernel.AssignProcessToJobObject(self._job, handle))
        except OSError:
            process.kill()
            raise
        finally:
            _kernel.CloseHandle(handle)
        psutil.Process(process.pid).resume()
        return process

    async def end(self) -> None:
        _kernel.CloseHandle(self._job)


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
