"""The real window as a process. It obeys lines on standard input, and answers each with "ok".

Usage: driven_window.py [TEST_FILE]. A line is a statement about `window`.
"""

import asyncio
import os
import sys
import threading
from pathlib import Path

from retrylab.gui.shell.application import open_window


def obey(window):
    loop = asyncio.get_running_loop()
    names = {"window": window}
    # On Windows, a read that waits on standard input blocks whatever else touches it, such as
    # a library that is being loaded or a worker that starts.
    orders = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def carry_out(line):
        exec(line, names)
        print("ok", flush=True)

    def listen():
        # Unbuffered, as a daemon thread that holds a buffer's lock would upset the exit.
        for line in open(orders, "rb", buffering=0, closefd=False):  # noqa: SIM115
            loop.call_soon_threadsafe(carry_out, line.decode())

    async def when_loaded():
        while sys.argv[1:] and not window.workbench.path:  # noqa: ASYNC110
            await asyncio.sleep(0.005)
        threading.Thread(target=listen, daemon=True).start()

    names["loading"] = loop.create_task(when_loaded())


if __name__ == "__main__":
    sys.exit(open_window(Path(sys.argv[1]) if sys.argv[1:] else None, when_open=obey))
