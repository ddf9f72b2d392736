"""The choices that the proxy starts with."""

from functools import partial
from typing import Literal

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from retrylab.formats.errors import InputError
from retrylab.gui.widgets.basics import (
    STRETCH,
    button,
    column,
    describe,
    framed,
    label,
    restyle,
    row,
)
from retrylab.gui.widgets.inputs import text_field
from retrylab.proxy.settings import EVERY_ADDRESS, LOOPBACK, ProxySettings
from retrylab.suite.command_model import CommandProxy
from retrylab.workbench.stored.proxy_choices import ProxyChoices

ProxyMode = Literal["reverse", "forward"]
_MODES: dict[ProxyMode, tuple[str, str]] = {
    "reverse": (
        "Base URL",
        "The app uses RetryLab's address in place of its server's. No certificate is needed.",
    ),
    "forward": (
        "HTTP proxy",
        "The app stays as it is, and its device uses RetryLab as a proxy. For HTTPS, the device "
        "must trust RetryLab's certificate.",
    ),
}
_TITLES = {
    "upstream": "Your server",
    "host": "Each entry",
    "listen": "The port",
    "cacert": "The CA file",
}


class ConnectForm(QWidget):
    submitted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.mode: ProxyMode = "reverse"
        self.modes = {
            mode: button(title, partial(self._choose, mode), "segment", help_text)
            for mode, (title, help_text) in _MODES.items()
        }
        self._mode_text = label(role="muted", wrap=True)
        self._target_title = label(role="strong")
        self.upstream = text_field("https://api.example.com")
        self.hosts = text_field("Optional, such as api.example.com")
        self.port = text_field("Any")
        self.port.setFixedWidth(64)
        self.others = QCheckBox("Allow other devices")
        self.ca_file = text_field("A PEM file of your server's CA")
        self.insecure = QCheckBox("Trust any server's certificate")
        self.problem = label(role="error", wrap=True)
        self._more = framed(column(self.ca_file, self.insecure, gap=6), "")
        self.more = button("Server's certificate…", self._show_more, "link")
        self._fields: dict[str, QLineEdit] = {
            "upstream": self.upstream,
            "host": self.hosts,
            "listen": self.port,
            "cacert": self.ca_file,
        }
        self._describe()
        self._lay_out()
        self._show_choices(ProxyChoices.remembered())

    def settings(self) -> ProxySettings:
        """Raises InputError, for `show_problem`."""
        reverse, port = self.mode == "reverse", self.port.text().strip() or "0"
        if reverse and not self.upstream.text().strip():
            raise InputError("is needed: enter the base URL that the app uses now", "upstream")
        if not (port.isascii() and port.isdigit() and len(port) <= 5 and int(port) <= 65535):
            raise InputError("must be a number up to 65535, or empty for any free one", "listen")
        return ProxySettings.parse(
            f"{EVERY_ADDRESS if self.others.isChecked() else LOOPBACK}:{port}",
            self.upstream.text().strip() if reverse else None,
            () if reverse else self.watched_hosts(),
            ask=self.others.isChecked(),
            ca_file=self.ca_file.text().strip(),
            insecure=self.insecure.isChecked(),
        )

    def connection(self) -> CommandProxy:
        """As a test file holds it. It is not checked, since a test may use variables."""
        reverse, port = self.mode == "reverse", self.port.text().strip()
        return CommandProxy.model_construct(
            upstream=self.upstream.text().strip() if reverse else "",
            hosts=() if reverse else tuple(self.watched_hosts()),
            listen=f"{EVERY_ADDRESS}:{port or 0}" if self.others.isChecked() else port,
            ca_file=self.ca_file.text().strip(),
            insecure=self.insecure.isChecked(),
        )

    def show_connection(self, proxy: CommandProxy) -> None:
        choices = ProxyChoices.model_construct(
            mode="reverse" if proxy.upstream else "forward",
            upstream=proxy.upstream,
            hosts=", ".join(proxy.hosts),
            port=proxy.listen.rpartition(":")[2],
            ca_file=proxy.ca_file,
        )
        self._show_choices(choices)
        self.others.setChecked(bool(proxy.allow))
        self.insecure.setChecked(proxy.insecure)
        if proxy.insecure:
            self._show_more()

    def remember(self) -> None:
        """Only after a start, and only the mode's own field, since no other text was checked."""
        own = {"upstream": self.upstream} if self.mode == "reverse" else {"hosts": self.hosts}
        fields = own | {"port": self.port, "ca_file": self.ca_file}
        texts = {name: field.text().strip() for name, field in fields.items()}
        ProxyChoices.remembered().model_copy(update={"mode": self.mode, **texts}).remember()

    def add_host(self, host: str) -> None:
        self.hosts.setText(", ".join(dict.fromkeys([*self.watched_hosts(), host])))
        self.remember()

    def show_problem(self, error: InputError | None) -> None:
        name, cause = error.problems[0] if error else ("", "")
        is_sentence = cause[:1].isupper() or name not in _TITLES
        self.problem.setText(cause if is_sentence else f"{_TITLES[name]} {cause.rstrip('.')}.")
        self.problem.setVisible(error is not None)
        for key, field in self._fields.items():
            restyle(field, "invalid", key == name)
        if name == "cacert":
            self._show_more()
        if name in self._fields:
            self._fields[name].setFocus()

    def watched_hosts(self) -> list[str]:
        return self.hosts.text().replace(",", " ").split()

    def _choose(self, mode: ProxyMode) -> None:
        self.mode = mode
        for each, segment in self.modes.items():
            segment.setChecked(each == mode)
        self._mode_text.setText(_MODES[mode][1])
        self._target_title.setText("Your server" if mode == "reverse" else "HTTPS hosts to read")
        self.upstream.setVisible(mode == "reverse")
        self.hosts.setVisible(mode == "forward")
        self.show_problem(None)

    def _show_more(self) -> None:
        self.more.hide()
        self._more.show()

    def _show_choices(self, choices: ProxyChoices) -> None:
        self.upstream.show_value(choices.upstream)
        self.hosts.show_value(choices.hosts)
        self.port.show_value(choices.port)
        self.ca_file.show_value(choices.ca_file)
        self._choose(choices.mode)
        self._show_more() if choices.ca_file else self._more.hide()

    def _describe(self) -> None:
        describe(self.upstream, "Your server", "The base URL that the app uses now.")
        describe(
            self.hosts,
            "HTTPS hosts to read",
            "Names or patterns such as *.example.com, with commas between them. Other HTTPS passes "
            "through unread, and you can watch it with one click.",
        )
        describe(self.port, "Port", "Where RetryLab listens. Leave it empty for any free port.")
        describe(
            self.others,
            "Allow other devices",
            "Listen on this computer's network too. RetryLab asks before it lets a device in.",
        )
        describe(
            self.ca_file, "CA file", "For a server whose certificate the system does not trust."
        )
        describe(self.insecure, "Trust any server's certificate", "Only for a test server.")

    def _lay_out(self) -> None:
        for segment in self.modes.values():
            segment.setCheckable(True)
        for field in self._fields.values():
            field.returnPressed.connect(self.submitted)
            field.textEdited.connect(lambda: self.show_problem(None))
        self.setLayout(
            column(
                label("The app will use RetryLab as its", "strong"),
                framed(row(*self.modes.values(), gap=0, margin=2), "well"),
                self._mode_text,
                self._target_title,
                self.upstream,
                self.hosts,
                row(self.others, STRETCH, label("Port"), self.port, gap=6),
                row(self.more, STRETCH),
                self._more,
                self.problem,
            )
        )
