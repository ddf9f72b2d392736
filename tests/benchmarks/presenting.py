"""The cost of one scrub of the stage, on a run of 100,000 attempts and on one of 100."""

import asyncio
import statistics
import sys
import time
from pathlib import Path

import qasync
from PySide6.QtWidgets import QApplication

from retrylab.gui.pages.present.window import PresentWindow
from retrylab.gui.session import LiveSession
from retrylab.gui.widgets import theme
from retrylab.policy.model import Policy

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.runs import made_up

SCRUBS = 100


async def median_scrub_ms(stage, run):
    stage.present(run)
    stage.showNormal()
    stage.resize(1920, 1080)
    replay_controls = stage.run_scene.replay_controls
    while replay_controls.playhead.end_ms != run.end_ms:  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    replay_controls.toggle()
    await asyncio.sleep(0.3)
    times_ms = []
    for number in range(SCRUBS):
        began_s = time.process_time()
        replay_controls.seek(run.end_ms * (number * 37 % SCRUBS) / SCRUBS)
        stage.repaint()
        times_ms.append((time.process_time() - began_s) * 1000)
    return statistics.median(times_ms)


async def measure():
    session = LiveSession(Policy())
    stage = PresentWindow(session, lambda: None)
    short, long = [await median_scrub_ms(stage, made_up(calls)) for calls in (50, 50_000)]
    print(f"100 attempts: {short:.1f} ms; 100,000: {long:.1f} ms; ratio {long / short:.2f}")
    stage.shut_down()
    session.close()


if __name__ == "__main__":
    app = QApplication([])
    theme.install(app)
    with qasync.QEventLoop(app) as loop:
        asyncio.set_event_loop(loop)
        loop.run_until_complete(measure())
