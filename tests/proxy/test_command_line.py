"""`retrylab proxy` as a process."""

import json
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from retrylab.record.model.run import Run
from support.proxied import RETRYLAB, message, outline, proxy_process
from support.server import hang, wait_for

SHOW_AND_FETCH = """
import json, os, sys, urllib.request
print(urllib.request.urlopen(sys.argv[1]).read().decode())
found = dict(os.environ, bundle=open(os.environ["SSL_CERT_FILE"]).read())
json.dump(found, open("found.json", "w"))
sys.exit(3)
"""
SLEEP_WITH_A_CHILD = """
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
open("pids", "w").write(f"{os.getpid()} {child.pid}")
time.sleep(100)
"""


def proxy(folder, *arguments):
    command = [*RETRYLAB, "proxy", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=100)


def test_a_command_gets_the_variables_and_its_failure_is_exit_code_1(tmp_path, serve, private_ca):
    server = serve(tls=private_ca.context())
    outputs = ("--json", "--html", "r.html", "--har", "r.har", "--csv", "r.csv")
    command = (sys.executable, "-c", SHOW_AND_FETCH, server.url)
    done = proxy(tmp_path, "--host", "*", "--cacert", private_ca.path, *outputs, "--", *command)
    assert (done.returncode, outline(Run.from_json(done.stdout))) == (1, [[200]]), done.stderr
    assert done.stderr.startswith("ok")
    assert all("PRIVATE" not in (tmp_path / name).read_text("utf-8") for name in outputs[2::2])
    found = json.loads((tmp_path / "found.json").read_text())
    assert found["HTTP_PROXY"] == found["HTTPS_PROXY"] == found["RETRYLAB_URL"]
    assert found.get("NO_PROXY", "") == "" and found["RETRYLAB_CONTROL"].startswith("http://127.")
    assert found["bundle"].count("BEGIN CERTIFICATE") > 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these to one process")
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
def test_a_signal_keeps_the_run_and_ends_the_command_with_its_children(tmp_path, serve, name):
    server, pids = serve(hang), tmp_path / "pids"
    command = ("--", sys.executable, "-c", SLEEP_WITH_A_CHILD)
    with proxy_process(tmp_path, "--upstream", server.url, "--save", "r.json", *command) as process:
        port = int(process.ready["url"].rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as app:
            app.sendall(message())
            wait_for(lambda: server.seen and pids.exists() and pids.read_text())
            started = [psutil.Process(int(pid)) for pid in pids.read_text().split()]
            process.send_signal(getattr(signal, name))
            assert process.wait(30) == 0
    assert Run.load(tmp_path / "r.json").calls[0].outcome == "cancelled"
    wait_for(lambda: all(has_ended(each) for each in started))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_it_ends_after_its_time_even_if_nothing_connected(tmp_path):
    done = proxy(tmp_path, "--for", 50, "--save", "r.json", "--html", "r.html", "--har", "r.har")
    assert (done.returncode, Run.load(tmp_path / "r.json").calls) == (0, []), done.stderr
    assert "Listening at http://127.0.0.1:" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (("--listen", "{busy}"), "--listen: port {busy} is already in use"),
        (("--save", "missing/r.json"), "--save: the folder missing does not exist"),
        (("--", "no-such-program"), "'no-such-program' was not found"),
    ],
)
def test_bad_input_is_refused_before_anything_listens(tmp_path, serve, arguments, told):
    busy = serve().port
    done = proxy(tmp_path, "--ready", "ready.json", *(each.format(busy=busy) for each in arguments))
    assert done.returncode == 2 and told.format(busy=busy) in done.stderr
    assert not list(tmp_path.iterdir())
