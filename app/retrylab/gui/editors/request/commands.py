"""Filling the request in from a curl command, and copying it as one."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu, QWidget

from retrylab.formats.errors import coming_from
from retrylab.gui.editors.request.sending import variables_for, with_sandbox
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.session import LiveSession
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.gui.widgets.toast import notify
from retrylab.masking import MASK
from retrylab.request.environments import NeededVariables
from retrylab.request.filling import variables_used
from retrylab.request.sandbox_routes import VARIABLE as SANDBOX
from retrylab.request.variables import Variables
from retrylab.workbench.drafts.draft import Draft
from retrylab.workbench.editing.variables import names_in_use
from retrylab.workbench.stored.environments import environment_of

if TYPE_CHECKING:
    from retrylab.importers.curl import CurlImport, Shell


async def read_command(text: str, draft: Draft) -> "CurlImport":
    def read() -> "CurlImport":
        from retrylab.importers.curl import parse_curl

        return parse_curl(text, names_in_use(draft) | {SANDBOX})

    return await in_thread(read)


class CurlCopier:
    def __init__(self, owner: QWidget, workbench: QtWorkbench, session: LiveSession) -> None:
        self._owner = owner
        self._workbench = workbench
        self._session = session

    def add_actions(self, menu: QMenu) -> None:
        for reveal in (False, True):
            for shell in ("bash", "cmd"):
                text = f"Copy as curl for {shell}" + (", with credentials" if reveal else "")
                menu.addAction(text, partial(self.copy, shell, reveal_secrets=reveal))

    def copy(self, shell: "Shell", *, reveal_secrets: bool = False) -> None:
        spawn(self._owner, self._copy(self._workbench.draft, shell, reveal_secrets))

    async def _copy(self, draft: Draft, shell: "Shell", reveal: bool) -> None:
        from retrylab.importers.curl import to_curl

        captured = self._workbench.results.memory.captured if draft.is_flow else {}
        if reveal:
            needed = NeededVariables(variables_used(draft.request), frozenset(captured))
            variables = await variables_for(
                self._owner, self._session, self._workbench.secrets, draft, needed, "Copy"
            )
        else:
            variables = await self._without_fetching_secrets(draft)
        if variables is None:
            return
        for name, each in captured.items():
            variables = variables.with_value(name, each.value, secret=each.secret)
        write = partial(to_curl, draft.request, variables, shell=shell, reveal_secrets=reveal)
        with coming_from("Not copied"):
            command = await in_thread(write)
        QGuiApplication.clipboard().setText(command)
        masked = " Its credentials are masked." if MASK in command else ""
        notify(self._owner, f"Copied as curl for {shell}.{masked}")

    async def _without_fetching_secrets(self, draft: Draft) -> Variables:
        environment = await in_thread(lambda: environment_of(draft))
        values = {each.name: each.value for each in environment.variables}
        secrets = frozenset(each.name for each in environment.variables if each.source != "plain")
        return with_sandbox(Variables(values, secrets), await self._session.sandbox_url())
