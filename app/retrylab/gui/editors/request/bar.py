"""The row in which a request is typed and sent."""

import asyncio
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from retrylab.formats.document import MAX_PROBLEMS
from retrylab.formats.errors import InputError, Problem
from retrylab.gui.editors.request.commands import CurlCopier, read_command
from retrylab.gui.editors.request.environment_menu import EnvironmentMenu
from retrylab.gui.editors.request.inputs import MethodBox, calls_field
from retrylab.gui.editors.request.notice import Notice
from retrylab.gui.editors.request.selection import add_selection_actions, make_variable
from retrylab.gui.editors.request.sending import Sender
from retrylab.gui.editors.request.tabs import RequestTab
from retrylab.gui.editors.request.url_field import UrlField, is_command
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.session import LiveSession
from retrylab.gui.widgets.basics import (
    button,
    column,
    describe,
    icon_button,
    restyle,
    row,
    show_text,
)
from retrylab.gui.widgets.inputs import Field, interval_field
from retrylab.gui.widgets.tasks import spawn
from retrylab.gui.widgets.toast import notify, window_in_sight
from retrylab.request.model import Body
from retrylab.request.sandbox_routes import SandboxRoute
from retrylab.workbench.drafts.steps import with_new_step
from retrylab.workbench.editing.variables import (
    has_literal_credentials,
    make_credentials_secret,
    undefined_names,
)
from retrylab.workbench.views.request_problems import masked_fields, sentence, tab_of, within_step
from retrylab.workbench.views.request_summary import cautions_of, counts_of

if TYPE_CHECKING:
    from retrylab.gui.editors.request.details import Details
    from retrylab.importers.curl import Shell

DETAILS = "Headers, body, auth"
CREDENTIALS_PASTED = (
    "The command holds credentials. As secrets, they can be used by every step and in CI."
)


