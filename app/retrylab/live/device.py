"""A device: one link, one breaker and one budget, shared by all the calls it is told to make."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from retrylab.formats.units import counted
from retrylab.live.active_policy import ActivePolicy
from retrylab.live.capture import MessageRecorder
from retrylab.live.context import DeviceContext
from retrylab.live.limits import MAX_IN_FLIGHT, allow_enough_sockets
from retrylab.live.pool import ConnectionPool
from retrylab.network.draws import call_key
from retrylab.network.scenario import Load, Scenario, Step
from retrylab.policy.model import Policy
from retrylab.record.model import events
from retrylab.record.model.causes import BACKGROUNDED, steps_unplayed
from retrylab.record.model.entries import NetworkChange, Note, Send
from retrylab.shaping.clock import Clock
from retrylab.shaping.player import ScenarioPlayer
from retrylab.shaping.shaper import Shaper

if TYPE_CHECKING:
    from retrylab.live.call import LiveCall
    from retrylab.request.prepare import Prepared


def new_seed() -> int:
    return secrets.randbelow(1_000_000)


async def warm_up() -> None:
    """Loads the HTTP stack, which must hold up neither the first frame nor the first attempt."""
    import httpcore

    import retrylab.live.call  # noqa: F401

    allow_enough_sockets()
    async with httpcore.AsyncConnectionPool():
        pass


class LiveDevice:
    """Lives on one event loop. Its clock starts with the first `send`."""

    def __init__(
        self,
        policy: Policy,
        emit: Callable[[events.Event], None],
        *,
        attended: bool = False,
        clock: Clock | None = None,
    ) -> None:
        self._clock = clock or Clock()
        self._emit = emit
        self._shaper = Shaper(self._clock, self._on_network_change)
        self._pool = ConnectionPool()
        self._shaper.idle_holders.append(self._pool.hit_idle)
        self._player = ScenarioPlayer(self._shaper, self._report_activity)
        self._active_policy = ActivePolicy(policy, self._clock, emit)
        self._context = DeviceContext(
            self._shaper,
            self._pool,
            self._player,
            self._active_policy,
            MessageRecorder(),
            emit,
            attended,
        )
        self._seed = 0
        self._tasks: set[asyncio.Task[None]] = set()
        self._calls: dict[asyncio.Task[None], LiveCall] = {}
        self._places = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._started_calls = 0
        self._unstarted_calls = 0
        self._held_back = False

    def set_policy(self, policy: Policy) -> None:
        self._active_policy.set_policy(policy)

    def change(self, step: Step) -> None:
        self._player.by_hand(step)

    def cue(self, scenario: Scenario | None) -> None:
        self._player.cue(scenario)
        self._report_activity()

    def send(
        self,
        prepared: Prepared,
        load: Load,
        scenario: Scenario | None = None,
        seed: int | None = None,
    ) -> None:
        """Starts the scenario unless one is playing. Only the first send's seed counts."""
        if self._player.steps_left:
            scenario = None
        if scenario:
            self._player.cue(scenario)
        start_ms = self._clock.now_ms()
        if not self._clock.started:
            self._seed = new_seed() if seed is None else seed
            self._emit(events.RunStarted(datetime.now(UTC), self._seed))
            self._clock.start()
        self._emit(Send(start_ms, prepared.stored, load, scenario))
        if scenario:
            self._player.play(scenario, start_ms)
        self._unstarted_calls += load.calls
        self._start(self._launch(prepared, load, start_ms))
        self._report_activity()

    def stop(self, cause: str = "it was stopped") -> None:
        """Nothing is sent once this returns."""
        for call in self._calls.values():
            call.cause = cause
        for task in self._tasks:
            task.cancel()
        self._pool.drop_idle()
        if self._unstarted_calls:
            self._note(f"{counted(self._unstarted_calls, 'call')} had not started, and never did.")
            self._unstarted_calls = 0
        if left := self._player.steps_left:
            self._note(steps_unplayed(left))
        self._player.stop()
        self._report_activity()

    async def finished(self) -> None:
        """Returns when no call is running or yet to start. Raises what a call's task raised."""
        while self._tasks:
            done, _ = await asyncio.wait(self._tasks, return_when=asyncio.FIRST_EXCEPTION)
            for task in done:
                if not task.cancelled():
                    task.result()

    async def close(self, cause: str = "it was stopped") -> None:
        self.stop(cause)
        await self.finished()
        self._player.close()
        self._active_policy.close()
        await asyncio.sleep(0)  # sockets close on the loop's next turn

    async def _launch(self, prepared: Prepared, load: Load, start_ms: float) -> None:
        for number in range(load.calls):
            await self._clock.sleep_until(start_ms + number * load.every_ms)
            if self._places.locked() and not self._held_back:
                self._held_back = True
                self._note(f"{MAX_IN_FLIGHT:,} calls were in flight, so later ones started late.")
            await self._places.acquire()
            self._start(self._call(prepared)).add_done_callback(lambda _: self._places.release())

    async def _call(self, prepared: Prepared) -> None:
        from retrylab.live.call import LiveCall  # see warm_up

        task = asyncio.current_task()
        assert task
        self._player.catch_up()  # steps that are due come before this call, and cannot hit it
        index = self._started_calls
        self._started_calls += 1
        self._unstarted_calls -= 1
        key = call_key(self._seed, 0, index)
        self._calls[task] = LiveCall(index, key, prepared, self._context)
        try:
            await self._calls[task].run()
        finally:
            del self._calls[task]

    def _start(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        if not self._tasks:
            self._report_activity()
        if not task.cancelled():
            task.result()  # a fault of ours goes to the loop's exception handler

    def _on_network_change(self, change: NetworkChange) -> None:
        self._emit(change)
        if change.conditions.app == "background":
            for task, call in self._calls.items():
                if call.engine.policy.device.when_backgrounded == "cancel":
                    call.cause = BACKGROUNDED
                    task.cancel()

    def _report_activity(self) -> None:
        playing = self._player.steps_left > 0
        self._emit(events.ActivityChanged(self._clock.now_ms(), bool(self._tasks), playing))

    def _note(self, text: str) -> None:
        self._emit(Note(self._clock.now_ms(), text))
