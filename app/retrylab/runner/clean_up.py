"""What a watchdog does once RetryLab has died."""

import asyncio
import os


def clean_up(kind: str, *arguments: str) -> None:
    from retrylab.runner.posix_processes import end_processes

    marker, *leader = arguments
    asyncio.run(end_processes(marker, int(leader[0]) if leader else None, os.getpid()))
