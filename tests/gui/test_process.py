"""What only a real process can show: how it ends, and what it leaves behind."""

import signal
import subprocess
import sys
import time

import psutil
import pytest

from retrylab.formats.home import home
from retrylab.network.scenario import Load
from retrylab.request.model import Request
from retrylab.suite.model import TestFile
from retrylab.workbench.editing.state import load_state
from support.live import quick_policy
from support.server import answer, hang, wait_for
from support.window_process import WindowProcess

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
QUIT = "from PySide6.QtWidgets import QApplication; QApplication.quit()"
ENDINGS = [
    pytest.param(lambda process: process.order("window.close()"), 0, id="close"),
    pytest.param(lambda process: process.order(QUIT), 0, id="quit"),
    pytest.param(
        lambda process: process.send_signal(signal.SIGINT), 130, id="ctrl-c", marks=posix_only
    ),
    pytest.param(
        lambda process: process.send_signal(signal.SIGTERM), 143, id="sigterm", marks=posix_only
    ),
    pytest.param(
        lambda process: process.send_signal(signal.SIGHUP), 129, id="sighup", marks=posix_only
    ),
]


@pytest.fixture
def window_on(tmp_path):
    def start(url, calls=1):
        path = tmp_path / "test.json"
        load = Load(calls=calls)
        TestFile(request=Request(url=url), policy=quick_policy(100, 100), traffic=load).save(path)
        return WindowProcess(path, python_options=["-W", "always::ResourceWarning"])

    return start


def complaints(process):
    """Qt's offscreen platform has remarks of its own."""
    return [line for line in process.stderr if not line.startswith("This plugin does not support")]


@pytest.mark.parametrize(("end", "exit_code"), ENDINGS)
def test_ending_mid_retry_leaves_nothing_running(serve, window_on, end, exit_code):
    server = serve(*[hang] * 20, answer(503))
    with window_on(server.url, calls=40) as process:
        process.order("window.send()")
        wait_for(lambda: len(server.seen) > 100)
        end(process)
        wait_for(lambda: not server.open_sockets)
        seen = len(server.seen)
        assert process.wait(20) == exit_code
        assert complaints(process) == []
    assert len(server.seen) == seen < 20 * 101
    [run_file] = (home() / "history").glob("*.run.json")
    assert run_file.read_text("utf-8").count('"outcome":"cancelled"') == 40


@pytest.mark.parametrize(("end", "exit_code"), ENDINGS[::3])
def test_a_hung_look_up_does_not_hold_the_process(window_on, end, exit_code):
    with window_on("http://localhost:9") as process:
        process.order(
            "import socket, threading; asked = threading.Event(); "
            "socket.getaddrinfo = lambda *_, **__: (asked.set(), threading.Event().wait())"
        )
        process.order("window.send()")
        wait_for(lambda: process.order("print(asked.is_set())") == "True\n")
        end(process)
        assert process.wait(20) == exit_code
        assert complaints(process) == []


def test_closing_leaves_no_worker_behind():
    with WindowProcess() as process:
        process.order("window.pages.open('Compare')")
        wait_for(psutil.Process(process.pid).children)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.order("window.close()")
        assert process.wait(20) == 0
        assert complaints(process) == []
    wait_for(lambda: all(_gone(worker) for worker in workers))


def _gone(worker):
    try:
        return worker.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_kill_in_the_middle_of_saves_loses_neither_the_file_nor_the_state(window_on, tmp_path):
    with window_on("localhost/old") as process:
        process.order("window.workbench.edit(seed=1); window.memory.save()")
        process.order(
            "import os, time; os.fsync = lambda _: (print('ok', flush=True), time.sleep(60))"
        )
        process.order(
            "from retrylab.gui.widgets.tasks import spawn; window.workbench.edit(seed=2); "
            "spawn(window, window.documents.save())"
        )
        assert [process.stdout.readline() for _ in ("test file", "state")] == ["ok\n", "ok\n"]
        process.kill()
    assert TestFile.load(tmp_path / "test.json").seed is None
    assert (load_state().test.seed, load_state().unsaved) == (1, True)
    if sys.platform != "win32":  # where a draft is only removed after a minute
        assert len(list(tmp_path.glob(".*.tmp"))) == len(list(home().glob(".*.tmp"))) == 1
        for folder in (tmp_path, home()):
            TestFile().save(folder / "next.json")
            assert list(folder.glob(".*.tmp")) == []


def test_a_fault_is_shown_and_logged_and_stop_still_works(serve, window_on):
    server = serve(503)
    secret = "hunter2hunter2"
    with window_on(server.url) as process:
        process.order("window.workbench.edit(seed=9); window.send()")
        wait_for(lambda: server.seen)
        process.order(f"window.session.updated.connect(lambda: int({secret!r}))")
        process.order("from retrylab.gui.widgets.toast import toast_of")
        toast = "print(toast_of(window) and toast_of(window).message.text())"
        wait_for(lambda: "attach this log" in process.order(toast))
        process.order("window.stop()")
        wait_for(lambda: not server.open_sockets)
        seen = len(server.seen)
        time.sleep(0.3)
        assert len(server.seen) == seen
    [log] = home().glob("fault-*.log")
    assert log.read_text("utf-8").count("ValueError") == 1
    assert secret not in log.read_text("utf-8")
    assert load_state().test.seed == 9


def test_the_first_frame_waits_for_no_library_that_it_can_do_without():
    program = (
        "import sys, retrylab.cli.main; from retrylab.gui.shell.application import open_window; "
        "open_window(when_open=lambda window: (print(*sys.modules), window.close_now()))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "PySide6.QtWidgets" in loaded
    assert {"aiohttp", "httpcore", "httpx", "jinja2", "numpy", "pyqtgraph"}.isdisjoint(loaded)
