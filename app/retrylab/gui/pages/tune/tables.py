"""The pick against the needs in each scenario, and the other policies on the front."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtWidgets import QWidget

from retrylab.fleet.comparison.description import describe_policy
from retrylab.fleet.comparison.measures import (
    DUPLICATES,
    ENERGY,
    NO_FIGURE,
    P95,
    PEAK,
    SUCCESS,
    percent,
)
from retrylab.fleet.simulator.figures import Figures
from retrylab.fleet.tuning.needs import GOAL_TITLES, Needs, Trial, cost_text
from retrylab.fleet.tuning.tuner import Tuning
from retrylab.gui.pages.simulation.grid import figure, heading
from retrylab.gui.widgets.basics import ShrinkingLabel, button, label

MAX_FRONT_ROWS = 8
_MEASURES = (SUCCESS, P95, PEAK, DUPLICATES, ENERGY)


def confirmation_rows(tuning: Tuning) -> Iterator[list[QWidget]]:
    """Each figure is the pick's, over that of the policy to beat."""
    limits = _limits(tuning.task.needs)
    titles = (f"{each.title}\n{_need_text(each.key, limits)}" for each in _MEASURES)
    yield [label(), *map(heading, titles, (each.meaning for each in _MEASURES))]
    for place, fleet in enumerate(tuning.task.fleets):
        mine, theirs = tuning.confirmed.figures[place], tuning.baseline.figures[place]
        cells: list[QWidget] = [ShrinkingLabel(" ".join(fleet.scenario.name.split()))]
        cells[0].setMinimumWidth(140)
        for measure in _MEASURES:
            text, rival = (
                measure.show(found.value) if (found := measure.of(each)) else NO_FIGURE
                for each in (mine, theirs)
            )
            spoken = f"{measure.title} in {fleet.scenario.name}: {text}, against {rival}"
            if measure.key not in limits:
                cells.append(figure(text, f"against {rival}", spoken))
            elif _meets(measure.key, mine, tuning.task.needs):
                cells.append(figure(f"{text} ✓", f"against {rival}", f"{spoken}; met", "best"))
            else:
                text, spoken = f"{text}, missed", f"{spoken}; missed"
                cells.append(figure(text, f"against {rival}", spoken, "missed"))
        yield cells


def front_rows(tuning: Tuning, load: Callable[[Trial], None]) -> Iterator[list[QWidget]]:
    """Those that serve the most calls, first."""
    goal = tuning.task.goal
    titles = ("Policy", SUCCESS.title, GOAL_TITLES[goal], "Needs", "")
    yield list(map(heading, titles))
    for number, trial in enumerate(reversed(tuning.front[-MAX_FRONT_ROWS:]), 1):
        about = label(describe_policy(trial.policy), wrap=True)
        about.setContentsMargins(5, 2, 8, 2)
        about.setMinimumWidth(500)
        use = button("Load", partial(load, trial), "link", "Put it in the Live form.")
        use.setAccessibleName(f"Load policy {number} of the front")
        rate, cost = percent(trial.success_rate), cost_text(goal, trial.cost)
        met = "Met ✓" if trial.meets_needs else "Missed"
        needs = figure(met, "", "\n".join(trial.misses) or "Every need is met")
        yield [about, figure(rate, "", rate), figure(cost, "", cost), needs, use]


def _limits(needs: Needs) -> dict[str, float]:
    limits = {
        SUCCESS.key: needs.success_rate,
        P95.key: needs.p95_ms,
        PEAK.key: needs.peak_rps,
        DUPLICATES.key: 0 if needs.no_duplicates else None,
    }
    return {key: limit for key, limit in limits.items() if limit is not None}


def _need_text(key: str, limits: dict[str, float]) -> str:
    if key not in limits:
        return ""
    measure = next(each for each in _MEASURES if each.key == key)
    bound = "at least" if measure.higher_wins else "at most"
    return f"{bound} {measure.show(limits[key])}" if limits[key] else "none allowed"


def _meets(key: str, figures: Figures, needs: Needs) -> bool:
    """Asks the tuner's own rule, about one need alone."""
    alone = Needs(
        needs.success_rate if key == SUCCESS.key else 1e-13,
        needs.p95_ms if key == P95.key else None,
        needs.peak_rps if key == PEAK.key else None,
        needs.no_duplicates and key == DUPLICATES.key,
    )
    return not any(alone.misses(figures))
