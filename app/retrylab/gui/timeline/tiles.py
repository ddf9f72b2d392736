"""The headline figures above the timeline."""

from PySide6.QtWidgets import QFrame, QWidget

from retrylab.analysis.calls.duplicates import duplicate_of
from retrylab.analysis.tail import Tail
from retrylab.formats.units import counted
from retrylab.gui.widgets.basics import ShrinkingLabel, column, describe, label, restyle, row
from retrylab.record.model.run import Run


class Tile(QFrame):
    def __init__(self, name: str, help_text: str) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.value = label(role="figure")
        self.caption = ShrinkingLabel(role="muted")
        self.setLayout(column(self.value, self.caption, gap=0, margin=(12, 4, 6, 5)))
        describe(self, name, help_text)

    def show_figure(self, value: str, caption: str) -> None:
        self.value.setText(value)
        self.caption.setText(caption)


class Tiles(QWidget):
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
        )
        self.saved.show_figure(f"{counts.succeeded_after_retry:,}", "saved by a retry")
        retries = counted(counts.retries, "retry", "retries")
        self.attempts.show_figure(f"{counts.attempts:,}", f"attempts, with {retries}")
        self.rejected.show_figure(f"{counts.rejected:,}", "rejected by the breaker")
        self.failed.show_figure(f"{counts.failed:,}", "failed")
        self.rejected.setVisible(not run.inferred)  # the proxy cannot see an app's breaker
        self.failed.setVisible(run.inferred)
        self._show_writes()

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
            self.duplicates.show_figure(f"{undecided:,} ?", "could not tell if duplicated")
        elif undecided:
            self.duplicates.show_figure(f"{harmful:,}", f"duplicated, {undecided:,} could not tell")
        else:
            self.duplicates.show_figure(f"{harmful:,}", f"duplicate write{'s' * (harmful != 1)}")
        restyle(
            self.duplicates, "role", "danger" if harmful else "warning" if undecided else "card"
        )
