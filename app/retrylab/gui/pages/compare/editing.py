"""The policy form, on one of the policies being compared."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from retrylab.formats.errors import InputError
from retrylab.gui.charts.series import LETTERS, Swatch
from retrylab.gui.editors.policy.editor import PolicyEditor
from retrylab.gui.pages.compare.policy_list import ComparedPolicy
from retrylab.gui.widgets.basics import STRETCH, button, column, framed, row
from retrylab.policy.model import Policy


class PolicyEditing(QWidget):
    """Editing the Live form's policy makes a copy, so the form is left as it is."""

    typed = Signal()
    done = Signal()
    sent_to_live = Signal(Policy)

    def __init__(self, slot: ComparedPolicy, method: str) -> None:
        super().__init__()
        self.slot = slot
        self.editor = PolicyEditor(slot.policy)
        self.editor.set_method(method)
        self.back = button("Done", self.done.emit, help_text="Back to the policies and scenario.")
        self.use = button("Use in Live", self._send, "link", "Put this policy in the Live form.")
        head = row(Swatch(slot.swatch.series), STRETCH, self.use, self.back, margin=(12, 4, 6, 4))
        self.setLayout(column(framed(head), self.editor))
        self.editor.edited.connect(lambda policy, _origin: slot.hold(policy))
        inputs = [
            *(each.input for each in self.editor.rows.values()),
            *self.editor.switches.values(),
        ]
        for each in inputs:
            each.edited.connect(self.typed)

    def check(self) -> None:
        """Raises InputError while the form holds no policy."""
        problems = self.editor.problems()
        self.use.setEnabled(not problems)
        if problems:
            letter = LETTERS[self.slot.swatch.series]
            raise InputError(f"Policy {letter} is half-typed: {problems[0].cause}.")

    def _send(self) -> None:
        self.sent_to_live.emit(self.slot.policy)
