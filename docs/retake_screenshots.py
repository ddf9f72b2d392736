"""Walks the real window through the guides, and saves its pictures in docs/images.

It takes a few minutes. To retake only some, name their walks: `live steps`.
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

IMAGES = Path(__file__).with_name("images")
PATIENCE_S = 300
SIZE = 1280, 720


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def shoot(window, name):
    from retrylab.gui.widgets.toast import dismiss

    dismiss(window)
    if focused := window.focusWidget():
        focused.clearFocus()
    await asyncio.sleep(0.3)
    window.grab().save(str(IMAGES / f"{name}.png"))


async def send_all(window):
    window.live.clear()
    window.send()
    await until(lambda: window.session.run.metrics.ended == window.workbench.draft.load.calls)


async def live(window):
    window.workbench.edit(seed=1)
    await send_all(window)
    window.live.timeline.select(5)
    await shoot(window, "live")

    window.present()
    window.present_window.run_scene.replay_controls.seek(13_600)
    window.present_window.run_scene.replay_controls.toggle()
    await shoot(window.present_window, "present")
    window.present_window.close()


async def duplicate(window):
    from retrylab.network.scenario import SCENARIOS
    from retrylab.policy.model import PRESETS
    from retrylab.request.model import Body, Request

    lost, naive = SCENARIOS.by_key["lost-response"], PRESETS.by_key["naive"]
    order = Request(method="POST", url="{{sandbox}}/orders", body=Body(kind="json", text="{}"))
    window.workbench.edit(request=order, policy=naive, scenario=lost, load=lost.suggests)
    await send_all(window)
    window.live.timeline.select(1)
    await shoot(window, "duplicate")


async def steps(window):
    from retrylab.policy.model import PRESETS
    from retrylab.suite.examples import EXAMPLES

    await window.documents.open_example(next(iter(EXAMPLES.by_key.values())))
    window.workbench.edit(policy=PRESETS.by_key["naive"])
    window.live.request.run_all()
    await until(lambda: window.workbench.results.verdict_of(window.workbench.draft.steps[-1]))
    await asyncio.sleep(0.3)
    window.workbench.select_step(2)
    window.live.timeline.zoom(8)
    await shoot(window, "steps")


async def start_demo(window):
    page = window.pages.open("Your app")
    page.connect_panel.demo_button.click()
    await until(lambda: page.session.server and page.view.figures.duplicate_writes)
    return page


async def your_app(window):
    page = await start_demo(window)
    run, signal_lost = page.session.run, page.view.conditions.chips["Signal lost"]
    for calls, control in ((6, signal_lost), (8, signal_lost)):
        await until(lambda calls=calls: len(run.calls) >= calls)
        await asyncio.sleep(1.2 if calls == 6 else 1)
        control.click()
    await until(lambda: run.metrics.succeeded >= 11)
    page.findings.shown.emit(run.findings[0])
    page.timeline.fit_all()
    await shoot(window, "your-app")
    page.stop()


async def explore(window):
    panel = window.pages.open("Your app").panels.open("Explore")
    panel.demo_button.click()
    await until(lambda: panel.exploration and not panel.job)
    await shoot(window, "explore")
    panel.again_button.click()
    panel.command.clear()
    window.your_app.panels.open("Connect")


async def audit(window):
    page = await start_demo(window)
    page.findings.shown.emit(page.session.run.findings[0])
    panel = page.panels.open("Audit")
    panel.start()
    await until(lambda: panel.result and not panel.job)
    calls = page.session.run.calls
    panel.results.call_wanted.emit(next(n for n, call in enumerate(calls) if call.retries == 4))
    await shoot(window, "audit")
    page.stop()


async def compare(window):
    page = window.pages.open("Compare")
    await until(lambda: page.is_current and not page.jobs.running)
    await shoot(window, "compare")


async def tune(window):
    page = window.pages.open("Tune")
    page.search()
    await until(lambda: not page.jobs.running)
    await shoot(window, "tune")


WALKS = {
    walk.__name__: walk
    for walk in (live, duplicate, steps, your_app, explore, audit, compare, tune)
}


async def take_walks(window, names):
    from retrylab.gui.widgets import theme

    first = window.workbench.draft
    window.resize(*SIZE)
    for name in names:
        theme.set_appearance("light")
        window.workbench.open(first, None)
        window.pages.open("Live")
        await WALKS[name](window)
        window.stop()


def main():
    from retrylab.gui.shell.application import open_window

    tasks = []

    def start(window):
        tasks.append(asyncio.ensure_future(take_walks(window, sys.argv[1:] or WALKS)))
        tasks[0].add_done_callback(lambda _: window.close_now())

    with tempfile.TemporaryDirectory() as folder:
        os.environ["RETRYLAB_HOME"] = folder
        open_window(when_open=start)
    tasks[0].result()


if __name__ == "__main__":
    main()
