"""Shows that reading a curl command takes linear time, and what masking a body costs.

Run: python tests/benchmarks/curl_parsing.py
"""

import json
import sys
import time
from contextlib import suppress

from retrylab.formats.errors import InputError
from retrylab.importers.curl import parse_curl
from retrylab.masking import Masker

MIB = 1024 * 1024
FACTOR = 16
# Quadratic time would give 256.
MAX_GROWTH = 2 * FACTOR

# A start, a piece that is repeated to fill the size, and an end.
COMMANDS = {
    "JSON body": ("curl localhost --json '[", '{"id": 1, "name": "tea"},', "1]'"),
    "$'...' escapes": ("curl localhost -d $'", r"\u0021\n\xff", "'"),
    "joined quotes": ("curl localhost -d '", r"o'\''", "'"),
    "cmd carets": ('curl localhost -d ^"', r'^{^\^"a^%^ ', '^"'),
    "backslashes": ('curl.exe localhost -d "', "\\", 'a"'),
    "many headers": ("curl localhost", " -H 'Name: value'", ""),
    "many -d": ("curl localhost", " -d name=value", ""),
    "form settings": ("curl localhost -F 'a=b;type=c", ";d", "'"),
    "braces in the URL": ("curl 'localhost/", "{{a[", "'"),
    "unclosed quote": ('curl localhost -d "', '\\"', ""),
}


def best_ms(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        with suppress(InputError):
            work()
        times.append((time.process_time() - start) * 1000)
    return min(times)


def parsing_ms(shape, size):
    start, piece, end = shape
    command = start + piece * ((size - len(start + end)) // len(piece)) + end
    return best_ms(lambda: parse_curl(command), 3)


def report_parsing():
    print(f"{'command':20}{'64 KiB':>10}{'1 MiB':>10}  growth for {FACTOR} times the size")
    worst = 0
    for name, shape in COMMANDS.items():
        small, large = parsing_ms(shape, MIB // FACTOR), parsing_ms(shape, MIB)
        worst = max(worst, large / small)
        print(f"{name:20}{small:7.1f} ms{large:7.0f} ms  {large / small:.1f}")
    return worst


def report_masking():
    masker = Masker(["a-bearer-token-of-some-length", "p@ss word"])
    rows = [{"id": n, "name": f"Item {n}", "price": 9.5, "tags": ["tea"]} for n in range(1000)]
    bodies = {
        "small JSON": json.dumps(rows[0]),
        "64 KiB JSON": json.dumps(rows),
        "a token in each row": json.dumps([row | {"token": "abc"} for row in rows]),
    }
    print(f"\n{'masking':20}{'time':>10}  against json.loads")
    for name, body in bodies.items():
        masking = best_ms(lambda body=body: masker.text(body[: 64 * 1024]), 50)
        parsing = best_ms(lambda body=body: json.loads(body), 50) * min(1, 64 * 1024 / len(body))
        print(f"{name:20}{masking:7.3f} ms  {masking / parsing:.1f}")


if __name__ == "__main__":
    growth = report_parsing()
    report_masking()
    sys.exit(growth > MAX_GROWTH)
