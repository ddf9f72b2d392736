"""What differs on Windows and macOS. Each test runs everywhere, and under Wine."""

import asyncio
import socket
import subprocess
import sys
import threading
from functools import partial

import pytest

from retrylab.formats.storage import save_atomically
from retrylab.sandbox.server import Sandbox
from retrylab.wire import listener
from retrylab.wire.errors import connect_failure
from retrylab.wire.sockets import discard_unsent_on_close
from support.bench import results

RETRYLAB = [sys.executable, "-m", "retrylab"]


async def test_a_burst_never_fills_a_backlog_of_128(bench, monkeypatch):
    monkeypatch.setattr(listener, "_BACKLOG", 128)
    loop, waiting, most = asyncio.get_running_loop(), 0, 0
    connect, accept = loop.sock_connect, loop.sock_accept

    async def counted_connect(*arguments):
        nonlocal waiting, most
        most = max(most, waiting := waiting + 1)
        await connect(*arguments)

    async def counted_accept(*arguments):
        nonlocal waiting
        accepted = await accept(*arguments)
        waiting -= 1
        return accepted

    monkeypatch.setattr(loop, "sock_connect", counted_connect)
    monkeypatch.setattr(loop, "sock_accept", counted_accept)
    async with Sandbox() as sandbox:
        device = bench(f"{sandbox.url}/catalog")
        await device.call(300)
    assert device.run.metrics.succeeded == 300
    assert 1 < most <= 128 or sys.platform == "win32"  # which accepts one for each turn


async def test_the_sandbox_outlives_clients_that_reset_as_they_connect(bench):
    async with Sandbox() as sandbox:
        for _ in range(20):
            with socket.create_connection(("127.0.0.1", int(sandbox.url.split(":")[2]))) as sock:
                discard_unsent_on_close(sock)
        assert results(await bench(f"{sandbox.url}/catalog").call()) == [200]


@pytest.mark.parametrize(
    ("number", "reason"), [(1225, "connection refused"), (1231, "network is unreachable")]
)
def test_a_windows_error_is_told_in_plain_words(number, reason):
    error = OSError(22, "Der Remotecomputer hat die Netzwerkverbindung abgelehnt")
    error.winerror = number
    assert (
        connect_failure("the server", error).cause == f"could not connect to the server: {reason}"
    )


def test_the_null_device_is_nobody_to_ask():
    program = "from retrylab.cli.terminal import can_ask; print(can_ask())"
    said = subprocess.check_output([sys.executable, "-c", program], stdin=subprocess.DEVNULL)
    assert said.strip() == b"False"


def test_a_closed_pipe_gives_no_traceback():
    command = [*RETRYLAB, "export", "naive", "--to", "kotlin"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode in (1, 2)


def test_a_wildcard_that_no_shell_expanded_stands_for_its_files(tmp_path):
    for name in ("a", "b"):
        test = '{"request": {"url": "{{sandbox}}/catalog"}, "expect": {"maxAttempts": 1}}'
        (tmp_path / f"{name}.json").write_text(test)
    said = subprocess.check_output([*RETRYLAB, "test", "*.json"], cwd=tmp_path)
    assert b"2 passed" in said


def test_a_pipe_gets_every_letter_in_utf_8(tmp_path):
    test = '{"name": "注文 → é", "request": {"url": "{{sandbox}}/catalog"}}'
    (tmp_path / "a.json").write_text(test, encoding="utf-8")
    run = partial(subprocess.run, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert "注文 → é" in run([*RETRYLAB, "test", "a.json"]).stdout
    assert "注文.json" in run([*RETRYLAB, "check", "注文.json"]).stderr


def test_a_save_waits_for_a_program_that_is_reading_the_file(tmp_path):
    (path := tmp_path / "a").write_text("old")
    reader = threading.Timer(0.1, path.open("rb").close)
    reader.start()
    save_atomically(path, b"new")
    reader.join()
    assert path.read_text() == "new"
