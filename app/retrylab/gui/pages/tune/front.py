"""The trade-off between serving calls and what that costs, over every policy tried."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QFrame

from retrylab.fleet.comparison.description import describe_policy
from retrylab.fleet.comparison.measures import percent
from retrylab.fleet.tuning.needs import GOAL_TITLES, Trial, cost_text
from retrylab.fleet.tuning.tuner import Tuning
from retrylab.formats.names import one_line
from retrylab.formats.units import counted
from retrylab.gui.charts.marks import Dots, HorizontalLine, Line
from retrylab.gui.charts.plots import SHARE, TIME, Plot
from retrylab.gui.widgets.basics import STRETCH, Grow, button, column, label, row

_HINT = "Each policy that the search tries will be a dot here."
_NEAR_PX = 14
_SHOWN_SHARE = 0.8  # of the trials: the worst would squeeze the rest into a corner


class FrontCard(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._tuning: Tuning | None = None
        self.caption = label(role="muted", wrap=True)
        self.key = label(role="muted", wrap=True)
        self.plot = Plot("Trade-off front", y_text=SHARE, hint=_HINT)
        self.plot.setMinimumHeight(210)
        self.plot.set_readout(self.readout)
        self.whole = button("Show every trial", self._draw, "link", "Also the poorest.")
        self.whole.setCheckable(True)
        self.whole.hide()
        title = row(label("The trade-off", "strong"), STRETCH, self.whole)
        head = column(title, self.caption, gap=1, margin=(11, 0, 8, 0))
        foot = column(self.key, margin=(11, 0, 8, 0))
        self.setLayout(column(head, Grow(self.plot), foot, gap=2, margin=(1, 8, 1, 8)))

    def show_tuning(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self.whole.show()
        self._draw()

    def _draw(self) -> None:
        tuning = self._tuning
        assert tuning
        goal, need = tuning.task.goal, tuning.task.needs.success_rate
        costs, rates = _spans(tuning, 1 if self.whole.isChecked() else _SHOWN_SHARE)
        shown = [
            trial
            for trial in tuning.trials
            if trial.cost <= costs[1] and trial.success_rate >= rates[0]
        ]
        self.caption.setText(
            f"Up: calls served in the worst scenario. Across: {GOAL_TITLES[goal].lower()}. "
            "The top left is best."
        )
        key = "● meets the needs   ○ misses them   Line: the front, which no trial beats on both."
        if hidden := len(tuning.trials) - len(shown):
            key += f" {counted(hidden, 'trial is', 'trials are')} off the plot."
        self.key.setText(key)
        self.plot.x_text = TIME if goal == "waiting" else partial(cost_text, goal)
        pick = "The pick" if tuning.meets_needs else "The nearest"
        self.plot.show_marks(
            Dots(*_points([tuning.confirmed]), "accent", "star", 22, label=pick),
            Dots(*_points([tuning.baseline]), "http_error", "d", 15, label=_short(tuning.baseline)),
            HorizontalLine(need, f"Needed: {percent(need)}", on_left=True),
            Line(*_steps(tuning.front, costs[1]), colour="accent"),
            Dots(*_points([each for each in shown if not each.meets_needs]), "faint", hollow=True),
            Dots(*_points([each for each in shown if each.meets_needs]), "success", size=9),
            x=costs,
            y=rates,
        )

    def readout(self, cost: float, rate: float) -> str:
        """Describes the trial under the pointer, or else the best one at this cost."""
        if (tuning := self._tuning) is None:
            return ""
        canvas = self.plot.canvas()

        def distance_px(trial: Trial) -> float:
            gap = canvas.point(trial.cost, trial.success_rate) - canvas.point(cost, rate)
            return gap.manhattanLength()

        trial = min((tuning.confirmed, tuning.baseline, *tuning.trials), key=distance_px)
        lead = f"{_short(trial)}: " if trial is tuning.baseline else ""
        if distance_px(trial) > _NEAR_PX:
            affordable = [each for each in tuning.front if each.cost <= cost]
            if not affordable:
                return ""
            trial, lead = affordable[-1], "The best up to here: "
        figures = f"{percent(trial.success_rate)} for {cost_text(tuning.task.goal, trial.cost)}"
        about = () if trial is tuning.baseline else (describe_policy(trial.policy),)
        return "\n".join((lead + figures, *about, *trial.misses[:3]))


def _short(trial: Trial) -> str:
    return one_line(trial.policy.name, 30)


def _points(trials: Sequence[Trial]) -> tuple[list[float], list[float]]:
    return [trial.cost for trial in trials], [trial.success_rate for trial in trials]


def _steps(front: Sequence[Trial], end: float) -> tuple[list[float], list[float]]:
    """A slope would promise policies between two trials, which nobody has found."""
    costs, rates = _points(front)
    twice = [each for cost in costs for each in (cost, cost)]
    return [*twice[1:], max(end, costs[-1])], [each for rate in rates for each in (rate, rate)]


def _spans(tuning: Tuning, share: float) -> tuple[tuple[float, float], tuple[float, float]]:
    must_costs, must_rates = _points([tuning.confirmed, tuning.baseline, tuning.front[-1]])
    rates = sorted((trial.success_rate for trial in tuning.trials), reverse=True)
    lowest = min(_most_of(rates, share), *must_rates, tuning.task.needs.success_rate)
    up = max(1 - lowest, 0.01)
    bottom = lowest - up / 12
    costs = sorted(each.cost for each in tuning.trials if each.success_rate >= bottom)
    least, most = min(costs[0], *must_costs), max(_most_of(costs, share), *must_costs)
    across = max(most - least, most / 20) or 1
    return (max(0, least - across / 10), most + across / 10), (bottom, 1 + up / 5)


def _most_of(best_first: list[float], share: float) -> float:
    return best_first[int(share * (len(best_first) - 1))]
