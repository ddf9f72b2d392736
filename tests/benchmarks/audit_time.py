"""How long an audit takes, over the time that the client itself spends in its probes."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

URL = '"$RETRYLAB_URL/catalog"'
URLLIB3 = (
    "import os, urllib3; urllib3.PoolManager(timeout=1, retries=urllib3.Retry(3, "
    "status_forcelist=[502, 503], backoff_factor=0.2)).request('GET', "
    "os.environ['RETRYLAB_URL'] + '/catalog')"
)
CLIENTS = {
    "curl with no retry": f"curl --max-time 1 {URL}",
    "curl --retry 2": f"curl --retry 2 --max-time 1 {URL}",
    "urllib3": f'"{sys.executable}" -c "{URLLIB3}"',
}

if __name__ == "__main__":
    for name, client in CLIENTS.items():
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "times")
            timed = f"from=$EPOCHREALTIME; {client}; echo $from $EPOCHREALTIME >> {log}"
            audit = [sys.executable, "-m", "retrylab", "audit", "--json", "--upstream={{sandbox}}"]
            started = time.monotonic()
            done = subprocess.run(
                [*audit, "--", "bash", "-c", timed], capture_output=True, check=True
            )
            whole_s = time.monotonic() - started
            spans = [line.split() for line in log.read_text().splitlines()]
            own_s = sum(float(end) - float(start) for start, end in spans)
        print(f"{name}: {len(spans)} probes, {whole_s:.1f} s, {whole_s / own_s:.2f}")
        print("   ", json.loads(done.stdout)["observed"])
