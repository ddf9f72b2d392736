"""What is left after a SIGKILL."""

import json
import subprocess
import sys
import time

import httpx
import psutil
import pytest

from retrylab.formats.home import home
from support.proxied import RETRYLAB, proxy_process
from support.server import wait_for
from support.window_process import WindowProcess

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
JOURNAL_LAG_S = 2


def test_the_proxy_leaves_its_run_and_no_command(serve, tmp_path):
    command = [sys.executable, "-c", "import time; time.sleep(60)"]
    with proxy_process(
        tmp_path, "--upstream", serve().url, "--save", "run.json", "--", *command
    ) as process:
        httpx.get(f"{process.ready['url']}/cart")
        time.sleep(JOURNAL_LAG_S)
        children = psutil.Process(process.pid).children(recursive=True)
    wait_for(lambda: not any(e.is_running() and e.status() != "zombie" for e in children))
    report = [*RETRYLAB, "report", tmp_path / "run.json.partial", "--json"]
    run = json.loads(subprocess.run(report, capture_output=True).stdout)
    assert [call["operation"] for call in run["calls"]] == ["GET /cart"]


def test_the_window_lists_what_it_recovers_in_the_history(serve):
    server = serve()
    with WindowProcess() as process:
        process.order("form = window.pages.open('Your app').connect_panel.form")
        process.order(f"form.upstream.setText('{server.url}'); form.port.clear(); window.send()")
        address = "print(window.your_app.connect_panel.address.line.text(), end='')"
        wait_for(lambda: process.order(address + "; print()").strip())
        httpx.get(process.order(address + "; print()").strip() + "/cart")
        time.sleep(JOURNAL_LAG_S)
    with WindowProcess():
        wait_for(lambda: [*(home() / "history").glob("*.run.json")])
    [kept] = (home() / "history").glob("*.run.json")
    assert [call["operation"] for call in json.loads(kept.read_bytes())["calls"]] == ["GET /cart"]
