"""The live controls of the network. They show its real state, whoever changed it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from retrylab.formats.units import rough_duration
from retrylab.gui.editors.conditions.forms import CONDITIONS
from retrylab.gui.editors.conditions.options import OptionsPopup
from retrylab.gui.editors.conditions.profiles import KINDS, Network, NetworkChoice, figures_of
from retrylab.gui.session import Session
from retrylab.gui.widgets.basics import STRETCH, ShrinkingLabel, button, column, framed, row
from retrylab.network.conditions import Conditions, InjectedAnswer, RequestShare
from retrylab.network.profiles import Kind
from retrylab.network.wording import share_text


class Toggle(NamedTuple):
    key: str
    on: str | None  # None where the options say what "on" is
    help_text: str = ""


TOGGLES = {
    "Signal lost": Toggle("signal", "lost", "Running and new attempts fail at once as offline."),
    "Dead zone": Toggle("signal", "dead", "Full bars, but nothing moves until a timeout fires."),
    "DNS fails": Toggle("dns", "fail"),
    "Carrier block": Toggle("carrier", "blocked"),
    "Lose response": Toggle("lose_responses", None),
    "Server error": Toggle("server", None),
    "Slow server": Toggle("server_delay_ms", None),
    "Background": Toggle("app", "background"),
}


class ConditionBar(QFrame):
    def __init__(self, session: Session, *extras: QWidget) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._session = session
        self._shown: Conditions | None = None
        self._networks: dict[Kind, Network] = {"wifi": "wifi", "cellular": "lte"}
        self._options: dict[str, Any] = {
            "lose_responses": RequestShare(),
            "server": InjectedAnswer(),
            "server_delay_ms": 2000,
        }
        self._popup: OptionsPopup | None = None
        self.kinds = {
            kind: _checkable(title, "segment", CONDITIONS["network"].help_text, self._switch, kind)
            for kind, title in KINDS
        }
        self.profile = NetworkChoice(same_kind=True)
        self.profile.setFixedWidth(116)
        self.profile.edited.connect(lambda: session.change(network=self.profile.value()))
        self.silent = _checkable(
            "Silent handover",
            "chip",
            "A change of network leaves old connections hanging, with no reset.",
            self._toggle_silence,
        )
        self.figures = ShrinkingLabel(role="muted")
        self.chips = {
            name: _checkable(name, "chip", told or CONDITIONS[key].help_text, self._toggle, name)
            for name, (key, _, told) in TOGGLES.items()
        }
        self.options = button("Options…", self._open_options, "link", "Set what the toggles do.")
        segments = framed(row(*self.kinds.values(), gap=0, margin=2), "well")
        link = row(segments, self.profile, self.silent, self.figures, STRETCH, *extras)
        faults = row(*self.chips.values(), STRETCH, self.options, gap=5)
        self.setLayout(column(link, faults, gap=6, margin=(10, 7, 10, 7)))
        session.updated.connect(self._show_conditions)
        self._show_conditions()

    def _switch(self, kind: Kind) -> None:
        for each, segment in self.kinds.items():
            segment.setChecked(each == kind)
        self._session.change(network=self._networks[kind])

    def _toggle_silence(self) -> None:
        handover = self._session.conditions.handover
        self._session.change(
            handover=handover.model_copy(update={"silent": self.silent.isChecked()})
        )

    def _toggle(self, name: str) -> None:
        key, on, _ = TOGGLES[name]
        checked = self.chips[name].isChecked()
        self._session.change(
            **{key: (on or self._options[key]) if checked else getattr(Conditions(), key)}
        )

    def _open_options(self) -> None:
        if self._popup is None:
            self._popup = OptionsPopup(self)
            self._popup.chosen.connect(self._take_option)
        conditions = self._session.conditions
        values = {key: getattr(conditions, key) or value for key, value in self._options.items()}
        self._popup.open_under(self.options, values | {"handover": conditions.handover})

    def _take_option(self, key: str, value: object) -> None:
        if key in self._options:
            self._options[key] = value
        if getattr(self._session.conditions, key):
            self._session.change(**{key: value})
        self._name_chips(self._session.conditions)

    def _show_conditions(self) -> None:
        conditions = self._session.conditions
        if conditions is self._shown:
            return
        self._shown = conditions
        self._networks[conditions.profile.kind] = conditions.network
        for kind, segment in self.kinds.items():
            segment.setChecked(kind == conditions.profile.kind)
        self.profile.show_value(conditions.network)
        self.figures.setText(figures_of(conditions.profile))
        self.silent.setChecked(conditions.handover.silent)
        for name, (key, on, _) in TOGGLES.items():
            value = getattr(conditions, key)
            self.chips[name].setChecked(value == on if on else bool(value))
        self._name_chips(conditions)

    def _name_chips(self, conditions: Conditions) -> None:
        lose, server, delay_ms = (
            getattr(conditions, key) or value for key, value in self._options.items()
        )
        self.chips["Lose response"].setText(f"Lose response{share_text(lose)}")
        self.chips["Server error"].setText(f"Server {server.status}{share_text(server)}")
        self.chips["Slow server"].setText(f"Server +{rough_duration(delay_ms)}")


def _checkable(
    text: str, role: str, help_text: str, act: Callable[..., None], *arguments: str
) -> QPushButton:
    widget = button(text, partial(act, *arguments), role, help_text)
    widget.setCheckable(True)
    return widget
