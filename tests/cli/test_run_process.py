"""`retrylab run` as a real process."""

import json
import os
import signal
import subprocess
import sys

import pytest

from support.bench import policy
from support.server import hang, wait_for

# Look-ups never leave the process: they say so, and hang.
PROGRAM = """
import atexit, socket, sys, time
def look_up(*_, **__):
    print("looking up", file=sys.stderr, flush=True)
    time.sleep(600)
socket.getaddrinfo = look_up
atexit.register(lambda: "PySide6" in sys.modules and print("Qt", file=sys.stderr))
from retrylab.cli.main import main
main()
"""
on_posix = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")


@pytest.fixture
def start(tmp_path):
    policy(50).save(path := tmp_path / "policy.json")
    started = []

    def run(*arguments, stdin=subprocess.DEVNULL):
        command = [sys.executable, "-X", "dev", "-c", PROGRAM, "run", "--policy", path, *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, stdin=stdin, encoding="utf-8", **pipes))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def terminal():
    """The end to type at, and the end to give a process."""
    ends = os.openpty()
    yield ends
    for end in ends:
        os.close(end)


def read_until(pipe, ending):
    text = ""
    while not text.endswith(ending) and (letter := pipe.read(1)):
        text += letter
    return text


def ended(process):
    out, err = process.communicate(timeout=60)
    # In development mode asyncio reports slow steps, which a loaded machine causes.
    lines = [line for line in err.splitlines() if not line.startswith("Executing <")]
    return process.returncode, out, "\n".join(lines)


def test_json_is_the_run_file_and_nothing_else(start, serve):
    code, out, err = ended(start(serve(503, 200).url, "--json", "--seed", "7"))
    run = json.loads(out)
    assert (code, err, run["format"], run["seed"]) == (0, "", "retrylab.run", 7)
    attempts = run["calls"][0]["attempts"]
    assert [(each["status"], each["waitMs"]) for each in attempts] == [(503, 10), (200, None)]
    assert run["metrics"]["succeededAfterRetry"] == 1


def test_a_failed_call_is_a_result_and_the_summary_says_why(start, serve):
    server = serve(503)
    code, out, err = ended(start(server.url, "-d", "a"))
    assert (code, err, [seen.method for seen in server.seen]) == (0, "", ["POST"])
    assert "may have acted on this POST" in out


@pytest.mark.parametrize(
    "bad", [("-H", "x"), ("--calls", "10001"), ("--every", "nan"), ("--scenario", "x")]
)
def test_bad_input_sends_nothing(start, serve, bad):
    server = serve()
    code, out, err = ended(start(server.url, *bad))
    assert (code, out, server.connections) == (2, "", 0)
    assert err.startswith("retrylab: ")


def test_a_large_run_elsewhere_needs_consent(start):
    code, _, err = ended(start("http://api.invalid", "--calls", "101"))
    assert (code, "--yes" in err, "looking up" in err) == (2, True, False)


@on_posix
@pytest.mark.parametrize(("keys", "exit_code"), [(b"n\n", 2), (b"\n", 2), (None, 130)])
def test_at_a_terminal_nothing_is_sent_without_a_yes(start, terminal, keys, exit_code):
    process = start("http://api.invalid", "--calls", "101", stdin=terminal[1])
    assert "101 calls" in read_until(process.stderr, "[y/N]")
    os.write(terminal[0], keys) if keys else process.send_signal(signal.SIGINT)
    code, out, err = ended(process)
    assert (code, out, "looking up" in err) == (exit_code, "", False)


@on_posix
def test_a_yes_at_a_terminal_starts_the_run_and_leaves_the_json_clean(start, terminal):
    process = start("http://api.invalid", "--calls", "101", "--json", stdin=terminal[1])
    os.write(terminal[0], b"y\n")
    assert "[y/N]" in read_until(process.stderr, "looking up")
    process.send_signal(signal.SIGINT)
    code, out, _ = ended(process)
    assert (code, out[0], json.loads(out)["metrics"]["succeeded"]) == (130, "{", 0)


@on_posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_cancels_everything_and_gives_the_run_so_far(start, serve, name):
    number = signal.Signals[name]
    server = serve(503, 503, hang)
    process = start(server.url, "--calls", "5", "--json")
    wait_for(lambda: len(server.seen) == 7)
    process.send_signal(number)
    code, out, err = ended(process)
    wait_for(lambda: not server.open_sockets)
    assert (code, err, len(server.seen)) == (128 + number, "", 7)
    assert json.loads(out)["metrics"]["cancelled"] == 5


@on_posix
def test_the_run_is_saved_when_its_terminal_has_closed(serve, tmp_path):
    server, path = serve(hang), tmp_path / "run.json"
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "retrylab", "run", server.url, "--save", path]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        wait_for(lambda: server.seen)
        os.close(screen)
        process.send_signal(signal.SIGHUP)
        assert process.wait(60) == 128 + signal.SIGHUP
    assert json.loads(path.read_text("utf-8"))["metrics"]["cancelled"] == 1


@on_posix
def test_a_hung_look_up_does_not_hold_the_process(start):
    process = start("http://localhost:1")
    assert "looking up\n" in iter(process.stderr.readline, "")
    process.send_signal(signal.SIGINT)
    code, out, err = ended(process)
    assert (code, err, "Cancelled" in out) == (130, "", True)
