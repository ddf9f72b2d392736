"""The Android devices that adb sees, each with a button that attaches it."""

import asyncio
from functools import partial

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QPushButton, QWidget

from retrylab.formats.errors import InputError
from retrylab.gui.pages.your_app.proxy_session import ProxySession
from retrylab.gui.widgets.basics import (
    Grow,
    ShrinkingLabel,
    button,
    column,
    framed,
    paragraph,
    remove_widgets,
    row,
)
from retrylab.gui.widgets.dialogs import ask
from retrylab.gui.widgets.tasks import spawn
from retrylab.runner.android.adb import NO_DEVICE, AndroidDevice, list_devices

LIST_EVERY_S = 2
_RADIOS = (
    "Signal lost can put {} in airplane mode, and a handover can switch its Wi-Fi, so that the app "
    "notices. The phone may miss calls meanwhile. RetryLab puts each setting back when it stops."
)


class AndroidDevices(QWidget):
    def __init__(self, session: ProxySession) -> None:
        super().__init__()
        self.problem = ""  # why no device is listed
        self.buttons: dict[str, QPushButton] = {}  # by serial
        self.advice = ""
        self._session = session
        self._devices: list[AndroidDevice] = []
        self._may_switch_radios: dict[str, bool] = {}
        self._listing: asyncio.Task[object] | None = None
        self._is_busy = False
        self._cards = column(gap=6)
        self.setLayout(self._cards)
        session.state_changed.connect(self._show_devices)

    def showEvent(self, _event: QShowEvent) -> None:
        self._listing = self._listing or spawn(self, self._keep_listing())

    def hideEvent(self, _event: QHideEvent) -> None:
        if self._listing:
            self._listing.cancel()
            self._listing = None

    async def _keep_listing(self) -> None:
        while True:
            try:
                devices = await self._session.on_network(list_devices())
                self.problem = "" if devices else NO_DEVICE
            except InputError as error:
                devices, self.problem = [], str(error)
            if devices != self._devices:
                self._devices = devices
                self._show_devices()
            await asyncio.sleep(LIST_EVERY_S)

    def _show_devices(self) -> None:
        remove_widgets(self._cards)
        self.buttons = {}
        attachment = self._session.runner and self._session.runner.attachment
        attached = attachment.device if attachment else None
        devices = {each.serial: each for each in (attached, *self._devices) if each}
        for device in devices.values():
            is_attached = attached is not None and attached.serial == device.serial
            act = partial(self._press, device, attaches=not is_attached)
            title = "Detach" if is_attached else "Attach"
            press = self.buttons[device.serial] = button(title, act, "link", device.name)
            press.setEnabled(not self._is_busy and (is_attached or not device.problem))
            head = row(Grow(ShrinkingLabel(device.name, "strong")), press)
            body = column(head, gap=2, margin=(9, 6, 6, 7))
            if text := device.problem or self.advice * is_attached:
                body.addWidget(paragraph(text, "muted"))
            self._cards.addWidget(framed(body, "warning" if device.problem else "well"))

    def _press(self, device: AndroidDevice, *, attaches: bool) -> None:
        async def work() -> None:
            self._is_busy, self.advice = True, ""
            self._show_devices()
            try:
                await self._attach(device) if attaches else await self._detach()
            finally:
                self._is_busy = False
                self._show_devices()

        spawn(self, work())

    async def _attach(self, device: AndroidDevice) -> None:
        if not (
            device.is_emulator or device.is_wireless or device.serial in self._may_switch_radios
        ):
            title, text = "Switch this phone's radios?", _RADIOS.format(device.name)
            if not (answer := await ask(self, title, text, "Switch them", "Leave them alone")):
                return
            self._may_switch_radios[device.serial] = answer == "Switch them"
        if runner := self._session.runner:
            radios = self._may_switch_radios.get(device.serial, True)
            attachment = await self._session.on_network(runner.attach(device.serial, radios=radios))
            self.advice = attachment.advice
            if not runner.proxy.settings.upstream:
                self.advice += f" {await self._session.on_network(attachment.offer_certificate())}"

    async def _detach(self) -> None:
        if runner := self._session.runner:
            await self._session.on_network(runner.detach())
