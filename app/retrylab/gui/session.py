"""The window's device, which runs on its own thread, and the run that it has made so far."""

from __future__ import annotations

import asyncio
from concurrent.futures import Future, wait
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QTimer, Signal

from retrylab.gui.run_feed import RunFeed
from retrylab.live.background import BackgroundLoop
from retrylab.live.device import LiveDevice, warm_up
from retrylab.live.limits import check_load
from retrylab.live.plan import CallSequence
from retrylab.network.scenario import Load, Scenario, Step
from retrylab.policy.model import Policy
from retrylab.record.model.run import Run
from retrylab.shaping.clock import Clock

if TYPE_CHECKING:
    from retrylab.request.prepare import Prepared
    from retrylab.sandbox.server import Sandbox

SANDBOX_STARTS_AFTER_MS = 500  # so that importing its server does not delay the first frame
CLOSE_DEADLINE_S = 5


class LiveSession(RunFeed):
    sandbox_started = Signal()

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self._policy = policy
        self._scenario: Scenario | None = None
        self._network = BackgroundLoop(self.bug_met.emit)
        self._sandbox: Sandbox | None = None
        self._sandbox_url: Future[str] | None = None
        self._sandbox_timer = QTimer(self, singleShot=True)
        self._sandbox_timer.timeout.connect(self.start_sandbox)
        # Counted from the first turn of the event loop, however long the window takes to build.
        QTimer.singleShot(0, self, self._start_sandbox_soon)
        self._begin()

    def _begin(self) -> None:
        clock = Clock()
        emit = self._start_run(Run(policy=self._policy), clock.now_ms)
        self._sends = self._ordered_calls = 0
        self._device = LiveDevice(self._policy, emit, attended=True, clock=clock)

    def _other_thread_is_busy(self) -> bool:
        return self._device.in_burst

    def _start_sandbox_soon(self) -> None:
        if not self._closed:
            self._sandbox_timer.start(SANDBOX_STARTS_AFTER_MS)

    def start_sandbox(self) -> Future[str]:
        if self._sandbox_url is None:
            self._sandbox_url = self._network.submit(self._open_sandbox())
        return self._sandbox_url

    async def sandbox_url(self) -> str:
        return await asyncio.shield(asyncio.wrap_future(self.start_sandbox()))

    def send(self, work: Prepared | CallSequence, load: Load, seed: int | None = None) -> None:
        """Raises InputError past the limits of a run."""
        self.catch_up()
        if not self.calling and len(self.run.sends) == self._sends:
            self._ordered_calls = len(self.run.calls)  # those that Stop kept from starting are off
        calls_each = work.calls_each if isinstance(work, CallSequence) else 1
        check_load(load, self._ordered_calls, calls_each)
        self.start_sandbox()  # it also warms the loop up, which must come before the clock starts
        self._ordered_calls += load.calls * calls_each
        self._sends += 1
        self._network.call(partial(self._device.send, work, load, self._scenario, seed))

    def set_policy(self, policy: Policy) -> None:
        self._policy = policy
        self._network.call(partial(self._device.set_policy, policy))

    def set_scenario(self, scenario: Scenario | None) -> None:
        """Its starting state applies now, and the next Send plays it."""
        if scenario != self._scenario:
            self._scenario = scenario
            self._network.call(partial(self._device.cue, scenario))

    def restore_starting_conditions(self) -> None:
        """Takes back what a scenario or a flow's steps left on."""
        self._network.call(partial(self._device.cue, self._scenario))

    def change(self, **conditions: Any) -> None:
        self._network.call(partial(self._device.change, Step(**conditions)))

    def stop(self) -> None:
        self._network.call(self._device.stop)
        self.stopped.emit()

    def clear(self) -> None:
        """A new device on the same link, with no fault on."""
        self._retire("the timeline was cleared")
        link = self.conditions
        if self._sandbox:
            self._network.call(self._sandbox.reset)
        self._begin()
        self.change(network=link.network, handover=link.handover)
        self._network.call(partial(self._device.cue, self._scenario))
        self.updated.emit()

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self._retire("the window was closed")
        self._frames.stop()
        self._sandbox_timer.stop()
        if self._sandbox_url:
            wait([self._network.submit(self._close_sandbox())], CLOSE_DEADLINE_S)
        self._network.close(CLOSE_DEADLINE_S)

    def _retire(self, cause: str) -> None:
        self.stopped.emit()
        wait([self._network.submit(self._device.close(cause))], CLOSE_DEADLINE_S)
        self.catch_up()
        self.clearing.emit(self.run)

    async def _open_sandbox(self) -> str:
        from retrylab.sandbox.server import Sandbox

        await warm_up()
        Run.warm_up()
        self._sandbox = Sandbox()
        url = await self._sandbox.start()
        self.sandbox_started.emit()
        return url

    async def _close_sandbox(self) -> None:
        await self.sandbox_url()
        if self._sandbox:
            await self._sandbox.stop()
