"""What the inspector's tabs are looking at."""

from typing import NamedTuple, Protocol

from retrylab.record.model.entries import Attempt, CallRecord
from retrylab.record.model.run import Run

CHOOSE_A_CALL = "Click a call on the timeline, or reach it with the arrow keys,"


class Focus(NamedTuple):
    run: Run
    call: CallRecord | None = None
    attempt: Attempt | None = None
    call_index: int | None = None
    chosen_attempt: int | None = None  # its index, if the user chose it


class InspectorTab(Protocol):
    def show_focus(self, focus: Focus) -> None:
        """Called for each frame while the tab is in view, so it must notice what is not new."""
