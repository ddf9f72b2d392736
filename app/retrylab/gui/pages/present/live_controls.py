"""The live device's toggles, with Send, Stop and Clear."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton

from retrylab.gui.editors.conditions.bar import NUMBERED, SILENT, ConditionBar
from retrylab.gui.run_feed import RunFeed
from retrylab.gui.widgets.basics import button, label

_PROFILE_WIDTH = 150


class LiveControls(ConditionBar):
    used = Signal()

    def __init__(self, session: RunFeed, send: Callable[[], object] | None) -> None:
        """Without `send`, the calls are an app's own, which RetryLab cannot start or stop."""
        actions = (
            button("Send", send, "primary", "Send the Live page's request (Ctrl+Enter)"),
            button("Stop", session.stop, "", "Stop the running calls (S)"),
            button("Clear", session.clear, "", "Start again with a new device (Ctrl+K)"),
        )
        owner = label("Live device" if send else "Your app", "muted")
        super().__init__(session, owner, *actions, common=(*NUMBERED, SILENT))
        self.send_button, self.stop_button, self.clear_button = actions
        self.send_button.setVisible(send is not None)
        self.stop_button.setVisible(send is not None)
        self.options.hide()  # it opens a form
        for each in self.findChildren(QPushButton):
            each.clicked.connect(self.used)
        self.profile.edited.connect(self.used)

    def set_scale(self, scale: float) -> None:
        self.profile.setFixedWidth(round(_PROFILE_WIDTH * scale))
