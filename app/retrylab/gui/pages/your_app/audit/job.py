"""An audit that runs on the proxy's thread, and reports to the window."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress

from PySide6.QtCore import QObject, Signal

from retrylab.audit.probes.plan import AuditSettings
from retrylab.audit.result import AuditResult
from retrylab.audit.sequence import AuditSequence
from retrylab.gui.pages.your_app.proxy_session import ProxySession
from retrylab.network.faults.aim import Aim
from retrylab.policy.model import Policy


class AuditJob(QObject):
    progressed = Signal(object)
    """With an AuditProgress."""
    paused = Signal(object)
    """With the result of the short set. It waits for `go_on` or `stop`."""

    def __init__(
        self,
        session: ProxySession,
        settings: AuditSettings,
        command: Sequence[str],
        aim: Aim | None,
        expected: Policy | None,
        choose: Callable[[list[str]], Coroutine[None, None, int | None]],
    ) -> None:
        super().__init__()
        self._session = session
        self._choose = choose
        self._window_loop = asyncio.get_running_loop()
        self._sequence = AuditSequence(
            settings, command, aim, expected, self.progressed.emit, self._ask_user, self._pause
        )
        self._task: asyncio.Task[object] | None = None
        self._go_on = asyncio.Event()

    async def run(self) -> AuditResult | None:
        """Raises InputError. None if it was stopped before the clean call had succeeded."""
        return await asyncio.wrap_future(self._session.network.submit(self._audit()))

    def skip(self) -> None:
        self._session.network.call(self._sequence.skip)

    def report_nothing_sent(self) -> None:
        self._session.network.call(self._sequence.report_nothing_sent)

    def go_on(self) -> None:
        self._session.network.call(self._go_on.set)

    def stop(self) -> None:
        self._session.network.call(lambda: self._task and self._task.cancel())

    # The rest runs on the proxy's thread.

    async def _audit(self) -> AuditResult | None:
        runner, self._task = self._session.runner, asyncio.current_task()
        assert runner
        try:
            with suppress(asyncio.CancelledError):
                await self._sequence.run(runner)
        finally:
            self._sequence.release()
        return self._sequence.result()

    async def _pause(self, result: AuditResult | None) -> None:
        self.paused.emit(result)
        await self._go_on.wait()

    async def _ask_user(self, names: list[str]) -> int:
        asked = asyncio.run_coroutine_threadsafe(self._choose(names), self._window_loop)
        if (index := await asyncio.wrap_future(asked)) is None:
            raise asyncio.CancelledError
        return index
