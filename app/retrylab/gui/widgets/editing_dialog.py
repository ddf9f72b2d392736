"""A dialog that asks before it drops what was typed in it."""

from PySide6.QtWidgets import QDialog

from retrylab.gui.widgets.dialogs import ask
from retrylab.gui.widgets.tasks import spawn


class EditingDialog(QDialog):
    unsaved = False

    def reject(self) -> None:
        if not self.isEnabled():  # it is saving, and the save will close it or say what failed
            return
        parent = self.parentWidget()
        # Once the window has closed, a question would keep the process from ending.
        if self.unsaved and parent and parent.window().isVisible():
            spawn(self, self._ask_to_discard())
        else:
            super().reject()

    async def _ask_to_discard(self) -> None:
        if await ask(self, "Discard your changes?", "They have not been saved.", "Discard"):
            super().reject()
