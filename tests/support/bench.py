"""A live device and its record, on real time or on a clock that jumps."""

import asyncio
import selectors
import time

from retrylab.live.device import LiveDevice
from retrylab.network.scenario import Load, Scenario, Step
from retrylab.policy.model import Policy
from retrylab.record.model.run import Run
from retrylab.request.model import Request
from retrylab.request.prepare import prepare
from retrylab.shaping.clock import Clock


def policy(retries=0, *, retry=None, **sections):
    quick = {"maxRetries": retries, "backoff": "fixed", "baseDelayMs": 10, "jitter": None}
    return Policy.model_validate({"retry": quick | (retry or {}), **sections})


def scenario(*steps):
    return Scenario.model_validate({"steps": list(steps)})


def results(call):
    return [attempt.status or attempt.error for attempt in call.attempts]


async def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.002)


class Bench:
    def __init__(self, url, rules=None, *, clock=None, attended=True, **request):
        self.run = Run()
        self.prepared = prepare(Request.model_validate({"url": url, **request}))
        self.device = LiveDevice(rules or policy(), self.run.apply, attended=attended, clock=clock)

    def set(self, **conditions):
        self.device.change(Step.model_validate(conditions))

    def send(self, calls=1, every_ms=0, scenario=None, seed=1):
        self.device.send(self.prepared, Load(calls=calls, every_ms=every_ms), scenario, seed)

    async def finish(self):
        await self.device.finished()
        return self.run.calls[-1]

    async def call(self, *load):
        self.send(*load)
        return await self.finish()


class _JumpingSelector(selectors.SelectSelector):
    now_s = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "nothing is left to wait for"
        self.now_s += timeout + 1e-9
        return []


class _LoopClock(Clock):
    is_real_time = False

    def now_ms(self):
        return asyncio.get_running_loop().time() * 1000


def play_in_no_time(url, rules, script, calls=1, every_ms=0, seed=1, **request):
    """Exact times. No socket can be used, so a stand-in or a fake wire must answer."""
    selector = _JumpingSelector()
    loop = asyncio.SelectorEventLoop(selector)
    loop.time = lambda: selector.now_s

    async def play():
        bench = Bench(url, rules, clock=_LoopClock(), attended=False, **request)
        bench.send(calls, every_ms, script, seed)
        await bench.finish()
        await bench.device.close()
        return bench.run

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        return runner.run(play())
