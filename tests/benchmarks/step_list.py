"""The window with 2,000 steps against 20: CPU time to scroll, to select, to type and to save."""

import asyncio
import os
import statistics
import tempfile
import time

ROUNDS = 60


def median_ms(work, rounds=ROUNDS):
    times = []
    for number in range(rounds):
        start = time.process_time()
        work(number)
        times.append((time.process_time() - start) * 1000)
    return statistics.median(times)


def figures(window, count):
    from retrylab.request.environments import Variable
    from retrylab.request.model import Auth, Body, Pair, Request
    from retrylab.suite.steps import FlowStep

    request = Request(
        method="POST",
        headers=(Pair("Accept", "application/json"),),
        body=Body(kind="json", text='{"item": "book", "count": 1}'),
        auth=Auth(kind="bearer", token="{{token}}"),
    )
    steps = tuple(
        FlowStep(name=f"Order {n}", request=request.model_copy(update={"url": f"{{{{base}}}}/{n}"}))
        for n in range(count)
    )
    window.workbench.edit(
        steps=steps, selected=0, variables=(Variable(name="base", value="localhost"),)
    )
    view, url = window.live.steps.list, window.live.request.url
    view.doItemsLayout()
    bar = view.verticalScrollBar()

    def scroll(number):
        bar.setValue(number * 997 % (bar.maximum() + 1))
        view.viewport().repaint()

    def select(number):
        view.setCurrentIndex(view.model().index(number * 37 % count))
        view.viewport().repaint()

    def save_state(_):
        url.insert("x")
        window.memory.save()

    window.memory.save()
    return {
        "scroll and paint": median_ms(scroll),
        "select a step": median_ms(select),
        "type a key": median_ms(lambda _: url.insert("x")),
        "save, off-thread": median_ms(save_state, 5),
    }


async def measure(window):
    await asyncio.sleep(1)
    few, many = figures(window, 20), figures(window, 2000)
    print(f"{'median ms':18}{'20 steps':>10}{'2,000':>10}{'ratio':>8}")
    for name in few:
        print(f"{name:18}{few[name]:10.2f}{many[name]:10.2f}{many[name] / few[name]:8.1f}")


def main():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from retrylab.gui.shell.application import open_window

    tasks = []

    def start(window):
        window.resize(1280, 720)
        tasks.append(asyncio.ensure_future(measure(window)))
        tasks[0].add_done_callback(lambda _: window.close_now())

    with tempfile.TemporaryDirectory() as folder:
        os.environ["RETRYLAB_HOME"] = folder
        open_window(when_open=start)
    tasks[0].result()


if __name__ == "__main__":
    main()
