"""Many open connections through the window's proxy, while its timeline paints.

Run: python tests/benchmarks/your_app.py [--connections N] [--minutes N] [--every SECONDS]

A second process is both the server and the app. Each connection stays open, and sends a request
every so often. A run keeps what it records, so memory is read at each of ten checkpoints just after
Clear, where it must be flat, and also just before it.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from retrylab.live.limits import allow_enough_sockets

ANSWER = b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n" + b"x" * 1000
CHECKPOINTS = 10


async def answer(reader, writer):
    with suppress(OSError, EOFError):
        while await reader.readuntil(b"\r\n\r\n"):
            writer.write(ANSWER)


async def use_connection(port, number, options, counts):
    try:
        await asyncio.sleep(options.every * number / options.connections)
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        counts["open"] += 1
        while True:
            writer.write(b"GET /items/%d HTTP/1.1\r\nHost: app\r\n\r\n" % counts["answers"])
            await asyncio.wait_for(reader.readexactly(len(ANSWER)), 30)
            counts["answers"] += 1
            await asyncio.sleep(options.every)
    except (OSError, EOFError):
        counts["errors"] += 1


async def be_server_and_app(options):
    """Prints the server's port, reads the proxy's, and then gives its counts for each line read."""
    allow_enough_sockets()
    server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    port, counts = int(await asyncio.to_thread(input)), {"open": 0, "answers": 0, "errors": 0}
    numbers = range(options.connections)
    users = [asyncio.create_task(use_connection(port, n, options, counts)) for n in numbers]
    while await asyncio.to_thread(sys.stdin.readline):
        print(*counts.values(), flush=True)
    for user in users:
        user.cancel()


async def measure(window, peer, options):
    from PySide6.QtCore import QEvent, QObject

    class PaintCounter(QObject):
        paints = 0

        def eventFilter(self, _watched, event):
            self.paints += event.type() == QEvent.Type.Paint
            return False

    page, process, counter = window.pages.open("Your app"), psutil.Process(), PaintCounter()
    page.timeline.installEventFilter(counter)
    page.connect_panel.form.upstream.setText(f"http://127.0.0.1:{int(peer.stdout.readline())}")
    page.connect_panel.form.port.clear()
    page.connect_panel.start()
    async with asyncio.timeout(30):
        while not page.session.server:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    print(page.session.server.port, file=peer.stdin, flush=True)
    seconds = 60 * options.minutes / CHECKPOINTS
    print("second   open  answers  errors  failed in run  frames/s  MB before Clear  MB after")
    for checkpoint in range(1, CHECKPOINTS + 1):
        counter.paints = 0
        await asyncio.sleep(seconds)
        failed, before_mb = page.session.run.metrics.failed, process.memory_info().rss / 1e6
        frames = counter.paints / seconds
        page.clear()
        await asyncio.sleep(0.5)
        print(file=peer.stdin, flush=True)
        opened, answers, errors = map(int, peer.stdout.readline().split())
        print(
            f"{checkpoint * seconds:6.0f}{opened:7,}{answers:9,}{errors:8}{failed:15}"
            f"{frames:10.1f}{before_mb:17.0f}{process.memory_info().rss / 1e6:10.0f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--connections", type=int, default=1000)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--every", type=float, default=10)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        asyncio.run(be_server_and_app(options))
        return
    from retrylab.gui.shell.application import open_window

    command, pipe, started = [sys.executable, *sys.argv, "--peer"], subprocess.PIPE, []
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as peer,
    ):
        os.environ["RETRYLAB_HOME"] = folder

        def start(window):
            started.append(asyncio.ensure_future(measure(window, peer, options)))
            started[0].add_done_callback(lambda _: window.close_now())

        open_window(when_open=start)
        started[0].result()
        print(f"{len(list(Path(folder).glob('fault-*')))} faults")


if __name__ == "__main__":
    main()
