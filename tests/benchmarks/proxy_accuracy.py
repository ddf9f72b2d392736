"""Delivered over asked round trip and rate for each profile through the proxy, beside Toxiproxy.

Run: python tests/benchmarks/proxy_accuracy.py [TOXIPROXY_SERVER] [--profile NAME]...
link_accuracy.py says where to get Toxiproxy.

One client makes all transfers, on a warm connection. The round trip is the median small exchange,
less the same on `direct` and less its bytes' time. A rate is two seconds' worth of bytes over the
time that they add to an exchange. The target is 3%, or 2 ms for a round trip.
"""

import argparse
import os
import socket
import statistics
import sys
import tempfile
import time
from pathlib import Path

import httpx

sys.path.insert(0, str(Path(__file__).parents[1]))
from link_accuracy import toxiproxy

from retrylab.network.profiles import PROFILES
from support.proxied import message, proxy_process
from support.server import Server, answer

TOLERANCE, TOLERANCE_MS, TRANSFER_S = 0.03, 2, 2


class Client:
    def __init__(self, url, base, *, tunnel=False):
        self._base = "" if tunnel else base
        self._sock = socket.create_connection(("127.0.0.1", httpx.URL(url).port))
        self._sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._stream = self._sock.makefile("rb")
        if tunnel:
            self._sock.sendall(message(f"CONNECT {base[7:]}"))
            self._read_head()
        self.exchange_ms()

    def exchange_ms(self, up=0, down=0):
        request, began = message(f"PUT {self._base}/{down}", bytes(up)), time.perf_counter()
        self._sock.sendall(request)
        self._read_head()
        assert len(self._stream.read(down)) == down
        return (time.perf_counter() - began) * 1000

    def small_ms(self, repeats=9):
        return statistics.median(self.exchange_ms() for _ in range(repeats))

    def _read_head(self):
        while self._stream.readline().strip():
            pass


def show(title, client, profile, floor_ms):
    """Returns whether the target was met."""
    small_ms = client.small_ms()
    up_bytes, down_bytes = len(message("PUT /0")), len(answer(body=b""))
    bytes_ms = 8 * (up_bytes / profile.up_kbps + down_bytes / profile.down_kbps)
    off_ms = small_ms - floor_ms - bytes_ms - profile.rtt_ms
    down_ms = client.exchange_ms(down=int(profile.down_kbps * 125 * TRANSFER_S))
    up_ms = client.exchange_ms(up=int(profile.up_kbps * 125 * TRANSFER_S))
    rates = [TRANSFER_S * 1000 / (each - small_ms) for each in (down_ms, up_ms)]
    ratio = 1 + off_ms / profile.rtt_ms
    print(f"{title:18}{ratio:11.3f}{off_ms:+9.1f}{rates[0]:9.3f}{rates[1]:9.3f}", flush=True)
    on_time = abs(off_ms) <= max(TOLERANCE_MS, TOLERANCE * profile.rtt_ms)
    return on_time and all(abs(rate - 1) <= TOLERANCE for rate in rates)


def main(program, names):
    met = True
    print(f"{'':18}{'round trip':>11}{'off, ms':>9}{'down':>9}{'up':>9}")
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(lambda _sock, seen: answer(body=bytes(int(seen.target[1:])))) as server,
    ):
        os.environ["RETRYLAB_HOME"] = folder
        with proxy_process(Path(folder)) as proxy:
            url, control = proxy.ready["url"], proxy.ready["control"] + "/conditions"
            floor_ms = Client(url, server.url).small_ms(51)
            for name in names:
                step = {"network": name, "handover": {"gapMs": 0}}
                httpx.put(control, json=step, trust_env=False).raise_for_status()
                profile = PROFILES[name]
                met &= show(name, Client(url, server.url), profile, floor_ms)
                met &= show(
                    "  in a tunnel", Client(url, server.url, tunnel=True), profile, floor_ms
                )
                if program:
                    with toxiproxy(program, server.port, profile) as theirs:
                        show("  Toxiproxy", Client(theirs, ""), profile, floor_ms)
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("toxiproxy", nargs="?")
    parser.add_argument("--profile", action="append", choices=list(PROFILES)[1:])
    options = parser.parse_args()
    sys.exit(not main(options.toxiproxy, options.profile or list(PROFILES)[1:]))
