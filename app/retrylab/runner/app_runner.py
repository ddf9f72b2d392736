"""Running an app behind the proxy: faults go in, and a run comes out."""

import asyncio
import tempfile
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from pathlib import Path
from typing import Self

from retrylab.formats.errors import InputError
from retrylab.network.scenario import Scenario
from retrylab.proxy.server import STOPPED, ProxyServer
from retrylab.proxy.settings import ProxySettings
from retrylab.proxy.state import ProxyState
from retrylab.record.model.events import Event
from retrylab.record.model.run import Run
from retrylab.runner.command import Command, CommandEnding, CommandProcess, started_command
from retrylab.runner.variables import proxy_variables
from retrylab.runtime.tasks import uninterrupted


class AppRunner:
    """Owns the proxy, the sandbox behind it and the command in front of it.

    Make it on any thread, and then use it only on the event loop that runs `start`. `async with`
    starts and closes it. For {{sandbox}}, it starts a sandbox unless it is given `sandbox_url`.
    """

    def __init__(
        self,
        settings: ProxySettings,
        emit: Callable[[Event], None] | None = None,
        *,
        on_state: Callable[[ProxyState], None] | None = None,
        scenario: Scenario | None = None,
        seed: int | None = None,
        sandbox_url: str = "",
    ) -> None:
        self.proxy = ProxyServer(settings, emit, on_state=on_state, scenario=scenario, seed=seed)
        self._sandbox_url = sandbox_url
        self._variables: dict[str, str] = {}
        self._resources = AsyncExitStack()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def run(self) -> Run:
        """The run so far. Another thread needs its `snapshot`."""
        return self.proxy.run

    async def start(self) -> None:
        """Raises InputError, and then leaves nothing running."""
        async with AsyncExitStack() as resources:
            sandbox_url = self._sandbox_url
            if self.proxy.settings.uses_sandbox and not sandbox_url:
                from retrylab.sandbox.server import Sandbox

                sandbox_url = (await resources.enter_async_context(Sandbox())).url
            await self.proxy.start(sandbox_url)
            self._resources = resources.pop_all()

    async def close(self, cause: str = STOPPED) -> None:
        """Ends the run and frees the port. Cancelling does not cut it short."""
        await uninterrupted(self._close(cause))

    async def play(
        self, command: Command, limit_ms: float | None = None, stop: asyncio.Event | None = None
    ) -> CommandEnding:
        """Runs the command until it ends, the limit has passed or `stop` is set, and ends the run.

        Cancelling it also ends both. The proxy then turns connections away until `next_run`.
        """
        async with self.started(command) as process:
            exited = asyncio.create_task(process.wait())
            stopped = asyncio.create_task((stop or asyncio.Event()).wait())
            try:
                await asyncio.wait(
                    (exited, stopped),
                    timeout=None if limit_ms is None else limit_ms / 1000,
                    return_when=asyncio.FIRST_COMPLETED,
                )
                if not exited.done():
                    return CommandEnding(None, process.last_output)
                await self.proxy.settle()
                return CommandEnding(exited.result(), process.last_output)
            finally:
                # The run ends first, or ending the command would look like an app that hung up.
                self.proxy.end_run()
                exited.cancel()
                stopped.cancel()

    def next_run(self, scenario: Scenario | None = None) -> None:
        """Begins another run behind the same port. Connections that are open stay open."""
        self.proxy.clear()
        self.proxy.play(scenario)

    def started(self, command: Command) -> AbstractAsyncContextManager[CommandProcess]:
        """The command, inside the current run. Leaving the block ends it and all its children."""
        if not self._variables:
            try:
                folder = tempfile.TemporaryDirectory(prefix="retrylab-", ignore_cleanup_errors=True)
            except OSError as error:
                raise InputError(f"No temporary folder could be made: {error.strerror}") from None
            self._resources.callback(folder.cleanup)
            self._variables = proxy_variables(self.proxy, Path(folder.name))
        return started_command(command, self._variables)

    async def _close(self, cause: str) -> None:
        async with self._resources:
            await self.proxy.close(cause)
