"""Plays a scenario's steps, and the end of a handover's gap, on time and in order."""

import math
from collections.abc import Callable

from retrylab.network.conditions import Conditions
from retrylab.network.scenario import Scenario, Step
from retrylab.shaping.clock import Timer
from retrylab.shaping.shaper import Shaper


class ScenarioPlayer:
    def __init__(self, shaper: Shaper, on_last_step: Callable[[], None]) -> None:
        self._shaper = shaper
        self._on_last_step = on_last_step
        self._timer = Timer(shaper.clock, self.catch_up)
        self._steps: tuple[Step, ...] = ()
        self._played = 0
        self._may_release = 0
        self._start_ms = 0.0
        self._scripted: set[str] = set()  # conditions that a step set, and no hand has since

    @property
    def steps_left(self) -> int:
        return len(self._steps) - self._played

    @property
    def may_release(self) -> bool:
        """Whether a step or a timer is left that could end a wait for the network."""
        return self._shaper.link.conditions.signal != "lost" or self._played < self._may_release

    def cue(self, scenario: Scenario | None) -> None:
        """Takes back what an earlier scenario left on, and sets this one's starting state."""
        self.stop()
        changes = {key: getattr(Conditions(), key) for key in self._scripted}
        self._scripted.clear()
        for step in scenario.steps if scenario else ():
            if step.at_ms == 0:
                changes |= step.changes
                self._scripted |= step.changes.keys()
        if changes:
            self._shaper.apply(Step(**changes), self._shaper.clock.now_ms(), starting=True)

    def play(self, scenario: Scenario, start_ms: float) -> None:
        """Follows `cue`."""
        self._steps, self._start_ms = scenario.steps, start_ms
        self._played = sum(step.at_ms == 0 for step in scenario.steps)
        self._may_release = scenario.steps_that_may_release
        self.catch_up()

    def by_hand(self, step: Step) -> None:
        self.catch_up()
        clock = self._shaper.clock
        self._scripted -= step.changes.keys()
        self._shaper.apply(step, clock.now_ms(), starting=not clock.started, by_hand=True)
        self.catch_up()

    def for_flow_step(self, step: Step, *, starting: bool) -> None:
        """Conditions that a flow sets. Those that it starts with cause no handover."""
        self.catch_up()
        self._scripted |= step.changes.keys()
        self._shaper.apply(step, self._now_ms(), starting=starting)
        self.catch_up()

    def catch_up(self) -> None:
        """Called before each attempt too, so that at equal times a step comes first."""
        while (due_ms := min(self._step_due_ms(), self._gap_due_ms())) <= self._now_ms():
            if due_ms == self._gap_due_ms():
                self._shaper.end_gap()
            else:
                self._play_step(due_ms)
        self._timer.set(due_ms)

    def stop(self) -> None:
        self._steps, self._played, self._may_release = (), 0, 0

    def close(self) -> None:
        self._timer.cancel()

    def _play_step(self, due_ms: float) -> None:
        step = self._steps[self._played]
        self._played += 1
        self._scripted |= step.changes.keys()
        self._shaper.apply(step, due_ms)
        if not self.steps_left:
            self._on_last_step()

    def _now_ms(self) -> float:
        return self._shaper.clock.now_ms()

    def _step_due_ms(self) -> float:
        return self._start_ms + self._steps[self._played].at_ms if self.steps_left else math.inf

    def _gap_due_ms(self) -> float:
        ends_ms = self._shaper.link.gap_ends_ms
        return math.inf if ends_ms is None else ends_ms
