"""The list of presets and of the user's own policies, and saving to that list."""

from PySide6.QtCore import Qt, Signal

from retrylab.fleet.comparison.libraries import library_of
from retrylab.gui.widgets.basics import button, describe, tooltip
from retrylab.gui.widgets.dialogs import ask, ask_for_text
from retrylab.gui.widgets.inputs import Choice
from retrylab.gui.widgets.tasks import spawn
from retrylab.gui.widgets.toast import notify
from retrylab.policy.model import PRESETS, Policy
from retrylab.workbench.stored.libraries import POLICY_LIBRARY, forget_policy_file, saved_policies
from retrylab.workbench.views.policy_values import EDITED

_LONGEST_NAME = 80


def saved_policy_options() -> list[tuple[Policy, str]]:
    own = dict.fromkeys(saved_policies().values())
    return [(policy, f"Saved: {policy.name[:_LONGEST_NAME] or 'Untitled'}") for policy in own]


class PolicyPicker(Choice):
    saved = Signal(Policy)

    def __init__(self) -> None:
        super().__init__()
        self._policy = Policy()
        self._own: list[tuple[Policy, str]] = []
        self.remove = button("Remove from the list…", lambda: spawn(self, self._remove()), "link")
        describe(self, "Preset", "Start from a ready-made policy, or from one that you saved.")
        self.opening.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        presets = list(PRESETS.by_key.values())
        self._own = saved_policy_options()
        self.set_options([*((preset, preset.name) for preset in presets), *self._own])
        for index, preset in enumerate(presets):
            if library := library_of(preset):
                self.setItemData(index, tooltip(library.title), Qt.ItemDataRole.ToolTipRole)
        self.show_policy(self._policy)

    def show_policy(self, policy: Policy) -> None:
        self._policy = policy
        self.setPlaceholderText(policy.name[:_LONGEST_NAME] or "Custom")
        self.show_value(policy)
        self.update()
        self.remove.setHidden(all(own != policy for own, _ in self._own))

    async def save(self, policy: Policy) -> None:
        is_preset = POLICY_LIBRARY.is_bundled(policy.name.removesuffix(EDITED))
        suggested = POLICY_LIBRARY.unused_name("My policy") if is_preset else policy.name
        name = await ask_for_text(self.window(), "Save the policy", "Name", suggested, "Save")
        if name is None:
            return
        if POLICY_LIBRARY.is_bundled(name):
            notify(self, f"{name} is the name of a preset. Save it under another name.")
            return
        path = POLICY_LIBRARY.path_of(name)
        question = f"A saved policy is already named {name}."
        if path and not await ask(self.window(), "Replace the policy?", question, "Replace"):
            return
        named = policy.model_copy(update={"name": name})
        POLICY_LIBRARY.keep(named, path)
        self.refresh()
        self.saved.emit(named)
        notify(self, f"Saved {name}. It is listed after the presets, in Live and Compare.")

    async def _remove(self) -> None:
        policy = self._policy
        text = f"{policy.name} leaves the list. The form and any file that you exported stay."
        if not await ask(self.window(), "Remove the policy?", text, "Remove"):
            return
        for path in [path for path, own in saved_policies().items() if own == policy]:
            if path.parent == POLICY_LIBRARY.folder:
                POLICY_LIBRARY.delete(path)
            forget_policy_file(path)
        self.refresh()
