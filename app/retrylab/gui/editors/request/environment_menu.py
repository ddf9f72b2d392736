"""The bar's choice of environment."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from retrylab.formats.errors import InputError
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import add_menu, describe, literal
from retrylab.gui.widgets.dialogs import answer_of
from retrylab.gui.widgets.tasks import spawn
from retrylab.gui.widgets.toast import notify
from retrylab.request.sandbox_routes import VARIABLE as SANDBOX
from retrylab.request.variables import reference
from retrylab.workbench.stored.environments import load_environments, overridden_by_test

NONE = "No environment"
WIDEST_NAME = 120


class EnvironmentMenu(QPushButton):
    def __init__(self, workbench: QtWorkbench) -> None:
        super().__init__()
        self._workbench = workbench
        self._menu = add_menu(self)
        self._menu.setTitle("Environment")
        self._menu.aboutToShow.connect(self._list_environments)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        workbench.changed.connect(self.show_choice)

    def show_choice(self) -> None:
        """The button is in view only while the test uses variables. The File menu always has it."""
        draft = self._workbench.draft
        typed = draft.request.url.replace(reference(SANDBOX), "")
        self.setVisible(bool(draft.environment or draft.variables or "{{" in typed))
        name = draft.environment or NONE
        shown = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, WIDEST_NAME)
        self.setText(literal(shown))
        describe(self, "Environment", f"Where {{{{variables}}}} get their values: {name}.")

    def _list_environments(self) -> None:
        self._menu.clear()
        try:
            names = [each.name for each in load_environments().environments]
        except InputError as error:
            names = []
            notify(self, str(error), error=True)
        for name in ("", *names):
            choose = partial(self._choose, name)
            action = self._menu.addAction(literal(name or NONE), choose)
            action.setCheckable(True)
            action.setChecked(name.casefold() == self._workbench.draft.environment.casefold())
        self._menu.addSeparator()
        forget = self._menu.addAction(
            "Forget remembered secrets", self._workbench.secrets.forget_all
        )
        forget.setEnabled(bool(self._workbench.secrets))
        self._menu.addAction("Variables of this test…", self.edit_own_variables)
        self._menu.addAction("Edit environments…", lambda: spawn(self, self._edit()))

    def _choose(self, name: str, _checked: bool = False) -> None:
        self._workbench.edit(environment=name)
        if names := ", ".join(overridden_by_test(self._workbench.draft)):
            where = "To use the environment’s, remove them under Variables of this test."
            notify(self, f"This test has values of its own for {names}. {where}")

    def edit_own_variables(self) -> None:
        spawn(self, self._edit_own())

    async def _edit_own(self) -> None:
        from retrylab.gui.editors.request.own_variables import OwnVariablesDialog

        await answer_of(OwnVariablesDialog(self, self._workbench))

    async def _edit(self) -> None:
        from retrylab.gui.editors.request.environment_editor import EnvironmentEditor

        editor = EnvironmentEditor(self, load_environments(), self._workbench.draft.environment)
        if await answer_of(editor):
            self._workbench.secrets.forget_environments()  # they may be out of date now
            self._choose(editor.chosen)
            if editor.warning:
                notify(self, editor.warning, error=True)
