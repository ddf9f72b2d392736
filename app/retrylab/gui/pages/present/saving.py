"""Saving a decision as a page that replays."""

from functools import partial

from PySide6.QtWidgets import QWidget

from retrylab.formats.names import file_name
from retrylab.gui.widgets.dialogs import file_to_save
from retrylab.gui.widgets.tasks import in_thread
from retrylab.gui.widgets.toast import notify
from retrylab.presentation.decision import Decision


async def save_decision(parent: QWidget, decision: Decision) -> None:
    from retrylab.presentation.replay_page import save_replay_page  # slow to import

    name = file_name(f"decision {decision.fleet.scenario.name}", ".html")
    if path := await file_to_save(parent.window(), "Save the decision", name, "HTML (*.html)"):
        await in_thread(partial(save_replay_page, decision, path), must_finish=True)
        notify(parent, f"Saved {path}")
