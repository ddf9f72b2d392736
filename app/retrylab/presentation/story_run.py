"""One playing of a story: both policies on the same seed, simulated or on real sockets."""

import asyncio
from collections import deque
from contextlib import AsyncExitStack
from functools import partial

from retrylab.fleet.comparison.compare import Comparison, compare
from retrylab.fleet.workers import Workers
from retrylab.live.background import BackgroundLoop
from retrylab.live.device import LiveDevice, warm_up
from retrylab.presentation.event_index import EventIndex
from retrylab.presentation.story import Act, Story
from retrylab.record.model.events import Event
from retrylab.record.model.run import Run
from retrylab.request.prepare import Prepared, prepare
from retrylab.request.sandbox_routes import VARIABLE as SANDBOX
from retrylab.request.variables import Variables
from retrylab.shaping.clock import Clock

CLOSE_DEADLINE_S = 2


class StoryRun:
    """Its lists hold the poor side, then the good one. No work is done on the caller's loop."""

    def __init__(self, story: Story) -> None:
        self.story = story
        self.event_indexes = [EventIndex(Run(policy=side.policy)) for side in story.sides]
        self.comparison: Comparison | None = None
        self.end_ms = 0.0
        self.finished = False

    @property
    def runs(self) -> list[Run]:
        return [event_index.run for event_index in self.event_indexes]

    async def run(self) -> None:
        raise NotImplementedError

    def catch_up(self) -> None:
        """Folds in what has happened so far."""

    def close(self) -> None:
        """Ends the work now, with every thread, process and socket of it."""
        raise NotImplementedError


def story_run_of(story: Story) -> StoryRun:
    return RealStoryRun(story) if story.is_real else SimulatedStoryRun(story)


class SimulatedStoryRun(StoryRun):
    def __init__(self, story: Story) -> None:
        super().__init__(story)
        self.workers = Workers()

    async def run(self) -> None:
        # One phone takes milliseconds, and as a job with no tasks it starts no process.
        job = partial(compare, [side.policy for side in self.story.sides], self.story.fleet)
        with self.workers:
            crowded = self.story.crowd.devices > 1
            comparison = await self.workers.run(job if crowded else lambda _: job())
        self.event_indexes = [EventIndex(result.sample) for result in comparison.results]
        self.comparison, self.end_ms, self.finished = comparison, comparison.end_ms, True

    def close(self) -> None:
        self.workers.close()


class RealStoryRun(StoryRun):
    """Each side has a sandbox of its own, so that neither sees the other's orders or lock."""

    def __init__(self, story: Story) -> None:
        super().__init__(story)
        self.sandbox_urls: list[str] = []
        self._clocks = [Clock() for _ in story.sides]
        self._events: list[deque[Event]] = [deque() for _ in story.sides]
        self._faults: list[BaseException] = []
        self._network: BackgroundLoop | None = None

    async def run(self) -> None:
        self._network = BackgroundLoop(self._faults.append)
        try:
            await asyncio.wrap_future(self._network.submit(self._run_both()))
        finally:
            self.close()
        if self._faults:
            raise self._faults[0]
        self.catch_up()
        self.finished = True

    def catch_up(self) -> None:
        if self.finished:
            return
        now_ms = min(clock.now_ms() for clock in self._clocks)
        for event_index, events in zip(self.event_indexes, self._events, strict=True):
            for _ in range(len(events)):
                event_index.run.apply(events.popleft())
            event_index.catch_up(event_index.run)
        self.end_ms = max(self.end_ms, now_ms, *(run.end_ms for run in self.runs))

    def close(self) -> None:
        if network := self._network:
            self._network = None
            network.close(CLOSE_DEADLINE_S)

    async def _run_both(self) -> None:
        from retrylab.sandbox.server import Sandbox

        await warm_up()
        async with AsyncExitStack() as sandboxes:
            for _ in self.story.sides:
                self.sandbox_urls.append((await sandboxes.enter_async_context(Sandbox())).url)
            scripts = [self._script(url) for url in self.sandbox_urls]
            async with asyncio.TaskGroup() as sides:
                for side, script in enumerate(scripts):
                    sides.create_task(self._run_side(side, script))

    def _script(self, sandbox_url: str) -> list[tuple[Act, Prepared]]:
        variables = Variables().with_value(SANDBOX, sandbox_url)
        return [(act, prepare(act.request, variables)) for act in self.story.acts if act.request]

    async def _run_side(self, side: int, script: list[tuple[Act, Prepared]]) -> None:
        story, clock = self.story, self._clocks[side]
        device = LiveDevice(story.sides[side].policy, self._events[side].append, clock=clock)
        try:
            for act, prepared in script:
                if clock.started:
                    await clock.sleep_until(act.at_ms)
                device.send(
                    prepared, act.load, None if clock.started else story.scenario, story.seed
                )
            await device.finished()
        finally:
            await device.close("the story was stopped")
