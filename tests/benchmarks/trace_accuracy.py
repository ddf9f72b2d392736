"""A download through the proxy against the bytes that a recorded network allows in each 5 s.

Run: python tests/benchmarks/trace_accuracy.py [SHARE]

It plays the scenario city-walk with each rate at SHARE of its own, by default 0.01. The simulator's
answers have a fixed size, so it is checked with uploads: one of as many bytes as the trace allows
up to a time must end at that time.
"""

import socket
import sys
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from retrylab.fleet.simulator.messages import SimulatedRequest
from retrylab.network.scenario import SCENARIOS, Scenario
from support.fleets import fleet, policy, result_of
from support.proxied import message, proxy_process
from support.server import Server

WINDOW_MS, LENGTH_MS = 5000, 80_000


def scaled_steps(share):
    steps = SCENARIOS.by_key["city-walk"].model_dump(mode="json")["steps"]
    for network in (step["network"] for step in steps if "network" in step):
        network["upKbps"] = network["downKbps"] = network["downKbps"] * share
    return steps


def allowed_bytes(steps, until_ms):
    return sum(
        step["network"]["downKbps"] / 8 * max(0, min(after["atMs"], until_ms) - step["atMs"])
        for step, after in pairwise([*steps, {"atMs": LENGTH_MS}])
        if "network" in step
    )


def endless(sock, _seen):
    sock.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % 10**12)
    while True:
        sock.sendall(bytes(1 << 20))


def downloaded_bytes(steps):
    got = Counter()
    with tempfile.TemporaryDirectory() as folder, Server(endless) as server:
        Scenario.model_validate({"steps": steps}).save(path := Path(folder, "trace.json"))
        with (
            proxy_process(Path(folder), "--upstream", server.url, "--scenario", path) as proxy,
            socket.create_connection(("127.0.0.1", int(proxy.ready["url"].split(":")[2]))) as app,
        ):
            began, at_ms = time.perf_counter(), 0
            app.sendall(message())
            while at_ms < LENGTH_MS:
                size = len(app.recv(1 << 20))
                got[(at_ms := 1000 * (time.perf_counter() - began)) // WINDOW_MS] += size
    return got


def simulated_error(steps, at_ms):
    upload = SimulatedRequest(tls=False, request_bytes=int(allowed_bytes(steps, at_ms)))
    patient = policy(timeouts={"attemptMs": 600_000, "totalMs": None})
    run = result_of(patient, fleet(*steps, devices=1, exchange=upload)).sample
    return abs(run.calls[0].end_ms / at_ms - 1)


if __name__ == "__main__":
    steps = scaled_steps(float(sys.argv[1]) if sys.argv[1:] else 0.01)
    got, ends_ms = downloaded_bytes(steps), range(WINDOW_MS, LENGTH_MS + 1, WINDOW_MS)
    allowed = [allowed_bytes(steps, ms) - allowed_bytes(steps, ms - WINDOW_MS) for ms in ends_ms]
    errors = [abs(got[window] / each - 1) for window, each in enumerate(allowed)]
    print(f"Proxy: at worst {max(errors):.1%} off, in {len(errors)} windows.")
    worst = max(simulated_error(steps, ms - 3500) for ms in ends_ms)  # never in a dead zone
    print(f"Simulator: at worst {worst:.2%} off.")
