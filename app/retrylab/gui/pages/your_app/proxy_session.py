"""The window's proxy, which runs on its own thread, and the run that it has recorded so far."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from PySide6.QtCore import Qt, Signal

from retrylab.gui.run_feed import RunFeed
from retrylab.live.background import BackgroundLoop
from retrylab.network.conditions import Conditions
from retrylab.network.scenario import Scenario, Step
from retrylab.proxy.settings import ProxySettings
from retrylab.proxy.state import ProxyState
from retrylab.record.model.entries import NetworkChange
from retrylab.record.model.events import Event
from retrylab.record.model.run import Run
from retrylab.request.urls import is_loopback
from retrylab.workbench.stored.server_rules import OpenedRules, ServerRules, server_of

if TYPE_CHECKING:
    from retrylab.proxy.server import ProxyServer
    from retrylab.runner.app_runner import AppRunner

Result = TypeVar("Result")
CLOSE_DEADLINE_S = 5
# An app is often quiet. The timeline then stands still, so that its last calls stay in view.
MOVES_ON_FOR_MS = 3000


class ProxySession(RunFeed):
    state_changed = Signal()
    """The proxy started or stopped, or `state` changed."""
    ending_run = Signal()
    """The proxy is about to stop, or to begin another run."""
    rules_changed = Signal()
    noticed = Signal(str)
    """Something about an attached device that the user must know."""
    _state_reported = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.runner: AppRunner | None = None
        self.state = ProxyState()
        self.rules: ServerRules | None = None  # those of the server that was last used
        self.opened_rules = OpenedRules()
        self._recorder: ProxyServer | None = None  # of the run on the timeline, even once stopped
        self._closings: list[Future[None]] = []
        self.network = BackgroundLoop(self.bug_met.emit)
        self._scenario: Scenario | None = None
        self._next_conditions = Conditions()  # while it is stopped: those that it will start with
        self._start_token: object = None
        self._state_reported.connect(self._take_state, Qt.ConnectionType.QueuedConnection)
        self._emit = self._begin()

    @property
    def server(self) -> ProxyServer | None:
        return self.runner.proxy if self.runner else None

    @property
    def admitted(self) -> list[str]:
        """The addresses of the other devices that were let in."""
        state = self.state
        return [
            e for e in state.clients if not (is_loopback(e) or e in state.denied + state.waiting)
        ]

    @property
    def conditions(self) -> Conditions:
        return super().conditions if self.server else self._next_conditions

    @property
    def moving(self) -> bool:
        if not (self.server and self.run.begun):
            return False
        counts, quiet_ms = self.run.metrics, self.server.now_ms() - self.run.end_ms
        busy = self.playing or self.run.network[-1].switching or counts.ended < counts.calls
        return busy or quiet_ms < MOVES_ON_FOR_MS

    async def start(self, settings: ProxySettings, sandbox_url: str = "") -> None:
        """Raises InputError, and then leaves the last run as it is."""
        self.stop_proxy()
        settings = self.with_rules(settings)
        token = self._start_token = object()
        early: list[Event] = []
        self._emit = early.append
        starting = self.network.submit(self._open(settings, sandbox_url, token))
        runner = await asyncio.shield(asyncio.wrap_future(starting))
        if self._closed:
            return
        if token is not self._start_token:  # it was stopped meanwhile
            self.network.submit(runner.close())
            return
        self.clearing.emit(self.run)
        self.runner, self._recorder = runner, runner.proxy
        self._on_loop(partial(self._redirect, self._begin(), early))
        self.catch_up()
        self._take_state(token, runner.proxy.state)
        self.updated.emit()

    def with_rules(self, settings: ProxySettings) -> ProxySettings:
        """Raises InputError. Takes up the rules that are remembered for this server."""
        self.opened_rules.note_use_of(server := server_of(settings))
        self.rules = ServerRules(server, self.opened_rules)
        self.rules_changed.emit()
        return replace(settings, rules=self.rules.rules)

    def apply_rules(self) -> None:
        """After `rules` has changed. The calls so far are judged again."""
        if self._recorder and self.rules:
            self._on_loop(partial(self._recorder.use_rules, self.rules.rules))
            self.catch_up()
        self.rules_changed.emit()

    async def on_network(self, work: Coroutine[Any, Any, Result]) -> Result:
        """Runs it on the proxy's thread, once any device that was attached has been put back."""
        try:
            await asyncio.gather(*(asyncio.shield(asyncio.wrap_future(e)) for e in self._closings))
        except BaseException:
            work.close()  # or Python would warn that it never ran
            raise
        return await asyncio.wrap_future(self.network.submit(work))

    def stop_proxy(self, cause: str = "the proxy was stopped") -> None:
        """When it returns, every connection has ended and the port is free."""
        self._start_token = None
        if runner := self.runner:
            self.ending_run.emit()
            wait([self.network.submit(runner.close_proxy(cause))], CLOSE_DEADLINE_S)
            self._closings = [each for each in self._closings if not each.done()]
            self._closings.append(self.network.submit(runner.close()))  # adb may be slow
            self.catch_up()
            self._next_conditions = _without_faults(self.conditions)
            self.runner, self.state = None, ProxyState()
            self.state_changed.emit()
            self.updated.emit()

    def change(self, **conditions: Any) -> None:
        step = Step(**conditions)
        if self.server:
            self.network.call(partial(self.server.change, step))
            return
        self._next_conditions = self._next_conditions.model_copy(update=step.changes)
        if not self.run.begun:
            self.run.apply(NetworkChange(0, self._next_conditions))
        self.updated.emit()

    def end_faults(self) -> None:
        if changes := _without_faults(self.conditions).differences_from(self.conditions):
            self.change(**changes)

    def play(self, scenario: Scenario | None) -> None:
        """It starts now, or with the app's first connection if there has been none."""
        self._scenario = scenario
        if self.server:
            self.network.call(partial(self.server.play, scenario))

    def watch(self, host: str) -> None:
        if self.server:
            self.network.call(partial(self.server.watch, host))
            if self.rules and self.rules.server == server_of(ProxySettings()):
                self.with_rules(ProxySettings(hosts=(host,)))
                self.apply_rules()

    def admit(self, address: str, *, allowed: bool) -> None:
        if self.server:
            self.network.call(partial(self.server.admit, address, allowed=allowed))

    def stop(self) -> None:
        """Does nothing to the app's calls, which are not RetryLab's to stop."""
        self.stopped.emit()

    def clear(self) -> None:
        """Begins another run. The app stays connected, and the conditions stay on."""
        held: list[Event] = []
        if self.server:
            self.ending_run.emit()
            self._on_loop(partial(self._end_run, self.server, held))
            self.catch_up()
        self._recorder = self.server
        self.clearing.emit(self.run)
        self._on_loop(partial(self._redirect, self._begin(), held))
        self.catch_up()
        self.updated.emit()

    def close(self) -> None:
        if not self._closed:
            self.stop_proxy("the window was closed")
            self.clearing.emit(self.run)
            self._closed = True
            self._frames.stop()
            wait(self._closings, CLOSE_DEADLINE_S)
            self.network.close(CLOSE_DEADLINE_S)

    def _begin(self) -> Callable[[Event], None]:
        run = Run.through_proxy()
        run.apply(NetworkChange(0, self._next_conditions))
        return self._start_run(run, lambda: self.server.now_ms() if self.server else 0)

    def _take_state(self, token: object, state: ProxyState) -> None:
        if self.server and token is self._start_token:
            self.state = state
            self.state_changed.emit()

    def _on_loop(self, work: Callable[[], None]) -> None:
        async def run() -> None:
            work()

        self.network.submit(run()).result(CLOSE_DEADLINE_S)

    # The rest runs on the proxy's thread.

    async def _open(self, settings: ProxySettings, sandbox_url: str, token: object) -> AppRunner:
        from retrylab.runner.app_runner import AppRunner

        runner = AppRunner(
            settings,
            lambda event: self._emit(event),
            on_state=partial(self._state_reported.emit, token),
            sandbox_url=sandbox_url,
            on_notice=self.noticed.emit,
        )
        await runner.start()
        server = runner.proxy
        if changes := self._next_conditions.differences_from(Conditions()):
            server.change(Step(**changes))
        server.play(self._scenario)
        if token is not self._start_token:  # the window was closed meanwhile
            await runner.close()
        return runner

    def _end_run(self, server: ProxyServer, held: list[Event]) -> None:
        """Events of the next run are `held` until the window has made that run."""
        ended = self._emit
        # Ending a run changes no condition, so a NetworkChange is the next run's starting state.
        self._emit = lambda event: (held.append if isinstance(event, NetworkChange) else ended)(
            event
        )
        server.clear()
        self._emit = held.append
        server.play(self._scenario)

    def _redirect(self, emit: Callable[[Event], None], held: list[Event]) -> None:
        for event in held:
            emit(event)
        self._emit = emit


def _without_faults(conditions: Conditions) -> Conditions:
    return Conditions(network=conditions.network, handover=conditions.handover)
