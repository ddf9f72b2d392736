"""A device: one link, one breaker and one budget, shared by all the calls it is told to make."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from retrylab.formats.units import counted
from retrylab.live.active_policy import ActivePolicy
from retrylab.live.context import DeviceContext
from retrylab.live.limits import MAX_IN_FLIGHT, held_back_note
from retrylab.live.plan import CallEnding, CallPlan, CallSequence, Returned
from retrylab.live.pool import ConnectionPool
from retrylab.network.draws import call_key
from retrylab.network.scenario import Load, Scenario, Step
from retrylab.policy.model import Policy
from retrylab.record.model import events
from retrylab.record.model.causes import BACKGROUNDED, steps_unplayed
from retrylab.record.model.entries import NetworkChange, Note, Send, StepCheck
from retrylab.record.model.late_masking import masked_again
from retrylab.record.model.run import Run
from retrylab.runtime.open_files import allow_enough_sockets, max_connections
from retrylab.runtime.seed import new_seed
from retrylab.shaping.clock import Clock
from retrylab.shaping.player import ScenarioPlayer
from retrylab.shaping.shaper import Shaper
from retrylab.shaping.stalls import StallMonitor

if TYPE_CHECKING:
    from retrylab.live.call import LiveCall
    from retrylab.request.prepare import Prepared

_BURST_ATTEMPTS = 6
_BURST_MS = 20


async def warm_up() -> None:
    """Loads the HTTP stack, which must hold up neither the first frame nor the first attempt."""
    import retrylab.live.call  # noqa: F401

    allow_enough_sockets()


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
        self._pass_on, emit = emit, self._emit
        self._record = Run()  # lets a call be masked again once a flow has captured a secret
        self._shaper = Shaper(self._clock, self._on_network_change)
        self._pool = ConnectionPool()
        self._shaper.listeners[self._pool.hit_idle] = None
        self._player = ScenarioPlayer(self._shaper, self._report_activity)
        self._active_policy = ActivePolicy(policy, self._clock, emit)
        self._stalls = StallMonitor(self._clock, emit)
        self._context = DeviceContext(
            self._shaper,
            self._pool,
            self._player,
            self._active_policy,
            self._stalls,
            emit,
            attended,
        )
        self._seed = 0
        self._tasks: set[asyncio.Task[Any]] = set()
        self._calls: dict[asyncio.Task[Any], LiveCall] = {}
        self._max_in_flight = max_connections(MAX_IN_FLIGHT)
        self._places = asyncio.Semaphore(self._max_in_flight)
        self._started_calls = 0
        self._unstarted_calls = 0

    @property
    def in_burst(self) -> bool:
        """Whether many attempts are about to be sent together. Any thread may ask."""
        soon_ms = self._clock.now_ms() + _BURST_MS
        due = sum(due_ms < soon_ms for due_ms in self._context.retries_due_ms.copy().values())
        return due + self._pool.waiting_to_send >= _BURST_ATTEMPTS

    def set_policy(self, policy: Policy) -> None:
        self._active_policy.set_policy(policy)

    def change(self, step: Step) -> None:
        self._player.by_hand(step)

    def cue(self, scenario: Scenario | None) -> None:
        self._player.cue(scenario)
        self._report_activity()

    def send(
        self,
        work: Prepared | CallSequence,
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
        self._emit(Send(start_ms, work.stored, load, scenario))
        if scenario:
            self._player.play(scenario, start_ms)
        plan = work if isinstance(work, CallSequence) else CallPlan(work)
        self._unstarted_calls += load.calls * plan.calls_each
        self._stalls.start()
        self.start(self._launch(plan, load, start_ms))
        self._report_activity()

    def stop(self, cause: str = "it was stopped") -> None:
        """Nothing is sent once this returns."""
        for call in self._calls.values():
            call.cause = cause
        for task in self._tasks:
            task.cancel()
        self._pool.drop_idle()
        if self._unstarted_calls:
            self.note(f"{counted(self._unstarted_calls, 'call')} had not started, and never did.")
            self._unstarted_calls = 0
        if left := self._player.steps_left:
            self.note(steps_unplayed(left))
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
        self._stalls.stop()
        self._player.close()
        self._active_policy.close()
        await asyncio.sleep(0)  # sockets close on the loop's next turn

    async def call(self, plan: CallPlan) -> CallEnding:
        """For a flow. The call gets a task of its own, so that the flow outlives its cancelling."""
        return await self.start(self._call_for_flow(plan))

    def set_conditions(self, step: Step) -> None:
        self._player.for_flow_step(step, starting=not self._started_calls)

    def note(self, text: str) -> None:
        self._emit(Note(self._clock.now_ms(), text))

    def report_checks(self, call: int, checks: tuple[StepCheck, ...]) -> None:
        self._emit(events.CallChecked(self._clock.now_ms(), call, checks))

    def mask_again(self, calls: tuple[int, ...], hide: Callable[[str], str]) -> None:
        for event in masked_again(self._record, hide, calls):
            self._emit(event)

    def _emit(self, event: events.Event) -> None:
        self._record.apply(event)
        self._pass_on(event)

    def start(self, work: Coroutine[None, None, Returned]) -> asyncio.Task[Returned]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    async def _launch(self, plan: CallPlan | CallSequence, load: Load, start_ms: float) -> None:
        for number in range(load.calls):
            await self._clock.sleep_until(start_ms + number * load.every_ms)
            if self._places.locked():
                self._context.note_once(held_back_note(self._max_in_flight))
            await self._places.acquire()
            task = self.start(self._repetition(plan, number))
            task.add_done_callback(lambda _: self._places.release())

    async def _repetition(self, plan: CallPlan | CallSequence, number: int) -> None:
        self._unstarted_calls -= plan.calls_each
        if isinstance(plan, CallPlan):
            await self._run(self._new_call(plan))
        else:
            await plan.perform(self, number)

    async def _call_for_flow(self, plan: CallPlan) -> CallEnding:
        call = self._new_call(plan)
        try:
            await self._run(call)
        except asyncio.CancelledError:
            if call.cause != BACKGROUNDED:
                raise
        return call.ending

    def _new_call(self, plan: CallPlan) -> LiveCall:
        from retrylab.live.call import LiveCall  # see warm_up

        self._player.catch_up()  # steps that are due come before this call, and cannot hit it
        index = self._started_calls
        self._started_calls += 1
        return LiveCall(index, call_key(self._seed, 0, index), plan, self._context)

    async def _run(self, call: LiveCall) -> None:
        task = asyncio.current_task()
        assert task
        self._calls[task] = call
        try:
            await call.run()
        finally:
            del self._calls[task]

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.remove(task)
        if not self._tasks:
            self._stalls.stop()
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
