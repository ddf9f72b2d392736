"""Explore on a sound app with twelve operations, beside one run for each operation and fault.

Run: python tests/benchmarks/explore_time.py
"""

import asyncio
import json
import sys
import time
from itertools import count
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from retrylab.explore.explorer import Explorer
from retrylab.explore.settings import ExploreSettings
from retrylab.proxy.settings import ProxySettings
from retrylab.runner.app_runner import AppRunner
from retrylab.runner.command import Command
from support.server import Server, answer

# Each step takes 0.3 s, as a quick UI test's does.
JOURNEY = """
import os, sys, time, urllib.request, uuid
for step in "login feed search item cart address coupon order pay review inbox logout".split():
    body = b'{"step": "%b"}' % step.encode() if len(step) in (3, 5, 7) else None
    headers = {"Idempotency-Key": str(uuid.uuid4())} if body else {}
    for wait in (0.3, 1.05, None):
        time.sleep(wait or sys.exit(1))
        try:
            request = urllib.request.Request(f"{os.environ['RETRYLAB_URL']}/{step}", body, headers)
            urllib.request.urlopen(request, timeout=1).read()
            break
        except Exception:
            pass
"""


async def main():
    ids, by_key = count(100), {}

    def reply(_sock, seen):
        made = by_key.setdefault(seen.headers["Idempotency-Key"], next(ids))
        return answer(201 if seen.body else 200, json.dumps({"id": made}).encode())

    with Server(reply) as server:
        async with AppRunner(ProxySettings.parse(upstream=server.url)) as runner:
            command = Command([sys.executable, "-Sc", JOURNEY])
            explorer = Explorer(runner, command, ExploreSettings(), lambda _: None, None)
            await explorer.run()
            found, began = explorer.result(), time.monotonic()
            for pair in explorer._cells:
                await explorer._play([pair])
    print(found.verdict, found.coverage)
    print(f"Explore: {found.runs} runs in {found.took_ms / 1000:.0f} s.")
    print(f"One for each: {len(found.results)} runs in {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    asyncio.run(main())
