"""The window's start, close, memory and frames. Name some as arguments to run only those."""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from retrylab.runtime.open_files import allow_enough_sockets
from support.server import Server, answer
from support.window_process import WindowProcess

ROUNDS = 7
# Each program reports its first paint, and leaves at once.
ON_FIRST_PAINT = """
import os
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication

class Watcher(QObject):
    def eventFilter(self, _widget, event):
        if event.type() == QEvent.Type.Paint:
            QTimer.singleShot(0, lambda: os._exit(0))
        return False

watcher = Watcher()
"""
BARE = """
import pyqtgraph
app = QApplication([])
window = pyqtgraph.PlotWidget()
window.resize(1280, 720)
window.viewport().installEventFilter(watcher)
window.show()
app.exec()
"""
OURS = """
from PySide6.QtWidgets import QMainWindow
show = QMainWindow.show
QMainWindow.show = lambda self: (self.live.timeline.installEventFilter(watcher), show(self))
from retrylab.cli.main import main
main()
"""


@contextmanager
def window_on(url, calls, every_ms=0, retries=3):
    retry = {"maxRetries": retries, "baseDelayMs": 20}
    test = {
        "request": {"url": url},
        "policy": {"retry": retry, "timeouts": {"attemptMs": 60_000}},
        "load": {"calls": calls, "everyMs": every_ms},
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "test.json")
        path.write_text(json.dumps(test))
        with WindowProcess(path, home=folder) as window:
            window.order("window.session.start_sandbox().result()")
            yield window


def frames():
    from PySide6.QtWidgets import QApplication

    from retrylab.gui.timeline.view import Timeline
    from retrylab.gui.widgets import theme
    from support.made_up import steady_run

    theme.install(app := QApplication([]))
    timeline = Timeline()
    timeline.resize(1100, 440)
    timeline.show()
    while not timeline.windowHandle().isExposed():
        app.processEvents()
    runs = [steady_run(calls, attempts_each=10) for calls in (100, 10_000)]
    costs = [[], []]
    for frame in range(300):
        for run, cost in zip(runs, costs, strict=True):
            began = time.perf_counter()
            timeline.show_run(run, run.calls[-1].start_ms - 10 * frame)
            timeline.repaint()
            cost.append(1000 * (time.perf_counter() - began))
    small, large = map(statistics.median, costs)
    print(
        f"frame: {small:.1f} ms at 1,000 attempts, {large:.1f} ms at 100,000: {large / small:.2f} ×"
    )


def start():
    def seconds(program):
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            command = [sys.executable, "-c", ON_FIRST_PAINT + program]
            settings = {"RETRYLAB_HOME": folder, "PYTHONDONTWRITEBYTECODE": ""}
            subprocess.run(command, env=os.environ | settings, check=True)
            return time.perf_counter() - began

    bare, ours = medians((seconds(BARE), seconds(OURS)) for _ in range(2 * ROUNDS))
    print(f"first window: {ours:.2f} s, and {bare:.2f} s for a bare one: {ours / bare:.2f} ×")


def close():
    def seconds(calls):
        # Not a threaded server, whose 1,000 threads would wake and take the cores at the close.
        with ExitStack() as stack:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=1024))
            listener.settimeout(30)
            window = stack.enter_context(window_on(f"127.0.0.1:{listener.getsockname()[1]}", 1000))
            if calls:
                window.order("window.send()")
            for _ in range(calls):
                assert stack.enter_context(listener.accept()[0]).recv(1024)
            time.sleep(1)
            began = time.perf_counter()
            window.order("window.close()")
            assert window.wait() == 0
            return time.perf_counter() - began

    allow_enough_sockets()
    idle, busy = medians((seconds(0), seconds(1000)) for _ in range(ROUNDS))
    print(f"close: {idle:.2f} s idle, {busy:.2f} s with 1,000 calls in flight: {busy / idle:.2f} ×")


def memory():
    def unique(_socket, _seen):
        """No two bodies are alike, so the window cannot share them."""
        body = json.dumps({"data": os.urandom(5000).hex()}).encode()
        return answer(503 if os.urandom(1)[0] < 170 else 200, body)

    with Server(unique) as server, window_on(server.url, 10_000, every_ms=5) as window:
        process, peak = psutil.Process(window.pid), 0
        before = process.memory_info().rss
        window.order("window.send()")
        while window.order("print(window.session.run.metrics.ended)") != "10000\n":
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.25)
        window.order("[window.live.inspector.pages.open(tab) for tab in ('Log', 'Metrics')]")
        time.sleep(6)
        after = process.memory_info().rss
    print(
        f"memory: {after / 1e6:.0f} MB after 10,000 calls and {len(server.seen):,} attempts "
        f"(at most {max(peak, after) / 1e6:.0f} MB), {after / before:.2f} × the idle window's"
    )


def medians(pairs):
    return map(statistics.median, zip(*pairs, strict=True))


if __name__ == "__main__":
    for measure in (start, close, memory, frames):
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            measure()
