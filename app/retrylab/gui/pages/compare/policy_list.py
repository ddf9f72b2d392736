"""The policies being compared: where each comes from, and adding and removing them."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from retrylab.fleet.comparison.libraries import library_of
from retrylab.formats.errors import InputError
from retrylab.gui.charts.series import LETTERS, Swatch
from retrylab.gui.editors.policy.picker import saved_policy_options
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import (
    STRETCH,
    button,
    column,
    describe,
    icon_button,
    label,
    literal,
    menu_button,
    row,
    show_text,
)
from retrylab.gui.widgets.dialogs import file_to_open
from retrylab.gui.widgets.inputs import Choice
from retrylab.gui.widgets.tasks import in_thread, spawn
from retrylab.policy.model import PRESETS, Policy
from retrylab.workbench.stored.compare_settings import MAX_POLICIES, MIN_POLICIES

FROM_FILE = "Open a file…"
_LIVE = "live"
_FIRST_RIVALS = ("mobile-default", "naive", "no-retry")
_LONGEST_NAME = 80


def _preset_title(policy: Policy) -> str:
    return f"Library: {policy.name}" if library_of(policy) else policy.name


class ComparedPolicy(QWidget):
    """One policy. While `own` is None, it is whatever the Live form holds."""

    changed = Signal()

    def __init__(self, workbench: QtWorkbench, own: Policy | None) -> None:
        super().__init__()
        self._workbench = workbench
        self.own = own
        self.swatch = Swatch(0)
        self.choice = Choice()
        self.edit = button("Edit", role="link")
        self.remove = icon_button("close", None, "Remove")
        self.differs = button("", self._show_notes, "link")
        self.differs.setCheckable(True)
        self.notes = label(role="muted", wrap=True)
        self.error = label(role="error", wrap=True)
        line = row(self.swatch, self.choice, self.edit, self.remove, gap=0)
        line.insertSpacing(1, 5)
        line.setStretch(2, 1)
        differs = row(self.differs, STRETCH, margin=(46, 0, 0, 0))
        self.setLayout(column(line, differs, self.notes, self.error, gap=2))
        self.error.hide()
        self.choice.edited.connect(self._choose)
        self.choice.opening.connect(self.refresh)
        self.refresh()

    @property
    def policy(self) -> Policy:
        return self._workbench.draft.policy if self.own is None else self.own

    def hold(self, own: Policy | None) -> None:
        self.own = own
        self.refresh()
        self.changed.emit()

    def set_place(self, place: int) -> None:
        name = f"policy {LETTERS[place]}"
        self.swatch.set_series(place)
        describe(self.choice, f"Policy {LETTERS[place]}")
        describe(self.edit, f"Edit {name}", "Change it here, and watch the plots follow.")
        describe(self.remove, f"Remove {name}", "Take it out of the comparison.")

    def refresh(self) -> None:
        presets = list(PRESETS.by_key.values())
        options: list[tuple[object, str]] = [
            (_LIVE, f"Live: {self._workbench.draft.policy.name[:_LONGEST_NAME]}"),
            *((preset, _preset_title(preset)) for preset in presets),
            *saved_policy_options(),
            (FROM_FILE, FROM_FILE),
        ]
        if self.own is not None and self.own not in [value for value, _ in options]:
            options.insert(0, (self.own, self.own.name[:_LONGEST_NAME] or "Untitled"))
        self.choice.set_options(options)
        self.choice.show_value(_LIVE if self.own is None else self.own)
        self._show_notes()

    def check(self, live_problem: str) -> str:
        problem = live_problem if self.own is None else ""
        show_text(self.error, problem)
        return problem

    def _show_notes(self) -> None:
        library = library_of(self.policy)
        differences = library.differences if library else ()
        self.differs.setText("Where the real library differs")
        self.differs.setAccessibleName(f"Where the real {self.policy.name} differs")
        self.differs.setVisible(bool(library))
        self.notes.setText("\n".join(f"• {each}" for each in differences))
        self.notes.setVisible(bool(library) and self.differs.isChecked())

    def _choose(self) -> None:
        chosen = self.choice.value()
        if chosen == FROM_FILE:
            self.refresh()
            spawn(self, self._open())
        else:
            self.hold(None if chosen == _LIVE else chosen)

    async def _open(self) -> None:
        if policy := await _policy_from_file(self):
            self.hold(policy)


class PolicyList(QWidget):
    changed = Signal()
    edit_asked = Signal(ComparedPolicy)

    def __init__(self, workbench: QtWorkbench, remembered: Sequence[Policy | None]) -> None:
        super().__init__()
        self._workbench = workbench
        self.slots: list[ComparedPolicy] = []
        self.add_button, menu = menu_button("Add")
        self._fill(menu)
        menu.aboutToShow.connect(partial(self._fill, menu))
        self._rows = column(gap=4)
        self.setLayout(
            column(row(label("Policies", "title"), STRETCH, self.add_button), self._rows)
        )
        presets = (PRESETS.by_key[key] for key in _FIRST_RIVALS)
        rivals = [preset for preset in presets if preset != workbench.draft.policy]
        for own in remembered if len(remembered) >= MIN_POLICIES else (None, *rivals[:2]):
            self.add(own)

    def add(self, own: Policy | None) -> None:
        slot = ComparedPolicy(self._workbench, own)
        slot.changed.connect(self.changed)
        slot.edit.clicked.connect(lambda: self.edit_asked.emit(slot))
        slot.remove.clicked.connect(lambda: self._remove(slot))
        self.slots.append(slot)
        self._rows.addWidget(slot)
        self._renumber()

    def add_variant(self, of_place: int, policy: Policy) -> None:
        """Beside the policy that it was made from, or in its place if the list is full."""
        if len(self.slots) < MAX_POLICIES:
            self.add(policy)
        else:
            self.slots[of_place].hold(policy)

    def refresh(self) -> None:
        for slot in self.slots:
            slot.refresh()

    def policies(self) -> tuple[Policy, ...]:
        """Raises InputError if one is the Live form's, and that is half-typed."""
        try:
            self._workbench.check_forms("policy")
            live_problem = ""
        except InputError as error:
            live_problem = f"The policy in the Live form is half-typed: {error.problems[0].cause}."
        if any([slot.check(live_problem) for slot in self.slots]):  # noqa: C419 (each shows its own)
            raise InputError(live_problem)
        return tuple(slot.policy for slot in self.slots)

    def _fill(self, menu: QMenu) -> None:
        menu.clear()
        menu.addAction("The Live form's policy", partial(self.add, None))
        for of_libraries in (False, True):
            menu.addSeparator()
            for preset in PRESETS.by_key.values():
                if bool(library_of(preset)) == of_libraries:
                    menu.addAction(literal(_preset_title(preset)), partial(self.add, preset))
        menu.addSeparator()
        for policy, title in saved_policy_options():
            menu.addAction(literal(title), partial(self.add, policy))
        menu.addAction(FROM_FILE, lambda: spawn(self, self._add_file()))

    async def _add_file(self) -> None:
        if (policy := await _policy_from_file(self)) and len(self.slots) < MAX_POLICIES:
            self.add(policy)

    def _remove(self, slot: ComparedPolicy) -> None:
        had_focus = slot.remove.hasFocus()
        self.slots.remove(slot)
        slot.hide()
        slot.deleteLater()
        self._renumber()
        if had_focus:
            self.add_button.setFocus()

    def _renumber(self) -> None:
        previous: QWidget = self.add_button
        for place, slot in enumerate(self.slots):
            slot.set_place(place)
            slot.remove.setEnabled(len(self.slots) > MIN_POLICIES)
            for control in (slot.choice, slot.edit, slot.remove, slot.differs):
                QWidget.setTabOrder(previous, control)
                previous = control
        self.add_button.setEnabled(len(self.slots) < MAX_POLICIES)
        limits = f"Compare from {MIN_POLICIES} to {MAX_POLICIES} policies."
        describe(self.add_button, "Add a policy", limits)
        self.changed.emit()


async def _policy_from_file(parent: QWidget) -> Policy | None:
    path = await file_to_open(parent.window(), "Open a policy")
    return await in_thread(partial(Policy.load, path)) if path else None
