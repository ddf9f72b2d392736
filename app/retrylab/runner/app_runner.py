"""Running an app behind the proxy: faults go in, and a run comes out."""

import asyncio
import tempfile
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self

from retrylab.formats.errors import InputError
from retrylab.network.scenario import Scenario
from retrylab.proxy.server import STOPPED, ProxyServer
from retrylab.proxy.settings import ProxySettings
from retrylab.proxy.state import ProxyState
from retrylab.record.journal import UPDATE_EVERY_S, Journal
from retrylab.record.model.entries import NetworkChange
from retrylab.record.model.events import Event
from retrylab.record.model.run import Run
from retrylab.runner.command import Command, CommandEnding, CommandProcess, started_command
from retrylab.runner.variables import proxy_variables
from retrylab.runtime.tasks import uninterrupted

if TYPE_CHECKING:
    from retrylab.runner.android.attachment import DeviceAttachment


class AppRunner:
    """Owns the proxy, the sandbox behind it, the command or device in front, and the journal.

    Make it on any thread, and then use it only on the event loop that runs `start`. `async with`
    starts and closes it. For {{sandbox}}, it starts a sandbox unless it is given `sandbox_url`.
    It keeps `journal` up to date until it closes, and the caller then finishes that. It attaches
    to the device with the serial `android`. `on_notice` gets what the user must know about either.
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
        journal: Journal | None = None,
        android: str | None = None,
        on_notice: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.attachment: DeviceAttachment | None = None
        self._emit = emit
        self.proxy = ProxyServer(
            settings, self._take_event, on_state=on_state, scenario=scenario, seed=seed
        )
        self._journal = journal
        self._android = android
        self._on_notice = on_notice
        self._device_turn = asyncio.Lock()
        self._closed = False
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
        try:
            if self._android is not None:
                await self.attach(self._android)
        except BaseException:
            await self.close()
            raise
        if self._journal:
            self._resources.callback(asyncio.create_task(self._follow(self._journal)).cancel)

    async def close(self, cause: str = STOPPED) -> None:
        """Ends the run, frees the port and puts the device back. Cancelling waits for that."""
        await uninterrupted(self._close(cause))

    async def close_proxy(self, cause: str = STOPPED) -> None:
        """The quick part of `close`, which never waits for adb."""
        self._closed = True
        async with self._resources:
            await self.proxy.close(cause)

    async def attach(self, serial: str, *, radios: bool = True) -> "DeviceAttachment":
        """Raises InputError, and then leaves the device as it was. `auto` means the only one."""
        from retrylab.runner.android.adb import choose_device
        from retrylab.runner.android.attachment import DeviceAttachment
        from retrylab.runner.android.changes import DeviceChanges

        async with self._device_turn:
            await uninterrupted(self._detach())
            device = await choose_device(serial)
            if self._closed:
                raise InputError(f"{device.name} was not attached, because the proxy has stopped.")
            changes = await DeviceChanges.open(device)
            self.attachment = DeviceAttachment(changes, self.proxy, self._on_notice, radios=radios)
            try:
                await uninterrupted(self.attachment.attach())
            except BaseException:
                await uninterrupted(self._detach())
                raise
            return self.attachment

    async def detach(self) -> None:
        async with self._device_turn:
            await uninterrupted(self._detach())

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
                at_ms, exit_code = self.proxy.now_ms(), exited.result() if exited.done() else None
                if exit_code is not None:
                    await self.proxy.settle()
                return CommandEnding(exit_code, self.proxy.masked(process.last_output), at_ms)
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
            self._variables = proxy_variables(
                self.proxy, Path(folder.name), drives_device=self.attachment is not None
            )
        return started_command(command, self._variables)

    async def _close(self, cause: str) -> None:
        try:
            if not self._closed:
                await self.close_proxy(cause)
        finally:
            await self.detach()

    async def _detach(self) -> None:
        attachment, self.attachment = self.attachment, None
        if attachment:
            await attachment.detach()

    def _take_event(self, event: Event) -> None:
        if self.attachment and isinstance(event, NetworkChange):
            self.attachment.network_changed(event)
        if self._emit:
            self._emit(event)

    async def _follow(self, journal: Journal) -> None:
        told: list[str] = []
        while True:
            await asyncio.to_thread(journal.update, self.run.snapshot())
            for text in journal.notices:
                if text not in told:
                    told.append(text)
                    self._on_notice(text)
            await asyncio.sleep(UPDATE_EVERY_S)
