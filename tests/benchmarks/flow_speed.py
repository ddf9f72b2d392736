"""A 50-step flow on loopback, as whole processes, beside newman on the same collection.

Give the path of `newman` (npm install newman), and optionally the number of rounds. RetryLab runs
what `retrylab import` makes of the collection.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STEPS = 50
RETRYLAB = [sys.executable, "-m", "retrylab"]


def collection(url):
    def item(name, path, script, **request):
        lines = ['pm.test("status", function () { pm.response.to.have.status(200); });', script]
        event = {"listen": "test", "script": {"exec": lines}}
        return {"name": name, "request": {"url": url + path, **request}, "event": [event]}

    keep = 'pm.collectionVariables.set("{0}", pm.response.json().{0});'.format
    bearer = {"type": "bearer", "bearer": [{"key": "token", "value": "{{token}}"}]}
    items = [item("Log in", "/login", keep("token") + keep("id"), method="POST")]
    items += [
        item(f"Item {number}", "/items/{{id}}", keep("id"), method="GET", auth=bearer)
        for number in range(1, STEPS)
    ]
    schema = "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"
    return {"info": {"name": "Fifty steps", "schema": schema}, "item": items}


def timed(command, server):
    """Seconds on the clock, and of CPU time."""
    server.seen.clear()
    before, started = os.times(), time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    wall_s, after = time.perf_counter() - started, os.times()
    assert [seen.target for seen in server.seen[1:]] == [f"/items/{n}" for n in range(1, STEPS)]
    assert server.seen[-1].headers["Authorization"] == "Bearer a-token-1234"
    return wall_s, sum(after[2:4]) - sum(before[2:4])


def main(newman, rounds="7"):
    from support.server import Server, answer

    def respond(_sock, _seen):
        body = json.dumps({"token": "a-token-1234", "id": len(server.seen)}).encode()
        return answer(200, body, {"Content-Type": "application/json"})

    with Server(respond) as server, tempfile.TemporaryDirectory() as folder:
        # The first round is not counted. It leaves the bytecode that an installed copy has.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = folder
        source, test = Path(folder, "collection.json"), Path(folder, "test.json")
        source.write_text(json.dumps(collection(server.url)))
        subprocess.run([*RETRYLAB, "import", source, "--output", test], check=True)
        commands = {"RetryLab": [*RETRYLAB, "test", test], "newman": [newman, "run", source]}
        times = {name: [] for name in commands}
        for _ in range(int(rounds) + 1):
            for name, command in commands.items():
                times[name].append(timed(command, server))
    for column, what in enumerate(("on the clock", "of CPU time")):
        ours, theirs = (statistics.median(t[column] for t in times[name][1:]) for name in commands)
        print(f"RetryLab {ours:.2f} s, newman {theirs:.2f} s {what}: {theirs / ours:.1f} × as fast")


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))
    main(*sys.argv[1:])
