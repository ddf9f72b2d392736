"""An exploration with a command, which runs on the proxy's thread and reports to the window."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress

from PySide6.QtCore import QObject, Signal

from retrylab.explore.explorer import Explorer
from retrylab.explore.settings import ExploreSettings
from retrylab.gui.pages.your_app.proxy_session import CLOSE_DEADLINE_S, ProxySession
from retrylab.proxy.settings import ProxySettings
from retrylab.runner.app_runner import AppRunner
from retrylab.runner.command import Command


class ExploreJob(QObject):
    """It has a proxy of its own, since each of its runs starts afresh."""

    progressed = Signal(object)
    """With an ExploreProgress."""

    def __init__(
        self,
        session: ProxySession,
        connection: ProxySettings,
        android: str | None,
        command: Command,
        settings: ExploreSettings,
        agree: Callable[[str], Coroutine[None, None, bool]],
        options: list[str],
    ) -> None:
        super().__init__()
        self._session = session
        self._agree = agree
        self._window_loop = asyncio.get_running_loop()
        runner = AppRunner(connection, android=android, on_notice=session.noticed.emit)
        options = options + ["--android", str(android)] * bool(android)
        self.explorer = Explorer(
            runner, command, settings, self.progressed.emit, self._ask, options
        )
        self._task: asyncio.Task[None] | None = None
        self._stopped = False
        self._ended = Future[None]()

    async def run(self) -> None:
        """Raises InputError. When it returns, the command has ended and the device is put back."""
        await self._session.on_network(self._explore())

    def stop(self) -> None:
        self._stopped = True
        self._session.network.call(lambda: self._task and self._task.cancel())

    def close(self) -> None:
        self.stop()
        if self._task:
            wait([self._ended], CLOSE_DEADLINE_S)

    # The rest runs on the proxy's thread.

    async def _explore(self) -> None:
        self._task = asyncio.current_task()
        try:
            if not self._stopped:
                with suppress(asyncio.CancelledError):
                    async with self.explorer.runner:
                        await self.explorer.run()
        finally:
            self._ended.set_result(None)

    async def _ask(self, warning: str) -> None:
        asked = asyncio.run_coroutine_threadsafe(self._agree(warning), self._window_loop)
        if not await asyncio.wrap_future(asked):
            raise asyncio.CancelledError
