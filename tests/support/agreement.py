"""Holds a simulated device against a live run with the same seed, over real sockets."""

import asyncio
import selectors
import sys
from contextlib import suppress

from retrylab.fleet.simulator.messages import SERVED, SimulatedRequest
from retrylab.fleet.simulator.model import Fleet
from retrylab.fleet.simulator.simulation import simulate
from retrylab.live.device import LiveDevice, warm_up
from retrylab.record.model.run import Run
from retrylab.request.model import Request
from retrylab.request.prepare import prepare
from retrylab.shaping.clock import Clock

HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n"
BODY_BYTES = SERVED.size - len(HEAD % 100)
ANSWER = HEAD % BODY_BYTES + b"x" * BODY_BYTES
# Linux delivers on loopback before `send` returns. Other systems need a moment.
DELIVERY_S = 0 if sys.platform == "linux" else 0.005


class SkippingLoop(asyncio.SelectorEventLoop):
    """Jumps to its next timer whenever no socket has work, so the machine's load cannot show."""

    def __init__(self):
        self.now_s = 0.0
        loop = self

        class Selector(selectors.DefaultSelector):
            def select(self, timeout=None):
                if timeout is None:
                    return super().select()
                ready = super().select(timeout and DELIVERY_S)
                loop.now_s += 1e-9 + (0 if ready else timeout)
                return ready

        super().__init__(Selector())

    def time(self):
        return self.now_s


class LoopClock(Clock):
    is_real_time = False

    def start(self):
        self._zero_s = asyncio.get_running_loop().time()

    def now_ms(self):
        return (asyncio.get_running_loop().time() - self._zero_s) * 1000 if self.started else 0.0


async def both_runs(policy, scenario, load, seed, method="GET", clock=None):
    """The live run, the simulated one, and how many requests the server saw."""
    seen, handlers = [], []

    async def serve(reader, writer):
        handlers.append(asyncio.current_task())
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                seen.append(await reader.readuntil(b"\r\n\r\n"))
                writer.write(ANSWER)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        port = server.sockets[0].getsockname()[1]
        request = Request(method=method, url=f"http://127.0.0.1:{port}/")
        fleet = Fleet(
            scenario, 1, load.calls, load.every_ms, seed=seed, exchange=SimulatedRequest.of(request)
        )
        [simulated] = simulate([policy], fleet)
        live = Run()
        await warm_up()
        device = LiveDevice(policy, live.apply, clock=clock)
        try:
            device.send(prepare(request), load, scenario, seed)
            await device.finished()
        finally:
            await device.close()
        await asyncio.gather(*handlers)
    return live, simulated.sample, len(seen)


def both_runs_without_waiting(*arguments):
    with asyncio.Runner(loop_factory=SkippingLoop) as runner:
        return runner.run(both_runs(*arguments, clock=LoopClock()))


def story(call):
    attempts = [(each.status, each.error, each.sent, each.probe) for each in call.attempts]
    return call.outcome, call.reason, attempts


def states(run):
    return [change.state for change in run.breaker]


def timing_errors_ms(live, simulated):
    """Of every attempt's start and end, in the calls that agree."""
    return [
        abs(error)
        for one, other in zip(live.calls, simulated.calls, strict=True)
        if story(one) == story(other)
        for mine, theirs in zip(one.attempts, other.attempts, strict=True)
        for error in (mine.start_ms - theirs.start_ms, mine.end_ms - theirs.end_ms)
    ]
