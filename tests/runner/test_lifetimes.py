import asyncio
import subprocess
import sys

import psutil
import pytest

from retrylab.network.scenario import Scenario
from retrylab.proxy.settings import ProxySettings
from retrylab.runner.app_runner import AppRunner
from retrylab.runner.command import Command
from support.proxied import RETRYLAB, outline, proxy_process
from support.server import hang, wait_for

# One child is ordinary, one has left the session as a browser's driver does, and one has lost
# the environment. The last argument is how long the parent lives on.
WITH_CHILDREN = """
import os, subprocess, sys, time
sleep = [sys.executable, "-S", "-c", "import time; time.sleep(100)"]
bare = {name: os.environ[name] for name in ["SYSTEMROOT"] if name in os.environ}
ways = {}, {"start_new_session": True}, {"env": bare}
children = [subprocess.Popen(sleep, **way) for way in ways]
with open("pids.new", "w") as file:
    print(os.getpid(), *(child.pid for child in children), file=file)
os.replace("pids.new", "pids")
time.sleep(float(sys.argv[1]))
"""
FETCH = """
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1].removeprefix("http://"))
connection.request("GET", "/")
print("got", connection.getresponse().status)
"""


def python(code, *arguments):
    return [sys.executable, "-S", "-c", code, *arguments]


def living(folder):
    found = []
    for pid in map(int, (folder / "pids").read_text().split()):
        try:
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                found.append(pid)
        except psutil.NoSuchProcess:
            pass
    return found


async def test_children_in_the_background_end_with_their_command_and_no_other_does(tmp_path):
    async with (
        AppRunner(ProxySettings()) as runner,
        runner.started(Command(python("import time; time.sleep(100)"))) as bystander,
    ):
        ending = await runner.play(Command(python(WITH_CHILDREN, "0"), tmp_path))
        await asyncio.to_thread(wait_for, lambda: not living(tmp_path))
        assert ending.exit_code == 0
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(bystander.wait(), 0.05)


async def test_cancelling_twice_still_ends_a_command_that_ignores_sigterm(tmp_path, monkeypatch):
    if sys.platform != "win32":
        monkeypatch.setattr("retrylab.runner.posix_processes._GRACE_S", 0.2)
    stubborn = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)" + WITH_CHILDREN
    async with AppRunner(ProxySettings()) as runner:
        playing = asyncio.create_task(runner.play(Command(python(stubborn, "100"), tmp_path)))
        await asyncio.to_thread(wait_for, (tmp_path / "pids").exists, 60)
        while playing.cancel():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    wait_for(lambda: not living(tmp_path))


def test_killing_retrylab_ends_the_command_and_its_children(tmp_path):
    with proxy_process(tmp_path, "--", *python(WITH_CHILDREN, "100")) as process:
        wait_for((tmp_path / "pids").exists, 60)
        assert len(living(tmp_path)) == 4
        process.kill()
        wait_for(lambda: not living(tmp_path), 60)


async def test_one_port_serves_many_runs_each_with_its_own_faults(serve):
    server = serve(200)
    busy = Scenario.model_validate({"steps": [{"atMs": 0, "server": {"status": 503}}]})
    seen = []
    async with AppRunner(ProxySettings.parse(upstream=server.url)) as runner:
        for scenario in (None, busy, None):
            runner.next_run(scenario)
            ending = await runner.play(Command(python(FETCH, "{{proxy}}")))
            seen.append((ending.last_output, outline(runner.run)))
    assert seen == [("got 200", [[200]]), ("got 503", [[503]]), ("got 200", [[200]])]
    assert len(server.seen) == 2


async def test_a_command_that_is_stopped_early_did_not_hang_up(serve):
    server, stop = serve(hang), asyncio.Event()
    noisy = "print('line\\n' * 5000 + 'password=hunter2-hunter2', flush=True)" + FETCH
    async with AppRunner(ProxySettings.parse(upstream=server.url)) as runner:
        playing = asyncio.create_task(runner.play(Command(python(noisy, "{{proxy}}")), stop=stop))
        await asyncio.to_thread(wait_for, lambda: server.seen, 60)
        stop.set()
        exit_code, output, _ = await playing
    assert (exit_code, runner.run.calls[0].outcome) == (None, "cancelled")
    assert output.startswith("line\n")
    assert "password=" in output
    assert "hunter2" not in output


def test_a_command_that_outlasts_the_time_limit_fails_and_is_named(tmp_path):
    command = [*RETRYLAB, "proxy", "--for", "50", "--", *python("import time; time.sleep(100)")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert "had not ended after 50 ms, so --for stopped it" in done.stderr
