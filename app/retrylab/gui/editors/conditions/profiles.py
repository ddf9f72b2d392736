"""Choosing a link: the bundled profiles, and the user's own."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QWidget

from retrylab.formats.document import validate
from retrylab.formats.errors import InputError, Problem
from retrylab.formats.model import respell
from retrylab.formats.units import exact_number, rough_duration
from retrylab.gui.widgets.basics import STRETCH, button, column, describe, label, row
from retrylab.gui.widgets.dialogs import answer_of
from retrylab.gui.widgets.form import Form
from retrylab.gui.widgets.inputs import Choice, duration_field, number_field, text_field
from retrylab.gui.widgets.tasks import spawn
from retrylab.network.profiles import PROFILES, Kind, Profile, ProfileName, profile_of
from retrylab.workbench.stored.profiles import replace_profile, saved_profiles

Network = ProfileName | Profile
KINDS: tuple[tuple[Kind, str], ...] = (("wifi", "Wi-Fi"), ("cellular", "Cellular"))
_EDIT = "edit"


def figures_of(profile: Profile) -> str:
    rates = (("down", profile.down_kbps), ("up", profile.up_kbps))
    figures = [f"{rough_duration(profile.rtt_ms)} round trip"] if profile.rtt_ms else []
    figures += [f"{exact_number(kbps / 1000)} Mbit/s {way}" for way, kbps in rates if kbps]
    figures += [f"{profile.loss_percent:g}% loss"] if profile.loss_percent else []
    return ", ".join(figures) or "No added delay"


class NetworkChoice(QWidget):
    """With `same_kind`, it offers only links of the kind that it shows."""

    edited = Signal()

    def __init__(self, *, same_kind: bool = False) -> None:
        super().__init__()
        self._same_kind = same_kind
        self._network: Network = "direct"
        self.choice = Choice()
        describe(self.choice, "Network profile", "The link's speed and round trip.")
        self.choice.edited.connect(self._take_choice)
        self.choice.opening.connect(self._list_options)
        self.setLayout(row(self.choice))
        self.setFocusProxy(self.choice)
        self._list_options()

    def value(self) -> Network:
        return self._network

    def show_value(self, network: Network) -> None:
        if network != self._network:
            self._network = network
            self._list_options()

    def _list_options(self) -> None:
        try:
            saved = saved_profiles()
        except InputError:
            saved = ()  # the dialog names the cause
        kind = profile_of(self._network).kind
        networks: list[Network] = list(dict.fromkeys((*PROFILES, *saved, self._network)))
        options = [
            (network, profile_of(network).title)
            for network in networks
            if not self._same_kind or profile_of(network).kind == kind
        ]
        self.choice.set_options([*options, (_EDIT, "Custom…")])
        self.choice.show_value(self._network)

    def _take_choice(self) -> None:
        if self.choice.value() == _EDIT:
            self.choice.show_value(self._network)
            spawn(self, self._customise())
        else:
            self._network = self.choice.value()
            self.edited.emit()

    async def _customise(self) -> None:
        dialog = ProfileDialog(self, self._network)
        if await answer_of(dialog) and dialog.profile:
            self.show_value(dialog.profile)
            self.edited.emit()


class ProfileDialog(QDialog):
    def __init__(self, parent: QWidget, network: Network) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Custom network")
        self.setMinimumWidth(420)
        self.profile: Profile | None = None
        start = profile_of(network)
        own = isinstance(network, Profile) and start.name
        form = self.form = Form()
        form.add("name", "Name", text_field(), "Saving replaces a profile of the same name.")
        form.add("kind", "Kind", Choice(KINDS), "A change of kind causes a handover.")
        form.add("rttMs", "Round trip", duration_field(), "There and back, such as 300 ms.")
        form.add("jitterMs", "Varies by ±", duration_field(), "Each round trip varies by this.")
        form.add("downKbps", "Download", number_field("kbit/s", empty="No limit"))
        form.add("upKbps", "Upload", number_field("kbit/s", empty="No limit"))
        form.add("lossPercent", "Packet loss", number_field("%"), "It shows as stalls.")
        form.show_values(start.model_dump() | {"name": own or f"My {start.title}"})
        self.problem = label(role="error", wrap=True)
        delete = button("Delete", lambda: self._finish(start.name))
        delete.setVisible(bool(own))
        save = button("Save and use", self._save, "primary")
        save.setDefault(True)
        buttons = row(delete, STRETCH, button("Cancel", self.reject), save)
        self.setLayout(column(form, self.problem, STRETCH, buttons, margin=16))

    def _save(self) -> None:
        values, problems = self.form.read()
        name = values["name"] = values["name"].strip()
        bundled = [profile.name for profile in PROFILES.values()]
        if not name or respell(name, bundled) in bundled:
            problems.append(Problem("name", "must be given, and differ from the bundled ones"))
        try:
            profile = validate(Profile, values)
        except InputError as error:
            problems += error.problems
        self.form.show_problems(problems)
        if not problems:
            self._finish(name, profile)

    def _finish(self, name: str, *profiles: Profile) -> None:
        try:
            replace_profile(name, *profiles)
        except InputError as error:
            self.problem.setText(str(error))
        else:
            self.profile = profiles[0] if profiles else None
            self.accept()
