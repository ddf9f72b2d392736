"""The live controls of the network. They show its real state, whoever changed it."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from retrylab.gui.editors.conditions.options import OptionsPopup, ToggleSettings
from retrylab.gui.editors.conditions.profiles import KINDS, Network, NetworkChoice, figures_of
from retrylab.gui.run_feed import RunFeed
from retrylab.gui.widgets.basics import (
    STRETCH,
    ShrinkingLabel,
    button,
    column,
    framed,
    row,
    tooltip,
)
from retrylab.network.conditions import CONDITIONS, Conditions
from retrylab.network.conditions.kinds.drop_streams import StreamDrop
from retrylab.network.profiles import Kind

TOGGLES = {
    toggle.name: (condition, toggle)
    for condition in CONDITIONS.values()
    for toggle in condition.toggles
}
SWITCH_SHORTCUT, SILENT_SHORTCUT = "Alt+N", "Alt+0"
# These have the shortcuts from Alt+1 on.
NUMBERED = (
    *("Signal lost", "Dead zone", "DNS fails", "Carrier block"),
    *("Lose response", "Server error", "Slow server", "Background"),
)
COMMON = ("Signal lost", "Lose response", "Server error")
SILENT = "Silent handover"
_STREAM_DROPS = (
    ("Drop streams", StreamDrop(), "Break the WebSockets and other streams that are open now."),
    ("Silence streams", StreamDrop(silent=True), "Let the open streams go quiet, with no reset."),
)


class ConditionBar(QFrame):
    def __init__(
        self, session: RunFeed, *extras: QWidget, common: Collection[str] = COMMON
    ) -> None:
        """A toggle that is not `common` is under Options, and in the bar only while it is on."""
        super().__init__()
        self._common = common
        self._left_out = {"Background"} if session.run.inferred else set()  # the device does that
        self.setProperty("role", "card")
        self._session = session
        self._shown: Conditions | None = None
        self._networks: dict[Kind, Network] = {"wifi": "wifi", "cellular": "lte"}
        self._settings = ToggleSettings.of(session)
        self._settings.changed.connect(self._name_chips)
        self._popup: OptionsPopup | None = None
        self.kinds = {
            kind: _checkable(title, "segment", CONDITIONS["network"].help_text, self._switch, kind)
            for kind, title in KINDS
        }
        self.profile = NetworkChoice(same_kind=True)
        self.profile.setFixedWidth(116)
        self.profile.edited.connect(lambda: session.change(network=self.profile.value()))
        self.silent = _checkable(
            SILENT,
            "chip",
            "A change of network leaves old connections hanging, with no reset.",
            self._toggle_silence,
        )
        self.figures = ShrinkingLabel(role="muted")
        self.chips = {
            name: _checkable(name, "chip", toggle.help_text, self._toggle, name)
            for name, (_, toggle) in TOGGLES.items()
        }
        for digit, name in enumerate(NUMBERED, 1):
            if name not in self._left_out:
                self._add_shortcut(self.chips[name], f"Alt+{digit}")
        self._add_shortcut(self.silent, SILENT_SHORTCUT)
        QShortcut(QKeySequence(SWITCH_SHORTCUT), self, self._switch_to_other)
        for segment in self.kinds.values():
            _name_shortcut(segment, SWITCH_SHORTCUT)
        self.options = button(
            "Options…", self._open_options, "link", "More conditions, and settings."
        )
        segments = framed(row(*self.kinds.values(), gap=0, margin=2), "well")
        link = row(segments, self.profile, self.silent, self.figures, STRETCH, *extras)
        in_order = sorted(self.chips, key=lambda name: name not in common)
        faults = row(*(self.chips[name] for name in in_order), self.options, STRETCH, gap=5)
        self.setLayout(column(link, faults, gap=6, margin=(10, 7, 10, 7)))
        session.updated.connect(self._show_conditions)
        self._show_conditions()

    def _add_shortcut(self, chip: QPushButton, keys: str) -> None:
        # Not the button's own shortcut, which Qt drops when it is hidden or its text changes.
        QShortcut(QKeySequence(keys), self, chip.click)
        _name_shortcut(chip, keys)

    def _switch(self, kind: Kind) -> None:
        for each, segment in self.kinds.items():
            segment.setChecked(each == kind)
        self._session.change(network=self._networks[kind])

    def _toggle_silence(self) -> None:
        handover = self._session.conditions.handover
        self._session.change(
            handover=handover.model_copy(update={"silent": self.silent.isChecked()})
        )

    def _switch_to_other(self) -> None:
        next(segment for segment in self.kinds.values() if not segment.isChecked()).click()

    def _toggle(self, name: str) -> None:
        condition, toggle = TOGGLES[name]
        key, checked = condition.key, self.chips[name].isChecked()
        on = self._settings.values.get(key, toggle.value)
        self._session.change(**{key: on if checked else getattr(Conditions(), key)})

    def _current_settings(self) -> dict[str, Any]:
        """A toggle that is on shows what is in force, even if a scenario set it."""
        now = self._session.conditions
        return {key: getattr(now, key) or value for key, value in self._settings.values.items()}

    def _open_options(self) -> None:
        values = {"handover": self._session.conditions.handover} | self._current_settings()
        if self._popup is None:
            self._popup = OptionsPopup(self, values, self._make_folded_toggles())
            self._popup.chosen.connect(self._take_option)
        self._popup.open_under(self.options, values)

    def _make_folded_toggles(self) -> list[QPushButton]:
        twins = []
        for name, chip in self.chips.items():
            if name not in (*self._common, *self._left_out):
                twins.append(twin := _checkable(name, "chip", "", chip.click))
                twin.setToolTip(chip.toolTip())
                twin.setChecked(chip.isChecked())
                chip.toggled.connect(twin.setChecked)
        drops = (
            button(title, partial(self._session.change, drop_streams=drop), "chip", help_text)
            for title, drop, help_text in _STREAM_DROPS
            if self._session.run.inferred
        )
        return [*twins, *drops]

    def _take_option(self, key: str, value: object) -> None:
        if key in self._settings.values:
            self._settings.values[key] = value
        if getattr(self._session.conditions, key):
            self._session.change(**{key: value})
        self._settings.changed.emit()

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
        self._fold(SILENT, self.silent)
        for name, (condition, toggle) in TOGGLES.items():
            value = getattr(conditions, condition.key)
            self.chips[name].setChecked(
                bool(value) if toggle.has_settings else value == toggle.value
            )
            self._fold(name, self.chips[name])
        self._name_chips()

    def _fold(self, name: str, chip: QPushButton) -> None:
        chip.setVisible(chip.isChecked() or (name in self._common and name not in self._left_out))

    def _name_chips(self) -> None:
        settings = self._current_settings()
        for name, (condition, toggle) in TOGGLES.items():
            self.chips[name].setText(condition.toggle_text(toggle, settings.get(condition.key)))


def _name_shortcut(widget: QPushButton, keys: str) -> None:
    shown = QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)
    widget.setToolTip(tooltip(f"{widget.accessibleDescription()} Shortcut: {shown}"))


def _checkable(
    text: str, role: str, help_text: str, act: Callable[..., None], *arguments: str
) -> QPushButton:
    widget = button(text, partial(act, *arguments), role, help_text)
    widget.setCheckable(True)
    return widget
