import json
import subprocess
import sys
import textwrap
from collections import Counter
from itertools import count
from types import SimpleNamespace

import pytest

from support.proxied import RETRYLAB
from support.server import answer

# `call` gives the answer's JSON, or None. The journey's own lines follow.
PRELUDE = """
import json, os, sys, threading, time, urllib.request, uuid
def call(line, body=None, *, tries=1, wait=1.05, key=False, timeout=0.6):
    method, path = line.split()
    headers = {"Idempotency-Key": str(uuid.uuid4())} if key else {}
    for attempt in range(tries):
        time.sleep(wait * bool(attempt))
        data = body and json.dumps(body).encode()
        url = os.environ["RETRYLAB_URL"] + path
        request = urllib.request.Request(url, data, headers, method=method)
        try:
            return json.load(urllib.request.urlopen(request, timeout=timeout))
        except Exception as error:
            print(line, type(error).__name__)
def need(result):
    return result or sys.exit(1)
with open("runs", "a+") as file:
    file.write("x")
    run = file.tell()
"""


@pytest.fixture
def shop(serve):
    """It makes one thing for each write, unless it knows the key. `made` counts them by path."""
    made, by_key, gone, ids = Counter(), {}, set(), count(100)

    def reply(_sock, seen):
        if seen.method == "DELETE":
            status = 404 if seen.target in gone else 200
            gone.add(seen.target)
            return answer(status, b'{"gone": true}')
        key = {name.lower(): value for name, value in dict(seen.headers).items()}.get(
            "idempotency-key"
        )
        if seen.method == "GET":
            return answer(200, b'{"items": ["tea"]}')
        if not key or key not in by_key:
            by_key[key] = next(ids)
            made[seen.target] += 1
        return answer(201, json.dumps({"id": by_key[key]}).encode())

    server = serve(reply)
    return SimpleNamespace(url=server.url, made=made, server=server)


@pytest.fixture
def journey(tmp_path):
    def write(lines):
        (tmp_path / "journey.py").write_text(PRELUDE + textwrap.dedent(lines), "utf-8")
        return [sys.executable, "-S", str(tmp_path / "journey.py")]

    return write


@pytest.fixture
def explore(shop, journey, tmp_path):
    """Runs `retrylab explore --json` on a journey's lines."""

    def run(lines, *options, upstream=None):
        words = ["explore", "--json", "--upstream", upstream or shop.url, *map(str, options)]
        done = subprocess.run(
            [*RETRYLAB, *words, "--", *journey(lines)],
            capture_output=True,
            encoding="utf-8",
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
        )
        assert "Traceback" not in done.stderr, done.stderr
        data = json.loads(done.stdout or '{"operations": [], "findings": []}')
        return SimpleNamespace(
            code=done.returncode,
            said=done.stderr,
            data=data,
            grid={each["name"]: each["results"] for each in data["operations"]},
            found={(each["code"], each["operation"]): each for each in data["findings"]},
        )

    return run
