"""An audit that runs on the proxy's thread, and reports to the window."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from PySide6.QtCore import QObject, Signal

from retrylab.audit.auditor import Auditor
from retrylab.audit.command import command_action
from retrylab.audit.probes.plan import AuditSettings
from retrylab.audit.result import AuditResult
from retrylab.gui.pages.your_app.proxy_session import ProxySession
from retrylab.network.conditions import Conditions
from retrylab.network.faults.aim import Aim
from retrylab.network.scenario import Step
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
        choose: Callable[[list[str]], Awaitable[int | None]],
    ) -> None:
        super().__init__()
        self._session = session
        self._settings = settings
        self._command = command
        self._choose = choose
        self._window_loop = asyncio.get_running_loop()
        self._auditor: Auditor | None = None
        self._task: asyncio.Task[object] | None = None
        self._go_on = asyncio.Event()

    async def run(self, aim: Aim | None, expected: Policy | None) -> AuditResult | None:
        """Raises InputError. None if it was stopped before the clean call had succeeded."""
        return await asyncio.wrap_future(self._session.network.submit(self._audit(aim, expected)))

    def skip(self) -> None:
        if self._auditor:
            self._session.network.call(self._auditor.skip)

    def report_nothing_sent(self) -> None:
        if self._auditor:
            self._session.network.call(self._auditor.report_nothing_sent)

    def go_on(self) -> None:
        self._session.network.call(self._go_on.set)

    def stop(self) -> None:
        self._session.network.call(lambda: self._task and self._task.cancel())

    async def _ask(self, names: list[str]) -> int | None:
        return await self._choose(names)

    # The rest runs on the proxy's thread.

    async def _audit(self, aim: Aim | None, expected: Policy | None) -> AuditResult | None:
        runner, self._task = self._session.runner, asyncio.current_task()
        assert runner
        proxy = runner.proxy
        # Any other fault or delay would be taken for the app's own doing.
        proxy.play(None)
        proxy.change(Step(**dict(Conditions())))
        with command_action(runner, self._command) as action:
            auditor = self._auditor = Auditor(
                proxy,
                self._settings,
                action,
                aim=aim,
                expected=expected,
                on_progress=self.progressed.emit,
                choose=self._have_user_choose,
            )
            try:
                with suppress(asyncio.CancelledError):
                    await auditor.run_short_set()
                    if self._settings.by_hand and not auditor.app_stopped_calling:
                        self.paused.emit(auditor.result())
                        await self._go_on.wait()
                    await auditor.run_full_set()
            finally:
                auditor.release()
        return auditor.result()

    async def _have_user_choose(self, names: list[str]) -> int:
        asked = asyncio.run_coroutine_threadsafe(self._ask(names), self._window_loop)
        if (index := await asyncio.wrap_future(asked)) is None:
            raise asyncio.CancelledError
        return index
