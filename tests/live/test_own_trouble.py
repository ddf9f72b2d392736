"""RetryLab does not blame the network for its own pauses, overload or limits."""

import asyncio
import errno
import json
import signal
import subprocess
import sys
import time

import pytest

from retrylab.live import connection
from support.bench import policy, results, until
from support.server import wait_for

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs SIGSTOP or ulimit")


def after(seconds):
    return lambda _sock, _seen: time.sleep(seconds) or 200


@posix_only
def test_a_pause_causes_no_timeout_and_a_test_says_that_it_happened(serve, tmp_path):
    def pause_then_answer(_sock, _seen):
        process.send_signal(signal.SIGSTOP)
        return 200

    server, path = serve(pause_then_answer), tmp_path / "test.json"
    test = {
        "request": {"url": server.url},
        "policy": policy(timeouts={"attemptMs": 1000, "totalMs": 1000}).model_dump(mode="json"),
        "expect": {"minSuccessPercent": 100, "maxP95Ms": 1000},
    }
    path.write_text(json.dumps(test))
    command = [sys.executable, "-m", "retrylab", "test", str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: server.seen, 60)
            time.sleep(1.5)
        finally:
            process.send_signal(signal.SIGCONT)
        printed = process.stdout.read()
    assert "1 of 1 call succeeded" in printed
    assert "so run the test again" in printed
    assert "Note: RetryLab itself was paused" in printed


@posix_only
def test_calls_are_held_back_when_few_files_may_be_open(serve):
    server = serve(after(0.3))
    limited = "import resource, runpy; resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))"
    command = [
        sys.executable,
        "-c",
        f"{limited}; runpy.run_module('retrylab', run_name='__main__')",
    ]
    arguments = ["run", server.url, "--calls", "150", "--json"]
    run = json.loads(subprocess.run([*command, *arguments], capture_output=True, check=True).stdout)
    assert (run["metrics"]["succeeded"], run["metrics"]["attempts"]) == (150, 150)
    assert any("ulimit" in note["text"] for note in run["notes"])


async def test_an_attempt_waits_for_a_socket_and_that_is_no_timeout(bench, serve, monkeypatch):
    real, refusals = connection.connected_socket, iter(range(12))

    async def connect(addresses):
        if next(refusals, None) is not None:
            raise OSError(errno.EMFILE, "Too many open files")
        return await real(addresses)

    monkeypatch.setattr(connection, "connected_socket", connect)
    phone = bench(serve().url, policy(timeouts={"attemptMs": 500}))
    assert results(await phone.call()) == [200]
    assert any("no socket left" in note.text for note in phone.run.notes)


async def test_a_device_tells_the_window_when_retries_fall_due_together(bench, serve):
    phone = bench(serve(503).url, policy(1, retry={"baseDelayMs": 60_000}))
    phone.send(10)
    await until(lambda: sum(len(call.attempts) for call in phone.run.calls) == 10)
    assert not phone.device.in_burst
    phone.device._clock._zero_s -= 60
    assert phone.device.in_burst


async def test_a_busy_loop_is_named_as_the_bottleneck(bench, serve):
    server = serve()
    phone = bench(server.url)
    phone.set(serverDelayMs=60_000)
    phone.send()
    await until(lambda: server.seen)
    for _ in range(6):
        time.sleep(0.1)  # noqa: ASYNC251 - it stands for RetryLab's own work
        await asyncio.sleep(0.001)
    await phone.device.close()
    assert any("itself was the bottleneck" in note.text for note in phone.run.notes)
