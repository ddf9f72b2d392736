"""The Auth and Settings tabs."""

from functools import partial, reduce

from pydantic.alias_generators import to_snake
from PySide6.QtWidgets import QWidget

from retrylab.formats.errors import InputError, Problem
from retrylab.gui.editors.request.inputs import FileInput, SecretInput, seed_field
from retrylab.gui.editors.request.oauth import GRANTS, add_token_step
from retrylab.gui.editors.request.tabs import MARGIN, RequestTab
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import (
    STRETCH,
    Grow,
    button,
    column,
    label,
    restyle,
    row,
    scrolling,
)
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import Choice, Switch, text_field
from retrylab.gui.widgets.tasks import spawn

AUTH_KINDS = {
    "none": "None",
    "bearer": "Bearer token",
    "basic": "Basic",
    "digest": "Digest",
    "apiKey": "API key",
}
PROXY_KINDS = {"system": "The system’s proxy", "none": "None", "named": "The URL below"}
SEED_HELP = "The same seed repeats jitter and random faults. It applies from a run's first Send."
_AUTH_ROWS = {
    "none": (),
    "bearer": ("token",),
    "basic": ("username", "password"),
    "digest": ("username", "password"),
    "apiKey": ("keyName", "keyValue", "keyIn"),
}


class FormTab(RequestTab):
    """A row's key is its field's path in a file, such as `tls.caFile`."""

    def __init__(self, workbench: QtWorkbench, *forms: Form) -> None:
        super().__init__(workbench)
        self.rows = {key: each for form in forms for key, each in form.rows.items()}
        for form in forms:
            form.edited.connect(self.take_edit)

    def show_request(self, origin: object) -> None:
        for key, each in self.rows.items():
            if key != "seed":
                each.input.show_value(reduce(getattr, _attributes(key), self.request))

    def take_edit(self, key: str) -> None:
        edited = self.rows[key]
        part, *field = _attributes(key)
        value = edited.input.value()
        if field:
            value = getattr(self.request, part).model_copy(update={field[0]: value})
        self.change(edited.widget, **{part: value})

    def mark(self, problems: list[Problem]) -> None:
        faulty = {problem.field for problem in problems}
        for key, each in self.rows.items():
            field: QWidget = each.widget.focusProxy() or each.widget
            restyle(field, "invalid", key in faulty or (key == "proxy.url" and "proxy" in faulty))


class AuthTab(FormTab):
    def __init__(self, workbench: QtWorkbench) -> None:
        form = Form()
        form.add("auth.kind", "Type", Choice(AUTH_KINDS.items()))
        form.add("auth.token", "Token", SecretInput("Token", "The token, or {{token}}"))
        form.add("auth.username", "User name", text_field())
        form.add("auth.password", "Password", SecretInput("Password"))
        form.add("auth.keyName", "Name", text_field(), "The header's or the parameter's name.")
        form.add("auth.keyValue", "Key", SecretInput("Key", "The key, or {{apiKey}}"))
        form.add("auth.keyIn", "Sent in", Choice([("header", "A header"), ("query", "The query")]))
        super().__init__(workbench, form)
        form.setMaximumWidth(560)
        hint = (
            "A credential typed here is never saved: saving the test turns it into a secret. To "
            "have it next time, write {{token}} and keep that in an environment."
        )
        oauth = row(label("Or add a step that gets the token:", "muted"))
        for grant in GRANTS:
            oauth.addWidget(button(f"{grant}…", partial(self._add_token_step, grant), "link"))
        oauth.addStretch(1)
        self.setLayout(column(form, oauth, STRETCH, label(hint, "muted", wrap=True), margin=MARGIN))
        self.setFocusProxy(self.rows["auth.kind"].widget)

    def show_request(self, origin: object) -> None:
        super().show_request(origin)
        shown = ("kind", *_AUTH_ROWS[self.request.auth.kind])
        for key, each in self.rows.items():
            each.set_visible(key.removeprefix("auth.") in shown)

    def _add_token_step(self, grant: str) -> None:
        spawn(self, add_token_step(self, self.workbench, grant))


class SettingsTab(FormTab):
    def __init__(self, workbench: QtWorkbench) -> None:
        tls, route, run = _tls_form(), _route_form(), Form()
        self.seed = seed_field()
        run.add("seed", "Seed", self.seed, SEED_HELP)
        super().__init__(workbench, tls, route, run)
        left = column(label("TLS", "heading"), tls, STRETCH)
        right = column(
            label("CONNECTION", "heading"),
            route,
            label("RUN", "heading"),
            run,
            label(SEED_HELP, "muted", wrap=True),
            STRETCH,
        )
        sides = row(Grow(left, 6), Grow(right, 5), gap=24, margin=MARGIN)
        self.setLayout(column(scrolling(sides)))
        self.setFocusProxy(self.rows["tls.verify"].widget)
        workbench.changed.connect(self._show_seed)
        self._show_seed({"seed"}, None)

    def takes_variables(self, field: QWidget) -> bool:
        return field is not self.seed

    def problems(self) -> list[Problem]:
        try:
            self.seed.value()
        except InputError as error:
            return [Problem("seed", str(error))]
        return []

    def show_request(self, origin: object) -> None:
        super().show_request(origin)
        self.rows["proxy.url"].set_visible(self.request.proxy.kind == "named")

    def take_edit(self, key: str) -> None:
        if key != "seed":
            super().take_edit(key)
        elif not self.problems():
            self.workbench.edit(self.seed, seed=self.seed.value())
        restyle(self.seed, "invalid", bool(self.problems()))

    def _show_seed(self, names: set[str], origin: object) -> None:
        if "seed" in names and origin is not self.seed:
            self.seed.show_value(self.workbench.draft.seed)


def _attributes(key: str) -> list[str]:
    return [name if name.islower() else to_snake(name) for name in key.split(".")]


def _tls_form() -> Form:
    form = Form()
    form.add(
        "tls.verify",
        "Verify the server",
        Switch(),
        "When this is off, any certificate is accepted.",
    )
    form.add(
        "tls.caFile",
        "Extra CA",
        FileInput("Extra CA", "Only the system’s CAs"),
        "A PEM or DER file, trusted beside the system's store.",
    )
    form.add(
        "tls.clientCert",
        "Certificate",
        FileInput("Client certificate", "None, or a PEM or .p12 file"),
        "A PEM, .p12 or .pfx file that identifies this client to the server.",
    )
    form.add("tls.clientKey", "Private key", FileInput("Private key", "In the same file"))
    form.add(
        "tls.keyPassword",
        "Key password",
        SecretInput("Key password", "None"),
        "It opens the key or the .p12 file.",
    )
    return form


def _route_form() -> Form:
    form = Form()
    form.add(
        "followRedirects",
        "Follow redirects",
        Switch(),
        "When this is off, a redirect is the result.",
    )
    form.add("http2", "HTTP/2", Switch(), "Calls then share one connection, if the server agrees.")
    form.add(
        "proxy.kind", "Proxy", Choice(PROXY_KINDS.items()), "The system's is skipped for loopback."
    )
    form.add("proxy.url", "Proxy URL", text_field("http://host:8080"))
    return form
