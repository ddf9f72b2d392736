"""Says plainly that the timeline shows an earlier run, and not the live device."""

from collections.abc import Callable
from textwrap import shorten

from PySide6.QtWidgets import QFrame

from retrylab.analysis.naming import run_set_up, run_title
from retrylab.analysis.replay import load_of, repeated_scenario
from retrylab.gui.qt_workbench import QtWorkbench
from retrylab.gui.widgets.basics import Grow, ShrinkingLabel, button, column, paragraph, row
from retrylab.gui.widgets.toast import notify
from retrylab.record.model.run import Run

_LONGEST_DETAILS = 400


class SavedRunBanner(QFrame):
    def __init__(self, workbench: QtWorkbench, back_to_live: Callable[[], None]) -> None:
        super().__init__()
        self.setProperty("role", "warning")
        self._workbench = workbench
        self._back_to_live = back_to_live
        self._run = Run()
        self.title = ShrinkingLabel(role="strong")
        self.details = paragraph(role="muted")
        repeat = self._repeat = button(
            "Load its set-up",
            self._load_set_up,
            help_text="Put its request, policy, conditions and seed in the forms, to repeat it.",
        )
        self._back = button("Back to live", back_to_live)
        texts = column(self.title, self.details, gap=2)
        self.setLayout(row(Grow(texts), repeat, self._back, margin=(12, 8, 10, 8)))

    def show_run(self, run: Run, name: str, result: str) -> None:
        self._run = run
        when = f", from {run.started_at.astimezone():%Y-%m-%d %H:%M:%S}" if run.started_at else ""
        self.title.setText(name if result else f"Showing {name}{when}")
        details = result or f"{run_set_up(run)}, {run_title(run)}"
        self.details.setText(shorten(details, _LONGEST_DETAILS, placeholder=" …"))
        self._back.setText("Back to the grid" if result else "Back to live")
        self._repeat.setVisible(
            bool(run.policy and run.request) and not any(call.step for call in run.calls)
        )

    def _load_set_up(self) -> None:
        run = self._run
        scenario = repeated_scenario(run)
        self._workbench.edit(
            request=run.request,
            policy=run.policy,
            scenario=scenario,
            load=load_of(run),
            seed=run.seed,
        )
        self._back_to_live()
        notify(self, "The forms now hold that run's set-up. Clear and Send repeat it.")
