"""The headline figures above the timeline."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QFrame, QWidget

from retrylab.analysis.calls.duplicates import duplicate_of
from retrylab.analysis.tail import Tail
from retrylab.formats.units import counted
from retrylab.gui.widgets.basics import ShrinkingLabel, column, describe, label, restyle, row
from retrylab.record.model.entries import FAILS_NO_DUPLICATES, CallRecord
from retrylab.record.model.run import Run


class Tile(QFrame):
    pressed = Signal()

    def __init__(self, name: str, help_text: str) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.value = label(role="figure")
        self.caption = ShrinkingLabel(role="muted")
        self.setLayout(column(self.value, self.caption, gap=0, margin=(12, 4, 6, 5)))
        describe(self, name, help_text)

    def make_pressable(self) -> None:
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        help_text = f"{self.accessibleDescription()} Click to go to the next one."
        describe(self, self.accessibleName(), help_text)

    def mousePressEvent(self, _event: QMouseEvent) -> None:
        self.pressed.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return):
            self.pressed.emit()
        else:
            event.ignore()

    def show_figure(self, value: str, caption: str, short_caption: str = "") -> None:
        self.value.setText(value)
        self.caption.short_text = short_caption
        self.caption.setText(caption)


class Tiles(QWidget):
    calls_wanted = Signal(list)
    """A tile was pressed, which counts the calls with these indices."""

    def __init__(self) -> None:
        super().__init__()
        self.succeeded = Tile("Calls succeeded", "Calls whose last attempt got a good answer.")
        self.saved = Tile("Saved by a retry", "Calls that succeeded, but not at the first attempt.")
        self.attempts = Tile(
            "Attempts", "Every try on the network. A retry is any after the first."
        )
        self.rejected = Tile("Rejected", "Calls that the breaker ended.")
        self.failed = Tile("Failed", "Calls whose last attempt failed. A later retry reopens one.")
        self.duplicates = Tile(
            "Duplicate writes",
            "Writes that were carried out twice, or may have been. One with a key whose answers "
            "leave that open is counted apart, as could not tell.",
        )
        layout = row(
            self.succeeded, self.saved, self.attempts, self.rejected, self.failed, self.duplicates
        )
        for index in range(layout.count()):
            layout.setStretch(index, 1)
        self.setLayout(layout)
        self._tail = Tail(Run())
        self._harmful: set[int] = set()
        self._undecided: set[int] = set()
        counted_by: dict[Tile, Callable[[CallRecord], bool]] = {
            self.saved: lambda call: call.saved_by_retry,
            self.rejected: lambda call: call.outcome == "rejected",
            self.failed: lambda call: call.outcome == "failed",
            self.duplicates: lambda call: call.duplicate in FAILS_NO_DUPLICATES,
        }
        for tile, counts in counted_by.items():
            tile.make_pressable()
            tile.pressed.connect(partial(self._want_calls, counts))

    @property
    def duplicate_writes(self) -> int:
        return len(self._harmful)

    def show_run(self, run: Run, *, is_record: bool = False) -> None:
        """In the record of a run that is over, a call that has not ended is not running."""
        self._judge_writes(run)
        counts = run.metrics
        running = counts.calls - counts.ended
        unended = f"{running:,} {'unknown' if is_record else 'running'}"
        self.succeeded.show_figure(
            f"{counts.succeeded:,} of {counts.calls:,}",
            f"succeeded, {unended}" if running else "calls succeeded",
            "succeeded",
        )
        self.saved.show_figure(f"{counts.succeeded_after_retry:,}", "saved by a retry")
        retries = counted(counts.retries, "retry", "retries")
        self.attempts.show_figure(f"{counts.attempts:,}", f"attempts, with {retries}", "attempts")
        self.rejected.show_figure(f"{counts.rejected:,}", "rejected by the breaker", "rejected")
        self.failed.show_figure(f"{counts.failed:,}", "failed")
        self.rejected.setVisible(not run.inferred)  # the proxy cannot see an app's breaker
        self.failed.setVisible(run.inferred)
        self._show_writes()

    def _want_calls(self, counts: Callable[[CallRecord], bool]) -> None:
        calls = enumerate(self._tail.run.calls)
        self.calls_wanted.emit(
            [index for index, call in calls if counts(call) and not call.in_audit]
        )

    def _judge_writes(self, run: Run) -> None:
        if run is not self._tail.run:
            self._tail, self._harmful, self._undecided = Tail(run), set(), set()
        for index, attempt in self._tail.news():
            if attempt is None:  # a call that was reopened is judged again
                self._harmful.discard(index)
                self._undecided.discard(index)
                if (duplicate := duplicate_of(run.calls[index])) and (
                    duplicate.harmful or duplicate.undecided
                ):
                    (self._undecided if duplicate.undecided else self._harmful).add(index)

    def _show_writes(self) -> None:
        harmful, undecided = len(self._harmful), len(self._undecided)
        if undecided and not harmful:
            self.duplicates.show_figure(
                f"{undecided:,} ?", "could not tell if duplicated", "could not tell"
            )
        elif undecided:
            self.duplicates.show_figure(f"{harmful:,}", f"duplicated, {undecided:,} could not tell")
        else:
            self.duplicates.show_figure(f"{harmful:,}", f"duplicate write{'s' * (harmful != 1)}")
        restyle(
            self.duplicates, "role", "danger" if harmful else "warning" if undecided else "card"
        )
