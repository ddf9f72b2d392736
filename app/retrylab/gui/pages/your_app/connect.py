"""The Connect panel: starting and stopping the proxy, its address, and what state it is in."""

from collections.abc import Awaitable, Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from retrylab.analysis.calls.duplicates import duplicates_in
from retrylab.formats.errors import InputError
from retrylab.gui.pages.your_app.android import AndroidDevices
from retrylab.gui.pages.your_app.connect_form import ConnectForm
from retrylab.gui.pages.your_app.copyable import CopyableLine
from retrylab.gui.pages.your_app.demo import DEMO_CONNECTION, DemoProcess
from retrylab.gui.pages.your_app.device_dialog import DeviceDialog
from retrylab.gui.pages.your_app.proxy_session import ProxySession
from retrylab.gui.widgets.basics import (
    STRETCH,
    Grow,
    ShrinkingLabel,
    button,
    column,
    framed,
    label,
    remove_widgets,
    row,
    scrolling,
)
from retrylab.gui.widgets.dialogs import answer_of, ask, top_dialog
from retrylab.gui.widgets.tasks import spawn
from retrylab.gui.widgets.toast import notify
from retrylab.network.conditions import LostResponse
from retrylab.proxy.settings import ProxySettings
from retrylab.workbench.your_app.state_messages import Remedy, StateMessage, messages_for

_REMEDY_TITLES: dict[Remedy, str] = {"set_up": "Fix…", "watch": "Watch", "allow": "Allow"}
_DEMO_MESSAGES = [
    StateMessage(
        "The demo app is shopping",
        "It is a separate program with a flawed retry loop, and its server is the sandbox.",
    ),
    StateMessage(
        "It placed an order twice",
        "RetryLab lost the answer to that order, and the app sent it again with no idempotency "
        "key. Click the red row to see why. Then press Signal lost, and watch it give up.",
        is_trouble=True,
    ),
]


