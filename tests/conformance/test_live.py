"""The live device, through the same socket cases as the transport and the generated code."""

import asyncio
import socket

from conformance.wire import BODY, WIRE_CASES, serving
from support.bench import Bench

_ATTEMPT_FIELDS = ("status", "error", "sent", "wait_ms")


async def play(case):
    bench = Bench("http://127.0.0.1", case.policy)
    for script in case.calls:
        bench.prepared = prepared_for(script, case.policy.retry.key_header)
        bench.send()
        if script.cancel_at_ms is not None:
            asyncio.get_running_loop().call_later(script.cancel_at_ms / 1000, bench.device.stop)
    await bench.finish()
    await bench.device.close()
    return [event for index, call in enumerate(bench.run.calls) for event in logged(index, call)]


def prepared_for(script, key_header):
    request = {"method": script.method}
    if script.method == "POST":
        request["body"] = {"kind": "json", "text": BODY.decode()}
    if script.key:
        request["headers"] = [{"name": key_header, "value": script.key}]
    return Bench(script.url, **request).prepared


def logged(index, call):
    for attempt in call.attempts:
        fields = {name: getattr(attempt, name) for name in _ATTEMPT_FIELDS}
        yield {"type": "attempt", "label": f"/{index}", **fields}
    last = call.attempts[-1]
    returned = last.response.body.text if last.status and last.wait_ms is None else None
    ending = {"outcome": call.outcome, "reason": call.reason, "returned": returned}
    yield {"type": "call", "label": f"/{index}", **ending}


async def test_a_live_run_matches_the_engine_over_sockets(monkeypatch):
    real = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    with serving(WIRE_CASES) as wire:
        assert wire.mismatches(await asyncio.gather(*map(play, wire.cases))) == []