class RequestBar(QWidget):
    about_to_send = Signal()

    def __init__(self, workbench: QtWorkbench, session: LiveSession) -> None:
        super().__init__()
        self._workbench = workbench
        self._session = session
        self._sender = Sender(self, workbench, session)
        self._copier = CurlCopier(self, workbench, session)
        self._details: Details | None = None
        self._masked: list[Problem] = []
        self._import: asyncio.Task[object] | None = None
        self._sends_after_import = 0
        self.method = MethodBox()
        self.url = UrlField()
        self.details_button = button(DETAILS, self._toggle_details)
        self.add_button = icon_button(
            "plus", self.add_step, "Add a step", "Add another request to this test (Ctrl+T)"
        )
        self.caution = button("", lambda: self.details.open("Settings"), "caution")
        self.environment = EnvironmentMenu(workbench)
        self.calls = calls_field()
        self.every = interval_field()
        self.send_button = button("Send", self.send, "primary", "Send this request (Ctrl+Enter)")
        self.stop_button = button("Stop", self.stop, help_text="Cancel every call (Esc)")
        self.error = Notice("danger")
        self.notes = Notice("warning")
        self._lay_out()
        self._connect()
        self.environment.show_choice()
        self._show_change(set(workbench.draft.parts), None)

    @property
    def details(self) -> "Details":
        """Built when first needed, to keep start-up fast."""
        if self._details is None:
            from retrylab.gui.editors.request.details import Details

            self._details = Details(self, self._workbench, self._copier.add_actions)
            self._details.shown.connect(self._follow_details)
            self._details.show_problems([each for each in self._masked if tab_of(each)])
        return self._details

    def send(self) -> None:
        """Sends the selected step."""
        if self._import and not self._import.done():
            self._sends_after_import += 1  # or the request from before the paste would go out
            return
        if " " in self.url.text().strip() and is_command(self.url.text()):
            self._start_import(self.url.text())
            return
        self._send(self._workbench.draft.selected)

    def run_all(self) -> None:
        self._send(None) if self._workbench.draft.is_flow else self.send()

    def add_step(self) -> None:
        try:
            self._workbench.apply(with_new_step(self._workbench.draft))
        except InputError as error:
            notify(self, str(error), error=True)
        self.url.setFocus()

    def extend_text_menu(self, menu: QMenu, field: QWidget) -> None:
        if field is self.url:
            add_selection_actions(menu, field, self._workbench)

    def make_variable_of_selection(self) -> None:
        field = QApplication.focusWidget()
        tab = self._details.tabs.currentWidget() if self._details else None
        in_tab = (
            isinstance(tab, RequestTab)
            and field
            and tab.isAncestorOf(field)
            and tab.takes_variables(field)
        )
        make_variable(field if field and in_tab else self.url, self._workbench)

    def _send(self, only: int | None) -> None:
        try:
            self._workbench.check_forms()
        except InputError as error:
            self._refuse(error)
            return
        self._show_problems([])
        self._close_details()
        self.about_to_send.emit()
        self._sender.send(only)

    def stop(self) -> None:
        self._close_details()
        self._session.stop()

    def focus_url(self) -> None:
        self.url.setFocus()
        self.url.selectAll()

    def copy_as_curl(self, shell: "Shell") -> None:
        self._copier.copy(shell)

    def _lay_out(self) -> None:
        describe(self.method, "Method", "Choose one, or type any other.")
        describe(self.calls, "Calls", "How many calls one press of Send makes.")
        describe(self.every, "Interval", "From the start of one call to the next, such as 2 s.")
        for widget, width in ((self.method, 104), (self.calls, 88), (self.every, 104)):
            widget.setFixedWidth(width)
        self.details_button.setCheckable(True)
        controls = (
            *(self.method, self.url, self.add_button, self.details_button, self.caution),
            *(self.environment, self.calls, self.every, self.send_button, self.stop_button),
        )
        for each in controls:
            each.setFixedHeight(32)
        self.setLayout(column(row(*controls, gap=6), self.error, self.notes, gap=6))

    def _connect(self) -> None:
        self.method.edited.connect(lambda: self._change(self.method, method=self.method.value()))
        self.url.edited.connect(lambda: self._change(self.url, url=self.url.value()))
        self.url.command_pasted.connect(self._start_import)
        self.url.route_chosen.connect(self._use_route)
        self.url.refused.connect(self._refuse)
        self.url.menu_opening.connect(self._copier.add_actions)
        self.calls.edited.connect(lambda: self._take_load(self.calls, "calls"))
        self.every.edited.connect(lambda: self._take_load(self.every, "every_ms"))
        for field in (self.url, self.calls, self.every):
            field.returnPressed.connect(self.send)
        for keys, act in (
            (("Ctrl+Shift+Return", "Ctrl+Shift+Enter"), self.run_all),
            (("Ctrl+T",), self.add_step),
            (("Ctrl+M",), self.make_variable_of_selection),
        ):
            shortcut = QShortcut(self)  # it is off while the bar is out of sight
            shortcut.setAutoRepeat(False)
            shortcut.setKeys([QKeySequence(key) for key in keys])
            shortcut.activated.connect(act)
        self._sender.refused.connect(self._refuse)
        self._session.stopped.connect(self._drop_waiting_sends)
        self._workbench.changed.connect(self._show_change)
        self._workbench.add_form("request", self._unreadable)

    def _change(self, origin: object, **fields: object) -> None:
        request = self._workbench.draft.request
        self._workbench.edit(origin, request=request.model_copy(update=fields))

    def _take_load(self, field: Field[Any], name: str) -> None:
        try:
            load = self._workbench.draft.load.model_copy(update={name: field.value()})
        except InputError:
            restyle(field, "invalid", True)  # Send says why; a message at each key would flicker
        else:
            self._workbench.edit(field, load=load)

    def _use_route(self, route: SandboxRoute) -> None:
        none = self._workbench.draft.request.body.model_copy(update={"kind": "none"})
        body = Body(kind="json", text=route.body) if route.body else none
        self._change(None, method=route.method, url=route.url, body=body)

    def _unreadable(self) -> list[Problem]:
        problems = self._details.settings.problems() if self._details else []
        for name, field in (("calls", self.calls), ("every", self.every)):
            try:
                field.value()
            except InputError as error:
                problems.append(Problem(name, str(error)))
        return problems

    def _show_change(self, names: set[str], origin: object) -> None:
        draft = self._workbench.draft
        if not names - {"link", "results"}:
            return
        if "request" in names:
            if origin is not self.method:
                self.method.show_value(draft.request.method)
            self.url.show_value(draft.request.url)
            if origin is None or self._masked:
                self._masked = masked_fields(draft.request)
                self.notes.say(map(sentence, self._masked[:MAX_PROBLEMS]))
        if "load" in names and origin not in (self.calls, self.every):
            self.calls.show_value(draft.load.calls)
            self.every.show_value(draft.load.every_ms)
        self._show_problems([])
        self._show_summary()

    def _show_summary(self) -> None:
        draft = self._workbench.draft
        counts = {tab: count for tab, count in counts_of(draft).items() if count and tab != "Query"}
        self.details_button.setText(f"{DETAILS} ({sum(counts.values())})" if counts else DETAILS)
        help_text = f"Set: {', '.join(counts).lower()}." if counts else "Also TLS, proxy and seed."
        describe(self.details_button, DETAILS, help_text)
        cautions = ", ".join(cautions_of(draft.request)).capitalize()
        show_text(self.caution, cautions)
        describe(self.caution, cautions or "Cautions", "Opens the request's settings.")

    def _refuse(self, error: InputError) -> None:
        index, problems = within_step(error.problems)
        if index is not None and index < len(self._workbench.draft.steps):
            self._workbench.select_step(index)
        error = InputError.of(problems)
        self._show_problems(error.problems)
        if self.error.text() and undefined_names(self._workbench.draft):
            self.error.offer("Set the variables…", self.environment.edit_own_variables)
        if window_in_sight(self) is not self.window():
            notify(self, f"Nothing was sent. {sentence(error.problems[0])}", error=True)
        if tab := next(filter(None, map(tab_of, error.problems)), None):
            self.details.open(tab)
        elif field := self._inputs().get(error.problems[0].field):
            field.setFocus()

    def _show_problems(self, problems: list[Problem]) -> None:
        self.error.say(sentence(each) for each in problems if not tab_of(each))
        faulty = {each.field for each in (*problems, *self._unreadable())}
        for name, widget in self._inputs().items():
            restyle(widget, "invalid", name in faulty)
        if self._details or any(map(tab_of, problems)):
            self.details.show_problems([each for each in problems or self._masked if tab_of(each)])

    def _inputs(self) -> dict[str, QWidget]:
        return {"method": self.method, "url": self.url, "calls": self.calls, "every": self.every}

    def _toggle_details(self) -> None:
        if self.details.isVisible():
            self._close_details()
        else:
            self.details.open(next(filter(None, map(tab_of, self._masked)), None))

    def _close_details(self) -> None:
        if self._details:
            self._details.hide()

    def _follow_details(self, shown: bool) -> None:
        self.details_button.setChecked(shown)
        focused = QApplication.focusWidget()
        if not shown and focused and self.details.isAncestorOf(focused):
            self.details_button.setFocus()

    def _start_import(self, command: str) -> None:
        if self._import:
            self._import.cancel()
        self._sends_after_import = 0
        self._import = spawn(self, self._fill_in(command))

    async def _fill_in(self, command: str) -> None:
        try:
            request, notes = await read_command(command, self._workbench.draft)
        except InputError as error:
            self.error.say([str(error), "The request was left as it was."])
            return
        notify(self, "The request was filled in from the curl command.")
        self._workbench.paste_request(request)
        has_credentials = has_literal_credentials(self._workbench.draft.step)
        advice = [CREDENTIALS_PASTED] if has_credentials else []
        self.notes.say([*advice, *notes, *map(sentence, self._masked[:MAX_PROBLEMS])])
        if has_credentials:
            self.notes.offer("Make them secrets", lambda: self._make_secrets(notes))
        self._import = None
        for _ in range(self._sends_after_import):
            self.send()

    def _make_secrets(self, other_notes: tuple[str, ...]) -> None:
        notify(self, make_credentials_secret(self._workbench) or "There are no credentials left.")
        self.notes.say(other_notes)

    def _drop_waiting_sends(self) -> None:
        self._sends_after_import = 0
