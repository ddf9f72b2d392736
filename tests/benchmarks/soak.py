"""The real window for ten minutes, or as many as are given, under random use.

After each minute it is stopped, cleared and measured. Nothing may grow from minute to minute.
"""

import asyncio
import gc
import os
import random
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
from PySide6.QtCore import QObject, QTimer

sys.path.insert(0, str(Path(__file__).parents[1]))

from retrylab.gui.inspector.panel import Inspector
from retrylab.gui.shell.application import open_window
from retrylab.network.scenario import SCENARIOS
from retrylab.policy.model import PRESETS
from support.live import aim, quick_policy

ROUTES = ("/catalog", "/flaky?percent=50", "/slow?ms=1500", "/rate-limited", "/status/503")


def act(window, chance):
    bar, timeline = window.live.conditions, window.live.timeline

    def send():
        policy = chance.choice([quick_policy(5, 100), *PRESETS.by_key.values()])
        url = "{{sandbox}}" + chance.choice(ROUTES)
        aim(window, url, policy, chance.choice([1, 10, 100]), chance.choice([0, 20]))
        if chance.random() < 0.2:
            window.workbench.edit(scenario=chance.choice(list(SCENARIOS.by_key.values())))
        window.send()

    def mend():
        for chip in bar.chips.values():
            if chip.isChecked():
                chip.click()

    def inspect():
        tabs = window.findChild(Inspector).pages.tabs
        tabs.setCurrentIndex(chance.randrange(tabs.count()))
        if calls := timeline.run.calls:
            timeline.reveal(chance.randrange(len(calls)))

    flip = chance.choice([*bar.chips.values(), *bar.kinds.values(), bar.silent]).click
    weights = {send: 8, flip: 8, mend: 6, inspect: 5, window.stop: 1, window.live.clear: 1}
    chance.choices(list(weights), list(weights.values()))[0]()


async def soak(window, minutes, faults):
    chance, process, calls = random.Random(1), psutil.Process(), []
    window.session.clearing.connect(lambda run: calls.append(len(run.calls)))
    print("minute    calls  memory MB  sockets  tasks  loop timers  Qt timers  Qt objects  threads")
    for minute in range(1, minutes + 1):
        ends = time.monotonic() + 57
        while time.monotonic() < ends:
            act(window, chance)
            await asyncio.sleep(chance.uniform(0.02, 0.3))
        window.live.clear()
        await asyncio.sleep(3)
        gc.collect()
        things = gc.get_objects()
        tasks = sum(type(each) is asyncio.Task and not each.done() for each in things)
        timers = sum(type(each) is asyncio.TimerHandle and not each.cancelled() for each in things)
        del things
        print(
            f"{minute:6}{sum(calls):9,}{process.memory_info().rss / 1e6:11.0f}"
            f"{len(process.net_connections()):9}{tasks:7}{timers:13}"
            f"{sum(each.isActive() for each in window.findChildren(QTimer)):11}"
            f"{len(window.findChildren(QObject)):12}{threading.active_count():9}"
        )
    print(f"{len(list(faults()))} faults")
    window.close_now()


def main():
    minutes, started = int(sys.argv[1]) if sys.argv[1:] else 10, []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RETRYLAB_HOME"] = folder

        def start(window):
            work = soak(window, minutes, lambda: Path(folder).glob("fault-*"))
            started.append(asyncio.ensure_future(work))
            started[0].add_done_callback(lambda _: window.close_now())

        open_window(when_open=start)
        started[0].result()


if __name__ == "__main__":
    main()
