"""Walks the real window through the tour, and saves its pictures in docs/images."""

import asyncio
import os
import tempfile
from pathlib import Path

IMAGES = Path(__file__).with_name("images")
PATIENCE_S = 180


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def shoot(widget, name):
    await asyncio.sleep(0.4)
    widget.grab().save(str(IMAGES / f"{name}.png"))


async def send_all(window):
    window.live.clear()
    window.send()
    await until(lambda: window.session.run.metrics.ended == window.workspace.draft.load.calls)


async def tour(window):
    from retrylab.gui.widgets import theme
    from retrylab.network.scenario import SCENARIOS, Load
    from retrylab.policy.model import PRESETS
    from retrylab.request.model import Body, Request

    live, edit, first = window.live, window.workspace.edit, window.workspace.draft
    theme.set_appearance("light")
    window.resize(1440, 860)
    edit(seed=1)
    await send_all(window)
    live.timeline.select(5)
    await shoot(window, "live")

    window.present()
    window.stage.run_scene.transport.seek(13_600)
    window.stage.run_scene.transport.toggle()
    await shoot(window.stage, "present")
    window.stage.close()

    theme.set_appearance("dark")
    edit(policy=PRESETS.by_key["mobile-default"], scenario=None, load=Load(calls=12, every_ms=700))
    live.clear()
    window.send()
    for pause_s, control in (
        (1, live.conditions.kinds["cellular"]),
        (3, live.conditions.chips["Signal lost"]),
    ):
        await asyncio.sleep(pause_s)
        control.click()
    await asyncio.sleep(2.5)
    live.timeline.select(6)
    await shoot(window, "by-hand")

    theme.set_appearance("light")
    lost = SCENARIOS.by_key["lost-response"]
    order = Request(method="POST", url="{{sandbox}}/orders", body=Body(kind="json", text="{}"))
    edit(request=order, policy=PRESETS.by_key["naive"], scenario=lost, load=lost.suggests)
    await send_all(window)
    live.timeline.select(1)
    await shoot(window, "duplicate")

    window.workspace.open(first, None)
    compare = window.pages.open("Compare")
    await until(lambda: compare.is_current)
    await shoot(window, "compare")
    tune = window.pages.open("Tune")
    tune.search()
    await until(lambda: not tune.jobs.running)
    await shoot(window, "tune")


def main():
    from retrylab.gui.shell.application import open_window

    tours = []

    def start(window):
        tours.append(asyncio.ensure_future(tour(window)))
        tours[0].add_done_callback(lambda _: window.close_now())

    with tempfile.TemporaryDirectory() as folder:
        os.environ["RETRYLAB_HOME"] = folder
        open_window(when_open=start)
    tours[0].result()


if __name__ == "__main__":
    main()
