"""Starting asyncio work from the window, and ending all of it when the window closes."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from retrylab.formats.errors import InputError
from retrylab.gui.widgets.toast import notify

Result = TypeVar("Result")
CANCEL_DEADLINE_S = 2

_tasks: set[asyncio.Task[Any]] = set()


def spawn(owner: QWidget, work: Coroutine[Any, Any, object]) -> asyncio.Task[object]:
    """An InputError from `work` is shown in the owner's window."""
    task = asyncio.ensure_future(work)
    _tasks.add(task)
    task.add_done_callback(partial(_finish, owner))
    return task


def _finish(owner: QWidget, task: asyncio.Task[object]) -> None:
    _tasks.discard(task)
    if task.cancelled():
        return
    try:
        task.result()
    except InputError as error:
        if isValid(owner):
            notify(owner, str(error), error=True)


async def in_thread(work: Callable[[], Result], *, must_finish: bool = False) -> Result:
    """For work that would freeze the window. Only a save `must_finish` before the app exits."""
    outcome: Future[Result] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=not must_finish).start()
    return await asyncio.wrap_future(outcome)


async def cancel_all() -> None:
    for task in _tasks:
        task.cancel()
    if _tasks:
        await asyncio.wait(_tasks, timeout=CANCEL_DEADLINE_S)
