"""1,000 connections held open through the real window's proxy, while its timeline paints.

Run: python tests/benchmarks/proxy_soak.py [--seconds N] [--keep]

Another process holds the connections, each of which asks for a 1 kB answer once in each tenth of
the time. Memory is measured after each tenth. The run is cleared before that, so that a leak shows
apart from the record. With --keep it is not, and the growth is the record's.
"""

import argparse
import asyncio
import gc
import os
import sys
import tempfile
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
from retrylab.proxy.settings import ProxySettings
from retrylab.runtime.open_files import allow_enough_sockets
from support.proxied import RawClient
from support.server import answer, closed_port

CONNECTIONS, ROUNDS = 1000, 10
ALLOWED_GROWTH_MB = 10


async def app_and_server(server_port, proxy_url, seconds):
    """Prints how many requests have failed after each round."""

    async def serve(reader, writer):
        while line := await reader.readline():
            if line == b"\r\n":
                writer.write(answer(body=os.urandom(500).hex().encode()))

    async def ask(number):
        await asyncio.sleep(number / CONNECTIONS * seconds / ROUNDS)
        return await clients[number].ask(f"GET /items/{number}") != 200

    allow_enough_sockets()
    await asyncio.start_server(serve, "127.0.0.1", server_port, backlog=CONNECTIONS)
    clients, failed = [await RawClient.to(proxy_url) for _ in range(CONNECTIONS)], 0
    for _ in range(ROUNDS):
        failed += sum(await asyncio.gather(*map(ask, range(CONNECTIONS))))
        print(failed, flush=True)
    await asyncio.Future()


async def soak(window, options):
    page, port, process = window.pages.open("Your app"), closed_port(), psutil.Process()
    await page.session.start(ProxySettings.parse(upstream=f"http://127.0.0.1:{port}"))
    arguments = map(str, (__file__, port, page.session.server.url, options.seconds))
    app = await asyncio.to_thread(psutil.Popen, [sys.executable, *arguments], stdout=-1)
    memory_mb = []
    print("round  calls in the run  failed  sockets  memory MB")
    try:
        for number in range(1, ROUNDS + 1):
            failed, calls = (
                int(await asyncio.to_thread(app.stdout.readline)),
                page.session.run.metrics.calls,
            )
            if not options.keep:
                page.clear()
                await asyncio.sleep(1)
            gc.collect()
            memory_mb.append(process.memory_info().rss / 1e6)
            sockets = len(process.net_connections())
            print(f"{number:5}{calls:18,}{failed:8}{sockets:9,}{memory_mb[-1]:11.0f}", flush=True)
    finally:
        page.stop()
        app.kill()
    growth_mb = memory_mb[-1] - memory_mb[1]
    print(f"From the second round on, memory grew by {growth_mb:.1f} MB.")
    return not failed and (options.keep or growth_mb < ALLOWED_GROWTH_MB)


def main():
    from retrylab.gui.shell.application import open_window

    parser = argparse.ArgumentParser()
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--keep", action="store_true")
    options, started = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RETRYLAB_HOME"] = folder

        def start(window):
            started.append(asyncio.ensure_future(soak(window, options)))
            started[0].add_done_callback(lambda _: window.close_now())

        open_window(when_open=start)
        faults = list(Path(folder).glob("fault-*"))
    print(f"{len(faults)} faults")
    return started[0].result() and not faults


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1].isdigit():
        asyncio.run(app_and_server(int(sys.argv[1]), sys.argv[2], float(sys.argv[3])))
    sys.exit(not main())
