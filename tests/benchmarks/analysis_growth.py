"""The proxy's CPU time for 50,000 calls over that for 5,000, and the same for the run's report.

Run: python tests/benchmarks/analysis_growth.py

The calls are reads, polls and writes. One write in ten loses its answer, and is sent again.
"""

import asyncio
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from retrylab.proxy.settings import ProxySettings
from retrylab.reports.html import save_html
from retrylab.runner.app_runner import AppRunner
from support.proxied import RawClient, change
from support.server import Server, answer


async def cpu_seconds(calls):
    ids = count(1000)
    with Server(lambda _, __: answer(201, b'{"id": %d}' % next(ids))) as server:
        async with AppRunner(ProxySettings.parse(upstream=server.url)) as runner:
            change(runner.proxy, loseResponses={"method": "POST", "percent": 10})
            began, app = time.thread_time(), await RawClient.to(runner.proxy)
            for n in range(calls):
                request = [
                    ("GET /status",),
                    (f"GET /items/{n}",),
                    ("POST /orders", b'{"n": %d}' % n),
                ]
                while await app.ask(*request[n % 3]) == "reset":
                    app = await RawClient.to(runner.proxy)
    recorded = time.thread_time()
    assert len(runner.run.calls) == calls and runner.run.findings
    with tempfile.TemporaryDirectory() as folder:
        save_html(runner.run, Path(folder, "report.html"))
    return recorded - began, time.thread_time() - recorded


if __name__ == "__main__":
    few, many = (asyncio.run(cpu_seconds(calls)) for calls in (5000, 50_000))
    for name, small, large in zip(("recording", "report"), few, many, strict=True):
        print(f"{name}: {small:.2f} s and {large:.2f} s, {large / small:.1f} ×")
