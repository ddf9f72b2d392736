"""What an attempt on `direct` costs, against plain httpx on one kept-alive connection.

Run: python tests/benchmarks/live_overhead.py
"""

import asyncio
import statistics
import sys
import time
from pathlib import Path

import httpx

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.bench import Bench, policy
from support.server import Server, answer

ATTEMPTS, CALLS, ROUNDS = 100, 3, 7
MAX_RATIO = 1.5
BODY = b'{"id": 1, "name": "tea"}' * 20


async def plain_s(url):
    async with httpx.AsyncClient(trust_env=False) as client:
        started = time.perf_counter()
        for _ in range(ATTEMPTS * CALLS):
            await client.get(url)
        return time.perf_counter() - started


async def retrylab_s(url, retries):
    bench = Bench(url, policy(retries, retry={"baseDelayMs": 0}))
    started = time.perf_counter()
    while bench.run.metrics.attempts < ATTEMPTS * CALLS:
        await bench.call()
    took = time.perf_counter() - started
    await bench.device.close()
    return took


async def main():
    met = True
    for title, status, retries in (("a call each", 200, 0), ("retries", 503, ATTEMPTS - 1)):
        with Server(answer(status, BODY)) as server:
            ratios = [
                await retrylab_s(server.url, retries) / await plain_s(server.url)
                for _ in range(ROUNDS)
            ]
        ratio = statistics.median(ratios)
        print(f"{title:12} {ratio:.2f} × httpx (from {min(ratios):.2f} to {max(ratios):.2f})")
        met &= ratio <= MAX_RATIO
    return met


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
