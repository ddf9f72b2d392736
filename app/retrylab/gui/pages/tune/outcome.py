"""What a search found."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QWidget

from retrylab.fleet.comparison.description import describe_policy
from retrylab.fleet.tuning.needs import Trial
from retrylab.fleet.tuning.tuner import Tuning
from retrylab.gui.pages.simulation.grid import Grid
from retrylab.gui.pages.tune.front import FrontCard
from retrylab.gui.pages.tune.tables import confirmation_rows, front_rows
from retrylab.gui.widgets.basics import (
    STRETCH,
    Grow,
    button,
    column,
    framed,
    label,
    paragraph,
    restyle,
    row,
)
from retrylab.policy.model import Policy

_STEPS = (
    "1.  Tick the scenarios that your users meet.\n"
    "2.  Say what you need of a policy, and what to keep low.\n"
    "3.  Press Search. RetryLab tries policies on simulated devices, shows the trade-off, and "
    "checks its pick on fresh seeds. Nothing is sent."
)


class TuningResults(QWidget):
    load_asked = Signal(Policy)

    def __init__(self) -> None:
        super().__init__()
        self._tuning: Tuning | None = None
        self.headline = label("Find the policy that meets your needs", "verdict", wrap=True)
        self.policy, self.summary = paragraph(role="well"), paragraph(_STEPS)
        self.policy.setContentsMargins(8, 5, 8, 5)
        self.load = button("Load into the form", self._load_pick, "primary")
        head = row(Grow(self.headline), self.load)
        self.pick = framed(column(head, self.policy, self.summary, gap=6, margin=(12, 8, 12, 10)))
        self.front = FrontCard()
        self.confirmation, self.others = Grid("Confirmation"), Grid("Policies on the front")
        self._confirmed = label(role="muted", wrap=True)
        searched = "As they did on the search's one seed. Only the pick has been confirmed."
        cards = (
            _card("Checked on fresh seeds", self._confirmed, self.confirmation),
            _card("Policies on the front", label(searched, "muted", wrap=True), self.others),
        )
        self.setLayout(column(self.pick, self.front, *cards, STRETCH))
        self._later = (self.policy, self.load, *cards)
        for each in self._later:
            each.hide()

    def show_tuning(self, tuning: Tuning) -> None:
        self._tuning = tuning
        restyle(self.pick, "role", "card" if tuning.meets_needs else "warning")
        self.headline.setText(_headline(tuning))
        self.policy.setText(describe_policy(tuning.policy) + ".")
        self.summary.setText(tuning.summary)
        self.front.show_tuning(tuning)
        seeds = ", ".join(map(str, tuning.confirm_seeds))
        self._confirmed.setText(
            f"The worst of seeds {seeds}, which played no part in the choice, "
            f"against {tuning.baseline.policy.name[:80]}."
        )
        self.confirmation.show_rows(list(confirmation_rows(tuning)))
        self.others.show_rows(list(front_rows(tuning, self._load)))
        for each in self._later:
            each.show()

    def allow_loading(self, allowed: bool) -> None:
        self.load.setEnabled(allowed)
        self.others.setEnabled(allowed)

    def _load_pick(self) -> None:
        assert self._tuning
        self._load(self._tuning.pick)

    def _load(self, trial: Trial) -> None:
        self.load_asked.emit(trial.policy)


def _headline(tuning: Tuning) -> str:
    if tuning.meets_needs:
        return "Found a policy that meets your needs"
    if tuning.pick.meets_needs:
        return "The best policy found did not hold up on fresh seeds"
    if tuning.unmeetable:
        return "No policy can meet your needs"
    return "Nothing tried meets your needs"


def _card(title: str, caption: QWidget, grid: Grid) -> QFrame:
    head = column(label(title, "strong"), caption, gap=1)
    return framed(column(head, grid, gap=4, margin=(12, 8, 8, 8)))
