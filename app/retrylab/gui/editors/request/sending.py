"""From a press of Send to calls on the device."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from retrylab.formats.errors import InputError
from retrylab.gui.editors.request.secret_prompt import ask_for_secrets
from retrylab.gui.session import Session
from retrylab.gui.widgets.dialogs import ask
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.gui.widgets.toast import window_in_sight
from retrylab.live.limits import warning_before
from retrylab.request.variables import Variables
from retrylab.sandbox.catalogue import VARIABLE as SANDBOX
from retrylab.workbench.draft import Draft
from retrylab.workbench.environments import environment_of

if TYPE_CHECKING:
    from retrylab.request.prepare import Prepared


class Sender(QObject):
    """Sends wait in line, so that a slow one to prepare is never overtaken."""

    refused = Signal(InputError)

    def __init__(self, owner: QWidget, session: Session) -> None:
        super().__init__(owner)
        self._owner = owner
        self._session = session
        self._turn = asyncio.Lock()
        self._waiting: set[asyncio.Task[object]] = set()
        session.stopped.connect(self.cancel)

    def send(self, draft: Draft, folder: Path) -> None:
        task = spawn(self._owner, self._send_in_turn(draft, folder))
        self._waiting.add(task)
        task.add_done_callback(self._waiting.discard)

    def cancel(self) -> None:
        for task in self._waiting:
            task.cancel()

    async def _send_in_turn(self, draft: Draft, folder: Path) -> None:
        async with self._turn:
            try:
                prepared = await self._prepare(draft, folder)
                if prepared and await self._agreed(prepared, draft):
                    self._session.send(prepared, draft.load, draft.seed)
                else:
                    self.cancel()  # Cancel also answers the presses that wait behind this one
            except InputError as error:
                self.refused.emit(error)

    async def _prepare(self, draft: Draft, folder: Path) -> Prepared | None:
        variables = await variables_for(self._owner, self._session, draft, "Send")
        if variables is None:
            return None
        from retrylab.request.prepare import prepare  # kept out of start-up, with httpx

        return await in_thread(lambda: prepare(draft.request, variables, folder=folder))

    async def _agreed(self, prepared: Prepared, draft: Draft) -> bool:
        warning = warning_before(prepared, draft.load, draft.policy)
        window = window_in_sight(self._owner)
        return not warning or bool(await ask(window, "Send a large run?", warning, "Send"))


async def variables_for(
    owner: QWidget, session: Session, draft: Draft, action: str
) -> Variables | None:
    """With the secrets that the request uses. None if the user would not type them."""
    environment = await in_thread(lambda: environment_of(draft))
    names = await in_thread(lambda: environment.to_ask(draft.request))
    typed = await ask_for_secrets(window_in_sight(owner), names, action) if names else {}
    if typed is None:
        return None
    variables = await in_thread(lambda: environment.resolve(draft.request, typed))
    return with_sandbox(variables, await session.sandbox_url())


def with_sandbox(variables: Variables, url: str) -> Variables:
    """An environment's own `sandbox` goes first, as it does on the command line."""
    return variables if SANDBOX in variables.values else variables.with_value(SANDBOX, url)
