"""From a press of Send or Run all to calls on the device."""

from __future__ import annotations

import asyncio
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from retrylab.formats.errors import InputError
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.run_feed import FRAME_MS
from retrylab.gui.session import LiveSession
from retrylab.gui.widgets.dialogs import ask, require_all, review, submit
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import Switch, text_field
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.gui.widgets.toast import window_in_sight
from retrylab.request.environments import NeededVariables
from retrylab.request.sandbox_routes import VARIABLE as SANDBOX
from retrylab.request.variables import Variables, reference
from retrylab.workbench.drafts.draft import Draft
from retrylab.workbench.drafts.results import SendResults
from retrylab.workbench.drafts.secrets import SecretMemory
from retrylab.workbench.stored.environments import environment_of

if TYPE_CHECKING:
    from retrylab.suite.flow import StepResult

SECRETS_HELP = "They are masked in the run, and never saved."
FIRST_RUN = "This test was imported. Check what it reaches before it is sent for the first time."


class SendOrder(NamedTuple):
    draft: Draft
    folder: Path
    only: int | None
    """The step to send, or None for all."""


class Sender(QObject):
    """Sends wait in line, so that a slow one to prepare is never overtaken."""

    refused = Signal(InputError)
    _judged = Signal(object, object, object)

    def __init__(self, owner: QWidget, workbench: QtWorkbench, session: LiveSession) -> None:
        super().__init__(owner)
        self._owner = owner
        self._workbench = workbench
        self._session = session
        self._turn = asyncio.Lock()
        self._waiting: set[asyncio.Task[object]] = set()
        self._frame = QTimer(self, singleShot=True, interval=FRAME_MS)
        self._frame.timeout.connect(lambda: workbench.on_change({"results"}, None))
        self._judged.connect(self._take_result)
        session.stopped.connect(self.cancel)

    def send(self, only: int | None) -> None:
        order = SendOrder(self._workbench.draft, self._workbench.folder, only)
        task = spawn(self._owner, self._send_in_turn(order))
        self._waiting.add(task)
        task.add_done_callback(self._waiting.discard)

    def cancel(self) -> None:
        for task in self._waiting:
            task.cancel()

    async def _send_in_turn(self, order: SendOrder) -> None:
        async with self._turn:
            try:
                if not await self._send(order):
                    self.cancel()  # Cancel also answers the presses that wait behind this one
            except InputError as error:
                self.refused.emit(error)

    async def _send(self, order: SendOrder) -> bool:
        """False if the user cancels."""
        from retrylab.workbench.editing import sending  # kept out of start-up, with httpx

        draft, folder, only = order
        results, window = self._workbench.results, window_in_sight(self._owner)
        if self._workbench.needs_review:
            reach = await in_thread(lambda: sending.reach_of(draft))
            if not await review(window, "Send the imported test?", FIRST_RUN, reach, "Send"):
                return False
            self._workbench.needs_review = False
        needed = await in_thread(lambda: sending.names_needed(draft, only, results.memory))
        secrets = self._workbench.secrets
        variables = await variables_for(self._owner, self._session, secrets, draft, needed, "Send")
        if variables is None:
            return False
        report = partial(self._judged.emit, results, draft)
        calls, warning = await in_thread(
            lambda: sending.calls_for(draft, variables, folder, only, results.memory, report)
        )
        if warning and not await ask(window, "Send a large run?", warning, "Send"):
            return False
        if only is None:
            self._session.restore_starting_conditions()
        self._session.send(calls, draft.load, draft.seed)
        results.begin(draft, only)
        self._frame.start()
        return True

    def _take_result(self, results: SendResults, draft: Draft, result: StepResult) -> None:
        results.add(draft.steps[result.index], result)
        if not self._frame.isActive():
            self._frame.start()


async def variables_for(
    owner: QWidget,
    session: LiveSession,
    secrets: SecretMemory,
    draft: Draft,
    needed: NeededVariables,
    action: str,
) -> Variables | None:
    """With the secrets among `needed`. None if the user would not type them."""
    environment = await in_thread(lambda: environment_of(draft))
    known = secrets.known_to(draft)
    if names := tuple(name for name in environment.to_ask(needed) if not known.get(name)):
        form, remember = Form(), Switch()
        for name in names:
            form.add(name, reference(name), field := text_field())
            field.setEchoMode(QLineEdit.EchoMode.Password)
        form.add("", "Remember them", remember, "They are kept until the window closes.")
        parent = window_in_sight(owner)
        if not await submit(parent, "Type the secrets", SECRETS_HELP, form, action, require_all):
            return None
        typed = {name: form.rows[name].input.value() for name in names}
        known |= typed
        if remember.value():
            secrets.remember(draft, typed)
    variables = await in_thread(lambda: environment.resolve(needed, known))
    return with_sandbox(variables, await session.sandbox_url())


def with_sandbox(variables: Variables, url: str) -> Variables:
    """An environment's own `sandbox` goes first, as it does on the command line."""
    return variables if SANDBOX in variables.values else variables.with_value(SANDBOX, url)
