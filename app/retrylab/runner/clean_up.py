"""What a watchdog does once RetryLab has died."""

import asyncio
import os
from pathlib import Path


def clean_up(kind: str, *arguments: str) -> None:
    if kind == "android":
        from retrylab.runner.android.attachment import put_back_abandoned

        serial, record = arguments
        asyncio.run(put_back_abandoned(serial, Path(record)))
    else:
        from retrylab.runner.posix_processes import end_processes

        marker, *leader = arguments
        asyncio.run(end_processes(marker, int(leader[0]) if leader else None, os.getpid()))
