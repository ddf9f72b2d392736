"""Stopping a live run on Ctrl-C, SIGTERM or SIGHUP, without losing the run so far."""

import asyncio
from collections.abc import Coroutine

from retrylab.runtime.collector import collect_rarely, exempt_existing_objects
from retrylab.runtime.signals import on_ending_signals


def interruptible(work: Coroutine[None, None, object]) -> int:
    """Runs `work`, which those signals cancel. Returns 0, or a shell's code for the signal."""
    exempt_existing_objects()  # or a full collection, of all that is loaded, could delay a retry
    collect_rarely()
    caught: list[int] = []
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        task = loop.create_task(work)

        def cancel(number: int) -> None:
            if not caught and not loop.is_closed():
                loop.call_soon_threadsafe(task.cancel)
            caught.append(number)

        # The handler stays in place, so that a second Ctrl-C cannot cost the run so far.
        on_ending_signals(cancel)
        loop.run_until_complete(asyncio.wait([task]))
    if not task.cancelled():
        task.result()
    return 128 + caught[0] if caught else 0
