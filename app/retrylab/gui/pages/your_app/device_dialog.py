"""How to point a phone, an emulator or a simulator at the running proxy."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from PySide6.QtWidgets import QDialog, QWidget

from retrylab.gui.pages.your_app.copyable import CopyableLine, QrCode
from retrylab.gui.widgets.basics import (
    STRETCH,
    Grow,
    button,
    column,
    describe,
    label,
    row,
    scrolling,
)
from retrylab.gui.widgets.inputs import Choice
from retrylab.gui.widgets.pages import Pages
from retrylab.workbench.your_app.device_steps import (
    DeviceStep,
    steps_for_base_url,
    steps_for_http_proxy,
)

if TYPE_CHECKING:
    from retrylab.proxy.server import ProxyServer

_STILL_ONLINE = (
    "Unless it is attached, a device still believes that it is online when the signal is lost."
)


class DeviceDialog(QDialog):
    def __init__(self, parent: QWidget, server: ProxyServer, adb_problem: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Connect a device")
        self.resize(780, 470)
        urls = server.urls_for_other_devices
        if server.settings.upstream:
            steps = steps_for_base_url(server.port, [urlsplit(url).hostname or "" for url in urls])
        else:
            steps = steps_for_http_proxy(server.port, server.ca_path)
        if adb_problem:
            steps["Android"].insert(0, DeviceStep(adb_problem))
        makers: dict[str, Callable[[], QWidget]] = {"Phone": partial(_phone_page, server, urls)}
        makers |= {device: partial(_steps_page, each) for device, each in steps.items()}
        self.pages = Pages("Kinds of device", makers)
        if not server.settings.open_to_others:
            self.pages.open("Android")
        foot = row(label(_STILL_ONLINE, "muted"), STRETCH, button("Close", self.reject, "primary"))
        self.setLayout(column(self.pages.tabs, self.pages, foot, margin=(14, 6, 14, 14)))


class PhoneSteps(QWidget):
    def __init__(self, urls: list[str], *, is_base_url: bool) -> None:
        super().__init__()
        self.code, self.address = QrCode(), CopyableLine()
        self.networks = Choice((url, urlsplit(url).hostname or url) for url in urls)
        describe(self.networks, "Address", "This computer has several. Choose the phone's network.")
        self.networks.edited.connect(self._show_address)
        if is_base_url:
            use = "2. Use this as the app's base URL. No certificate is needed."
            last = "4. If the app refuses plain HTTP, see Android or iOS simulator above."
        else:
            use = (
                "2. Scan the code, or open this in the phone's browser. The page offers RetryLab's "
                "certificate, with the steps for iOS and Android."
            )
            last = "4. Follow the page's steps, which also set the Wi-Fi's proxy."
        steps = column(
            label("1. Put the phone on the same Wi-Fi as this computer.", wrap=True),
            label(use, wrap=True),
            self.address,
            label("3. When RetryLab asks about the phone's address, press Allow.", wrap=True),
            label(last, wrap=True),
            STRETCH,
            gap=10,
        )
        self.setLayout(
            row(Grow(steps), column(self.code, self.networks, STRETCH), gap=20, margin=10)
        )
        self.networks.setVisible(len(urls) > 1)
        self._show_address()

    def _show_address(self) -> None:
        self.address.line.setText(self.networks.value())
        self.code.show_url(self.networks.value())


def _phone_page(server: ProxyServer, urls: list[str]) -> QWidget:
    if urls:
        return PhoneSteps(urls, is_base_url=bool(server.settings.upstream))
    if server.settings.open_to_others:
        text = "This computer is on no network that a phone could reach. Join the phone's Wi-Fi."
    else:
        text = (
            "Only this computer may connect now. For a phone on Wi-Fi, press Stop, tick Allow "
            "other devices, and press Start again. Android over USB needs none of that."
        )
    return _steps_page([DeviceStep(text)])


def _steps_page(steps: list[DeviceStep]) -> QWidget:
    items: list[QWidget] = []
    for number, (text, line) in enumerate(steps, 1):
        items.append(label(f"{number}. {text}" if len(steps) > 1 else text, wrap=True))
        items += [CopyableLine(line)] if line else []
    return scrolling(column(*items, STRETCH, margin=10))
