"""The dialog in which environments are made, changed and deleted."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QStackedWidget, QWidget

from retrylab.formats.document import validate
from retrylab.formats.errors import InputError
from retrylab.gui.editors.request.environment_page import EnvironmentPage
from retrylab.gui.widgets.basics import STRETCH, Grow, button, column, framed, label, row, show_text
from retrylab.gui.widgets.editing_dialog import EditingDialog
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.request.environments import Environment, Environments
from retrylab.workbench.stored.environments import KeyringAccount, save_with_secrets

HELP = (
    "An environment is a set of variables. Write {{name}} in any field of a request to use one. "
    "Plain values are saved to a file, so choose another source for a token or a password."
)


class EnvironmentEditor(EditingDialog):
    def __init__(self, parent: QWidget, saved: Environments, chosen: str) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Environments")
        self.resize(880, 480)
        self.chosen = chosen
        """The name for the draft, once the dialog is accepted."""
        self.warning = ""
        self.pages: list[EnvironmentPage] = []
        self.names = QListWidget()
        self.names.setAccessibleName("Environments")
        self.names.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.error = label(role="error", wrap=True)
        self._stack = QStackedWidget()
        self._use = button("Save and use", lambda: self._save(self.page), "primary")
        self._delete = button("Delete", self._delete_page, "link")
        self._lay_out()
        self.names.currentRowChanged.connect(self._show_page)
        self._in_use: EnvironmentPage | None = None
        for environment in saved.environments:
            page = self._add(environment.name, environment)
            if environment.name.casefold() == chosen.casefold():
                self._in_use = page
        if not self.pages or (chosen and not self._in_use):
            self._in_use = self._add(chosen or "Default")
        self.names.setCurrentRow(self.pages.index(self._in_use) if self._in_use else 0)

    @property
    def page(self) -> EnvironmentPage | None:
        return self.pages[self.names.currentRow()] if self.pages else None

    def _lay_out(self) -> None:
        nothing = label("There are no environments. Press New to make one.", "muted")
        nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._stack.addWidget(nothing)
        actions = row(button("New", self._add_new, "link"), STRETCH, self._delete)
        side = framed(column(self.names, actions, margin=6))
        side.setFixedWidth(180)
        save = button("Save", lambda: self._save(self._in_use))
        buttons = row(STRETCH, button("Cancel", self.reject), save, self._use)
        self.setLayout(
            column(
                label("Environments", "title"),
                label(HELP, "muted", wrap=True),
                Grow(row(side, self._stack, gap=16)),
                self.error,
                buttons,
                gap=10,
                margin=16,
            )
        )
        self.error.hide()

    def _add(self, name: str, start: Environment | None = None) -> EnvironmentPage:
        page = EnvironmentPage(name, start)
        page.edited.connect(self._take_edit)
        self.pages.append(page)
        self._stack.addWidget(page)
        self.names.addItem(name)
        return page

    def _add_new(self) -> None:
        page = self._add("")
        self.names.setCurrentRow(len(self.pages) - 1)
        page.name.setFocus()
        self._take_edit()

    def _delete_page(self) -> None:
        number = self.names.currentRow()
        self.names.blockSignals(True)
        self.pages.pop(number).deleteLater()
        self.names.takeItem(number)
        self.names.blockSignals(False)
        self._show_page()
        self._take_edit()

    def _show_page(self) -> None:
        self._stack.setCurrentIndex(self._stack.indexOf(self.page) if self.page else 0)
        for each in (self._use, self._delete):
            each.setEnabled(bool(self.pages))

    def _take_edit(self) -> None:
        self.unsaved = True
        self.error.hide()
        if self.page:
            self.names.currentItem().setText(self.page.name.text().strip() or "Unnamed")

    def _read(self) -> tuple[Environments, dict[KeyringAccount, str | KeyringAccount]]:
        environments = []
        secrets: dict[KeyringAccount, str | KeyringAccount] = {}
        for number, page in enumerate(self.pages):
            try:
                environment, own = page.value()
            except InputError as error:
                self.names.setCurrentRow(number)
                raise InputError(f"this environment {error}") from None
            environments.append(environment)
            secrets |= own
        try:
            return validate(Environments, {"environments": environments}), secrets
        except InputError as error:
            raise InputError(f"the list {error}") from None

    def _save(self, use: EnvironmentPage | None) -> None:
        spawn(self, self._write(use.name.text().strip() if use and use in self.pages else ""))

    async def _write(self, chosen: str) -> None:
        self.setEnabled(False)  # the keyring may take its time
        try:
            environments, secrets = self._read()
            self.warning = await in_thread(
                lambda: save_with_secrets(environments, secrets), must_finish=True
            )
        except InputError as error:
            show_text(self.error, f"Not saved: {error}")
        else:
            self.chosen = chosen
            self.accept()
        finally:
            self.setEnabled(True)
