"""Serves scripted answers. The scripts come as JSON on the first line of standard input.

It prints its port, and once standard input ends, the calls that each script got.
"""

import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

scripts = json.loads(sys.stdin.readline())
seen = [[] for _ in scripts]


def handler_of(script, calls):
    def handle(_request, context):
        step = script[min(len(calls), len(script) - 1)]
        names = [name for name, _ in context.invocation_metadata()]
        calls.append({"at_ms": time.perf_counter() * 1000, "headers": names})
        code, trailers = step if isinstance(step, list) else (step, {})
        if code == "hang":
            ended = threading.Event()
            if context.add_callback(ended.set):
                ended.wait()
        elif code != "OK":
            context.set_trailing_metadata(tuple(trailers.items()))
            context.abort(grpc.StatusCode[code], "scripted")
        return b""

    return grpc.unary_unary_rpc_method_handler(handle)


methods = {f"Case{n}": handler_of(*pair) for n, pair in enumerate(zip(scripts, seen, strict=True))}
services = [
    grpc.method_handlers_generic_handler(name, methods) for name in ("test.Cases", "test.Writes")
]
server = grpc.server(ThreadPoolExecutor(len(scripts)), services)
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(port, flush=True)
sys.stdin.read()
server.stop(0).wait()
print(json.dumps(seen))