class ConnectPanel(QWidget):
    def __init__(self, session: ProxySession, sandbox_url: Callable[[], Awaitable[str]]) -> None:
        super().__init__()
        self._session = session
        self._sandbox_url = sandbox_url
        self._starting = self._asking = self._demo_has_duplicated = False
        self.messages: list[StateMessage] = []
        self.form = ConnectForm()
        self.demo = DemoProcess(self)
        self.start_button = button("Start", self.start, "primary", "Start the proxy (Ctrl+Enter)")
        self.stop_button = button("Stop", self.stop, "", "End every connection, and free the port.")
        self.demo_button = button(
            "Try it with a demo app",
            lambda: spawn(self, self._start_demo()),
            help_text="Run a small app with a flawed retry loop. Nothing leaves this computer.",
        )
        self.devices = button("Connect a device…", self._show_device_steps)
        self.android = AndroidDevices(session)
        self.address = CopyableLine()
        self._role, self._route = label(role="strong"), label(role="muted", wrap=True)
        self._cards = column(gap=6)
        no_app = label("No app at hand?", "muted")
        self._stopped = framed(column(self.form, self.start_button, no_app, self.demo_button), "")
        self._running = framed(
            column(
                self._role, self.address, self._route, self.android, self.devices, self.stop_button
            ),
            "",
        )
        body = column(self._stopped, self._running, self._cards, STRETCH, margin=(11, 8, 11, 10))
        self.setLayout(row(scrolling(body)))
        self.form.submitted.connect(self.start)
        self.demo.failed.connect(self._end_demo)
        session.state_changed.connect(self._show_state)
        self._show_state()

    def start(self) -> None:
        if not self._session.server:
            spawn(self, self._start_as_chosen())

    def stop(self) -> None:
        self.demo.stop()
        self._session.stop_proxy()

    async def start_with(self, settings: ProxySettings) -> bool:
        """Raises InputError. The settings are the form's."""
        if started := await self._start(settings):
            self.form.remember()
        return started

    def show_duplicate_of_demo(self) -> None:
        """It is told only once the run shows it."""
        if self.demo.process and not self._demo_has_duplicated:
            flagged = duplicates_in(self._session.run).values()
            self._demo_has_duplicated = any(each.verdict == "repeated" for each in flagged)
            self._show_state()

    async def _start_as_chosen(self) -> None:
        try:
            started = await self.start_with(self.form.settings())
        except InputError as error:
            self.form.show_problem(error)
        else:
            self.form.show_problem(None)
            if started:
                self.stop_button.setFocus()

    async def _start_demo(self) -> None:
        started = await self._start(ProxySettings.parse(upstream=DEMO_CONNECTION.upstream))
        if started and (server := self._session.server):
            self._session.change(lose_responses=LostResponse(next=1, method="POST", path="/orders"))
            self._demo_has_duplicated = False
            self.demo.start(server.url)
            self._show_state()

    async def _start(self, settings: ProxySettings) -> bool:
        if self._starting:
            return False
        self._starting = True
        try:
            sandbox_url = await self._sandbox_url() if settings.uses_sandbox else ""
            await self._session.start(settings, sandbox_url)
        finally:
            self._starting = False
        return self._session.server is not None

    def _end_demo(self, why: str) -> None:
        self.stop()
        notify(self, why, error=True)

    def _show_state(self) -> None:
        server, messages = self._session.server, []
        self._stopped.setVisible(server is None)
        self._running.setVisible(server is not None)
        if server:
            settings = server.settings
            self._role.setText(f"The app's {'base URL' if settings.upstream else 'HTTP proxy'}")
            self.address.line.setText(server.url)
            self._route.setText(_route_of(settings, server.urls_for_other_devices))
            self.devices.setVisible(self.demo.process is None)
            self.android.setVisible(self.demo.process is None)
            messages = messages_for(settings, self._session.state)
        if self.demo.process:
            messages = _DEMO_MESSAGES[: 1 + self._demo_has_duplicated]
        if messages != self.messages:
            self.messages = messages
            self._show_messages()
        if self._session.state.waiting and not self._asking:
            self._asking = True
            spawn(self, self._ask_about_devices())

    def _show_messages(self) -> None:
        remove_widgets(self._cards)
        for message in self.messages:
            head = row(Grow(ShrinkingLabel(message.title, "strong")))
            if message.remedy:
                act = partial(self._apply_remedy, message.remedy, message.subject)
                head.addWidget(button(_REMEDY_TITLES[message.remedy], act, "link", message.title))
            body = column(head, label(message.text, "muted", wrap=True), gap=2, margin=(9, 6, 6, 7))
            self._cards.addWidget(framed(body, "warning" if message.is_trouble else "well"))

    def _apply_remedy(self, remedy: Remedy, subject: str) -> None:
        if remedy == "watch":
            self._session.watch(subject)
            self.form.add_host(subject)
        elif remedy == "allow":
            self._session.admit(subject, allowed=True)
        else:
            self._show_device_steps()

    def _show_device_steps(self) -> None:
        if server := self._session.server:
            spawn(self, answer_of(DeviceDialog(self, server, self.android.problem)))

    async def _ask_about_devices(self) -> None:
        """One at a time. Deny is the default, so that a stray Enter lets nobody in."""
        server, answered = self._session.server, set[str]()
        try:
            while waiting := [each for each in self._session.state.waiting if each not in answered]:
                answer = await ask(
                    top_dialog() or self.window(),
                    f"Let {waiting[0]} in?",
                    "A device with this address wants to connect through RetryLab. Allow it only "
                    "if it is yours: it can then reach whatever RetryLab passes requests on to.",
                    "Allow",
                    "Deny",
                    cancel=False,
                )
                if self._session.server is not server:
                    break
                answered.add(waiting[0])
                self._session.admit(waiting[0], allowed=answer == "Allow")
        finally:
            self._asking = False


def _route_of(settings: ProxySettings, other_urls: list[str]) -> str:
    if settings.upstream:
        server = "the sandbox" if settings.uses_sandbox else settings.upstream[:200]
        text = f"RetryLab passes each request on to {server}."
    else:
        text = "RetryLab reads HTTPS only for the hosts that you watch."
    return f"{text} Other devices use {other_urls[0]}." if other_urls else text
