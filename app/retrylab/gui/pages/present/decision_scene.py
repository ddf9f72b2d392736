"""A decision from Compare: its question, one phone, the fleet, and the verdict with its cost."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedLayout

from retrylab.gui.pages.present.load_panel import LoadKey, load_panels
from retrylab.gui.pages.present.panels import ROWS_IN_VIEW, run_panels, span_for
from retrylab.gui.pages.present.replay_controls import ReplayControls
from retrylab.gui.pages.present.scene import Scene, SceneStatus, replay_badge
from retrylab.gui.pages.present.side_by_side import SideBySide
from retrylab.gui.pages.present.slides import decision_closing, opening
from retrylab.gui.timeline.legend import Legend
from retrylab.gui.widgets.basics import button
from retrylab.presentation.big_numbers import fleet_figures, side_figures
from retrylab.presentation.crowd import CrowdView
from retrylab.presentation.decision import Decision, replay_speed
from retrylab.presentation.event_index import turning_points_ms
from retrylab.presentation.headlines import headline_at
from retrylab.presentation.playhead import Playhead


class DecisionScene(Scene):
    finished = Signal()
    """The presenter has asked to leave, from its first or its last page."""
    export_asked = Signal()

    def __init__(self, decision: Decision) -> None:
        super().__init__("")
        self.decision = decision
        sides = [(side.title, side.description) for side in decision.sides]
        leave, start = ("Leave", self.finished.emit), ("Start", self.onward)
        self.introduction = opening(
            decision.question, decision.situation, sides, decision.method, leave, start
        )
        titles = [(title, "") for title, _ in sides]
        self.phone, self.fleet = self._phone_page(titles), self._fleet_page(titles)
        self.closing = decision_closing(
            decision, ("Back", self.back), ("Save as a web page", self.export_asked.emit)
        )
        self._ends_ms = {self.phone: decision.phone_end_ms, self.fleet: decision.fleet_end_ms}
        self.pages = QStackedLayout(self)
        for page in (self.introduction, self.phone, self.fleet, self.closing):
            self.pages.addWidget(page)
        for replay in self._ends_ms:
            replay.replay_controls.moved.connect(self.changed)

    @property
    def status(self) -> SceneStatus:
        if not self.controls:
            return SceneStatus("Our decision")
        phones = f"All {self.decision.fleet.devices:,} phones"
        subject = "One phone" if self.pages.currentWidget() is self.phone else phones
        return SceneStatus(f"{subject}, simulated", replay_badge(self.controls.playhead))

    @property
    def controls(self) -> ReplayControls | None:
        page = self.pages.currentWidget()
        return page.replay_controls if isinstance(page, SideBySide) else None

    def onward(self) -> None:
        controls = self.controls
        if controls is None or controls.playhead.at_end:
            self._turn_by(1)
        else:
            controls.onward(turning_points_ms(self.decision.network))

    def back(self) -> None:
        controls = self.controls
        if controls is None or controls.playhead.at_start:
            self._turn_by(-1)
        else:
            controls.back(turning_points_ms(self.decision.network))

    def _turn_by(self, steps: int) -> None:
        """A clicker stops at either end, so that one press too many does not end the talk."""
        index = self.pages.currentIndex() + steps
        if not 0 <= index < self.pages.count():
            return
        self.window().setFocus()  # or the page would hand it to its first button
        self.pages.setCurrentIndex(index)
        page = self.pages.currentWidget()
        if isinstance(page, SideBySide) and steps > 0:
            end_ms = self._ends_ms[page]
            page.replay_controls.load(Playhead(end_ms, replay_speed(end_ms), playing=True))
        self.changed.emit()

    def _phone_page(self, titles: list[tuple[str, str]]) -> SideBySide:
        phones, end_ms = self.decision.phones, self.decision.phone_end_ms
        runs = [phone.run for phone in phones]
        span_ms = max(span_for(run, end_ms) for run in runs)
        rows = min(self.decision.fleet.calls, ROWS_IN_VIEW)
        panels = run_panels(phones, partial(side_figures, "calls"), span_ms, rows)
        headline = partial(headline_at, max(runs, key=lambda run: len(run.network)))
        onward = button("The fleet", partial(self._turn_by, 1), "primary", "All phones at once")
        return SideBySide(panels, titles, Legend(), headline, onward)

    def _fleet_page(self, titles: list[tuple[str, str]]) -> SideBySide:
        crowds, end_ms = self.decision.crowds, self.decision.fleet_end_ms
        panels = load_panels(crowds, end_ms, fleet_figures, CrowdView.load_caption)
        headline = partial(headline_at, self.decision.network)
        onward = button("Verdict", partial(self._turn_by, 1), "primary", "What came of it")
        return SideBySide(panels, titles, LoadKey(crowds[0]), headline, onward)
