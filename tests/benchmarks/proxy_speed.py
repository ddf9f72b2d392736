"""The proxy's throughput, latency and download speed, beside mitmproxy and a direct connection.

Run: python tests/benchmarks/proxy_speed.py MITMDUMP [--graphql] [--requests N] [--rounds N]
mitmproxy needs Python 3.12 and pins its libraries, so give it an environment of its own:
    python3.12 -m venv mitm && mitm/bin/pip install mitmproxy    # MITMDUMP is mitm/bin/mitmdump

Both proxies are in reverse mode, and both record: RetryLab keeps a journal, and mitmdump writes its
flows to a file. Client, proxy and server are three processes. Every request has a URL of its own,
and every answer a body of its own. The rounds take turns, and each figure is their median.
"""

import argparse
import asyncio
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.proxied import proxy_process
from support.server import closed_port, wait_for

CONNECTIONS = 20
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
ITEMS = json.dumps([{"name": f"Item {n}", "price": n * 7, "stock": True} for n in range(21)])
QUERY = b'{"query": "query Items($id: ID) { items(id: $id) { name } }", "variables": {"id": %9d}}'
MEGABYTE = bytes(1_000_000)
_numbers = count()


async def serve(port):
    async def handle(reader, writer):
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                _, kind, number = head.split()[1].split(b"/")
                if head.startswith(b"POST"):
                    await reader.readexactly(len(QUERY % 0))
                if kind == b"items":
                    body = (b'{"data": {"id": %s, "items": %s}}' % (number, ITEMS.encode())).ljust(
                        1000
                    )
                    writer.write(HEAD % len(body) + body)
                    continue
                writer.write(HEAD % (int(number) * len(MEGABYTE)))
                for _ in range(int(number)):
                    writer.write(MEGABYTE)
                    await writer.drain()

    await (await asyncio.start_server(handle, "127.0.0.1", port)).serve_forever()


def request(path, body=b""):
    length = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n" * bool(body)
    return (
        f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: app\r\n"
        "Accept: application/json\r\nUser-Agent: bench\r\n"
        f"Authorization: Bearer 0123456789abcdef\r\n{length}\r\n"
    ).encode() + body


async def exchanges(port, how_many):
    """The time of each, in seconds, on one connection."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    times = []
    for _ in range(how_many):
        began = time.perf_counter()
        number = next(_numbers)
        writer.write(request(f"/items/{number}", QUERY % number * ("--graphql" in sys.argv)))
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200")
        await reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
        times.append(time.perf_counter() - began)
    writer.close()
    return times


async def requests_a_second(port, total):
    began, each = time.perf_counter(), total // CONNECTIONS
    await asyncio.gather(*(exchanges(port, each) for _ in range(CONNECTIONS)))
    return each * CONNECTIONS / (time.perf_counter() - began)


def download(port, megabytes, process):
    """Megabytes a second, and how many more the proxy held at its peak."""
    memory, done = [process.memory_info().rss], threading.Event()

    def watch():
        while not done.wait(0.02):
            memory.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        with socket.create_connection(("127.0.0.1", port)) as sock, sock.makefile("rb") as stream:
            began, buffer = time.perf_counter(), bytearray(len(MEGABYTE))
            sock.sendall(request(f"/large/{megabytes}"))
            while stream.readline().strip():
                pass
            assert all(stream.readinto(buffer) == len(buffer) for _ in range(megabytes))
            return megabytes / (time.perf_counter() - began), (max(memory) - memory[0]) / 1e6
    finally:
        done.set()


@contextmanager
def listening(command, port):
    def accepts():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(list(map(str, command))) as process:
        try:
            wait_for(accepts, 90)
            yield process
        finally:
            process.kill()


def measure(port, process, options):
    process = psutil.Process(process.pid)
    cpu_s = sum(process.cpu_times()[:2])
    rate = asyncio.run(requests_a_second(port, options.requests))
    cpu_us = (sum(process.cpu_times()[:2]) - cpu_s) / options.requests * 1e6
    p50_ms = 1000 * statistics.median(asyncio.run(exchanges(port, options.requests // 10)))
    return rate, cpu_us, p50_ms, *download(port, options.megabytes, process)


def main(options):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["RETRYLAB_HOME"] = str(folder)
        direct, theirs = closed_port(), closed_port()
        upstream = f"http://127.0.0.1:{direct}"
        server = stack.enter_context(listening([sys.executable, __file__, direct], direct))
        mitmdump = [options.mitmdump, "-q", "--mode", f"reverse:{upstream}", "-w", folder / "flows"]
        mitmdump += ["--listen-host", "127.0.0.1", "-p", theirs, "--set", f"confdir={folder}"]
        mitm = stack.enter_context(
            listening([*mitmdump, "--set", "stream_large_bodies=1m"], theirs)
        )
        ours = stack.enter_context(
            proxy_process(folder, "--upstream", upstream, "--save", "run.json")
        )
        peers = {
            "direct": (direct, server),
            "mitmproxy": (theirs, mitm),
            "RetryLab": (int(ours.ready["url"].rpartition(":")[2]), ours),
        }
        rounds = [
            {name: measure(*peer, options) for name, peer in peers.items()}
            for _ in range(options.rounds)
        ]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        recorded = json.load(opener.open(ours.ready["control"] + "/run"))["metrics"]["calls"]
    return report(rounds, recorded, options)


def report(rounds, recorded, options):
    print(f"{'':10}{'requests/s':>12}{'CPU µs each':>13}{'p50 ms':>9}{'MB/s':>8}{'more MB':>9}")
    found = {}
    for name in rounds[0]:
        *speeds, memory = zip(*(each[name] for each in rounds), strict=True)
        found[name] = [*map(statistics.median, speeds), max(memory)]
        print("{:10}{:12,.0f}{:13.0f}{:9.3f}{:8,.0f}{:9.1f}".format(name, *found[name]))
    direct, theirs, ours = found.values()
    added = (ours[2] - direct[2]) / (theirs[2] - direct[2])
    made = options.rounds * (options.requests + options.requests // 10 + 1)
    checks = {
        f"requests a second: {ours[0] / theirs[0]:.2f} × mitmproxy": ours[0] >= 4 * theirs[0],
        f"added latency: {added:.2f} × mitmproxy": added <= 0.5,
        f"download: {ours[3] / theirs[3]:.2f} × mitmproxy": ours[3] >= theirs[3],
        f"memory for the download: {ours[4]:.1f} MB more": ours[4] < 50,
        f"recorded: {recorded:,} of {made:,} calls": recorded == made,
    }
    for text, met in checks.items():
        print("met   " if met else "MISSED", text)
    return all(checks.values())


if __name__ == "__main__":
    if sys.argv[1:] and sys.argv[1].isdigit():
        asyncio.run(serve(int(sys.argv[1])))
    parser = argparse.ArgumentParser()
    parser.add_argument("mitmdump")
    parser.add_argument("--requests", type=int, default=10_000, help="a multiple of 20")
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--graphql", action="store_true", help="send GraphQL queries")
    parser.add_argument("--rounds", type=int, default=3)
    sys.exit(not main(parser.parse_args()))
